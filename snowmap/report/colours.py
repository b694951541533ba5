"""Blue against orange, from Okabe and Ito's palette, which the colour-blind can tell apart."""

SNOW, BARE, INK, FAINT = "#0072b2", "#e69f00", "#222222", "#999999"
MAP_SNOW, MAP_BARE = "#c9e8ff", "#b8935a"
UNSEEN, WATER, MASKED, OUTSIDE = "#6b6b6b", "#1f5fd1", "#cc79a7", "#ffffff"
NO_DATE = "#c4c4c4"
