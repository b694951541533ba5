import html
import re

import pytest

import snowmap
from snowmap.common.products import UNNAMED, Product
from snowmap.report.citations import dataset
from tests.helpers import ALL, CAMERAS, cli, refusal, snapshot, table


def methods(region):
    section = (region.out / "report.html").read_text().split('id="methods-text">')[1]
    return " ".join(html.unescape(re.sub("<.*?>", "", section.split("</section>")[0])).split())


@pytest.mark.parametrize(
    ("name", "product", "version"),
    [
        ("MOD10A1.A2020183.h11v05.061.2020337081347.hdf", "MOD10A1", 61),
        ("MYD10A1.006_NDSI_Snow_Cover_doy2021193_aid0001.tif", "MYD10A1", 6),
        ("MOD10A1_A2020056_h11v11_006_2020058043559_MOD_Grid_Snow_500m.tif", "MOD10A1", 6),
        ("VNP10A1F.A2020183.h11v05.002.2020337081347.h5", "VNP10A1F", 2),
        ("MODIS_061_MOD10A1_2020_03_01.tif", "MOD10A1", 61),
        ("MOD10_A1_SC_2020_061.tif", "MOD10A1", None),  # a day of the year
        ("MOD10A1_002_2020.tif", "MOD10A1", None),
        ("ndsi_2020_061.tif", None, None),
    ],
)
def test_a_version_is_read_and_never_guessed(name, product, version):
    assert Product.of(name, UNNAMED)[:2] == (product, version)


def test_the_text_has_what_a_paper_needs(region):
    sections = region.add(*range(8)).ground(range(8)) + ALL + "rule = 'longest'"
    summary = cli("run", region.settings(sections, None))
    text = methods(region)
    assert "version [not stated]" in text and "[If the version is 6.1:]" in text
    calibration = snapshot(region.out)[region.out / "calibration.json"]
    region.ground(range(8), cut=70)  # which naming the version must not take in
    cli("run", region.settings(sections, None, "version = '006'"))
    assert snapshot(region.out)[region.out / "calibration.json"] == calibration
    text = methods(region)
    for needed in (
        "Terra MODIS product MOD10A1, version 6 (500 m; Hall and Riggs 2016)",
        "doi:10.5067/MODIS/MOD10A1.006",
        "from 1 January 2021 to 8 January 2021",
        f"NDSI was {summary['threshold']} or more",
        f"accuracy was {summary['held_out_accuracy']:.1%}",
        "up to 3 days before and after",
        "lasted 2 days or more",
        "first day of the longest run",
        "Youden, W. J. (1950)",
    ):
        assert needed in text
    assert "[" not in text
    assert "5 is not 6 or 6.1" in refusal("run", region.settings(rasters="version = 5"))


def test_simulated_data_cites_no_satellite_and_a_fixed_threshold_claims_no_accuracy(region):
    region.config.write_text(f"simulated = true\n{region.add(0).settings().read_text()}")
    cli("run", region.config)
    text = methods(region)
    assert "simulated data" in text and "was not validated" in text
    assert not re.search("doi|MODIS|accuracy|logistic|Snow-on", text)


def test_each_satellite_has_its_own_dates_and_citation(region):
    region.add(0, 1, 2).add(1, prefix="MYD10A1")
    cli("run", region.settings(rasters="version = 6.1"))
    text = methods(region)
    assert "MYD10A1 was used on 2 January 2021" in text
    assert "MYD10A1, version 6.1 (500 m; Hall and Riggs 2021a)" in text
    assert "(2021a). MODIS/Aqua" in text and "(2021b). MODIS/Terra" in text


def test_the_methods_say_which_labels_were_left_out(region):
    sections = region.add(*range(6)).ground(range(6)) + "exclude = { camera = 'c3' }"
    cli("calibrate", region.settings(sections, None))
    assert "We left out 6 labels by their camera" in (region.out / "report.html").read_text()


