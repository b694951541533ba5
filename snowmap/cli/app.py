"""The commands' arguments."""

from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from snowmap import __version__
from snowmap.cli import options as o
from snowmap.cli.console import execute
from snowmap.errors import ConfigError
from snowmap.runtime.progress import Progress
from snowmap.years import Span

if TYPE_CHECKING:
    from snowmap.pipeline.commands import Job
    from snowmap.pipeline.session import Summary

app = Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"snowmap {__version__}")
        raise Exit


@app.callback()
def _snowmap(
    version: Annotated[
        bool, Option("--version", callback=_version, help="Print the version.")
    ] = False,
) -> None:
    """Binary snow maps from MODIS and VIIRS NDSI, calibrated on camera traps."""


def _run(
    name: str,
    arguments: Mapping[str, Any],
    changes: Mapping[str, Mapping[str, Any]] | None = None,
    command: Callable[["Job"], "Summary"] | None = None,
) -> None:
    """Run a command of `pipeline.commands`, on a config or on files and an output folder."""

    def work(progress: Progress) -> "Summary":
        from snowmap.pipeline import commands

        days: list[datetime | None] = [arguments["start"], arguments["end"]]
        options = {
            key: arguments[key]
            for key in ("workers", "scheduler", "force", "dry_run")
            if key in arguments
        }
        options |= {"span": Span(*(day and day.date() for day in days)), "progress": progress}
        inputs, out = arguments.get("inputs") or [arguments["config"]], arguments.get("out")
        if "inputs" not in arguments or inputs[0].suffix.lower() == ".toml":
            if "inputs" in arguments and (out or len(inputs) > 1):
                raise ConfigError(
                    f"{inputs[0]}: a config names its own files and output.\nGive it alone."
                )
            job = commands.Job.of(inputs[0], changes, **options)
        elif not out or (name == "map" and arguments["threshold"] is None):
            needed = "--threshold N and --out DIR" if name == "map" else "--out DIR"
            raise ConfigError(
                f"{inputs[0]}: this is not a .toml config.\nWithout one, pass {needed}."
            )
        else:
            job = commands.Job.without_config(name, inputs, out, changes or {}, **options)
        return (command or commands.BY_NAME[name])(job)

    execute(name, work, as_json=arguments["json"], quiet=arguments["quiet"])


@app.command()
def demo(
    folder: Annotated[Path, Argument(help="Where to write it.", metavar="DIR")],
    seed: Annotated[int, Option(help="Another seed gives another region.", min=0)] = 0,
    json: o.Json = False,
    quiet: o.Quiet = False,
) -> None:
    """Write a simulated region and DIR/demo.toml."""

    def work(_: Progress) -> "Summary":
        from snowmap.demo.files import write_demo
        from snowmap.pipeline.session import Summary

        config, summary = write_demo(folder, seed=seed), Summary("demo", str(folder.absolute()))
        summary.say(
            f"Wrote a simulated region. Next: snowmap run {config}",
            config=str(config),
            simulated=True,
        )
        return summary

    execute("demo", work, as_json=json, quiet=quiet)


# fmt: off
@app.command()
def fetch(
    config: o.ConfigFile, start: o.Start = None, end: o.End = None, dry_run: o.DryRun = False,
    json: o.Json = False, quiet: o.Quiet = False,
) -> None:
    """Download the granules that the region lacks, from NASA Earthdata."""
    _run("fetch", locals())


@app.command()
def extract(
    config: o.ConfigFile, start: o.Start = None, end: o.End = None, force: o.Force = False,
    workers: o.Workers = None, scheduler: o.Scheduler = None,
    json: o.Json = False, quiet: o.Quiet = False,
) -> None:
    """Write NDSI at every camera on every day. Needs no labels."""
    _run("extract", locals())


