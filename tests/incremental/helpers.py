"""A step that knows no snow."""

from contextlib import contextmanager
from dataclasses import dataclass

from snowmap.common.summary import Summary
from snowmap.common.years import Span
from snowmap.errors import UnreadableError
from snowmap.incremental import Batch, Builder, Key, Kind, Made, Runner, Target
from snowmap.incremental.store import open_store
from snowmap.migration import load_state
from tests.helpers import DAY, day


@dataclass
class Diary:
    """A text file for each day. A day whose text starts with "bad" cannot be read."""

    kind = Kind("diary", int, noun="page", patterns=("pages/*.txt",))

    texts: dict[int, str]
    ink: str = "blue"

    def targets(self):
        for number, text in self.texts.items():
            files = {"page": f"pages/{number}.txt"}
            yield Target(Key(period=day(number)), text + self.ink, files, self.ink)

    def update(self, builder):
        return builder.build(self.kind, self.targets(), batches=self.batches)

    def batches(self, due):
        for start in range(0, len(due), 3):
            targets = due[start : start + 3]
            yield Batch(targets, _write, [target.made_from for target in targets])


def _write(texts, scratch):
    for text in texts:
        if text.startswith("bad"):
            raise UnreadableError(text, "torn")
        if text.startswith("stop"):
            raise KeyboardInterrupt
        yield Made(len(text), {"page": scratch.text(text)})


@contextmanager
def building(root, **options):
    runner = Runner(1)
    try:
        with open_store(root, load_state, **options) as store:
            yield Builder(store, runner, Summary("", ""))
    finally:
        runner.close()


def build(root, stage, span=None, **options):
    """The numbers of the days that were made."""
    with building(root, **options) as builder:
        builder.span = span or Span()
        stage.update(builder)
        return sorted((key.day - DAY).days for key in builder.outputs(stage.kind).made)


def pages(root, folder="pages"):
    return {int(path.stem): path.read_text() for path in root.glob(f"{folder}/*.txt")}
