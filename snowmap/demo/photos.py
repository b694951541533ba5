"""Simulated camera-trap photos of a forest clearing, with as much snow as the camera's spot has."""

from collections.abc import Iterator
from datetime import date, datetime, time
from io import BytesIO

import numpy as np
from PIL import ExifTags, Image, ImageDraw

from snowmap.demo.world import noise

_SHAPE = _HEIGHT, _WIDTH = 192, 256
_HORIZON = 60  # the row at which the ground starts
_GRASS, _LITTER, _SNOW = (88, 108, 52), (112, 88, 58), (226, 230, 238)
_TREES, _TRUNK = (38, 58, 44), (58, 46, 38)


def simulated_photos(
    random: np.random.Generator, cover: dict[date, float]
) -> Iterator[tuple[str, bytes]]:
    """One camera's photos, with their paths on its card. `cover` is each day's share of snow."""
    view, number = _View(random), 0
    for day, share in cover.items():
        luck = random.random()
        # Some days have no photo, some only one by night, and some one of each kind.
        hours = [] if luck < 0.03 else [22] if luck < 0.06 else [5, 12] if luck < 0.15 else [12]
        for hour in hours:
            number += 1
            picture = view.on(day, share, random)
            if hour != 12:
                picture = picture.convert("L").convert("RGB")
            taken = datetime.combine(day, time(hour, int(random.integers(60))))
            yield f"DCIM/100MEDIA/IMG_{number:04}.JPG", _jpeg(picture, taken)


class _View:
    def __init__(self, random: np.random.Generator) -> None:
        rows, columns = np.indices(_SHAPE)
        grain, hollows = noise(random, _SHAPE, 2, 1, 0.6)[..., None], noise(random, _SHAPE, 9, 4, 2)
        forest = rows < _HORIZON + 4 * hollows
        trunks = np.zeros(_SHAPE, bool)
        for x, foot in random.integers((0, _HORIZON + 8), (_WIDTH, 130), (6, 2)):
            trunks |= (abs(columns - x) < foot / 25) & (rows < foot)

        def picture(ground: tuple[int, int, int], roughness: float) -> Image.Image:
            pixels = ground * (1 + roughness * grain)
            pixels[forest] = _TREES * (1 + 0.25 * grain[forest])
            pixels[trunks] = _TRUNK * (1 + 0.25 * grain[trunks])
            return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))

        self.summer, self.winter = picture(_GRASS, 0.2), picture(_LITTER, 0.2)
        self.snowy = picture(_SNOW, 0.02)
        # From 0 to 1. Snow lies first, and longest, where this is lowest.
        self.height = (hollows.argsort(None).argsort() / hollows.size).reshape(_SHAPE)

    def on(self, day: date, share: float, random: np.random.Generator) -> Image.Image:
        withered = (1 + np.cos(2 * np.pi * day.timetuple().tm_yday / 365)) / 2
        scene = Image.blend(self.summer, self.winter, withered)
        scene.paste(self.snowy, mask=Image.fromarray(self.height < share))
        warmth = random.normal(-0.01, 0.025)  # from blue shade to yellow sun
        light = random.uniform(0.78, 1.06) * np.array([1 + warmth, 1, 1 - warmth])
        return scene.point(np.outer(light, range(256)).clip(0, 255).astype(int).ravel().tolist())


def _jpeg(picture: Image.Image, taken: datetime) -> bytes:
    draw = ImageDraw.Draw(picture)
    draw.rectangle((0, 0, _WIDTH, 13), "black")
    draw.text((3, 1), f"SIMULATED   {taken:%Y-%m-%d %H:%M}", "white")
    exif = Image.Exif()
    exif[ExifTags.Base.ImageDescription] = "Simulated by snowmap demo. This is not a real photo."
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %H:%M:%S}"
    picture.save(content := BytesIO(), "JPEG", exif=exif)
    return content.getvalue()
