"""Vector files, for cameras and for boundaries."""

from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import BadZipFile, ZipFile

from snowmap.errors import InputError, some
from snowmap.files import require


def read_vector(path: Path, layer: str | None = None) -> Any:
    """A GeoDataFrame of the layer, or of the file's only one with shapes."""
    import geopandas
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        source = _in_archive(path) if require(path).suffix.lower() == ".zip" else path
        layers = geopandas.list_layers(source).dropna()["name"].tolist()
        wanted = [layer] if layer else layers
        frames = {name: geopandas.read_file(source, layer=name) for name in wanted}
    except (DataSourceError, DataLayerError, BadZipFile) as error:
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
