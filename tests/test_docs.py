"""The README, the manual, the configs and the notebooks say what the code does."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest
from PIL import ExifTags, Image

import snowmap
from snowmap import pipeline
from snowmap.config import read_config, sections
from tests.helpers import ROOT, SHARED, cli, plain_map, read, refusal, scene

README = (ROOT / "README.md").read_text()


def blocks(text, language):
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def clone(tmp_path):
    """A copy of the checkout whose virtual environment is this one."""
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv/bin").symlink_to(Path(sys.executable).parent)
    (tmp_path / ".venv/.installed").touch()
    return tmp_path


def shell(command, folder):
    environment = {k: v for k, v in os.environ.items() if k not in ("REGION", "ARGS", "MAKEFLAGS")}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )


def test_the_readmes_commands_and_examples_run(clone, demo, monkeypatch):
    commands = [
        line.split("#")[0].strip() for block in blocks(README, "sh") for line in block.splitlines()
    ]
    assert commands[:2] == ["make map", "make test"]
    assert "\nmake test\n" in (ROOT / ".ci/run").read_text()
    (clone / "configs/my-region.toml").write_text(blocks(README, "toml")[0])
    shutil.copytree(
        demo.parent,
        clone / "data/my-region",
        ignore=shutil.ignore_patterns("out", "*2022[01]*", "season", "class"),
    )
    for command in commands:
        # The Scandcam run downloads, so tests/fetching runs it on loopback.
        if not re.search("make test|pip|scandcam", command):
            result = shell(command, clone)
            assert result.returncode == 0, result.stderr
    assert len(list(clone.glob("out/demo/maps/*.tif"))) == 730
    assert (clone / "out/my-region/report.html").exists()
    monkeypatch.chdir(clone)
    for block in blocks(README, "python") + blocks((ROOT / "docs/python.md").read_text(), "python"):
        exec(block, {})
    assert set(read(clone / "utm/snow_2022-04-15.tif").flat) == {0, 1, 255}
    for command in blocks((ROOT / "docs/exporting.md").read_text(), "sh")[0].splitlines():
        assert cli(*command.split()[1:])["days"] >= 30


def test_an_unknown_region_lists_the_known_ones(clone):
    result = shell("make map REGION=nowhere", clone)
    assert result.returncode == 2 and "demo scandcam" in result.stderr


def test_every_config_key_is_documented():
    parts = re.split(
        r"^## `?\[?(\w+)", (ROOT / "docs/configuration.md").read_text(), flags=re.MULTILINE
    )
    documented = {
        name: set(re.findall(r"^\| `(\w+)`", text, re.MULTILINE))
        for name, text in zip(parts[1::2], parts[2::2], strict=True)
    }
    for name, model in sections().items():
        assert documented[name or "Top"] == set(model.model_fields) - (
            set() if name else set(sections())
        )


def test_every_public_name_is_in_the_manual():
    page = (ROOT / "docs/python.md").read_text()
    assert [name for name in snowmap.__all__ if f"`{name}" not in page] == []


def test_public_functions_give_their_parameters_result_and_an_example():
    for name in snowmap.__all__:
        value = getattr(snowmap, name)
        assert value.__doc__
        if inspect.isfunction(value):
            described, _ = value.__doc__.split("Parameters")[1].split("Returns")
            headings = " ".join(re.findall(r"^    (\S.*)", described, re.MULTILINE))
            assert set(inspect.signature(value).parameters) <= set(re.findall(r"\w+", headings))
            assert ">>>" in value.__doc__


def test_the_architectures_example_is_a_whole_new_output(region, monkeypatch):
    [example] = blocks((ROOT / "docs/architecture.md").read_text(), "python")
    exec(example, step := {})

    def with_its_line(run, plan, make_maps=pipeline.make_maps):
        step["count_snowy_days"](run, plan, maps := make_maps(run, plan))
        return maps

    monkeypatch.setattr(pipeline, "make_maps", with_its_line)
    path, config = region.out / "counts/times_snowy.tif", region.add(0).settings()
    for days in (2, 3):
        cli("run", region.add(days - 1).config)
        assert (read(path) == sum(plain_map(scene(n), 40) == 1 for n in range(days))).all()
    path.unlink()
    assert cli("run", config, "--dry-run")["times_snowy_to_make"] == 1


def test_the_architecture_names_only_files_that_exist():
    names = re.findall(r"`([\w/]+(?:\.py|/))`", (ROOT / "docs/architecture.md").read_text())
    paths = [
        f"/{path.relative_to(ROOT)}"
        for top in ("snowmap", "tests")
        for path in (ROOT / top).rglob("*")
    ]
    of_the_state = {"ndsi/", "frozen/", "arrays/", "filled/", "days/", "staging/"}
    for name in set(names) - of_the_state:
        assert any(path.endswith(f"/{name.rstrip('/')}") for path in paths), name


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
    assert all(f"docs/{page.name}" in README for page in ROOT.glob("docs/*.md"))


def test_the_templates_comments_are_valid_keys(tmp_path):
    text = re.sub(
        r"^# (\[|\w+ = )", r"\1", (ROOT / "configs/template.toml").read_text(), flags=re.MULTILINE
    )
    (tmp_path / "all.toml").write_text(text)
    assert read_config(tmp_path / "all.toml").fetch.products == ["MOD10A1"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[rasters]\npath = 'a'", 'Did you mean "paths"'),
        ("[label]\npath = 'a'", 'Did you mean "labels"'),
        ("[gaps]\nthreshold = 4", "It belongs under [calibration]"),
        ("[calibration]\nthreshold = 0.4", "did you mean 40"),
        ("[calibration]\nthreshold = true", "valid number"),
        ("[gaps]\nfill = 'future'", "'both' or 'past'"),
        ("[rasters]\npaths = 'nothing'", "no rasters found"),
        ('[rasters]\npaths = "C:\\data"', "not valid TOML"),
        ("format_version = 2", "format_version"),
    ],
)
def test_a_wrong_config_is_explained(tmp_path, text, cause):
    (tmp_path / "c.toml").write_text(f"output = 'out'\n{text}")
    assert cause in refusal("map", tmp_path / "c.toml")


def test_help_loads_no_geospatial_library():
    loaded = shell("python -X importtime -m snowmap --help", ROOT)
    assert "calibrate" in loaded.stdout
    assert not re.search(r"\| +(numpy|rasterio|pandas|xarray|pyproj|matplotlib)\b", loaded.stderr)


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_run(path, tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    if SHARED.exists():
        (tmp_path / "data").symlink_to(SHARED / "data")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.read(path, 4)
    nbclient.execute(notebook, cwd=tmp_path / "notebooks", timeout=300)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert [output["text"] for output in outputs if output["output_type"] == "stream"] == []


def test_make_label_opens_the_demos_simulated_photos(clone, demo):
    shutil.copytree(demo.parent / "photos", clone / "data/demo/photos")
    photo = Image.open(next(clone.glob("data/demo/photos/simulated-02/**/*.JPG")))
    assert "Simulated" in photo.getexif()[ExifTags.Base.ImageDescription]
    result = shell("make label ARGS=--suggest", clone)
    assert "from 3 cameras" in result.stdout and "my-labels.suggested.csv" in result.stdout
