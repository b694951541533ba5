"""Sort the indexed photos by camera and day, and say which were left out."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from statistics import median_low
from unicodedata import normalize

from snowmap.errors import InputError, count, some
from snowmap.labelling.clocks import is_factory_date, is_possible, reset_clocks
from snowmap.labelling.index import Index, Photo
from snowmap.tables.ids import KnownIds
from snowmap.tables.values import folded

# A camera's photos by ISO date, in the order of the dates. Each day's are nearest noon first.
Days = dict[str, list[Photo]]

_CARD_FOLDER = re.compile(r"DCIM|\d{3}(RECNX|MEDIA|EK113|_BTCF|CUDDY|MFCAM|STLTH)", re.IGNORECASE)
_DAYS_TOGETHER = 7  # two visits share a day, but two cameras share many
_UNDATED = "Undated: it needs a valid EXIF time, or one date such as 2021-01-31 in its name."
_RESET = (
    "The camera's clock had been reset. Correct the times with a program such as ExifTool. "
    "If they are right, pass --no-check-values."
)


def by_camera(index: Index, known: Sequence[str] | None, check_clocks: bool) -> dict[str, Days]:
    """Each camera's days. The photos that cannot be placed are added to `index.left_out`."""
    photos = _by_folder(index) if known is None else _by_known_id(index, KnownIds(known))
    usual = median_low(
        [photo.time for photo in index.photos.values() if photo.time] or [datetime.min]
    )
    cameras = {}
    for name in sorted(photos, key=_natural_order):
        dated = [(photo.time, photo) for photo in photos[name] if photo.time]
        index.left_out |= {photo.path: _UNDATED for photo in photos[name] if not photo.time}
        if check_clocks:
            times = {photo.path: time for time, photo in dated if photo.time_is_exif}
            wrong = [photo.path for time, photo in dated if not is_possible(time)]
            index.left_out |= dict.fromkeys([*wrong, *reset_clocks(times, usual)], _RESET)
        days = defaultdict(list)
        for time, photo in sorted(dated, key=lambda pair: _from_noon(pair[0])):
            if photo.path not in index.left_out:
                days[time.date().isoformat()].append(photo)
        if days:
            cameras[name] = dict(sorted(days.items()))
    index.doubts = _doubts(cameras, by_folder=known is None)
    return cameras


def _from_noon(time: datetime) -> tuple[int, datetime]:
    return abs((time.hour - 12) * 3600 + time.minute * 60 + time.second), time


def _natural_order(name: str) -> str:
    """So that camera 2 comes before camera 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(12), folded(name))


def _by_folder(index: Index) -> dict[str, list[Photo]]:
    """Each folder at the top is a camera. If there is none, the whole folder is one camera."""
    folders = defaultdict(list)
    for path, photo in sorted(index.photos.items()):
        top, slash, _ = path.partition("/")
        folders[top if slash and not _CARD_FOLDER.fullmatch(top) else ""].append(photo)
    loose = folders.pop("", [])
    if not folders:
        names = (name for name in reversed(index.root.parts) if not _CARD_FOLDER.fullmatch(name))
        folders[next(names)] = loose
    else:
        reason = "No camera: move each photo into its camera's folder, or pass --cameras."
        index.left_out |= {photo.path: reason for photo in loose}
    # Tables do not tell ids apart by letter case or by spaces, so folders must not either.
    spellings: dict[str, str] = {}
    cameras: dict[str, list[Photo]] = defaultdict(list)
    for folder, photos in folders.items():
        cameras[spellings.setdefault(folded(folder), normalize("NFC", folder).strip())] += photos
    return cameras


def _by_known_id(index: Index, ids: KnownIds) -> dict[str, list[Photo]]:
    cameras = defaultdict(list)
    for path, photo in sorted(index.photos.items()):
        try:
            found = ids.of_photo(path)
        except InputError:
            index.left_out[path] = "Two cameras: the name has one's id, and a folder another's."
            continue
        # The folder that the user gave may itself be the camera's.
        if name := ids.spellings.get(folded(found)) or ids.spellings.get(folded(index.root.name)):
            cameras[name].append(photo)
        else:
            index.left_out[path] = (
                "No camera: no id in the camera table is a folder's name, or starts the file's."
            )
    return cameras


def _doubts(cameras: dict[str, Days], *, by_folder: bool) -> list[str]:
    """What may be wrong with the photos that were kept."""
    notes = []
    for name, days in cameras.items():
        first = next(iter(days.values()))[0]
        if first.time and first.time_is_exif and is_factory_date(first.time):
            notes.append(
                f"{name}: its photos start on 1 January {first.time.year}, as they would after a "
                "reset of its clock. Check the dates before you label them."
            )
        folders = Counter(_inner_folders(photos) for photos in days.values())
        together = [names for names, n in folders.items() if len(names) > 1 and n >= _DAYS_TOGETHER]
        if by_folder and together:
            notes.append(
                f"{name}: its folders {some(sorted(together[0]))} have photos of the same days. "
                "If they are different cameras, pass your table of cameras with --cameras."
            )
    return notes


def _inner_folders(photos: list[Photo]) -> frozenset[str]:
    """The folders right below the camera's that hold these photos."""
    return frozenset(name for photo in photos for name in photo.path.split("/")[:-1][1:2])


def notes_on_photos(index: Index) -> list[str]:
    """One note for each folder and reason for leaving out, and then any doubts."""
    groups = defaultdict(list)
    for path, reason in sorted(index.left_out.copy().items()):
        folder, _, name = path.rstrip("/").rpartition("/")
        groups[folder or ".", reason].append(name)
    return [
        f"{folder}: left out {count(len(names), 'file')} ({some(names)}). {reason}"
        for (folder, reason), names in groups.items()
    ] + index.doubts
