import json
import re
import shutil
import signal
import threading
import time
from functools import cache

import numpy as np
import pandas as pd
import pytest
from planetary_computer import sas
from planetary_computer.settings import Settings

import snowmap
from snowmap.rasters.grid import tile_grid
from tests.fetching.servers import QA, SNOW, Planetary, cog
from tests.helpers import (
    ROOT,
    Region,
    cli,
    need,
    outputs,
    read,
    refusal,
    scene,
    spawn,
    table,
    write_hdf4,
    write_tif,
)

ONE_BLOCK = "[region]\nbbox = [10, 60.5, 10.6, 60.8]\n"  # block 22 of h18v02, in rows 2048 on
TWO_BLOCKS = "[region]\nbbox = [10, 60.5, 10.6, 61.6]\n"  # and 17, above it


@cache
def layers(number):
    ndsi = np.tile(scene(number, (600, 600)), (4, 4))
    return {SNOW: ndsi, QA: (ndsi % 3).astype("u1")}


@cache
def cogs(number):
    return {layer: cog(values) for layer, values in layers(number).items()}


def stem(number, product="MOD10A1", production="2020337081347"):
    return f"{product}.A2020{183 + number}.h18v02.061.{production}"


@pytest.fixture
def planetary(monkeypatch):
    """It has 1 and 3 July, and lacks the day between."""
    fake = Planetary()
    for number in (0, 2):
        fake.offer(stem(number), cogs(number))
    fake.fetch = (
        f"[fetch]\nsource = 'planetary-computer'\nurl = '{fake.url}/'\n"
        "start = 2020-07-01\nend = 2020-07-03\n"
    )
    monkeypatch.setattr(Settings.get(), "sas_url", f"{fake.url}/token")
    yield fake
    fake.close()


@pytest.fixture
def signed(planetary, monkeypatch):
    """The package takes the storage for Azure's, and so signs its links."""
    monkeypatch.setattr(sas, "BLOB_STORAGE_DOMAIN", f":{planetary.storage.server_port}")
    planetary.needs_token = True
    return planetary


def blocks_of(region, number=0, layer=SNOW):
    """The numbers of those that a fetched file holds. Each must equal the granule's."""
    ours, whole = read(region.folder / f"ndsi/{stem(number)}_{layer}.tif"), layers(number)[layer]
    corners = [
        np.s_[y : y + 512, x : x + 512] for y in range(0, 2400, 512) for x in range(0, 2400, 512)
    ]
    held = [n for n, block in enumerate(corners) if (ours[block] != 255).any()]
    assert all(np.array_equal(ours[corners[n]], whole[corners[n]]) for n in held)
    return held


def block_bytes(planetary):
    """Of what was sent since the last call, less headers."""
    sent, planetary.sent = planetary.sent, []
    return sum(size for _, start, size in sent if start > 20_000)


@pytest.mark.parametrize("rasters", ["", "max_qa = 1"])
def test_maps_from_blocks_equal_maps_from_whole_granules(region, signed, tmp_path, rasters):
    signed.offer(stem(0, "MYD10A1"), cogs(2))
    whole = Region(tmp_path / "whole")
    for name, number in ((stem(0), 0), (stem(2), 2), (stem(0, "MYD10A1"), 2)):
        write_hdf4(whole.folder / f"ndsi/{name}.hdf", layers(number), tile_grid(18, 2).transform)
    sections = f"{ONE_BLOCK}[gaps]\n[cameras]\npath = '{tmp_path}/cameras.csv'\n"
    (tmp_path / "cameras.csv").write_text(
        "camera,lon,lat\nin,10.31234,60.61234\nout,5.4321,66.6543"
    )
    cli("run", whole.settings(sections, rasters=rasters))
    fetch = f"{signed.fetch}products = ['MOD10A1', 'MYD10A1']"
    assert cli("run", region.settings(sections + fetch, rasters=rasters))["granules_fetched"] == 3
    ours, theirs = outputs(region.out), outputs(whole.out)
    assert ours == theirs and len(ours) > 10 and blocks_of(region) == [6, 22]
    assert any(QA in name for name, _, _ in signed.sent) == bool(rasters)
    assert not re.search(r"10\.3|60\.6|5\.43|66\.6|bbox|intersects", " ".join(signed.requests))
    assert not any(b"secret" in p.read_bytes() for p in region.folder.rglob("*") if p.is_file())


