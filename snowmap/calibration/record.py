"""A calibration, as a frozen record. Its fields are the keys of calibration.json.

A measure is None where it is undefined, such as precision when nothing is mapped as snow. A field
with a default may be missing from the file, if it was not measured.
"""

from datetime import date
from typing import Any, Literal

from msgspec import Struct, convert, field

from snowmap.mapping.full_snow import Ground
from snowmap.mapping.probability import Weights
from snowmap.mapping.thresholds import PixelRule, Thresholds

Number = int | float  # whole thresholds stay whole, as fingerprints and messages spell them
Interval = tuple[float, float]  # the ends of a 95% confidence interval


class ConfusionMatrix(Struct, frozen=True):
    """Numbers of pairs. Snow is the positive class."""

    tp: int
    fp: int
    fn: int
    tn: int


class Measures(Struct, frozen=True):
    """How well some thresholds class the pairs. measures.py defines each."""

    confusion: ConfusionMatrix
    accuracy: float
    accuracy_ci: Interval
    error: float
    error_ci: Interval
    sensitivity: float
    sensitivity_ci: Interval
    specificity: float
    specificity_ci: Interval
    precision: float | None
    precision_ci: Interval
    npv: float | None
    npv_ci: Interval
    balanced_accuracy: float
    balanced_accuracy_ci: Interval
    f1: float
    f1_ci: Interval
    kappa: float
    kappa_ci: Interval
    mcc: float | None
    mcc_ci: Interval


class HeldOut(Measures, frozen=True):
    """The measures when each fold is classed by a threshold that was chosen without it."""

    folds: int
    by: str = ""  # what a fold is, such as "camera" or "snow year"
    folds_without_threshold: int = 0
    threshold_range: Interval | None = None
    unit: str = ""  # what the intervals count as one observation, and how many of those there are
    units: int = 0


class Gain(Struct, frozen=True):
    """Our accuracy less that of another rule, on the same pairs."""

    difference: float
    difference_ci: Interval


class Baseline(Gain, frozen=True):
    accuracy: float


class ClassThreshold(Struct, frozen=True):
    number: Number = field(name="class")
    threshold: Number
    bare: int
    snow: int
    name: str = ""


class Ends(Struct, frozen=True):
    """The ends of the rule that gives each pixel its threshold."""

    forest: Number
    open: Number
    from_labels: list[Ground]  # any other end is the default
    measurement: str  # a hash of the full-snow NDSI that the rule was scored with


class CameraPixel(Struct, frozen=True):
    """The pixel of one or more cameras, which are not named."""

    full_snow_ndsi: int | None  # rounded to 5, so that it singles out no pixel; None if unknown
    own_threshold: Number | None  # what it would choose alone, if it has enough of both labels


class Varying(Measures, frozen=True):
    """Thresholds by season, class or pixel, and how they compare with the single one."""

    by: Literal["season", "class", "pixel"]
    held_out: HeldOut
    single_accuracy: float  # of the single threshold, in the same folds
    difference: float
    difference_ci: Interval
    better: bool
    by_day: tuple[Number, ...] = ()  # for the 366 days of a leap year
    classes: tuple[ClassThreshold, ...] = ()
    ends: Ends | None = None


class Group(Struct, frozen=True):
    """The pairs of one month, winter, camera or other group."""

    n: int
    snow: int
    false_snow: int
    missed_snow: int
    accuracy: float
    sensitivity: float | None
    specificity: float | None
    group: str = ""
    camera: str = ""
    own_threshold: Number | None = None  # what the group would choose alone
    thresholds: Interval | None = None  # the least and the greatest that the maps use in it


class SnowFrom(Struct, frozen=True):
    """The threshold if another amount counted as snow."""

    snow_from: Number
    snow: int
    threshold: Number
    accuracy: float
    auc: float


class Curve(Struct, frozen=True):
    auc: float
    curve: list[list[float]]  # the false-positive rates, and the true-positive rates


class LabelClass(Curve, frozen=True):
    """How well NDSI tells one amount of snow from all the others."""

    level: Number = field(name="class")
    n: int
    mean_ndsi: float
    tpr_at_fpr: list[float]
    inside: list[int]  # histograms of the distance from `mean_ndsi`
    outside: list[int]
    ndsi_percentiles: tuple[float, ...] = ()
    is_snow: bool = False
    against_alike: Curve | None = None  # the other classes of snow, or of bare ground
    against_next: Curve | None = None


class LabelClasses(Struct, frozen=True):
    each: list[LabelClass]
    mean_tpr_at_fpr: list[float]


class FillingScores(Struct, frozen=True):
    """The gap filling's scores on some labelled days, at cameras that were held out."""

    n: int
    snow: int
    accuracy: float
    sensitivity: float | None
    specificity: float | None
    brier: float
    nearest_clear_day: dict[str, Any]  # the usual method's accuracy, sensitivity and specificity
    commoner_class: float  # the accuracy of always guessing it
    group: str = ""


