"""Blue against orange, from Okabe and Ito's palette, which the colour-blind can tell apart."""

SNOW, BARE, INK, FAINT = "#0072b2", "#e69f00", "#222222", "#999999"
MAP_SNOW, MAP_BARE, MAP_UNKNOWN = "#d6eeff", "#a68554", "#4d4d4d"
CLOUD, WATER = "#4d4d4d", "#cc79a7"
