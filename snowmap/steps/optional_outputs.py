"""Which of the optional outputs a command makes."""

from typing import Any, NamedTuple

from snowmap.incremental import Kind
from snowmap.run_context import Run
from snowmap.steps.camera_tables import CAMERA_TABLES
from snowmap.steps.fill import TWO_SIDED
from snowmap.steps.normals import NORMALS
from snowmap.steps.season_by_zone import SEASON_BY_ZONE
from snowmap.steps.seasons import SEASONS
from snowmap.steps.snow_frequency import SNOW_FREQUENCY
from snowmap.steps.snow_vs_normal import SNOW_VS_NORMAL


class Wanted(NamedTuple):
    seasons: bool
    summaries: bool
    covariates: bool


def choose_outputs(run: Run) -> Wanted:
    """`run` follows the config. Other commands update all that exists, so that none is outdated."""
    config, command = run.config, run.request.command
    if command == "run":
        summaries = bool(config.summaries)
        return Wanted(summaries or bool(config.season), summaries, bool(config.covariates))
    summaries = (
        bool(run.outputs(NORMALS) or run.outputs(SNOW_FREQUENCY))
        or command == "summaries"
        or (command == "season" and bool(config.summaries))
    )
    seasons = (
        bool(run.outputs(SEASONS))
        or command == "season"
        or (command == "sample" and bool(config.season))
    )
    has_tables = run.request.has_config and bool(run.outputs(CAMERA_TABLES))
    return Wanted(summaries or seasons, summaries, has_tables or command == "covariates")


def withdraw_others(run: Run, wanted: Wanted) -> None:
    """Move to superseded/ what another command made, and the config does not ask for."""
    sections: list[tuple[str, bool, list[Kind[Any]]]] = [
        ("season", wanted.seasons, [SEASONS, TWO_SIDED]),
        ("covariates", wanted.covariates, [CAMERA_TABLES]),
        ("summaries", wanted.summaries, [NORMALS, SNOW_FREQUENCY, SNOW_VS_NORMAL, SEASON_BY_ZONE]),
    ]
    for section, is_wanted, kinds in sections:
        if is_wanted:
            continue
        if run.outputs(kinds[0]) and run.request.command == "run":
            run.summary.note(
                f"The config has no [{section}], so run moves those outputs to superseded/. Add "
                "that line to keep them."
            )
        for kind in kinds:
            run.update(kind, [])
