"""What the page is told, as plain data. Photos go by number, and no position is ever read."""

from typing import Any

from snowmap.errors import count, some
from snowmap.labelling.answers import Answers
from snowmap.labelling.cameras import notes_on_photos
from snowmap.labelling.index import Photo
from snowmap.labelling.questions import is_doubtful, is_worth_asking, questions
from snowmap.labelling.study import Study

Json = dict[str, Any]


class Views:
    def __init__(self, study: Study, answers: Answers) -> None:
        self._study, self._answers = study, answers
        days = (photos for camera in study.cameras.values() for photos in camera.values())
        self.photos = [photo for photos in days for photo in photos]
        self._numbers = {photo.path: number for number, photo in enumerate(self.photos)}

    def first_camera(self) -> int:
        """The camera to open: the one that was last worked on, or else the first with work left."""
        cameras = [self._progress(name) for name in self._study.cameras]
        unfinished = [n for n, camera in enumerate(cameras) if camera["labelled"] < camera["days"]]
        last = [n for n in unfinished if cameras[n]["name"] == self._answers.last_camera]
        return [*last, *unfinished, 0][0]

    def camera(self, name: str) -> Json:
        """One camera's calendar, and all else that the page shows."""
        study, dates = self._study, list(self._study.cameras[name])
        probabilities, to_examine = study.suggestions(name)
        days = [self._day(name, date, probabilities.get(date)) for date in dates]
        unlabelled = {day["date"] for day in days if day["photo"] and not day["cover"]}
        answers = sum(bool(day["cover"]) and not day["accepted"] for day in days)
        return {
            "days": days,
            "toExamine": to_examine,
            "questions": questions(dates, unlabelled, probabilities),
            "asks": bool(unlabelled) and is_worth_asking(answers, probabilities),
            "cameras": [self._progress(name) for name in study.cameras],
            "file": self._answers.file.path.name,
            "problem": _not_saved(self._answers),
            "overwritten": self._overwritten(),
            "notes": self._answers.file.notes(study.cameras) + notes_on_photos(study.index),
        }

    def photos_of(self, camera: str, date: str) -> list[Json]:
        """A day's photos in the order of time."""
        photos = sorted(self._study.cameras[camera][date], key=lambda photo: str(photo.time))
        return [self._photo(p) for p in photos if p.path not in self._study.index.left_out]

    def _day(self, camera: str, date: str, probability: float | None) -> Json:
        label, photo = self._study.label(camera, date), self._study.photo(camera, date)
        day = {
            "date": date,
            "cover": label.cover,
            "accepted": label.is_accepted,
            "photo": photo and self._photo(photo),
            "photos": len(self._study.cameras[camera][date]),
            "suggestion": "",
        }
        if probability is not None:
            day["suggestion"] = "snow" if probability > 0.5 else "bare"
            day["isDoubtful"] = is_doubtful(probability)
        return day

    def _photo(self, photo: Photo) -> Json:
        return {
            "number": self._numbers[photo.path],
            "path": photo.path,
            "time": f"{photo.time:%H:%M}" if photo.time_is_exif else "",
            "infrared": photo.measures == b"",
        }

    def _progress(self, camera: str) -> Json:
        dates = self._study.cameras[camera]
        labelled = sum(bool(self._study.label(camera, date).cover) for date in dates)
        return {"name": camera, "days": len(dates), "labelled": labelled}

    def _overwritten(self) -> str:
        answers = self._answers
        if not answers.overwritten:
            return ""
        return (
            f"Another program has changed {answers.file.path.name}. It now differs from your "
            f"answers on {count(len(answers.overwritten), 'day')}: "
            f"{some(answers.describe_overwritten(), 3)}."
        )


def _not_saved(answers: Answers) -> str:
    """Why the labels' file is not up to date, and what becomes of the answers. Empty if it is."""
    if not answers.problem or not answers.waiting:
        return answers.problem
    fate = "Your answers are kept, and will be saved as soon as that is possible."
    if not answers.are_kept:
        fate = "Your answers are only in memory, so leave snowmap running until they are saved."
    waiting = count(len(answers.waiting), "day")
    return f"Not saved yet: your answers for {waiting}. {answers.problem} {fate}"
