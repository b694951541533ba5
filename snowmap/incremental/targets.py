"""What a step tells the builder. docs/architecture.md has a whole example."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from snowmap.errors import UnreadableError
from snowmap.incremental.scratch import Staged
from snowmap.incremental.state import Key

Facts = TypeVar("Facts")


@dataclass(frozen=True)
class Kind(Generic[Facts]):
    """One kind of output, and the type of what is stored about each."""

    name: str  # stored, so never changed
    facts: type[Facts]  # a field that is added later needs a default
    version: int = 1  # raise it when the same inputs would give another result
    is_cache: bool = False  # it has no files, and is stored even if the run is refused
    disposable: bool = False  # outdated files are deleted, and not moved to superseded/
    noun: str = "output"  # what messages call one output
    activity: str = ""  # the label of its progress bar
    patterns: tuple[str, ...] = ()  # globs of the names that only its files may have
    obeys_force: bool = True
    optional_files: tuple[str, ...] = ()  # roles that are not made again if they go


@dataclass(frozen=True, slots=True)
class Target:
    """An output that should exist."""

    key: Key
    made_from: str  # a hash of its settings and its inputs' content
    files: Mapping[str, str] = field(default_factory=dict)  # names in the output folder, by role
    # A hash of the settings that all outputs of a kind must share. A change takes one commit.
    settings_hash: str = ""
    ignores_dates: bool = False  # made even if its day is outside --start and --end


@dataclass(frozen=True)
class Made(Generic[Facts]):
    facts: Facts
    files: Mapping[str, Staged] = field(default_factory=dict)  # under the target's roles
    arrays: Sequence[str | None] = ()  # the names from `Scratch.keep` that the facts hold


@dataclass(frozen=True)
class Batch(Generic[Facts]):
    """Targets that one worker makes together."""

    targets: Sequence[Target]
    make: Callable[..., Iterable[Made[Facts]]]  # picklable; takes `jobs` and a Scratch
    jobs: Sequence[object]  # one for each target, with all that the worker needs
    isolate: bool = False  # needs a process of its own, to be safe or to be quick
    if_crashed: UnreadableError | None = None  # the file to blame if the process dies
    then: Callable[[Target, Facts], Facts] | None = None  # completes the facts, in this process


@dataclass
class Comparison:
    """How some targets compare with the stored outputs of their kind."""

    due: list[Target] = field(default_factory=list)
    outdated: list[Key] = field(
        default_factory=list
    )  # out of date, but outside the dates asked for
    obsolete: list[Key] = field(default_factory=list)


MakeOne = Callable[[Target], Made[Facts]]  # makes one target, in this process
ShareOut = Callable[[Sequence[Target]], Iterable[Batch[Facts]]]  # groups targets for the workers
