"""What the library opens: a folder's outputs if they are current, or a region's NDSI."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from snowmap.archive import MAPS, MapFacts, Plan
from snowmap.build import Outcome, Output, Outputs, StageClass, Wiring
from snowmap.commands.session import Done, Job, Session, carry_out
from snowmap.errors import OutputError, some
from snowmap.mapping.thresholds import Thresholds
from snowmap.rasters.grid import Grid
from snowmap.report.overview import Page
from snowmap.stages.calibration import Calibrate
from snowmap.stages.maps import Maps
from snowmap.stages.overview import DescribeMaps

T = TypeVar("T")


@dataclass(frozen=True)
class Opened:
    outputs: list[Output[Any]]
    grids: dict[str, Grid]  # by tile
    a_map: MapFacts  # for the threshold, which all share
    simulated: bool


def current_outputs(job: Job, stage: StageClass, tile: str | None) -> Done[Opened]:
    return carry_out(replace(job, dry_run=True), "open", partial(_open, stage, tile))


def _open(stage: StageClass, tile: str | None, session: Session) -> Opened:
    builder, root = session.builder, session.config.output
    outputs, maps = list(builder.outputs(stage.kind).values()), builder.outputs(MAPS)
    if not (outputs and maps):
        raise OutputError(f"{root}: there are no {stage.noun}s here.\nMake them with snowmap run.")
    chosen = [output for output in outputs if tile in (None, output.key.part)]
    if not chosen:
        tiles = some(sorted({output.key.part for output in outputs} - {""})) or "none"
        raise OutputError(f'{root}: there is no tile "{tile}".\nThere are: {tiles}.')
    files = [file for output in chosen for file in output.record.files.values()]
    if damaged := [file.name for file in files if not builder.store.has_file(file)]:
        raise OutputError(f"{root}: {some(damaged)} changed or went missing.\nRun snowmap run.")
    overview = builder.outputs(DescribeMaps.kind).single
    grids = {key.part: output.facts.grid for key, output in maps.items()}
    a_map = next(iter(maps.values())).facts
    outdated = False
    if session.request.has_config:
        outdated = session.build(partial(_is_outdated, session, stage))
    elif calibration := builder.outputs(Calibrate.kind).single:
        page = Page("", calibration.document, overview)
        outdated = page.maps_are_outdated or (stage is not Maps and page.filling_is_outdated)
    if outdated:
        raise OutputError(
            f"{root}: these outputs were made with another threshold, other settings or other "
            "rasters.\nRun snowmap map to renew them."
        )
    return Opened(chosen, grids, a_map, bool(overview and overview.simulated))


def _is_outdated(session: Session, stage: StageClass, wiring: Wiring) -> bool:
    """Whether any output of this stage, or of those that it is made from, has other inputs now."""
    if not session.config.calibration.threshold:
        calibration = wiring.update(Calibrate)
        if not calibration or session.compared[Calibrate].due:
            return True
    wiring.update(stage)
    return any(
        _has_other_inputs(compared, outcome, session.builder.outputs(compared.kind))
        for compared, outcome in session.compared.items()
        if compared is not Calibrate
    )


def _has_other_inputs(stage: StageClass, outcome: Outcome, existing: Outputs[Any]) -> bool:
    """An output that only awaits a newer method is still what it says it is."""
    for target in outcome.due:
        if target.key in existing:
            record = existing[target.key].record
            is_of_older_method = record.version != stage.kind.version
            if not (is_of_older_method and record.basis == target.basis):
                return True
    return bool(outcome.leaving)


def with_ndsi(job: Job, use: Callable[[Plan], T]) -> Done[T]:
    """The plan of a region's rasters alone, checked as for `map`. Its threshold means nothing."""

    def work(session: Session) -> T:
        return session.build(lambda wiring: use(wiring.get(Plan)), given=[Thresholds(1)])

    return carry_out(replace(job, unstored=True), "open", work)
