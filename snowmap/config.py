"""The region config. docs/configuration.md describes every key."""

import difflib
import os
import re
import tomllib
import typing
from collections.abc import Mapping
from datetime import date
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from snowmap.common.files import read_text, require
from snowmap.common.products import PRODUCTS, VERSIONS, instrument_of
from snowmap.errors import ConfigError

FORMAT_VERSION = 1
POINT_TABLES = (".csv", ".tsv", ".xlsx", ".csv.gz", ".tsv.gz")
STALE_AFTER_DAYS = 10
UNNAMED_SOURCE = "the settings"  # in messages, for a config that is not a file
CRITERION_LIMITS = ("cost_ratio", "prevalence", "max_fpr", "min_sensitivity")


def check_threshold(value: float) -> float:
    """A threshold on the scale of 1 to 100, as an int where it is whole."""
    if isinstance(value, bool) or not 1 <= value <= 100:
        hint = f": did you mean {value * 100:g}?" if 0.01 <= value < 1 else "."
        raise ConfigError(f"a threshold is from 1 to 100, not {value}{hint}")
    return int(value) if value == int(value) else value


def _locate(path: Path, info: ValidationInfo) -> Path:
    base = (info.context or {}).get("base", "")
    # Configs that were written on Windows have backslashes in their paths.
    return Path(os.path.abspath(base / Path(str(path).replace("\\", "/")).expanduser()))  # noqa: PTH100


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _plain(value: Any) -> Any:
    """NumPy's integers are not Python's."""
    return int(value) if isinstance(value, Integral) and not isinstance(value, bool) else value


def _number_if_one(value: Any) -> Any:
    return (
        float(value) if isinstance(value, str) and re.fullmatch(r"-?\d+(\.\d+)?", value) else value
    )


def least_in(name: str) -> float | None:
    """The least amount that a class's name gives, if any.

    >>> least_in("Low (5-15)"), least_in("5"), least_in("under 5 cm"), least_in("deep")
    (5.0, 5.0, None, None)
    """
    number = re.search(r"(<|≤|under|below|less than|up to)?[ =]*(\d+(?:[.,]\d+)?)", name.lower())
    return float(number[2].replace(",", ".")) if number and not number[1] else None


def _ascending(breaks: list[float]) -> list[float]:
    if breaks != sorted(set(breaks)):
        raise ValueError("breaks must rise from each to the next.")
    return breaks


def _product(name: str) -> str:
    if name.upper() not in PRODUCTS:
        raise ValueError(f"{name} is not one of {', '.join(PRODUCTS)}.")
    return name.upper()


def _version(value: Any) -> int:
    number = str(value).removesuffix(".0").replace(".", "").lstrip("0")
    if number not in [str(version) for versions in VERSIONS.values() for version in versions]:
        raise ValueError(f"{value} is not 6 or 6.1 (MODIS), or 1 or 2 (VIIRS).")
    return int(number)


def _address(url: str) -> str:
    if not re.match(r"https?://[^/\s]+", url):
        raise ValueError(f'write it like "https://example.org/stac", not "{url}".')
    return url


def _month_and_day(text: str) -> str:
    try:
        return date.fromisoformat(f"2001-{text}").isoformat()[5:]
    except ValueError:
        raise ValueError(f'write the month and day like "09-01", not "{text}".') from None


def check_time_zone(name: str) -> str:
    from zoneinfo import available_timezones

    if name not in available_timezones():
        raise ConfigError(f'"{name}" is not a time zone such as "Europe/Oslo".')
    return name


def _date_format(text: str) -> str:
    if "%" not in text:
        raise ValueError(f'write it with % codes, like "%d/%m/%Y", not "{text}".')
    return text


def _date_pattern(pattern: str) -> str:
    fields = "".join(sorted(re.findall("%(.?)", pattern), key=str.lower))
    if not re.fullmatch("(dm|[bB]d|j)[Yy]", fields):
        raise ValueError(
            'give a year, month and day, like "%d%m%Y", or a year and day, like "%Y%j".'
        )
    return pattern


