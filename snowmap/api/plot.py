"""Draw one snow map, for a notebook."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from snowmap.api.arrays import days_of
from snowmap.common.arrays import Array
from snowmap.common.bands import AGE, MAP, NDSI, PROBABILITY, WATER
from snowmap.common.codes import BARE, SNOW, UNKNOWN
from snowmap.errors import InputError
from snowmap.report import colours


def plot(snow: xr.DataArray | xr.Dataset | Array, *, ax: Axes | None = None) -> Axes:
    """Draw one day's snow map, in the colours of the GeoTIFFs, with a legend.

    Parameters
    ----------
    snow
        One day of what `open_maps`, `classify` or `fill_gaps` returns, masked or not.
    ax
        The matplotlib axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        Save the picture with its `.figure.savefig("snow.png")`.

    Examples
    --------
    >>> day = snowmap.open_maps("demo/demo.toml").sel(time="2022-04-15")
    >>> snowmap.plot(day).get_title()
    '2022-04-15 (simulated data)'
    """
    assert MAP.categories
    day = _one_map(snow)
    palette = {
        "Bare ground": np.divide(MAP.categories[BARE].colour, 255),
        "Snow": np.divide(MAP.categories[SNOW].colour, 255),
        "Unknown": colours.UNSEEN,
    }
    ax = ax or plt.figure(layout="compressed").add_subplot()
    day.fillna(UNKNOWN).clip(max=2).plot.imshow(
        ax=ax, cmap=ListedColormap(list(palette.values())), vmin=0, vmax=2,  # type: ignore[arg-type]
        interpolation="nearest", yincrease="y" in day.coords, add_colorbar=False, add_labels=False,
    )  # fmt: skip
    patches = [Patch(fc=palette[name], ec=colours.FAINT, label=name) for name in palette]
    ax.legend(handles=patches, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    date = f"{days_of([day['time'].to_numpy()])[0]:%Y-%m-%d}" if "time" in day.coords else ""
    simulated = " (simulated data)" if day.attrs.get("simulated") else ""
    ax.set(title=f"{date}{simulated}".strip(), **_axis_settings(day))
    ax.tick_params("x", labelrotation=30)
    ax.ticklabel_format(style="plain", useOffset=False)
    return ax


def _one_map(snow: Any) -> xr.DataArray:
    array = snow.get(MAP.name) if isinstance(snow, xr.Dataset) else snow
    if isinstance(array, np.ndarray) and array.ndim == 2:
        array = xr.DataArray(array, dims=("y", "x"))
    if not isinstance(array, xr.DataArray) or not {"y", "x"} <= set(array.dims):
        raise InputError("This is not a map by y and x.\nPass one day of what open_maps returns.")
    others = [dim for dim in array.dims if dim not in ("y", "x")]
    if any(array.sizes[dim] != 1 for dim in others):
        raise InputError('This is not one map.\nChoose a day, as with .sel(time="2022-04-15").')
    day = array.squeeze(others).transpose("y", "x").compute()
    is_another_layer = day.name in [band.name for band in (NDSI, AGE, PROBABILITY, WATER)]
    if is_another_layer or not (day.isin([BARE, SNOW, UNKNOWN]) | day.isnull()).all():
        raise InputError(
            "This is not a map of snow and bare ground.\nDraw other layers with xarray's .plot()."
        )
    return day


def _axis_settings(day: xr.DataArray) -> dict[str, Any]:
    if not (crs := day.rio.crs):
        return {"aspect": 1}
    if crs.is_geographic:
        aspect = 1 / np.cos(np.radians(day["y"].mean().item()))
        return {"aspect": aspect, "xlabel": "Longitude", "ylabel": "Latitude"}
    return {"aspect": 1, "xlabel": f"x ({crs.linear_units})", "ylabel": f"y ({crs.linear_units})"}
