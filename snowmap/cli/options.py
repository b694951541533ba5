"""Options that several commands share."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option


def _option(text: str, metavar: str | None = None, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, metavar=metavar, show_default=False, **more)


def date_option(which: str, *, hidden: bool = False) -> Any:
    return _option(f"{which} day, inclusive.", "DATE", formats=["%Y-%m-%d"], hidden=hidden)


ConfigFile = Annotated[Path, Argument(help="The region's .toml file.", show_default=False)]
Start = Annotated[datetime | None, date_option("First")]
End = Annotated[datetime | None, date_option("Last")]
Workers = Annotated[int | None, _option("Tasks at once. Default: all cores.", "N", min=1)]
Scheduler = Annotated[str | None, _option("Run the tasks on this Dask scheduler.", "ADDRESS")]
Json = Annotated[bool, _option("Print the summary as one JSON object.", None, "--json")]
Quiet = Annotated[bool, _option("Print only warnings and errors.", None, "--quiet", "-q")]
DryRun = Annotated[bool, _option("Say what would be done, and change nothing.", None, "--dry-run")]
Force = Annotated[
    bool,
    _option("Do it all again, and move what stands in the way to superseded/.", None, "--force"),
]
Out = Annotated[Path | None, _option("The output folder, where there is no config.", "DIR")]
Threshold = Annotated[float | None, _option("A fixed threshold, from 1 to 100.", "N")]
Column = Annotated[list[str] | None, _option("Name a column, such as snow=depth_cm.", "ROLE=NAME")]
DateFormat = Annotated[str | None, _option("Such as %d/%m/%Y, for ambiguous dates.", "FORMAT")]
NoCheckValues = Annotated[
    bool,
    _option(
        "Trust values that snowmap doubts, once you have checked them.", None, "--no-check-values"
    ),
]
Number = float | None
Text = str | None


def columns(pairs: list[str] | None) -> dict[str, str]:
    if any("=" not in pair for pair in pairs or ()):
        raise BadParameter("write it like snow=depth_cm", param_hint="--column")
    return dict(pair.split("=", 1) for pair in pairs or ())


def given(**values: Any) -> dict[str, Any]:
    """The options that the user set."""
    return {key: value for key, value in values.items() if value is not None and value != {}}
