"""A study's photos by camera and day, with what can be learned from them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np

from snowmap.common.arrays import FloatArray
from snowmap.errors import UnreadableError
from snowmap.incremental.machine import usable_workers
from snowmap.labelling import pictures
from snowmap.labelling.cameras import Days
from snowmap.labelling.index import Index, Photo
from snowmap.labelling.labels import Key, Label
from snowmap.labelling.suggestions import Examples, probability_of_snow
from snowmap.tables.values import folded

T = TypeVar("T")
Day = tuple[str, str]  # a camera's name, and an ISO date

# More answers than these teach little more, and would slow each suggestion.
_MOST_OWN_ANSWERS, _MOST_OTHER_ANSWERS = 500, 200
_THUMBNAILS_IN_MEMORY = 2000  # of about 15 kB each
_MOST_THREADS = 4  # each holds a whole photo
_MEASURES = np.float16


class Suggestions(NamedTuple):
    probabilities: dict[str, float]  # of snow, on each unlabelled date that has a colour photo
    days_to_examine: int  # there are no probabilities until these have been examined


class Study:
    def __init__(
        self, index: Index, cameras: dict[str, Days], label_of: Callable[[Key], Label]
    ) -> None:
        self.index, self.cameras, self._label_of = index, cameras, label_of
        self._ids = {name: folded(name) for name in cameras}
        self._unreadable: set[str] = set()
        self._threads = ThreadPoolExecutor(min(usable_workers(), _MOST_THREADS))
        self._thumbnail = lru_cache(_THUMBNAILS_IN_MEMORY)(self._read)

    def key(self, camera: str, date: str) -> Key:
        return self._ids[camera], date

    def label(self, camera: str, date: str) -> Label:
        return self._label_of(self.key(camera, date))

    def photo(self, camera: str, date: str) -> Photo | None:
        """The day's colour photo nearest noon, or else its infrared one. None if none is readable.

        Among colour photos, the one that the day was labelled from comes first. A photo that has
        not been examined yet is taken to be in colour.
        """
        labelled_from, left_out = self.label(camera, date).photo, self.index.left_out
        return min(
            (photo for photo in self.cameras[camera][date] if photo.path not in left_out),
            key=lambda photo: (photo.measures == b"", photo.path != labelled_from),
            default=None,
        )

    def retry_unreadable(self) -> None:
        """Give photos another chance, since their drive may only have been unplugged."""
        while self._unreadable:
            self.index.left_out.pop(self._unreadable.pop(), None)

    def thumbnail(self, photo: Photo) -> bytes:
        return self._threads.submit(self._thumbnail, photo.path).result()

    def enlarged(self, photo: Photo) -> bytes:
        path = self.index.root / photo.path
        picture = self._threads.submit(pictures.upright, path, pictures.ENLARGED)
        return pictures.as_jpeg(picture.result())

    def _read(self, path: str) -> bytes:
        """Make a thumbnail, and measure it while it is at hand."""
        try:
            picture = pictures.upright(self.index.root / path, pictures.THUMBNAIL)
        except UnreadableError as error:
            self.index.leave_out_unreadable(path, error.reason)
            self._unreadable.add(path)
            raise
        if (photo := self.index.photos[path]).measures is None:
            measures = pictures.measure(picture)
            photo.measures = b"" if measures is None else measures.astype(_MEASURES).tobytes()
            self.index.changes += 1
        return pictures.as_jpeg(picture)

    def to_examine(self, camera: str) -> list[Day]:
        """The days whose photos must still be read before this camera can have suggestions."""
        return self._to_examine(camera, self._answered_elsewhere(camera))

    def _to_examine(self, camera: str, elsewhere: list[Day]) -> list[Day]:
        days = [(camera, date) for date in self.cameras[camera]] + elsewhere
        return [day for day in days if self._unexamined(day)]

    def examine(self, days: Sequence[Day]) -> None:
        list(self._threads.map(self._examine, days))

    def _examine(self, day: Day) -> None:
        while photo := self._unexamined(day):
            with suppress(UnreadableError):
                self._thumbnail(photo.path)

    def _unexamined(self, day: Day) -> Photo | None:
        photo = self.photo(*day)
        return photo if photo and photo.measures is None else None

    def suggestions(self, camera: str) -> Suggestions:
        elsewhere = self._answered_elsewhere(camera)
        if days := self._to_examine(camera, elsewhere):
            return Suggestions({}, len(days))
        return Suggestions(self._probabilities(camera, elsewhere), 0)

    def _probabilities(self, camera: str, answered_elsewhere: list[Day]) -> dict[str, float]:
        days, measures = self._in_colour([(camera, date) for date in self.cameras[camera]])
        if not days:
            return {}
        labels = [self.label(*day) for day in days]
        answered = _thinned(
            [n for n, label in enumerate(labels) if _teaches(label)], _MOST_OWN_ANSWERS
        )
        elsewhere, their_measures = self._in_colour(answered_elsewhere)
        others = Examples(
            their_measures.reshape(len(elsewhere), measures.shape[1]),
            np.array([name for name, _ in elsewhere]),
            np.array([self.label(*day).cover == "snow" for day in elsewhere], bool),
        )
        dates = [date for _, date in days]
        found = probability_of_snow(
            measures,
            np.array(dates, "datetime64[D]").astype(int),
            np.array(answered, int),
            np.array([labels[n].cover == "snow" for n in answered], bool),
            others,
        )
        if found is None:
            return {}
        rows = zip(dates, labels, found.tolist(), strict=True)
        return {date: probability for date, label, probability in rows if not label.cover}

    def _in_colour(self, days: list[Day]) -> tuple[list[Day], FloatArray]:
        """Those of the days that have a colour photo, and its measures."""
        photos = {day: self.photo(*day) for day in days}
        found = {day: photo.measures for day, photo in photos.items() if photo and photo.measures}
        return list(found), np.array([np.frombuffer(m, _MEASURES) for m in found.values()], float)

    def _answered_elsewhere(self, camera: str) -> list[Day]:
        answered = [
            (name, date)
            for name, days in self.cameras.items()
            if name != camera
            for date in days
            if _teaches(self.label(name, date))
        ]
        return _thinned(answered, _MOST_OTHER_ANSWERS)


def _teaches(label: Label) -> bool:
    """Accepted suggestions do not, or the suggestions would learn from themselves."""
    return label.cover in ("bare", "patchy", "snow") and not label.is_accepted


def _thinned(items: list[T], most: int) -> list[T]:
    return items if len(items) <= most else [items[n * len(items) // most] for n in range(most)]
