import re

from tests.helpers import ROOT

MAY_IMPORT = {
    "ground": set(),
    "rasters": set(),
    "calibration": set(),
    "mapping": set(),
    "report": {"calibration", "rasters"},
    "runtime": set(),
    "fetching": {"rasters"},
    "pipeline": {"ground", "rasters", "calibration", "mapping", "report", "runtime", "fetching"},
}


def test_data_flows_one_way():
    packages = {path.parent.name for path in ROOT.glob("snowmap/*/__init__.py")}
    for package, allowed in MAY_IMPORT.items():
        source = "".join(path.read_text() for path in ROOT.glob(f"snowmap/{package}/**/*.py"))
        imported = set(re.findall(r"from snowmap\.(\w+)", source))
        assert imported & packages <= allowed | {package}, package
        assert package not in ("calibration", "mapping") or "config" not in imported
