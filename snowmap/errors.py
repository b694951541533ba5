"""snowmap's errors. Each message names the file, the cause and the remedy."""

from collections.abc import Iterable

# The remedy for every refusal that rests on the statistics of values, which can be wrong.
SKIP_CHECKS = (
    "set check_values = false under [rasters] "
    "(without a config: --no-check-values; in Python: check_values=False)"
)
IF_SOUND = f"If you have checked that the data is sound, {SKIP_CHECKS}."
IF_LABELS_ARE_SOUND = IF_SOUND.replace("[rasters]", "[labels]")


class SnowmapError(Exception):
    """Base of every error that snowmap raises on purpose."""

    exit_status = 2


class ConfigError(SnowmapError, ValueError):
    """A setting is unknown, missing or out of range."""


class InputError(SnowmapError):
    """An input cannot be used without risking a wrong result."""


class CalibrationError(SnowmapError):
    """The pairs cannot support a threshold."""


class OutputError(SnowmapError):
    """Going on would lose an output, or pass an outdated one as current."""


class UnreadableError(SnowmapError):
    """One file is corrupt. A run names it and does the rest."""

    exit_status = 1

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


class VanishedError(Exception):
    """A folder of rasters is out of reach. The command names it as failed, and changes nothing."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason


class FetchError(SnowmapError):
    """A search or a download failed."""

    exit_status = 1


class BusyError(SnowmapError):
    """Another run holds the output folder."""

    exit_status = 4


class MissingExtraError(SnowmapError):
    """An optional dependency is not installed."""


def missing_extra(purpose: str, extra: str) -> MissingExtraError:
    return MissingExtraError(
        f'{purpose} needs snowmap\'s "{extra}" extra.\n'
        f'In the snowmap folder, run: pip install ".[{extra}]"'
    )


def some(items: Iterable[object], most: int = 6) -> str:
    """List the first few items for a message.

    >>> some(range(9), 3)
    '0, 1, 2 and 6 more'
    """
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def count(number: int, noun: str) -> str:
    """A number with its noun.

    >>> count(1, "map"), count(1200, "map")
    ('1 map', '1,200 maps')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
