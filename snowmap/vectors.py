"""Vector files, for cameras and for boundaries."""

from pathlib import Path
from typing import Any

from snowmap.errors import InputError, some
from snowmap.files import require


def read_vector(path: Path, layer: str | None = None) -> Any:
    """A GeoDataFrame of the layer, or of the file's only one with shapes."""
    import geopandas
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        layers = geopandas.list_layers(require(path)).dropna()["name"].tolist()
        frames = {
            name: geopandas.read_file(path, layer=name) for name in ([layer] if layer else layers)
        }
    except (DataSourceError, DataLayerError) as error:
        raise InputError(
            f"{path}: not a readable vector file ({error}).\nSave it as a GeoPackage or GeoJSON."
        ) from None
    frames = {name: frame for name, frame in frames.items() if len(frame)}
    if len(frames) != 1:
        found = f"several layers ({some(frames)})" if frames else "no shapes"
        raise InputError(
            f"{path}: the file holds {found}.\n"
            "Save the one that you mean or, for cameras, name it as sheet."
        )
    return next(iter(frames.values()))