File = Annotated[Path, AfterValidator(_locate)]
Files = Annotated[list[File], BeforeValidator(_listed), Field(min_length=1)]
Values = Annotated[list[bool | float | str], BeforeValidator(_listed)]
Names = Annotated[list[str], BeforeValidator(_listed)]
Breaks = Annotated[list[float], AfterValidator(_ascending)]
Product = Annotated[str, AfterValidator(_product)]
Threshold = Annotated[
    float, Field(strict=True), BeforeValidator(_number_if_one), AfterValidator(check_threshold)
]
Share = Annotated[float, Field(ge=0, le=1)]
CriterionName = Literal[
    "youden", "closest", "accuracy", "kappa", "f1", "cost", "max_fpr", "min_sensitivity"
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def _needs(self, **needed: str) -> None:
        """Refuse a key that is set without the key that it needs."""
        for key, other in needed.items():
            if getattr(self, key) not in (None, []) and getattr(self, other) in (None, []):
                raise ValueError(f"{key} needs {other} beside it.")

    def portable(self) -> dict[str, Any]:
        """What the user set, with paths as bare names, for a fingerprint.

        Neither moving the project nor a later release's new keys can change it.
        """

        def named(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(named, value))
            return value.name if isinstance(value, Path) else value

        return {key: named(value) for key, value in self.model_dump(exclude_defaults=True).items()}


class RasterSettings(Section):
    paths: Files
    product: Product | None = None
    # Only the report uses it, so it is in no fingerprint, and moves no threshold.
    version: Annotated[int | None, BeforeValidator(_version), Field(exclude=True)] = None
    # It changes no pair of a label and NDSI, so it is in no fingerprint either.
    keep_ndsi: Annotated[bool, Field(exclude=True)] = True
    cloud_masked: bool = False
    check_values: bool = True
    date_pattern: Annotated[str, AfterValidator(_date_pattern)] | None = None
    max_qa: Annotated[int, Field(ge=0, le=3)] | None = None
    mask: File | None = None
    columns: dict[Literal["camera", "date", "ndsi"], str] = {}

    @property
    def tables(self) -> list[Path]:
        """The paths that name point tables."""
        return [path for path in self.paths if path.name.lower().endswith(POINT_TABLES)]

    @property
    def images(self) -> list[Path]:
        return [path for path in self.paths if path not in self.tables]


class RegionSettings(Section):
    boundary: File | None = None
    bbox: tuple[float, float, float, float] | None = None
    layer: str | None = None
    zone_column: str | None = None
    zone_raster: File | None = None
    zone_breaks: Breaks = []
    zone_nodata: float | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._needs(
            layer="boundary",
            zone_column="boundary",
            zone_breaks="zone_raster",
            zone_nodata="zone_raster",
        )
        if self.boundary and self.bbox:
            raise ValueError("give a boundary or a bbox, not both.")
        if self.bbox:
            west, south, east, north = self.bbox
            longitudes = max(abs(west), abs(east), abs(east - west)) <= 360
            if not (longitudes and -90 <= south < north <= 90):
                raise ValueError("bbox is [west, south, east, north], in degrees.")
            # Given the other way round, a box would be all the rest of the world.
            if west >= east and not 0 < (east - west) % 360 < 180:
                raise ValueError("bbox is [west, south, east, north], but west is east of east.")
        return self

    @property
    def is_bounded(self) -> bool:
        return bool(self.boundary or self.bbox)


class CameraSettings(Section):
    path: File
    crs: str | int | None = None
    columns: dict[Literal["camera", "x", "y", "start", "end"], str] = {}
    sheet: str | None = None
    date_format: Annotated[str, AfterValidator(_date_format)] | None = None


class LabelSettings(Section):
    path: Files
    columns: dict[Literal["camera", "date", "snow", "ndsi", "x", "y"], str] = {}
    snow_from: Annotated[float | str, BeforeValidator(_number_if_one)] | None = None
    classes: Annotated[list[Annotated[str, BeforeValidator(str)]], BeforeValidator(_listed)] = []
    missing: Values = []
    check_values: bool = True
    exclude: dict[str, Values] = {}
    date_format: Annotated[str, AfterValidator(_date_format)] | None = None
    timezone: Annotated[str, AfterValidator(check_time_zone)] | None = None
    crs: str | int | None = None
    sheet: str | None = None
    url: str | None = None
    sha256: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._needs(classes="snow_from", url="sha256")
        if (self.classes or isinstance(self.snow_from, str)) and not self.snow_class:
            raise ValueError(
                f"snow_from is {self.snow_from!r}, which is not among the classes. List it in "
                'classes, in its place from least to most snow, such as ["patchy", "5", "deep"].'
            )
        return self

    @property
    def snow_class(self) -> str | None:
        """The first class that is snow, by its name or by the number that it starts at."""
        fitting = (name for name in self.classes if self.snow_from in (name, least_in(name)))
        return next(fitting, None)

    @property
    def stated_snow_from(self) -> float | str | None:
        """`snow_from` as a calibration records it, which is by its class's name if it has one."""
        return self.snow_class or self.snow_from

    @property
    def least_snow(self) -> float:
        """The least amount that counts as snow."""
        if self.snow_class:
            return self.classes.index(self.snow_class)
        return 1 if self.snow_from is None else float(self.snow_from)


class CalibrationSettings(Section):
    criterion: Annotated[CriterionName, BeforeValidator(lambda name: str(name).lower())] = "youden"
    threshold: Threshold | None = None
    cost_ratio: Annotated[float, Field(gt=0)] | None = None
    prevalence: Annotated[float, Field(gt=0, lt=1)] | None = None
    max_fpr: Share | None = None
    min_sensitivity: Share | None = None
    vary: Literal["season", "class", "pixel"] | None = None
    class_raster: File | None = None
    class_breaks: Breaks = []
    breakdowns: Names = []
    draws: Annotated[int, Field(ge=200, le=100_000)] = 2000
    seed: Annotated[int, Field(ge=0)] = 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._needs(class_breaks="class_raster", prevalence="cost_ratio")
        for key, name in (("cost_ratio", "cost"), ("max_fpr",) * 2, ("min_sensitivity",) * 2):
            if (getattr(self, key) is not None) != (self.criterion == name):
                flags = f"--criterion {name} --{key.replace('_', '-')} N"
                raise ValueError(f'{key} and criterion = "{name}" go together ({flags}).')
        if (self.vary == "class") != bool(self.class_raster):
            raise ValueError('class_raster and vary = "class" go together.')
        if self.vary and self.threshold:
            raise ValueError("a fixed threshold cannot vary. Remove threshold or vary.")
        if self.vary == "season" and self.criterion not in ("youden", "accuracy"):
            raise ValueError(
                f'vary = "season" cuts at even odds, and cannot honour "{self.criterion}".'
            )
        return self


class GapSettings(Section):
    fill: Literal["both", "past"] = "both"
    max_days: Annotated[int, Field(ge=1, le=254)] = 30
    probability: bool = False


class CovariateSettings(Section):
    occasion_days: Annotated[int, Field(ge=1, le=366, strict=True), BeforeValidator(_plain)] = 7
    count_from: Literal["study", "camera"] = "study"
    start: Annotated[date, Field(ge=date(1970, 1, 2))] | None = None
    end: Annotated[date, Field(le=date(2199, 12, 31))] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.start and self.count_from == "camera":
            raise ValueError(
                'start and count_from = "camera" both set the first day of occasion 1.\n'
                "Remove one of them."
            )
        if self.start and self.end and self.end < self.start:
            raise ValueError("end is before start.")
        return self


class SummarySettings(Section):
    pass


class SeasonSettings(Section):
    start: Annotated[str, AfterValidator(_month_and_day)] | None = None
    rule: Literal["first-last", "longest"] = "first-last"
    max_break: Annotated[int, Field(ge=0, le=366)] = 2
    min_run: Annotated[int, Field(ge=1, le=366)] = 5


class ScheduleSettings(Section):
    stale_after_days: Annotated[int, Field(ge=0)] | None = None
    ended: Names = []


class FetchSettings(Section):
    source: Literal["earthdata", "planetary-computer"] = "earthdata"
    url: Annotated[str, AfterValidator(_address)] | None = None
    start: date
    end: date | None = None
    products: Annotated[list[Product], BeforeValidator(_listed), Field(min_length=1)] = ["MOD10A1"]
    folder: File | None = None
    tiles: Annotated[
        list[Annotated[str, Field(pattern=r"^h\d\dv\d\d$")]], BeforeValidator(_listed)
    ] = []

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(map(instrument_of, self.products))) > 1:
            raise ValueError(
                "MODIS and VIIRS each need a config and an output folder of their own."
            )
        if self.source == "earthdata" and self.url:
            raise ValueError('url needs source = "planetary-computer" beside it.')
        others = [name for name in self.products if name not in ("MOD10A1", "MYD10A1")]
        if self.source == "planetary-computer" and others:
            raise ValueError(
                f"Planetary Computer has no VIIRS or gap-filled products, so no {others[0]}.\n"
                'Set source = "earthdata".'
            )
        if self.end and self.end < self.start:
            raise ValueError("end is before start.")
        return self