class UnseenScores(FillingScores, frozen=True, kw_only=True):
    """The scores on the days that the satellite missed."""

    unit: str
    units: int
    accuracy_ci: Interval
    against_nearest_clear_day: Gain
    against_commoner_class: Gain


class FillingResult(Struct, frozen=True):
    used: Literal["learned", "default"]
    weights: dict[str, Number]
    candidates: dict[str, dict[str, Any]]  # the errors of the default and of any learned weights
    all_days: FillingScores
    unseen: UnseenScores
    by_age: list[FillingScores]
    reliability: list[dict[str, float]]  # n, probability and snow, in each tenth of the probability
    ground: Ground | None = None  # that of the candidates' cameras, where learned weights apply

    @property
    def ground_in_use(self) -> Ground | None:
        """The ground that takes learned weights, if any does."""
        return self.ground if self.used == "learned" else None


class FillingResults(Struct, frozen=True):
    max_days: int
    folds: int
    both: FillingResult
    past: FillingResult

    def of(self, fill: str) -> FillingResult:
        return self.both if fill == "both" else self.past


class Best(Struct, frozen=True):
    """What the labels choose, even if the threshold is fixed."""

    threshold: Number | None
    threshold_ci: Interval | None


class Counts(Struct, frozen=True):
    """The pairs of each label, at each NDSI value."""

    ndsi: list[Number]
    bare: list[int]
    snow: list[int]


class Intervals(Struct, frozen=True):
    """What counts as one observation, and the bootstrap of the threshold."""

    unit: str
    units: int
    draws: int
    draws_without_threshold: int
    seed: int


class LabelsUsed(Struct, frozen=True):
    rows: int
    used: int
    dropped: dict[str, int]  # by reason
    snow_from: Number | str | None
    classes: list[str] | None
    first: date | None
    last: date | None
    months: list[int]
    exclude: list[str] | None = None  # the columns by which rows were left out
    unit: str | None = None
    accepted: int = 0  # rows that were suggested from photos, and accepted
    accepted_pairs: int = 0


class Provenance(Struct, frozen=True):
    inputs: dict[str, str]  # SHA-256, by file name
    max_qa: int | None
    versions: dict[str, str]
    pairs_sha256: str


class CalibrationRecord(Measures, frozen=True):
    """A threshold, and all that is known of its accuracy. Its own measures are on all pairs."""

    format_version: int
    name: str | None
    simulated: bool
    threshold: Number  # NDSI from this to 100 is snow
    threshold_ci: Interval | None
    fixed: bool  # the settings gave the threshold, and it was only evaluated
    criterion: dict[str, Any]  # the settings of `Criterion`, and its "text"
    best: Best
    n: int  # pairs
    n_snow: int
    cameras: int
    auc: float
    auc_ci: Interval
    auc_delong_ci: tuple[float | None, float | None]
    partial_auc: float
    h_measure: float
    tpr_at_fpr: dict[str, float]
    logistic: dict[str, Any]  # the fields of `Logistic`
    intervals: Intervals
    held_out: HeldOut  # the accuracy to quote
    held_out_by: dict[str, HeldOut]
    baselines: dict[str, Baseline]
    counts: Counts
    breakdowns: dict[str, list[Group]]
    disagreeing_cameras: list[Group]
    labels: LabelsUsed
    instrument: str | None
    satellites: list[str]
    provenance: Provenance
    products: list[dict[str, Any]]  # the fields of each `Product`
    ndsi_from: Literal["labels", "point table", "rasters"] | None = None
    varying: Varying | None = None  # what the maps use in place of the single threshold
    by_pixel: Varying | None = None  # the rule by pixel, whether or not they use it
    camera_pixels: list[CameraPixel] = []
    filling: FillingResults | None = None
    by_snow_from: list[SnowFrom] = []
    label_classes: LabelClasses | None = None

    @classmethod
    def of(cls, document: dict[str, Any]) -> "CalibrationRecord":
        return convert(document, cls)

    @property
    def thresholds(self) -> Thresholds:
        return thresholds_of(self.threshold, self.varying)

    def weights(self, fill: str) -> Weights:
        """The gap filling's weights for `fill`, which is "both" or "past"."""
        if self.filling and self.ground(fill):
            return Weights(**self.filling.of(fill).weights)
        return Weights()

    def ground(self, fill: str) -> Ground | None:
        """The ground that takes those weights, if they were learned."""
        return self.filling.of(fill).ground_in_use if self.filling else None


def thresholds_of(single: Number, varying: Varying | None) -> Thresholds:
    if not varying:
        return Thresholds(single)
    if ends := varying.ends:
        return Thresholds(single, by_pixel=PixelRule(ends.forest, ends.open, ends.measurement))
    return Thresholds(
        single, varying.by_day, tuple((c.number, c.threshold) for c in varying.classes)
    )
