"""Fetching blocks from a loopback server that takes 50 ms to answer."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import rasterio

from benchmarks import tiles
from benchmarks.measure import peer, ratio, require, show, snowmap
from tests.fetching.servers import SNOW, Planetary, cog

DAYS = 365


def fetch(work: Path) -> None:
    server, folder = Planetary(page_size=250, delay=0.05), work / "fetch"
    tiles.write_tiles(folder / "tile", 2)
    with rasterio.open(folder / "tile" / tiles.name(1)) as file:
        data = cog(file.read(1))
    for day in (date(2019, 1, 1) + timedelta(number) for number in range(DAYS)):
        server.offer(f"MOD10A1.A{day:%Y%j}.h18v02.061.2020300000000", {SNOW: data})
    (folder / "url").write_text(f"{server.url}/")
    (folder / "region.toml").write_text(
        "output = 'out'\n[rasters]\npaths = 'ndsi'\n[region]\nbbox = [9.5, 60.3, 12.0, 61.4]\n"
        f"[fetch]\nsource = 'planetary-computer'\nurl = '{server.url}/'\n"
        "start = 2019-01-01\nend = 2019-12-31"
    )
    ours = snowmap("fetch", folder / "region.toml")
    sent = sum(size for _, _, size in server.sent)
    again = snowmap("fetch", folder / "region.toml")
    theirs = peer("windows", folder / "url", folder / "peer")
    server.close()
    for path in (folder / "peer").iterdir():
        with rasterio.open(path) as a, rasterio.open(folder / "ndsi" / path.name) as b:
            require(np.array_equal(a.read(1), b.read(1)[2048:, 1024:1536]), f"{path} differs")
    ratio("rasterio's windows / snowmap fetch, a block's year", theirs, ours, least=2)
    share = sent / (DAYS * len(data))
    show("Share of the files' bytes", f"{share:.1%}", "under 20%", share < 0.2)
    show("A second fetch", f"{again.seconds:.1f} s")