@pytest.mark.parametrize(
    ("name", "doi"),
    [
        ("VJ110A1.002", "10.5067/UAJGR7WVWDDI"),
        ("VJ110A1F.002", "10.5067/2YJ7GZPW2NNB"),
        ("MYD10A1F.061", "10.5067/MODIS/MYD10A1F.061"),
    ],
)
def test_the_newer_products_have_their_dois(name, doi):
    assert dataset(Product.of(name, UNNAMED)).full.endswith(f"doi:{doi}")


CLAIMS = {
    "screened": "marked as cloud, night, water or missing",
    "extracted": "took the value of the pixel that contained it",
    "point table": "came from a table of point values",
    "paired": "We paired cloud-free NDSI",
    "came with NDSI": "labels that already held NDSI",
    "cloud-free": "on cloud-free days",
    "mapped": "The maps kept the grid",
    "pixels classed": "A pixel was classed",
    "chosen": "We chose a threshold",
    "held out": "held out in turn",
    "unvalidated": "This threshold was fixed, and was not validated",
    "filled": "estimated by a logistic model",
    "neighbours": "change in its neighbours",
    "seasons": "Snow-on was",
    "occasions": "consecutive occasions",
    "deployed": "the camera was deployed",
    "monthly": "Monthly snow frequency",
    "preferred": "they were preferred in the order",
    "mask": "under a mask",
}
MAPS = {"screened", "mapped", "pixels classed"}
CALIBRATED = {"chosen", "held out"}
PAIRED = CALIBRATED | {"screened", "paired", "cloud-free"}
COVARIATES = {"screened", "filled", "seasons", "occasions"}
FIXED, LABELS = "[calibration]\nthreshold = 40\n", "[labels]\npath = 'labels.csv'\n"
RASTERS, POINTS = "[rasters]\npaths = 'ndsi'\n", "[rasters]\npaths = 'points.csv'\n"
PAIRS = "[labels]\npath = 'pairs.csv'\n"


@pytest.mark.parametrize(
    ("command", "sections", "claims"),
    [
        ("calibrate", PAIRS, CALIBRATED | {"came with NDSI"}),
        ("calibrate", POINTS + LABELS, PAIRED | {"point table"}),
        ("calibrate", RASTERS + CAMERAS + LABELS, PAIRED | {"extracted"}),
        ("map", RASTERS + FIXED, MAPS | {"unvalidated"}),
        ("map", RASTERS + PAIRS, MAPS | CALIBRATED | {"came with NDSI"}),
        ("map", RASTERS + CAMERAS + LABELS + FIXED, MAPS | {"extracted", "paired", "cloud-free"}),
        (
            "summaries",
            RASTERS + FIXED,
            MAPS | {"unvalidated", "filled", "neighbours", "seasons", "monthly"},
        ),
        ("covariates", POINTS + FIXED, COVARIATES | {"point table", "unvalidated"}),
        (
            "covariates",
            RASTERS + CAMERAS.replace("cameras.csv", "dated.csv") + LABELS,
            MAPS | PAIRED | COVARIATES | {"extracted", "neighbours", "deployed"},
        ),
    ],
)
def test_the_text_states_just_the_steps_that_happened(region, command, sections, claims):
    region.add(*range(8)).ground(range(8))
    cameras, labels = (table(region.folder / f"{name}.csv") for name in ("cameras", "labels"))
    points = snowmap.extract(region.folder / "ndsi", cameras)
    points.to_csv(region.folder / "points.csv", index=False)
    labels.merge(points.astype({"date": str})).to_csv(region.folder / "pairs.csv", index=False)
    cameras.assign(start="2021-01-02").to_csv(region.folder / "dated.csv", index=False)
    region.config.write_text(f"output = 'out'\n{sections}")
    cli(command, region.config)
    text = methods(region)
    assert {claim for claim, words in CLAIMS.items() if words in text} == claims
