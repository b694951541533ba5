"""Open photos, and measure their colour and texture."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from snowmap.common.arrays import Array
from snowmap.errors import UnreadableError

THUMBNAIL, ENLARGED = 256, 2048  # pixels along the longer side
SUFFIXES = ".jpg", ".jpeg", ".png", ".tif", ".tiff"
_FORMATS = "JPEG", "PNG", "TIFF"

# In an infrared photo, red, green and blue are equal but for noise. In the greyest colour photos
# that were tried, of fog over snow, they differ by 5 or more in one pixel of a hundred.
_MOST_COLOUR_IN_INFRARED = 3
_DARK = 0.04  # added before a logarithm or a ratio, so that noise in the shadows counts for little

# The usual value and spread of each measure of the ground, so that all weigh about the same.
_USUAL = {
    "brightness": (0.39, 0.10),
    "highlights": (0.67, 0.15),
    "contrast": (0.37, 0.16),
    "texture": (-1.57, 0.76),
    "against the top": (-0.05, 0.38),
    "blueness": (-0.02, 0.09),
    "greenness": (0.01, 0.05),
    "blueness of the brightest": (0.0, 0.07),
    "greenness of the brightest": (0.0, 0.03),
    "saturation of the brightest": (0.13, 0.12),
}
GROUND_MEASURES = len(_USUAL)  # they come first, and the measures of the pattern follow


@contextmanager
def opened(path: Path | str) -> Iterator[Image.Image]:
    """A photo whose header has been read. Its pixels are read only when they are used."""
    try:
        with Image.open(path, formats=_FORMATS) as picture:
            yield picture
    except Exception as error:  # Pillow raises errors of many types for damaged files
        reason = getattr(error, "strerror", None) or "the file is damaged, or is not a photo"
        raise UnreadableError(str(path), reason) from None


def upright(path: Path, size: int) -> Image.Image:
    """A photo the right way up, no larger than `size`, with none of its metadata."""
    with opened(path) as photo:
        if photo.mode.startswith("I;16"):  # which would be cut off at 255, and look like snow
            photo = photo.point(lambda value: value / 256).convert("L")
        photo.thumbnail((size, size), reducing_gap=1)  # a JPEG is decoded at the smaller size
        picture = ImageOps.exif_transpose(photo).convert("RGB")
    picture.info.clear()
    return picture


def as_jpeg(picture: Image.Image) -> bytes:
    picture.save(content := BytesIO(), "JPEG", quality=85)
    return content.getvalue()


def measure(picture: Image.Image) -> Array | None:
    """What the suggestions learn from, or None for an infrared photo."""
    small = np.asarray(picture.resize((96, 72), Image.Resampling.BOX))
    scene = small[6:-6]  # without the camera's bars of text
    if np.percentile(np.ptp(scene, axis=2), 99) <= _MOST_COLOUR_IN_INFRARED:
        return None
    colours = scene.astype(np.float32) / 255
    return np.concatenate([_of_the_ground(colours), _of_the_pattern(colours)])


def _of_the_ground(colours: Array) -> Array:
    """Measures of the lower part of the picture, which mean much the same at any camera."""
    top, ground = colours[:18], colours[18:]
    red, green, blue = np.moveaxis(ground, 2, 0)
    grey = ground.mean(2)
    light, brightest = np.log(grey + _DARK), grey >= np.quantile(grey, 0.8)
    blueness = (blue - red) / (3 * (grey + _DARK))
    greenness = (2 * green - red - blue) / (3 * (grey + _DARK))
    saturation = np.ptp(ground, axis=2) / (ground.max(2) + _DARK)
    roughness = np.abs(np.diff(light, axis=0)).mean() + np.abs(np.diff(light, axis=1)).mean()
    measures = {
        # Soil and plants are darkest in blue, and snow stays bright in blue even in the shade.
        "brightness": blue.mean(),
        "highlights": np.quantile(blue, 0.97),
        "contrast": np.log(blue + _DARK).std(),
        "texture": np.log(roughness + 0.01),
        "against the top": light.mean() - np.log(top.mean() + _DARK),
        "blueness": blueness.mean(),
        "greenness": greenness.mean(),
        "blueness of the brightest": blueness[brightest].mean(),
        "greenness of the brightest": greenness[brightest].mean(),
        "saturation of the brightest": saturation[brightest].mean(),
    }
    return np.array([(measures[name] - usual) / spread for name, (usual, spread) in _USUAL.items()])


def _of_the_pattern(colours: Array) -> Array:
    """How bright and how blue each of 10 by 12 cells is, compared with the whole picture.

    A camera keeps its view, so snow brightens the same cells. Exposure and tint cancel out.
    """
    cells = np.log(colours + _DARK).reshape(10, 6, 12, 8, 3).mean((1, 3)).reshape(-1, 3)
    red, green, blue = (cells - cells.mean(0)).T
    return np.concatenate([(red + green + blue) / 3, 2 * blue - red - green])
