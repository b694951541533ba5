"""calibration.json and its tables: when to calibrate, and which threshold the maps get."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from shutil import copyfile
from typing import TYPE_CHECKING, Any

from snowmap.archive import Inventory
from snowmap.build import Builder, Key, Kind, Made, Outcome, Output, Outputs, Scratch, Stage, Target
from snowmap.config import Config
from snowmap.errors import InputError, OutputError, count, some
from snowmap.files import content_hash, fingerprint, sha256, stamp
from snowmap.ground.fieldwork import Fieldwork
from snowmap.mapping.thresholds import Thresholds
from snowmap.products import UNNAMED, satellite_at
from snowmap.report.filling import filling_headline
from snowmap.report.wording import caution, headline, warning
from snowmap.request import Request
from snowmap.stages.calibration import news
from snowmap.stages.calibration.pairing import Pairing
from snowmap.stages.readings import Readings
from snowmap.summary import Summary
from snowmap.years import Span

if TYPE_CHECKING:
    from snowmap.stages.calibration.document import Calibrated

_FILES = {name: name for name in ("pairs.csv", "dropped.csv", "roc.csv", "calibration.json")}
_HEADLINE = "threshold threshold_ci confusion accuracy sensitivity specificity auc simulated"
HASHES = Kind("class raster hash", str, memo=True)


@dataclass(frozen=True)
class CalibrationFacts:
    document: dict[str, Any]  # calibration.json
    days_without_rasters: list[date]  # that have labels


def settings_fingerprint(config: Config, builder: Builder) -> str:
    """Changes when `map` has to calibrate again. New labels and a moved project leave it be."""
    sections = config.labels, config.cameras, config.rasters, config.calibration
    path, classes = config.calibration.class_raster, None
    if path and path.exists():
        digest = content_hash if path.suffix.lower() == ".vrt" else sha256  # with its sources
        classes = builder.remember(HASHES, Key(), str(stamp(path)), lambda: Made(digest(path)))
    return fingerprint([part and part.portable() for part in sections], classes, config.year_start)


@dataclass
class Calibrate(Stage[CalibrationFacts]):
    kind = Kind("calibration", CalibrationFacts)
    noun = "calibration"
    patterns = tuple(_FILES)
    # Making it again would take in newer labels, and move a running series' threshold.
    obeys_force = False
    optional_files = ("pairs.csv", "dropped.csv", "roc.csv")

    config: Config
    request: Request
    fieldwork: Fieldwork
    pairing: Pairing
    inventory: Callable[[], Inventory]
    stored: Outputs[CalibrationFacts]
    builder: Builder
    summary: Summary

    def __post_init__(self) -> None:
        self.is_asked_for = self.request.command == "calibrate"
        self.standing: Output[CalibrationFacts] | None = None  # if it is not to be made afresh
        self.result: Calibrated  # once it has been made
        self._has_news = False

    def targets(self) -> Iterator[Target]:
        if not (self.config.labels or self.is_asked_for):
            return
        old = self.stored.get(Key())
        self._refuse_to_harm()
        # Options do not count where that keeps a threshold: `map` keeps the one from `calibrate`.
        made_from = settings_fingerprint(self.request.as_written or self.config, self.builder)
        if not (self.is_asked_for or (old and old.record.made_from == made_from)):
            made_from = settings_fingerprint(self.config, self.builder)
        files = _FILES
        if old and old.record.made_from == made_from and not self.is_asked_for:
            self.standing = old
            kept = filter(self.builder.store.has_file, old.record.files.values())
            files = {name: name for name in (*(file.name for file in kept), "calibration.json")}
        yield Target(Key(), made_from, files, basis=made_from)

    def _refuse_to_harm(self) -> None:
        old, store = self.stored.get(Key()), self.builder.store
        if old and old.facts.document["name"] and not self.request.has_config:
            raise OutputError(
                f"{store.root}: this folder holds the calibration of {old.facts.document['name']}, "
                "which only its config may change.\nGive another output folder."
            )
        if old and not self.is_asked_for:
            path, file = old.path("calibration.json"), old.record.files["calibration.json"]
            if Path(path).exists() and not store.has_file(file):
                raise OutputError(
                    f"{path}: the file was changed after snowmap wrote it.\n"
                    "To use a threshold of your own, set it under [calibration]. To restore the "
                    "file, run snowmap calibrate."
                )

    def make(self, target: Target, scratch: Scratch) -> Made[CalibrationFacts]:
        from snowmap.stages.calibration.document import as_json, calibrate_joined

        if old := self.standing:  # only its file has gone
            tables = [name for name in target.files if name != "calibration.json"]
            files = {name: scratch.stage(partial(copyfile, old.path(name))) for name in tables}
            files["calibration.json"] = scratch.text(as_json(old.facts.document))
            return Made(old.facts, files)
        joined = self.pairing.joined(self.request.span if self.is_asked_for else Span())
        if self.config.calibration.class_raster and not (
            self.pairing.from_rasters or self.fieldwork.camera_table
        ):
            raise self.request.missing("a [cameras] section", 'vary = "class"')
        self.result = calibrate_joined(joined, self.config, self.pairing)
        files = self.result.stage(scratch)
        self._announce(self.result.document)
        unseen = joined.dropped.query("reason == 'no raster that day'")["date"]
        days = sorted(unseen.dt.date.unique()) if self.pairing.from_rasters else []
        return Made(CalibrationFacts(self.result.document, days), files)

    def _announce(self, document: dict[str, Any]) -> None:
        summary, labels, pairs = self.summary, document["labels"], document["n"]
        dropped = ", ".join(f"{n:,} {reason}" for reason, n in labels["dropped"].items()) or "none"
        rows = labels["rows"]
        line = f"{count(rows, 'label row')} gave {count(pairs, 'pair')}. Dropped: {dropped}."
        summary.say("pairs", line, label_rows=rows, n=pairs, dropped=labels["dropped"])
        facts = {name: document[name] for name in _HEADLINE.split()}
        held_out = document["held_out"]["accuracy"]
        summary.say("threshold", headline(document), **facts, held_out_accuracy=held_out)
        if doubt := caution(document):
            summary.say("caution", doubt)
        named = {name.casefold() for name in self.config.calibration.breakdowns}
        for by, groups in document["breakdowns"].items():
            if len(groups) == 1 and by.casefold() in named:
                summary.note(
                    f'There is no breakdown by "{by}", because all the pairs fall in one group. '
                    "Only days on which the ground was seen give pairs."
                )
        if document["filling"]:
            gaps = self.config.filling
            line = filling_headline(document, gaps.fill, gaps.max_days)
            summary.say("filling", line, weights=document["filling"][gaps.fill]["used"])
        old, now = self.stored.single, Thresholds.of(document)
        if old and (was := Thresholds.of(old.document)) != now:
            line = f"The threshold changed from {was} to {now}."
            summary.say("change", line, previous_threshold=was.regional)
            if not self.is_asked_for:
                summary.note(
                    f"The settings changed, and with them the threshold: from {was} to {now}."
                )

    def finish(self, outcome: Outcome) -> None:
        if (stored := self.stored.single) and (faults := warning(stored.document)):
            self.summary.note(f"The calibration is poor. {faults}")
        if outcome.made or not self.standing:
            return
        facts = self.standing.facts
        found = news.newer_tables(facts.document, self.fieldwork, self.builder)
        awaited = facts.days_without_rasters
        if not found and awaited and self.inventory().by_date.keys() & awaited:
            found = "Rasters have arrived for labelled days since the calibration."
        if found:
            self._tell(found)
        fills = self.config.gaps or self.request.seasons or self.request.covariates
        if fills and "filling" not in facts.document:
            self.summary.note(
                "The stored calibration has no weights for gap filling, so the defaults are used. "
                "snowmap calibrate would learn them, and choose the threshold again."
            )
        for fault in news.faults_of(facts.document):
            self.summary.note(f"The stored calibration has {fault}. Run snowmap calibrate.")

    def _tell(self, found: str) -> None:
        self._has_news = True
        self.summary.note(f"{found} The threshold is kept; snowmap calibrate would use them.")

    def note_changed_pairs(self) -> None:
        """Call it once the readings are up to date."""
        if self._has_news or not (facts := self.stored.single):
            return
        document, mask = facts.document, self.config.rasters and self.config.rasters.mask
        span, readings = news.labelled_span(document), self.builder.outputs(Readings.kind)
        digests = [output.digest for key, output in readings.items() if key.day in span]
        inputs = self.fieldwork.fingerprint, digests, mask and stamp(mask)

        def compare() -> Made[bool]:
            return Made(bool(self.standing) and news.pairs_differ(document, self.pairing))

        made_from = fingerprint(inputs, document["counts"])
        if self.builder.remember(news.OTHER_PAIRS, Key(), made_from, compare):
            self._tell(
                "The pairs of labels and NDSI have changed since the calibration, as when a raster "
                "is corrected or the mask is edited."
            )


def thresholds_for_maps(
    config: Config,
    calibration: Outputs[CalibrationFacts],
    inventory: Callable[[], Inventory],
    summary: Summary,
) -> Thresholds:
    fixed, facts = config.calibration.threshold, calibration.single
    document = facts.document if facts else {}
    if document and fixed in (None, document["threshold"]) and config.has_images:
        _check_satellites(document, inventory(), summary)
    return Thresholds(fixed) if fixed else Thresholds.of(document)


def _check_satellites(document: dict[str, Any], inventory: Inventory, summary: Summary) -> None:
    calibrated_on = document["instrument"]
    for scene in inventory.scenes if calibrated_on else ():
        if scene.instrument not in (None, calibrated_on):
            raise InputError(
                f"{scene.path}: this is {scene.instrument}, and the threshold was calibrated on "
                f"{calibrated_on}.\n"
                f"Calibrate on {scene.instrument} data, in an output folder of its own."
            )
    used = {satellite_at(rank) for rank in {scene.rank for scene in inventory.scenes} - {UNNAMED}}
    if document["satellites"] and (new := sorted(used - set(document["satellites"]))):
        summary.note(f"The maps use {some(new)}, which gave none of the calibration's pairs.")
