"""Small simulated inputs, written with other libraries than snowmap, and ways to run it."""

import importlib
import json
import shutil
import subprocess
import sys
import tarfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine
from typer.testing import CliRunner

from snowmap.cli import app

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
SPHERE = "+proj=sinu +R=6371007.181 +units=m +no_defs"
PIXEL = 1111950.519667 / 2400
MODIS = Affine(PIXEL, 0, 1000 * PIXEL, 0, -PIXEL, 14600 * PIXEL)
DEGREES = Affine(0.01, 0, 10, 0, -0.01, 61)
DAY = date(2021, 1, 1)


def need(module):
    """A library that has no wheel on some platforms. Beside the real data, it must be there."""
    return importlib.import_module(module) if SHARED.exists() else pytest.importorskip(module)


def cli(*arguments, status=0):
    """Run a command in this process, and return its JSON summary."""
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return json.loads(result.stdout)


def refusal(*arguments):
    return cli(*arguments, status=2)["error"]


def spawn(*arguments, **options):
    command = [sys.executable, "-m", "snowmap", *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def day(number):
    return DAY + timedelta(int(number))


def scene(seed=0, shape=(24, 30)):
    """Patches of snow, bare ground and cloud, with a few other flags."""
    random = np.random.default_rng(seed)

    def patches():
        return np.kron(random.random([-(-n // 6) for n in shape]), np.ones((6, 6)))[
            : shape[0], : shape[1]
        ]

    ndsi = (patches() * 110 - 20 + random.normal(0, 8, shape)).clip(0, 100).astype("u1")
    ndsi[ndsi < 10] = 0
    ndsi[patches() < 0.35] = 250
    ndsi[0, :5] = 200, 201, 211, 237, 239
    return ndsi


def plain_map(ndsi, threshold):
    return np.select([ndsi > 100, ndsi >= threshold], [255, 1], 0)


def write_tif(
    path, values, transform=DEGREES, crs="EPSG:4326", nodata=255, names=(), tags=None, **options
):
    bands = np.asarray(values).reshape(-1, *np.shape(values)[-2:])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    count, height, width = bands.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, count, crs, transform, bands.dtype, nodata, **options
    ) as file:
        file.write(bands)
        file.update_tags(**tags or {})
        for band, name in enumerate(names, 1):
            file.set_band_description(band, name)
    return path


def _structure(shape, t):
    east, south = t.c + shape[1] * t.a, t.f + shape[0] * t.e
    return (
        f"XDim={shape[1]}\nYDim={shape[0]}\nUpperLeftPointMtrs=({t.c:.6f},{t.f:.6f})\n"
        f"LowerRightMtrs=({east:.6f},{south:.6f})\nProjection=GCTP_SNSOID\n"
    )


def write_hdf4(path, layers, transform=MODIS):
    SD, SDC = need("pyhdf.SD").SD, need("pyhdf.SD").SDC
    path.parent.mkdir(parents=True, exist_ok=True)
    file = SD(str(path), SDC.WRITE | SDC.CREATE)
    for name, values in layers.items():
        layer = file.create(name, SDC.UINT8 if values.dtype == "u1" else SDC.INT16, values.shape)
        layer[:] = values
        layer.endaccess()
    file.attr("StructMetadata.0").set(SDC.CHAR, _structure(values.shape, transform))
    file.end()
    return path


def write_hdf5(path, layers, transform=MODIS, **options):
    h5py = need("h5py")
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        for name, values in layers.items():
            file.create_dataset(
                f"HDFEOS/GRIDS/VIIRS_Grid_IMG_2D/Data Fields/{name}", data=values, **options
            )
        file["HDFEOS INFORMATION/StructMetadata.0"] = np.bytes_(_structure(values.shape, transform))
    return path


def read(path):
    with rasterio.open(path) as file:
        return file.read(1)


def table(path, **options):
    return pd.read_csv(path, keep_default_na=False, na_values=[""], **options)


def outputs(folder):
    """What a user relies on: each map's pixels, place and threshold, and the tables' text."""
    found = {}
    for path in (
        p
        for name in ("maps", "filled", "seasons", "summaries", "thresholds")
        for p in (folder / name).rglob("*.tif")
    ):
        with rasterio.open(path) as file:
            place = np.round(file.transform[:6], 5).tolist()
            found[str(path.relative_to(folder))] = (
                file.read().tobytes(),
                place,
                file.tags()["NDSI_THRESHOLD"],
            )
    for path in [
        *folder.glob("snow_*.csv"),
        *folder.glob("season_by_zone.csv"),
        *folder.glob("extracted.csv"),
        *folder.glob("cameras/*.csv"),
        *folder.glob("stac/**/*.json"),
    ]:
        found[str(path.relative_to(folder))] = (
            path.name if path.suffix == ".json" else path.read_text()
        )
    return found


def snapshot(folder):
    """Every visible file, with its bytes and the time of its last change."""
    files = (p for p in folder.rglob("*") if p.is_file() and ".snowmap" not in p.parts)
    return {p: (p.read_bytes(), p.stat().st_mtime_ns) for p in files if p.name != "runs.jsonl"}


class Region:
    """A folder with rasters in degrees, and a config that tests rewrite."""

    def __init__(self, folder, keep_ndsi=True):
        self.keep_ndsi = keep_ndsi
        self.folder, self.out, self.config = folder, folder / "out", folder / "region.toml"

    def raster(self, number, prefix="MOD10A1"):
        return self.folder / "ndsi" / f"{prefix}_{day(number)}.tif"

    def add(self, *numbers, seed=0, prefix="MOD10A1"):
        for number in numbers:
            write_tif(self.raster(number, prefix), scene(1000 * seed + number))
        return self

    def map(self, number, kind="maps/snow"):
        return self.out / f"{kind}_{day(number)}.tif"

    def settings(self, more="", threshold=40, rasters="", output="out"):
        fixed = f"[calibration]\nthreshold = {threshold}\n" if threshold else ""
        rasters += "" if self.keep_ndsi else "\nkeep_ndsi = false"
        self.config.write_text(
            f"output = '{output}'\n[rasters]\npaths = ['ndsi']\n{rasters}\n{fixed}{more}"
        )
        return self.config

    def ground(self, numbers, cut=40):
        """Twelve cameras, labelled by one cut or each day's. Returns their config sections."""
        places = [(row, col) for row in (3, 9, 15, 21) for col in (4, 14, 26)]
        cameras = [
            (f"c{n}", 10.005 + 0.01 * c, 60.995 - 0.01 * r) for n, (r, c) in enumerate(places)
        ]
        pd.DataFrame(cameras, columns=["camera", "lon", "lat"]).to_csv(
            self.folder / "cameras.csv", index=False
        )
        labels = [
            (f"c{n}", day(d), int(scene(d)[place] >= least))
            for d, least in zip(numbers, np.broadcast_to(cut, len(numbers)), strict=True)
            for n, place in enumerate(places)
        ]
        pd.DataFrame(labels, columns=["camera", "date", "snow"]).to_csv(
            self.folder / "labels.csv", index=False
        )
        return "[cameras]\npath = 'cameras.csv'\n[labels]\npath = 'labels.csv'\n"


POINTS = "output = 'out'\n[rasters]\npaths = 'ndsi.csv'\n[calibration]\nthreshold = 40\n"
CAMERAS = "[cameras]\npath = 'cameras.csv'\n"
ALL = "[gaps]\nmax_days = 3\n[season]\nmin_run = 2\n"

# A real process that dies by SIGKILL just before its nth step that changes the disk.
_KILLED = """
import os, signal, sys
from snowmap.incremental import builder
from snowmap.cli import main
from snowmap.report import figures
figures._update = lambda *_, **__: None
builder.COMMIT_SECONDS = builder.WORK_PER_COMMIT = 0
steps = int(sys.argv.pop(1))
def hook(event, arguments):
    global steps
    if event in ("os.rename", "os.remove") and (steps := steps - 1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(hook)
main()
"""


def killed_run(config, steps):
    command = [sys.executable, "-c", _KILLED, str(steps), "run", config, "--quiet"]
    return subprocess.run(command, check=False).returncode


def any_run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).exit_code


def copy_elsewhere(region, folder):
    """As `cp -r` does it, so every file gets a new time."""
    return Region(
        shutil.copytree(region.folder, folder, copy_function=shutil.copyfile), region.keep_ndsi
    )


def pack(folder, path):
    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(path, "w:gz") as archive:
        archive.add(folder, ".", filter=anonymous)


def unpack(name, folder):
    """A project of an earlier release, from tests/fixtures."""
    with tarfile.open(ROOT / f"tests/fixtures/{name}.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return Region(folder)


def merged(*scenes):
    """The first view of the ground, or else the first scene's flag."""
    return np.select([(s <= 100) | np.isin(s, (237, 239)) for s in scenes], scenes, scenes[0])
