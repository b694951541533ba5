"""The commands' arguments. Each command imports its work only when it runs."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from snowmap.cli import options as o
from snowmap.cli.console import console, show
from snowmap.common.summary import Summary
from snowmap.common.years import Span
from snowmap.errors import ConfigError
from snowmap.version import __version__

if TYPE_CHECKING:
    from snowmap.request import Changes, Request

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


def _span(start: datetime | None, end: datetime | None) -> Span:
    return Span(start.date() if start else None, end.date() if end else None)


def _request(
    command: str,
    inputs: list[Path],
    start: datetime | None,
    end: datetime | None,
    changes: "Changes | None" = None,
    out: Path | None = None,
    **options: Any,
) -> "Request":
    """From a config or, for the commands that take `changes`, from files and an output folder."""
    from snowmap.request import Request, is_config

    options["span"] = _span(start, end)
    if changes is None or is_config(inputs[0]):
        if out or len(inputs) > 1:
            raise ConfigError(
                f"{inputs[0]}: a config names its own files and output.\nGive it alone."
            )
        return Request.with_config(command, inputs[0], changes, **options)
    if not out or (command == "map" and "threshold" not in changes["calibration"]):
        needed = "--threshold N and --out DIR" if command == "map" else "--out DIR"
        raise ConfigError(f"{inputs[0]}: this is not a .toml config.\nWithout one, pass {needed}.")
    return Request.without_config(command, inputs, out, changes, **options)


# fmt: off
@app.command()
def demo(
    folder: Annotated[Path, Argument(help="Where to write it.", metavar="DIR")],
    seed: Annotated[int, Option(help="Another seed gives another region.", min=0)] = 0,
    json: o.Json = False, quiet: o.Quiet = False,
) -> None:
    """Write a simulated region and DIR/demo.toml."""
    with console("demo", json, quiet):
        from snowmap.demo.files import write_demo

        config, summary = write_demo(folder, seed=seed), Summary("demo", str(folder.absolute()))
        line = f"Wrote a simulated region. Next: snowmap run {config}"
        summary.say("demo", line, config=str(config), simulated=True)
    show(summary, json, quiet)


@app.command()
def label(
    photos: Annotated[Path, Argument(help="A folder with one folder for each camera.")],
    out: Annotated[Path, Option(help="The CSV file of the labels.", metavar="FILE")],
    cameras: Annotated[Path | None, Option(
        help="A table of cameras, whose ids are looked for in the paths.", metavar="FILE"
    )] = None,
    suggest: Annotated[bool, Option(
        "--suggest", help="Open no page. Learn from the labels, and write suggestions beside them."
    )] = False,
    port: Annotated[int, Option(
        help="The page's port. Default: any free one.", min=0, max=65535, show_default=False,
        metavar="N",
    )] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    column: o.Column = None, date_format: o.DateFormat = None,
    no_check_values: o.NoCheckValues = False, json: o.Json = False, quiet: o.Quiet = False,
) -> None:
    """Label snow in camera photos, on a page in your browser."""
    names = o.columns(column)
    with console("label", json, quiet) as progress:
        from snowmap.labelling import command

        settings = command.Settings(
            photos, out, cameras, names, date_format, not no_check_values, progress
        )
        if not suggest:
            command.open_page(settings, port, browser=not no_browser)
        summary = command.suggest(settings)
    show(summary, json, quiet)


@app.command()
def fetch(
    config: o.ConfigFile, start: o.Start = None, end: o.End = None, dry_run: o.DryRun = False,
    force: Annotated[bool, Option("--force", help="Bring back what was deleted, too.")] = False,
    json: o.Json = False, quiet: o.Quiet = False,
) -> None:
    """Download what the region lacks, from Earthdata or Planetary Computer."""
    with console("fetch", json, quiet) as progress:
        from snowmap import commands

        summary = commands.fetch(_request(
            "fetch", [config], start, end, force=force, dry_run=dry_run, progress=progress,
        ))
    show(summary, json, quiet)


@app.command()
def extract(
    config: o.ConfigFile, start: o.Start = None, end: o.End = None, force: o.Force = False,
    workers: o.Workers = None, scheduler: o.Scheduler = None,
    json: o.Json = False, quiet: o.Quiet = False,
) -> None:
    """Write NDSI at every camera on every day. Needs no labels."""
    with console("extract", json, quiet) as progress:
        from snowmap import commands

        summary = commands.extract(_request(
            "extract", [config], start, end,
            workers=workers, scheduler=scheduler, force=force, progress=progress,
        ))
    show(summary, json, quiet)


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
    vary: Annotated[o.Text, Option(help="season or pixel, to let the threshold vary.")] = None,
    snow_from: Annotated[o.Text, Option(help="The least depth, share or class of snow.")] = None,
    missing: Annotated[list[str] | None, Option(help="A value that means no label.")] = None,
    breakdown: Annotated[list[str] | None, Option(help="A column to give accuracy by.")] = None,
    column: o.Column = None, date_format: o.DateFormat = None,
    no_check_values: o.NoCheckValues = False,
    start: o.Start = None, end: o.End = None, force: o.Force = False,
    workers: o.Workers = None, scheduler: o.Scheduler = None,
    json: o.Json = False, quiet: o.Quiet = False,
) -> None:
    """Join labels to NDSI, choose the threshold, and report its accuracy."""
    changes = {
        "labels": o.given(
            snow_from=snow_from, missing=missing, columns=o.columns(column),
            date_format=date_format, check_values=False if no_check_values else None,
        ),
        "calibration": o.given(
            criterion=criterion, cost_ratio=cost_ratio, prevalence=prevalence, max_fpr=max_fpr,
            min_sensitivity=min_sensitivity, threshold=threshold, vary=vary, breakdowns=breakdown,
        ),
    }
    with console("calibrate", json, quiet) as progress:
        from snowmap import commands

        summary = commands.calibrate(_request(
            "calibrate", inputs, start, end, changes, out,
            workers=workers, scheduler=scheduler, force=force, progress=progress,
        ))
    show(summary, json, quiet)


@app.command("map")
def make_maps(
    inputs: Annotated[list[Path], Argument(help="A config, or rasters and their folders.")],
    threshold: o.Threshold = None, out: o.Out = None,
    cloud_masked: Annotated[bool | None, Option(
        "--cloud-masked", help="Vouch that clouds are nodata, and that every 0 is bare ground."
    )] = None,
    no_check_values: o.NoCheckValues = False,
    product: Annotated[o.Text, Option(help="Such as MOD10A1, if the files do not say.")] = None,
    date_pattern: Annotated[o.Text, Option(help="The date in file names, such as %d%m%Y.")] = None,
    start: o.Start = None, end: o.End = None, force: o.Force = False, dry_run: o.DryRun = False,
    workers: o.Workers = None, scheduler: o.Scheduler = None,
    json: o.Json = False, quiet: o.Quiet = False,
) -> None:
    """Make the snow maps, the area table, filled maps if asked for, and the report."""
    changes = {
        "rasters": o.given(
            cloud_masked=cloud_masked, check_values=False if no_check_values else None,
            product=product, date_pattern=date_pattern,
        ),
        "calibration": o.given(threshold=threshold),
    }
    with console("map", json, quiet) as progress:
        from snowmap import commands

        summary = commands.update(_request(
            "map", inputs, start, end, changes, out,
            workers=workers, scheduler=scheduler, force=force, dry_run=dry_run, progress=progress,
        ))
    show(summary, json, quiet)


def _add_update_command(name: str, purpose: str, *, takes_dates: bool = True) -> None:
    @app.command(name, help=purpose)
    def update(
        config: o.ConfigFile,
        start: Annotated[datetime | None, o.date_option("First", hidden=not takes_dates)] = None,
        end: Annotated[datetime | None, o.date_option("Last", hidden=not takes_dates)] = None,
        force: o.Force = False, dry_run: o.DryRun = False,
        workers: o.Workers = None, scheduler: o.Scheduler = None,
        json: o.Json = False, quiet: o.Quiet = False,
    ) -> None:
        with console(name, json, quiet) as progress:
            from snowmap import commands

            if (start or end) and not takes_dates:
                raise ConfigError(f"{name} always takes every day.\nLeave out --start and --end.")
            summary = commands.update(_request(
                name, [config], start, end, workers=workers, scheduler=scheduler,
                force=force, dry_run=dry_run, progress=progress,
            ))
        show(summary, json, quiet)


_add_update_command("season", "Make maps where needed, then snow-on, snow-off and snow days.")
_add_update_command(
    "summaries", "Make seasons where needed, then monthly snow frequency, normals and anomalies.",
    takes_dates=False,
)
_add_update_command(
    "covariates", "Write snow at each camera by day, occasion and winter. A point table is enough.",
    takes_dates=False,
)
_add_update_command("run", "Bring all that the config asks for up to date. Made for a scheduler.")


@app.command()
def sample(
    config: o.ConfigFile,
    points: Annotated[Path, Argument(help="A table or vector file of dated points.")],
    out: Annotated[Path, Option(help="The CSV file to write.", metavar="FILE")],
    crs: Annotated[o.Text, Option(help="The points' CRS. Default: degrees.")] = None,
    timezone: Annotated[o.Text, Option(help="Such as Europe/Oslo, for times in UTC.")] = None,
    utc: Annotated[bool, Option("--utc", help="Times that state no zone are UTC.")] = False,
    column: o.Column = None, date_format: o.DateFormat = None,
    start: o.Start = None, end: o.End = None,
    workers: o.Workers = None, scheduler: o.Scheduler = None,
    json: o.Json = False, quiet: o.Quiet = False,
) -> None:
    """Add snow, its age and days since snow-off to a table of dated points."""
    names = o.columns(column)
    with console("sample", json, quiet) as progress:
        from snowmap import commands
        from snowmap.tables.gps_fixes import PointSettings

        request = _request(
            "sample", [config], start, end, workers=workers, scheduler=scheduler, progress=progress,
        )
        settings = PointSettings(names, crs, date_format, timezone, utc)
        summary = commands.sample(request, points, out, settings)
    show(summary, json, quiet)


@app.command()
def export(
    config: Annotated[Path, Argument(help="The region's .toml file, or its output folder.")],
    out: Annotated[Path, Argument(
        help="A .nc file for NetCDF, a .gif file for an animation, or else a folder for GeoTIFFs."
    )],
    layer: Annotated[str, Option(help="snow, filled, age or probability.")] = "snow",
    crs: Annotated[o.Text, Option(help="Such as EPSG:32632. Default: the maps' own.")] = None,
    resolution: Annotated[o.Number, Option(
        help="The pixel size, in the CRS's units. With --crs, the default is a round size."
    )] = None,
    tile: Annotated[o.Text, Option(help="Only this tile. Default: all, joined.")] = None,
    start: o.Start = None, end: o.End = None,
    force: Annotated[bool, Option("--force", help="Overwrite files that already exist.")] = False,
    json: o.Json = False, quiet: o.Quiet = False,
) -> None:
    """Write the daily maps as GeoTIFFs in any CRS, as one NetCDF file, or as an animation."""
    with console("export", json, quiet) as progress:
        from snowmap.exporting.command import export_maps
        from snowmap.request import Request

        request = Request.to_open(config, span=_span(start, end), progress=progress)
        summary = export_maps(request, out, layer, tile, crs, resolution, overwrite=force)
    show(summary, json, quiet)
# fmt: on