class Config(Section):
    """A region's settings, with every path made absolute."""

    output: File
    format_version: Annotated[int, Field(ge=1, le=FORMAT_VERSION)] = FORMAT_VERSION
    name: str | None = None
    simulated: bool = False
    rasters: RasterSettings | None = None
    region: RegionSettings = Field(default_factory=RegionSettings)
    cameras: CameraSettings | None = None
    labels: LabelSettings | None = None
    calibration: CalibrationSettings = Field(default_factory=CalibrationSettings)
    gaps: GapSettings | None = None
    season: SeasonSettings | None = None
    covariates: CovariateSettings | None = None
    summaries: SummarySettings | None = None
    schedule: ScheduleSettings = Field(default_factory=ScheduleSettings)
    fetch: FetchSettings | None = None

    @property
    def has_images(self) -> bool:
        """Whether there are rasters, and not only point tables."""
        return bool(self.rasters and self.rasters.images)

    @property
    def has_threshold(self) -> bool:
        """Whether it gives a threshold, labels to choose one from, or the default rule by pixel."""
        return bool(self.labels or self.calibration.threshold or self.calibration.vary == "pixel")

    @property
    def filling(self) -> GapSettings:
        """How gaps are filled, even where no filled maps are asked for."""
        return self.gaps or GapSettings()

    @property
    def stale_after_days(self) -> int | None:
        """A fetch with no end is meant to go on, so it is watched by default."""
        if self.schedule.stale_after_days is None and self.fetch and not self.fetch.end:
            return STALE_AFTER_DAYS
        return self.schedule.stale_after_days

    @property
    def year_start(self) -> str | None:
        return self.season.start if self.season else None


