"""What a command found and did."""

import logging
from dataclasses import dataclass, field
from typing import Any

from snowmap.errors import some

log = logging.getLogger("snowmap")
log.addHandler(logging.NullHandler())


@dataclass(repr=False)
class Summary:
    """What a command found and did.

    Attributes
    ----------
    facts
        Counts and results by name, as `--json` prints them.
    notes
        What the user should know, in sentences.
    failed
        Each input that was left out, with the cause.
    stale
        Whether a source has stopped arriving.

    Examples
    --------
    >>> summary = snowmap.run("demo/demo.toml")
    >>> summary.status, summary.facts["maps_made"], summary.failed
    (0, 0, {})
    """

    command: str
    output: str
    facts: dict[str, Any] = field(default_factory=dict)
    lines: dict[str, str] = field(default_factory=dict)  # the facts in words, by topic
    notes: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    stale: bool = False

    @property
    def status(self) -> int:
        """The exit status: 0, 1 if some inputs failed, or 3 if the source is stale."""
        if self.stale:
            return 3
        return 1 if self.failed else 0

    def say(self, topic: str, line: str, /, **facts: Any) -> None:
        self.lines[topic] = line
        self.facts |= facts

    def say_simulated(self) -> None:
        self.say("simulated", "All of this is from simulated data.", simulated=True)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def fail(self, path: str, cause: str) -> None:
        if path not in self.failed:
            log.warning("%s: %s", path, cause)
        self.failed[path] = cause

    @property
    def warnings(self) -> list[str]:
        """The notes and the failures, a line for each."""
        failed = [f"Failed, and left out: {some(self.failed, 3)}."] if self.failed else []
        return [*(f"Note: {note}" for note in self.notes), *failed]

    def __repr__(self) -> str:
        return "\n".join([*self.lines.values(), *self.warnings]) or f"Summary of {self.command}"

    def to_dict(self) -> dict[str, Any]:
        failed = [{"file": file, "cause": cause} for file, cause in self.failed.items()]
        head = {"command": self.command, "status": self.status, "output": self.output}
        return head | self.facts | {"failed": failed, "stale": self.stale, "notes": self.notes}
