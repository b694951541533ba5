"""Which days the page asks about."""

from collections.abc import Mapping, Sequence
from itertools import groupby

_ENOUGH_ANSWERS = 10  # at one camera
_DOUBTFUL = 0.7  # a suggestion with less confidence is asked about, even after those


def confidence(probability: float) -> float:
    return max(probability, 1 - probability)


def is_doubtful(probability: float) -> bool:
    return confidence(probability) < _DOUBTFUL


def questions(
    dates: Sequence[str], unlabelled: set[str], probabilities: Mapping[str, float]
) -> list[str]:
    """The unlabelled days, least certain first.

    Days with no suggestion follow. Of those, the middle of the longest stretch comes first.
    """
    stretches = [
        list(days)
        for is_open, days in groupby(
            dates, lambda day: day in unlabelled and day not in probabilities
        )
        if is_open
    ]
    middles = [days[len(days) // 2] for days in sorted(stretches, key=len, reverse=True)]
    return sorted(probabilities, key=lambda day: confidence(probabilities[day])) + middles


def is_worth_asking(answers: int, probabilities: Mapping[str, float]) -> bool:
    """Whether another answer would help more than a look through the calendar."""
    return answers < _ENOUGH_ANSWERS or any(map(is_doubtful, probabilities.values()))
