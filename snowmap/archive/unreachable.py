"""Tell a folder of rasters that is out of reach from rasters that were deleted on purpose."""

import os
from pathlib import Path

from snowmap.archive.listing import FILES, download_folder, folder_of, path_of
from snowmap.config import Config
from snowmap.errors import VanishedError
from snowmap.incremental import Builder, Key, Kind, Made
from snowmap.request import Request

MOUNTS = Kind("mounts", list[str], is_cache=True)
_UNCHANGED = "Nothing was changed. Mount its drive, or fix the path."


def check_reachable(config: Config, request: Request, builder: Builder) -> None:
    """Stop if a folder that held rasters at the last run cannot be looked into now."""
    downloads = download_folder(config)
    tops = {folder_of(entry) for entry in (config.rasters.images if config.rasters else [])}
    tops |= {downloads} if downloads else set()
    earlier = {os.path.split(key.part)[0] for key in builder.outputs(FILES)}
    folders = {Path(path_of(Key(folder), config.output)) for folder in earlier}
    places = {
        place
        for folder in folders
        if any(map(folder.is_relative_to, tops))
        for place in (folder, *folder.parents)
    }
    for folder in sorted(folders & places):
        try:
            os.scandir(folder).close()
        except FileNotFoundError:
            continue  # a folder within the rasters' own may be deleted with them
        except OSError as error:
            cause = f"cannot be read ({error.strerror})."
            raise VanishedError(str(folder), f"{cause} {_UNCHANGED}") from None
    for mount in places & set(map(Path, builder.outputs(MOUNTS).single or [])):
        if not os.path.ismount(mount) and not any(mount.glob("*")):
            raise VanishedError(
                str(mount),
                f"no drive is mounted here any more. {_UNCHANGED} If it has gone for good, put any "
                "file in this folder.",
            )
    for place in sorted(places):
        if os.path.islink(place) and not os.path.exists(place):  # noqa: PTH110, PTH114
            raise VanishedError(str(place), f"this link leads nowhere. {_UNCHANGED}")
    for top in sorted(tops):
        # By name, since the project may have been moved as well.
        held_rasters = any(top.name in folder.parts and not folder.exists() for folder in folders)
        if held_rasters and not top.exists() and not (top == downloads and _is_local(top, request)):
            raise VanishedError(
                str(top),
                f"this folder of rasters has gone. {_UNCHANGED} If you deleted its rasters to save "
                "disk, make the folder again, empty.",
            )


def remember_mounts(paths: list[str], builder: Builder) -> None:
    """Record the mount points, to tell an unmounted drive from a folder that was emptied."""
    folders = {Path(folder) for folder in {os.path.split(path)[0] for path in paths}}
    places = {place for folder in folders for place in (folder, *folder.parents)}
    mounts = sorted(str(place) for place in places if os.path.ismount(place))
    builder.cached(MOUNTS, Key(), str(mounts), lambda: Made(mounts))


def _is_local(downloads: Path, request: Request) -> bool:
    """Whether the download folder is within the project, so that a fresh clone may lack it."""
    project = Path(request.source).resolve().parent.parent
    return downloads.resolve().is_relative_to(project)
