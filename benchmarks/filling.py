"""Gap filling without labels: the hidden-pixel test, on two real series."""

from datetime import date
from pathlib import Path

from benchmarks.measure import SHARED, show
from snowmap.mapping.fill import Filling
from snowmap.mapping.full_snow import of_images
from snowmap.mapping.hidden_pixels import HiddenScores, hidden_pixel_test
from tests.simulation import daily_codes

SERIES = (
    ("January", "western-us/ndsi/2023*", date(2023, 1, 1)),
    ("Andes", "andes-basin/ndsi/*", date(2021, 1, 1)),
)


def hidden_pixels(work: Path) -> None:
    if not SHARED.exists():
        show("Hidden pixels", "needs the real series")
        return
    for name, pattern, start in SERIES:
        codes = daily_codes(sorted(SHARED.glob(pattern)))
        full_snow = of_images(codes, codes.shape[1:])
        for fill, goal in (("both", 0.15), ("past", 0.10)):
            scores = {}
            for first in (7, 8, 9):
                days, filling = range(first, len(codes) - 15 + first, 3), Filling(fill == "both")
                thresholds = [41] * len(codes)
                scores[f"from day {first}"] = hidden_pixel_test(
                    codes, full_snow, start, thresholds, filling, days
                )
            scores["pooled"] = HiddenScores(*map(sum, zip(*scores.values(), strict=True)))
            for days, score in scores.items():
                _show(f"{name}, {fill}, {days}", score, goal)


def _show(title: str, score: HiddenScores, goal: float) -> None:
    fewer = 1 - score.errors / score.usual_errors
    ours = 1 - score.errors / score.filled
    usual = 1 - score.usual_errors / score.usual_filled
    show(
        f"{title}: fewer errors (ours / usual right)",
        f"{fewer:.1%} ({ours:.1%} / {usual:.1%})",
        f"at least {goal:.0%}",
        fewer >= goal and score.filled >= score.usual_filled,
    )
