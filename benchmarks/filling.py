"""Gap filling on two real series, and season dates against the demo's known truth."""

from pathlib import Path

import numpy as np

from benchmarks.measure import SHARED, show
from snowmap.demo.files import FIRST, LAST
from snowmap.mapping.fill import Filling
from snowmap.mapping.hidden import hidden_pixel_test
from tests.simulation import daily_codes, season_errors


def hidden_pixels(work: Path) -> None:
    if not SHARED.exists():
        show("Hidden pixels", "needs the real series")
        return
    for name, pattern in (("January", "western-us/ndsi/2023*"), ("Andes", "andes-basin/ndsi/*")):
        codes = daily_codes(sorted(SHARED.glob(pattern)))
        for way, goal in (("both", 0.15), ("past", 0.10)):
            scores = [
                hidden_pixel_test(
                    codes,
                    [41] * len(codes),
                    Filling(way == "both"),
                    range(first, len(codes) - 15 + first, 3),
                )
                for first in (7, 8, 9)
            ]
            pooled = {key: sum(score[key] for score in scores) for key in scores[0]}
            for days, s in zip(
                ("from day 7", "from day 8", "from day 9", "pooled"), [*scores, pooled], strict=True
            ):
                fewer = 1 - s["errors"] / s["usual_errors"]
                right = (
                    f"{1 - s['errors'] / s['filled']:.1%} / "
                    f"{1 - s['usual_errors'] / s['usual_filled']:.1%}"
                )
                met = fewer >= goal and s["filled"] >= s["usual_filled"]
                show(
                    f"{name}, {way}, {days}: fewer errors (ours / usual right)",
                    f"{fewer:.1%} ({right})",
                    f"at least {goal:.0%}",
                    met,
                )


def season_dates(work: Path) -> None:
    for name, errors in season_errors(FIRST, LAST, 25).items():
        show(
            f"Simulated {name}: bias, mean absolute error",
            f"{errors.mean():+.1f}, {np.abs(errors).mean():.1f} days",
        )
