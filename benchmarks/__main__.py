"""python -m benchmarks [NAME...]"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks import (
    by_pixel,
    exporting,
    fetching,
    filling,
    granules,
    ground,
    growth,
    keeping,
    labelling,
    speed,
    statistics,
    zeros,
)

ALL = [
    granules.granules,
    speed.maps,
    speed.extraction,
    speed.year,
    speed.small_files,
    keeping.keeping,
    growth.stacks,
    growth.zones,
    growth.containers,
    growth.years,
    growth.fixes,
    exporting.export,
    fetching.fetch,
    statistics.bootstrap,
    statistics.million,
    statistics.intervals,
    filling.hidden_pixels,
    ground.towers,
    ground.maipo,
    by_pixel.pixel_errors,
    by_pixel.pixel_speed,
    zeros.zeros,
    labelling.suggestions,
    labelling.photo_page,
    labelling.photo_index,
]
by_name = {benchmark.__name__: benchmark for benchmark in ALL}
if sys.argv[1:] and not by_name.keys() >= set(sys.argv[1:]):
    sys.exit(f"Choose from: {', '.join(by_name)}")
print(f"{os.cpu_count()} cores. Times are of whole processes.")
with tempfile.TemporaryDirectory(prefix="snowmap-bench-") as work:
    for name in sys.argv[1:] or by_name:
        by_name[name](Path(work))