def read_config(
    source: Path | Mapping[str, Any], changes: Mapping[str, Mapping[str, Any]] | None = None
) -> Config:
    """Read a config file, or a dict with the same keys. `changes` replace keys of its sections."""
    raw = _read_toml(source) if isinstance(source, Path) else dict(source)
    for section, keys in (changes or {}).items():
        if keys and isinstance(written := raw.get(section) or {}, Mapping):
            if keys.get("criterion", written.get("criterion")) != written.get("criterion"):
                # Any limit belonged to the criterion that is replaced.
                written = {key: written[key] for key in written if key not in CRITERION_LIMITS}
            raw[section] = {**written, **keys}
    if isinstance(source, Path):
        return make_config({"name": source.stem, **raw}, source.parent, str(source))
    config = make_config(raw)
    return config.model_copy(update={"name": config.name or config.output.name})


def _read_toml(path: Path) -> dict[str, Any]:
    if require(path).is_dir():
        raise ConfigError(f"{path}: this is a folder.\nGive the region's .toml file.")
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(
            f"{path}: not valid TOML: {error}.\nUse straight quotes, plain spaces, and / in paths."
        ) from None


def make_config(
    raw: Mapping[str, Any], base: Path = Path(), source: str = UNNAMED_SOURCE
) -> Config:
    try:
        return Config.model_validate(raw, context={"base": base})
    except ValidationError as error:
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise ConfigError(f"{source}: {_explain(problems[0])}") from None


def sections() -> dict[str, type[BaseModel]]:
    """Each section's model, by name; the top level's is under ""."""
    found: dict[str, type[BaseModel]] = {"": Config}
    for name, field in Config.model_fields.items():
        for kind in (field.annotation, *typing.get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, Section):
                found[name] = kind
    return found


def _explain(problem: Mapping[str, Any]) -> str:
    models, steps = sections(), [str(step) for step in problem["loc"]]
    section = steps.pop(0) if steps and steps[0] in models else ""
    key, where = (steps or [""])[0], f" under [{section}]" if section else ""
    if problem["type"] == "extra_forbidden":
        homes = [
            f"under [{n}]" if n else "at the top"
            for n, m in models.items()
            if key in m.model_fields
        ]
        nearest = difflib.get_close_matches(key.lower(), models[section].model_fields, 1, 0)
        remedy = f'Did you mean "{nearest[0]}"?' if nearest else "That section has no keys."
        elsewhere = f" It belongs {' or '.join(homes)}." if homes else ""
        return f'unknown key "{key}"{where}.{elsewhere}\n{remedy}'
    if problem["type"] == "missing" and len(steps) == 1:
        return f"{key} is missing{where}.\nAdd it; configs/template.toml shows how."
    subject = f"{key}{where}" if key else f"[{section}]"
    if problem["type"] == "value_error":
        return f"{subject}: {problem['ctx']['error']}"
    if problem["type"] == "model_type":
        return f"{subject} is a section.\nGive it keys, as configs/template.toml does."
    return f"{subject} is {_shown(problem['input'])}.\n{problem['msg'].replace('Input', 'It', 1)}."


def _shown(value: object) -> str:
    """A wrong value, in short. In a dict, it may be a whole table of the cameras' positions."""
    if isinstance(value, str | int | float | list | dict):
        return repr(value)
    return str(value) if isinstance(value, date) else f"a {type(value).__name__}"