def test_a_real_granule_and_a_real_item(data, region, planetary, tmp_path):
    granule = data / "granules/MOD10A1.A2021261.h11v12.061.2021263042251.hdf"
    item = json.loads((data / "stac/MOD10A1.A2022040.h11v05.061.json").read_text())
    item["properties"] |= {"start_datetime": "2021-09-18T00:00:00Z", "modis:vertical-tile": 12}
    planetary.offer(
        granule.stem, {SNOW: cog(need("pyhdf.SD").SD(str(granule)).select(SNOW)[:], "h11v12")}, item
    )
    box, whole = "[region]\nbbox = [-71, -31.5, -70, -30.5]\n", Region(tmp_path / "whole")
    (whole.folder / "ndsi").mkdir(parents=True)
    (whole.folder / "ndsi" / granule.name).symlink_to(granule)
    cli("run", whole.settings(box))
    cli("run", region.settings(box + planetary.fetch.replace("2020-07-03", "2021-12-31")))
    ours, theirs = (read(r.out / "maps/snow_2021-09-18.tif") for r in (region, whole))
    assert np.array_equal(ours, theirs) and {0, 1} <= set(ours.flat)


def test_one_block_is_a_small_share_and_a_second_run_brings_nothing(region, planetary):
    assert (
        cli("run", region.settings(ONE_BLOCK + planetary.fetch), "--dry-run")["granules_to_fetch"]
        == 2
    )
    assert not planetary.sent and not (region.folder / "ndsi").exists()
    assert cli("run", region.config)["maps"] == 2
    whole = sum(len(cogs(number)[SNOW]) for number in (0, 2))
    assert sum(size for _, _, size in planetary.sent) < whole / 20
    planetary.sent.clear()
    assert cli("run", region.config)["maps_made"] == 0
    shutil.rmtree(region.folder / "ndsi")
    assert cli("run", region.config)["scenes_kept"] == 2 and not planetary.sent


def test_a_region_or_network_that_grows_gets_only_what_it_lacks(region, planetary):
    cli("run", region.settings(ONE_BLOCK + planetary.fetch))
    first = block_bytes(planetary)
    cli("run", region.settings(TWO_BLOCKS + planetary.fetch))
    assert blocks_of(region) == [17, 22] and block_bytes(planetary) < 1.7 * first
    assert (table(region.out / "snow_area.csv")["no_data_km2"] == 0).all()
    (region.folder / f"ndsi/{stem(2)}_{SNOW}.tif").unlink()  # frozen, and then needed again
    (region.folder / "cameras.csv").write_text("camera,lon,lat\nfar,0.5,69.898")
    sections = f"{TWO_BLOCKS}[cameras]\npath = 'cameras.csv'\n{planetary.fetch}"
    assert cli("run", region.settings(sections))["scenes_kept"] == 0
    assert blocks_of(region, 0) == blocks_of(region, 2) == [0, 17, 22]
    assert table(region.out / "extracted.csv")["ndsi"].tolist() == [
        layers(n)[SNOW][24, 41] for n in (0, 2)
    ]
    block_bytes(planetary)
    cli("run", region.settings(sections, rasters="max_qa = 2"))
    assert {name.endswith("QA.tif") for name, _, _ in planetary.sent} == {True}


def test_cameras_alone_or_whole_tiles_can_be_fetched(region, planetary):
    labels = pd.DataFrame(
        {"camera": "a", "lon": 10.3, "lat": 60.6, "date": ["2020-07-01"], "snow": 0}
    )
    labels.to_csv(region.folder / "labels.csv", index=False)
    cli("fetch", region.settings(f"[labels]\npath = 'labels.csv'\n{planetary.fetch}"))
    assert blocks_of(region) == [22]
    cli("fetch", region.settings(f"{planetary.fetch}tiles = 'h18v02'"))
    assert blocks_of(region) == list(range(25))
    assert "a [region], cameras, or tiles" in refusal("fetch", region.settings(planetary.fetch))


