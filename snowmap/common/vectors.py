"""Vector files, for cameras and for boundaries."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import BadZipFile, ZipFile

from snowmap.common.files import require
from snowmap.errors import InputError, some


def read_layers(path: Path, layer: str | None = None) -> dict[str, Any]:
    """A GeoDataFrame of the layer that is named, or of each layer that has shapes."""
    import geopandas
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        source = _in_archive(path) if require(path).suffix.lower() == ".zip" else path
        names = geopandas.list_layers(source).dropna()["name"].tolist()
        if layer and layer not in names:
            raise InputError(f'{path}: there is no layer "{layer}".\nIt has {some(names, 15)}.')
        frames = {
            name: geopandas.read_file(source, layer=name) for name in ([layer] if layer else names)
        }
    except (DataSourceError, DataLayerError, BadZipFile) as error:
        raise InputError(
            f"{path}: not a readable vector file ({error}).\nSave it as a GeoPackage or GeoJSON."
        ) from None
    if frames := {name: frame for name, frame in frames.items() if len(frame)}:
        return frames
    raise InputError(f"{path}: the file holds no shapes.\nCheck that it is the right one.")


def only_layer(path: Path, layers: Mapping[str, Any], remedy: str) -> Any:
    if len(layers) > 1:
        raise InputError(f"{path}: the file holds several layers ({some(layers, 15)}).\n{remedy}")
    return next(iter(layers.values()))


def layers_of(layers: Mapping[str, Any], kinds: str) -> Mapping[str, Any]:
    """Those with shapes whose type matches a pattern, or else all, for the caller to refuse."""
    fitting = {
        name: frame for name, frame in layers.items() if frame.geom_type.str.contains(kinds).any()
    }
    return fitting or layers


def read_points(path: Path, layer: str | None, remedy: str) -> Any:
    """A GeoDataFrame of one layer. In KML, the layers are only folders, so they are joined."""
    import pandas as pd

    layers = layers_of(read_layers(path, layer), "Point")
    if path.suffix.lower() in (".kml", ".kmz"):
        return pd.concat(layers.values(), ignore_index=True)
    return only_layer(path, layers, remedy)


def _in_archive(path: Path) -> str:
    """GDAL's name for the dataset in a zip, at whatever depth it lies."""
    with ZipFile(path) as archive:
        names = [PurePosixPath(name.replace("\\", "/")) for name in archive.namelist()]
    # macOS adds a hidden twin of every file.
    names = [name for name in names if not name.name.startswith(".")]
    # A folder of shapefiles is one dataset, with a layer for each. So is a geodatabase.
    datasets = {name.parent for name in names if name.suffix.lower() in (".shp", ".gdbtable")}
    datasets |= {name for name in names if name.suffix.lower() in (".gpkg", ".geojson", ".kml")}
    if len(datasets) > 1:
        raise InputError(
            f"{path}: the zip holds several datasets ({some(sorted(datasets))}).\n"
            "Unpack it, and give the one that you mean."
        )
    inside = datasets.pop().parts if datasets else ()
    return "/".join([f"/vsizip/{path.absolute()}", *inside])
