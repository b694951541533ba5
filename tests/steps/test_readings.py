import pytest

from tests.helpers import cli, table


@pytest.mark.frozen
def test_frozen_readings_survive_a_correction_within_the_pixel(region):
    config = region.add(*range(4)).settings(region.ground(range(4)))
    cli("run", config)
    before, cameras = table(region.out / "extracted.csv"), table(region.folder / "cameras.csv")
    region.raster(0).unlink()
    cameras.assign(lon=cameras["lon"] + 1e-4).to_csv(region.folder / "cameras.csv", index=False)
    cli("run", config)
    assert table(region.out / "extracted.csv").equals(before)
    cameras.replace({"c3": "renamed"}).to_csv(region.folder / "cameras.csv", index=False)
    assert any("frozen days: renamed" in note for note in cli("run", config)["notes"])
    cameras.to_csv(region.folder / "cameras.csv", index=False)
    cli("run", config)
    assert table(region.out / "extracted.csv").equals(before)


@pytest.mark.parametrize("cameras", ["camera,east\nc0,3\n", "camera,lon,lat\nc0,50,10\n"])
def test_extraction_that_fails_in_a_run_is_a_failure_and_the_maps_are_made(region, cameras):
    (region.add(0, 1).folder / "cameras.csv").write_text(cameras)
    for _ in range(2):
        summary = cli("run", region.settings("[cameras]\npath = 'cameras.csv'"), status=1)
        assert summary["maps"] == 2 and "keep the rasters" in summary["failed"][0]["cause"]