@pytest.mark.parametrize(
    "faults",
    [
        {
            "search": [503, "no JSON", None, 429],
            "token": ["no JSON"],
            "blob": ["busy", "cut off", "short"],
        },
        {"search": ["stall"], "token": ["stall"], "blob": ["hole", "expire", "whole"]},
        {"blob": ["page"]},
    ],
)
def test_passing_faults_are_retried(region, signed, faults):
    signed.offer(stem(0, "MYD10A1"), {SNOW: b"not asked for"})
    signed.faults |= {kind: list(listed) for kind, listed in faults.items()}
    cli("fetch", region.settings(ONE_BLOCK + signed.fetch))
    assert not any(signed.faults.values()) and blocks_of(region, 0) == blocks_of(region, 2) == [22]
    assert len(list((region.folder / "ndsi").iterdir())) == 2


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ({"blob": ["hole"] * 8}, "not a whole granule"),
        ({"blob": ["elsewhere"] * 8}, "not the one asked for"),
        ({"blob": ["gone"] * 2}, "status 404"),
        ({"token": ["no JSON"] * 4}, "token failed"),
        ({"search": [503] * 4}, "status 503"),
    ],
)
def test_a_lasting_fault_is_named_and_leaves_no_file(region, signed, faults, cause):
    signed.faults |= faults
    summary = cli("run", region.settings(ONE_BLOCK + signed.fetch), status=1)
    assert cause in summary["failed"][0]["cause"] and not list(region.folder.glob("ndsi/*"))
    assert "secret" not in json.dumps(summary) and cli("run", region.config)["maps"] == 2


def test_a_coded_cog_and_a_users_own_file(region, planetary):
    planetary.files[f"{stem(0)}_{SNOW}.tif"] = cog(layers(0)[SNOW], predictor="yes", bigtiff="yes")
    (own := region.folder / f"ndsi/{stem(2)}_{SNOW}.tif").parent.mkdir()
    own.write_bytes(cogs(2)[SNOW])
    assert cli("fetch", region.settings(ONE_BLOCK + planetary.fetch))["granules_fetched"] == 1
    assert blocks_of(region) == [22] and own.read_bytes() == cogs(2)[SNOW]
    planetary.offer(stem(2, production="2021001000000"), cogs(0))
    assert cli("fetch", region.config)["granules_fetched"] == 1 and own.exists()


def test_a_killed_fetch_resumes(region, planetary):
    killed, done = threading.Event(), region.folder / f"ndsi/{stem(0)}_{SNOW}.tif"
    planetary.before_blob = lambda name: stem(2) in name and killed.wait(60)
    process = spawn("fetch", region.settings(ONE_BLOCK + planetary.fetch))
    while not done.exists() and process.poll() is None:
        time.sleep(0.05)
    process.kill()
    assert process.wait() == -signal.SIGKILL and len(list(done.parent.iterdir())) == 2
    killed.set()
    planetary.sent.clear()
    assert cli("run", region.config)["maps"] == len(list(done.parent.iterdir())) == 2
    assert {name for name, _, _ in planetary.sent} == {f"{stem(2)}_{SNOW}.tif"}


def test_one_folder_holds_both_sources_and_no_day_comes_twice(region, planetary, nasa):
    path = write_hdf4(region.folder / "tile", layers(0), tile_grid(18, 2).transform)
    nasa.granule, names = path.read_bytes(), [nasa.offer(183 + n, tile="h18v02") for n in (0, 1, 2)]
    earthdata = "[fetch]\nstart = 2020-07-01\nend = 2020-07-03"
    cli("run", region.settings(ONE_BLOCK + planetary.fetch))
    assert cli("run", region.settings(ONE_BLOCK + earthdata))["maps_made"] == 1
    planetary.offer(stem(1), cogs(0))
    assert cli("run", region.settings(ONE_BLOCK + planetary.fetch))["granules_fetched"] == 0
    assert nasa.downloads() == [names[1]]
    # Blocks that no longer suffice give way to the whole granule.
    assert cli("run", region.settings(TWO_BLOCKS + earthdata, rasters="max_qa = 2"))["maps"] == 3
    assert sorted(p.name for p in (region.folder / "ndsi").iterdir()) == nasa.downloads() == names


