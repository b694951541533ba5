"""An animated GIF for a talk, with the date and a legend."""

from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
from PIL import GifImagePlugin, Image, ImageColor, ImageDraw, ImageFont

from snowmap.calibration.wording import long_date
from snowmap.common.arrays import Array
from snowmap.common.bands import AGE, FILLED, MAP, PROBABILITY, Band
from snowmap.common.codes import UNKNOWN
from snowmap.exporting.daily_maps import DailyMaps
from snowmap.rasters.cog import coarsest_step
from snowmap.rasters.grid import Window
from snowmap.rasters.ground_area import aspect_of
from snowmap.report.pictures import COVER_COLOURS, Cover

_MOST_WIDTH, _MOST_HEIGHT = 960, 720  # of the map, in pixels
_MARGIN, _LINE, _LEGEND_WIDTH, _LEAST_HEIGHT = 20, 32, 280, 480
_MILLISECONDS, _LAST_MILLISECONDS = 150, 2000
# The palette holds the layer's values up to 100, then each `Cover`, then the shades of the text.
_COVERS, _SHADES = 101, 101 + len(Cover)
_PAPER = "#1a1a1a"  # dark, since white would look like snow
_SNOW_OR_BARE = {"Snow": 1, "Bare ground": 0}
_LEGENDS = {
    MAP.name: ("Snow, as seen", _SNOW_OR_BARE),
    FILLED.name: ("Snow, with gaps filled", _SNOW_OR_BARE),
    AGE.name: ("Days to an observation", {"0": 0, "5": 5, "15": 15, "30 or more": 30}),
    PROBABILITY.name: ("Probability of snow", {f"{n}%": n for n in (100, 75, 50, 25, 0)}),
}


def write_animation(maps: DailyMaps, path: Path) -> None:
    """Write frame by frame, since Pillow's `save` would hold them all in memory."""
    cover, grid = _cover(maps), maps.resampling.grid
    is_inside = maps.resampling(cover, Cover.OUTSIDE) != Cover.OUTSIDE
    rows, cols = np.flatnonzero(is_inside.any(1)), np.flatnonzero(is_inside.any(0))
    shown = Window.around(rows, cols) if len(rows) else grid.whole
    aspect = aspect_of(grid.crop(shown))
    width = min(_MOST_WIDTH, _MOST_HEIGHT * aspect)
    scaled = maps.resampling.scaled(shown, max(1, round(width / aspect)), max(1, round(width)))
    maps, under = replace(maps, resampling=scaled), scaled(cover, Cover.OUTSIDE)
    legend, last = _legend(maps, under), max(maps.days)
    height, panel = max(under.shape[0] + 2 * _MARGIN, _LEAST_HEIGHT), under.shape[1] + 2 * _MARGIN
    blank = Image.new("L", (panel + _LEGEND_WIDTH, height), _SHADES)
    blank.paste(legend, (panel, _MARGIN + 2 * _LINE))

    def frame(day: date) -> list[bytes]:
        values, picture = maps.read(day), blank.copy()
        indices = np.where(values == UNKNOWN, under + _COVERS, np.minimum(values, 100))
        picture.paste(Image.fromarray(indices), (_MARGIN, _MARGIN))
        picture.paste(_text(long_date(day), 28), (panel, _MARGIN))
        milliseconds = _LAST_MILLISECONDS if day == last else _MILLISECONDS
        return GifImagePlugin.getdata(picture, duration=milliseconds)

    header = blank.copy()
    header.putpalette(_palette(maps.band))
    with path.open("wb") as file:
        file.writelines(GifImagePlugin.getheader(header, info={"loop": 0})[0])
        for encoded in maps.each_day(frame):
            file.writelines(encoded)
        file.write(b";")  # ends a GIF


def _cover(maps: DailyMaps) -> Array:
    """What lies under each unknown pixel. The report knows that for one tile."""
    basemap, grid = maps.opened.basemap, maps.resampling.source
    if not (basemap and basemap.grid.agrees(grid)):
        return np.full(grid.shape, Cover.LAND, np.uint8)
    # Its water is whatever was ever flagged as such, so lakes would seem to grow under cloud.
    cover = np.where(basemap.cover == Cover.WATER, np.uint8(Cover.LAND), basemap.cover)
    step = coarsest_step(grid)
    return cover.repeat(step, 0).repeat(step, 1)[grid.whole.slices]


def _palette(band: Band) -> bytes:
    assert MAP.categories
    bare, snow = (category.colour for category in MAP.categories.values())
    if band is AGE:
        ramp = np.linspace((255, 247, 188), (153, 0, 60), 31)
    else:
        ramp = np.linspace(bare, snow, 101 if band is PROBABILITY else 2)
    covers = [*map(ImageColor.getrgb, (*COVER_COLOURS[: Cover.OUTSIDE], _PAPER))]
    shades = np.linspace(covers[-1], (255, 255, 255), 16)
    values = ramp.take(range(_COVERS), axis=0, mode="clip")
    return np.vstack([values, covers, shades]).round().astype(np.uint8).tobytes()


def _legend(maps: DailyMaps, under: Array) -> Image.Image:
    title, values = _LEGENDS[maps.band.name]
    covers = {"Unknown, or water": Cover.LAND}
    if (under == Cover.MASKED).any():
        covers["Masked"] = Cover.MASKED
    entries = values | {name: _COVERS + cover for name, cover in covers.items()}
    legend = Image.new("L", (_LEGEND_WIDTH, _LEAST_HEIGHT), _SHADES)
    legend.paste(_text(title, 20), (0, 0))
    for line, (name, index) in enumerate(entries.items(), 1):
        legend.paste(int(index), (0, line * _LINE + 2, 24, line * _LINE + 24))
        legend.paste(_text(name, 20), (36, line * _LINE))
    threshold = maps.opened.a_map.threshold
    notes = [f"NDSI threshold {threshold:g}" if threshold else "The NDSI threshold varies"]
    notes += ["Simulated data"] if maps.opened.simulated else []
    for line, note in enumerate(notes, len(entries) + 2):
        legend.paste(_text(note, 14), (0, line * _LINE - _LINE // 2))
    return legend


def _text(text: str, size: int) -> Image.Image:
    """A line of text, as places in the palette."""
    line = Image.new("L", (_LEGEND_WIDTH, _LINE + 4))
    ImageDraw.Draw(line).text((0, 0), text, 255, ImageFont.load_default(size))
    return Image.fromarray(np.asarray(line) // 16 + np.uint8(_SHADES))