@app.command()
def calibrate(
    inputs: Annotated[list[Path], Argument(help="A config, or tables of labels with NDSI.")],
    out: o.Out = None,
    criterion: Annotated[o.Text, Option(help=(
        "youden (the default), closest, accuracy, kappa, f1, cost, max_fpr or min_sensitivity."
    ))] = None,
    cost_ratio: Annotated[o.Number, Option(help="For cost: of missed snow to false snow.")] = None,
    prevalence: Annotated[o.Number, Option(help="For cost: the share of days with snow.")] = None,
    max_fpr: Annotated[o.Number, Option(help="For max_fpr: the rate tolerated, 0 to 1.")] = None,
    min_sensitivity: Annotated[o.Number, Option(help="For min_sensitivity: 0 to 1.")] = None,
    threshold: o.Threshold = None,
    vary: Annotated[o.Text, Option(help="season, to vary it with the day of the year.")] = None,
    snow_from: Annotated[o.Text, Option(help="The least depth, share or class of snow.")] = None,
    missing: Annotated[list[str] | None, Option(help="A value that means no label.")] = None,
    breakdown: Annotated[list[str] | None, Option(help="A column to give accuracy by.")] = None,
    column: o.Column = None, date_format: o.DateFormat = None,
    start: o.Start = None, end: o.End = None, force: o.Force = False,
    workers: o.Workers = None, scheduler: o.Scheduler = None,
    json: o.Json = False, quiet: o.Quiet = False,
) -> None:
    """Join labels to NDSI, choose the threshold, and report its accuracy."""
    _run("calibrate", locals(), {
        "labels": o.given(
            snow_from=snow_from, missing=missing, columns=o.columns(column), date_format=date_format
        ),
        "calibration": o.given(
            criterion=criterion, cost_ratio=cost_ratio, prevalence=prevalence, max_fpr=max_fpr,
            min_sensitivity=min_sensitivity, threshold=threshold, vary=vary, breakdowns=breakdown,
        ),
    })


@app.command("map")
def make_maps(
    inputs: Annotated[list[Path], Argument(help="A config, or rasters and their folders.")],
    threshold: o.Threshold = None, out: o.Out = None,
    cloud_masked: Annotated[bool | None, Option(
        "--cloud-masked", help="Vouch that clouds are nodata, and that every 0 is bare ground."
    )] = None,
    product: Annotated[o.Text, Option(help="Such as MOD10A1, if the files do not say.")] = None,
    date_pattern: Annotated[o.Text, Option(help="The date in file names, such as %d%m%Y.")] = None,
    start: o.Start = None, end: o.End = None, force: o.Force = False, dry_run: o.DryRun = False,
    workers: o.Workers = None, scheduler: o.Scheduler = None,
    json: o.Json = False, quiet: o.Quiet = False,
) -> None:
    """Make the snow maps, the area table, filled maps if asked for, and the report."""
    _run("map", locals(), {
        "rasters": o.given(cloud_masked=cloud_masked, product=product, date_pattern=date_pattern),
        "calibration": o.given(threshold=threshold),
    })


def _on_config(name: str, text: str) -> None:
    @app.command(name, help=text)
    def command(
        config: o.ConfigFile, start: o.Start = None, end: o.End = None, force: o.Force = False,
        dry_run: o.DryRun = False, workers: o.Workers = None, scheduler: o.Scheduler = None,
        json: o.Json = False, quiet: o.Quiet = False,
    ) -> None:
        _run(name, locals())


_on_config("season", "Make maps where needed, then snow-on, snow-off and snow days.")
_on_config("run", "Bring everything that the config asks for up to date. Made for a scheduler.")


@app.command()
def sample(
    config: o.ConfigFile,
    points: Annotated[Path, Argument(help="A table or vector file of dated points.")],
    out: Annotated[Path, Option(help="The CSV file to write.", metavar="FILE")],
    crs: Annotated[o.Text, Option(help="The points' CRS. Default: degrees.")] = None,
    timezone: Annotated[o.Text, Option(help="Such as Europe/Oslo, for times in UTC.")] = None,
    column: o.Column = None, date_format: o.DateFormat = None,
    start: o.Start = None, end: o.End = None,
    workers: o.Workers = None, scheduler: o.Scheduler = None,
    json: o.Json = False, quiet: o.Quiet = False,
) -> None:
    """Add snow, its age and days since snow-off to a table of dated points."""
    arguments, names = dict(locals()), o.columns(column)

    def command(job: "Job") -> "Summary":
        from snowmap.pipeline.sample_table import PointSettings, sample_file

        return sample_file(job, points, out, PointSettings(names, crs, date_format, timezone))

    _run("sample", arguments, command=command)
# fmt: on