def test_what_the_archive_lacks_names_the_other_source(region, planetary):
    def settings(old, new):
        return region.settings(ONE_BLOCK + planetary.fetch.replace(old, new))

    summary = snowmap.run(settings("2020-07-03", "2025-07-01"))
    assert 'stopped on 2025-06-25. For later days, set source = "earthdata"' in summary.notes[0]
    assert "no MOD10A1 of 1 day: 2020-07-02" in " ".join(summary.lines.values())
    assert '"earthdata"' in cli("fetch", settings("2020", "2026"), status=1)["failed"][0]["cause"]
    assert '"earthdata"' in refusal("fetch", settings("start", "products = 'VJ110A1'\nstart"))
    assert "url needs" in refusal("fetch", settings("planetary-computer", "earthdata"))
    assert "STAC API" in cli("fetch", settings("/'", "/token'"), status=1)["failed"][0]["cause"]
    planetary.items.clear()
    assert "withdrawn" in cli("fetch", settings("", ""), status=1)["failed"][0]["cause"]


def test_the_scandcam_config_calibrates_alone_and_then_maps_its_spring(data, planetary, tmp_path):
    shutil.copytree(data / "scandcam", tmp_path / "data/scandcam", copy_function=shutil.copyfile)
    (tmp_path / "data/scandcam").chmod(0o755)
    (config := tmp_path / "configs/scandcam.toml").parent.mkdir()
    config.write_text(f"{(ROOT / 'configs/scandcam.toml').read_text()}url = '{planetary.url}/'")
    assert cli("calibrate", config)["threshold"] == 41 and not planetary.requests
    assert "Use run or fetch" in refusal("map", config)
    for number, day in ((0, 100), (2, 102)):
        planetary.offer(f"MOD10A1.A2019{day}.h18v02.061.2020300000000", cogs(number))
    summary = cli("run", config)
    assert (summary["threshold"], summary["maps"], summary["filled"]) == (41, 2, 3)
    assert len({(name, start) for name, start, _ in planetary.sent if start > 20_000}) == 2


def cameras(region, *positions):
    rows = [f"c{lon},{lon},{lat}" for lon, lat in positions]
    (region.folder / "cameras.csv").write_text("\n".join(["camera,lon,lat", *rows]))
    return "[cameras]\npath = 'cameras.csv'\n"


def test_ground_that_was_not_fetched_is_never_taken_for_no_data(region, planetary):
    cli("run", region.settings(ONE_BLOCK + planetary.fetch, rasters="max_qa = 2"))
    before, late = outputs(region.out), planetary.fetch.replace("07-01", "07-02")
    assert "1 raster from 2020-07-01" in refusal("run", region.settings(TWO_BLOCKS + late))
    cli("fetch", region.settings(TWO_BLOCKS + planetary.fetch))  # but not its QA
    assert "2 rasters" in refusal("map", region.settings(TWO_BLOCKS, rasters="max_qa = 2"))
    assert outputs(region.out) == before
    summary = cli("extract", region.settings(cameras(region, (10.3, 60.6), (0.5, 69.9))))
    assert "not fetched or kept: c0.5" in summary["notes"][0]
    assert table(region.out / "extracted.csv")["camera"].tolist() == ["c10.3"] * 2


def test_a_region_gets_a_block_that_it_barely_enters_and_no_more(region, planetary):
    edge = 70 - 2048 / 240  # the latitude between blocks 17 and 22
    box = f"[region]\nbbox = [10, 60.5, 10.6, {edge + 0.003}]\n"
    cli("run", region.settings(f"{box}{planetary.fetch}tiles = 'h18v02'"))
    assert blocks_of(region) == [17, 22]


def test_a_day_never_loses_blocks_that_it_has_had(region, planetary):
    summary = cli("run", region.settings(cameras(region, (10.3, 60.6)) + planetary.fetch))
    assert "cover only the blocks" in summary["notes"][0]
    (region.folder / f"ndsi/{stem(0)}_{SNOW}.tif").unlink()
    (moved := region.folder / "ndsi/july").mkdir()
    (region.folder / f"ndsi/{stem(2)}_{SNOW}.tif").rename(moved / f"{stem(2)}_{SNOW}.tif")
    cameras(region, (0.5, 69.9))
    cli("run", region.config)
    assert blocks_of(region) == [0, 22] and len(list(region.folder.rglob("MOD*.tif"))) == 2
    planetary.offer(stem(0, production="2021001000000"), cogs(0))
    cli("fetch", region.config)
    [newer] = region.folder.glob("ndsi/*.tif")
    assert "2021001" in newer.name and (read(newer)[2048:, 1024:1536] != 255).all()
    planetary.items.pop()  # the older production does not come back
    assert cli("fetch", region.config, "--force")["granules_fetched"] == 0


@pytest.mark.frozen
def test_deleted_rasters_come_back_only_when_they_are_needed_or_asked_for(region, planetary):
    planetary.offer(stem(0).replace("v02", "v03"), {SNOW: cog(layers(0)[SNOW], "h18v03")})
    sections = ONE_BLOCK + cameras(region, (10.3, 59.6)) + planetary.fetch
    summary = snowmap.run(region.settings(sections))
    assert "of 2 days: 2020-07-02, 2020-07-03" in summary.lines["absent MOD10A1"]
    shutil.rmtree(region.folder / "ndsi")
    assert cli("run", region.config)["granules_fetched"] == 0
    assert "fetch --force" in refusal("run", region.settings(sections, threshold=50))
    assert cli("fetch", region.config, "--force")["granules_fetched"] == 3
    assert cli("run", region.config)["maps_made"] == 2
    shutil.rmtree(region.folder / "ndsi")
    with_qa = region.settings(ONE_BLOCK + planetary.fetch, rasters="max_qa = 1")
    assert cli("run", with_qa)["granules_fetched"] == 2


def test_a_snow_layer_never_arrives_without_its_qa_or_on_another_grid(region, planetary):
    planetary.files[f"{stem(0)}_{QA}.tif"] = b""
    in_degrees = write_tif(region.folder / "mirror", scene()).read_bytes()
    planetary.files[f"{stem(2)}_{SNOW}.tif"] = in_degrees
    config = region.settings(ONE_BLOCK + planetary.fetch, rasters="max_qa = 1")
    assert "not a layer of bytes on the MODIS grid" in str(cli("fetch", config, status=1)["failed"])
    assert not list(region.folder.glob(f"ndsi/*{SNOW}.tif"))


def test_a_failed_search_loses_neither_its_earlier_pages_nor_other_months(region, planetary):
    for number in (3, 120):
        planetary.offer(stem(number), cogs(0))
    planetary.faults["search"] = [None, *[504] * 4]
    config = region.settings(ONE_BLOCK + planetary.fetch.replace("07-03", "12-31"))
    summary = cli("fetch", config, status=1)
    assert summary["granules_fetched"] == 3
    assert "2020-07-01 to 2020-09-30" in summary["failed"][0]["cause"]
    assert cli("fetch", config)["granules_fetched"] == 1


def test_searching_stops_when_the_service_is_down(region, planetary):
    planetary.faults["search"] = [504] * 99
    cli(
        "fetch",
        region.settings(ONE_BLOCK + planetary.fetch.replace("= 2020-07-01", "= 2001-01-01")),
        status=1,
    )
    assert len(planetary.faults["search"]) == 99 - 3 * 4


def test_the_token_service_gets_no_login_from_netrc(region, signed, monkeypatch):
    (netrc := region.folder / "netrc").write_text("default login me password private")
    monkeypatch.setenv("NETRC", str(netrc))
    assert cli("fetch", region.settings(ONE_BLOCK + signed.fetch))["granules_fetched"] == 2
    assert signed.tokens == 1 and "Basic" not in " ".join(signed.requests)
