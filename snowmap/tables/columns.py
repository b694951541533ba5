"""Find a table's columns by their names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from snowmap.errors import InputError, some

_NDSI_LAYER = r"((m[oy]d|vnp|vj[12])10a1f?\d*)?(cgf|daily)?ndsisnowcover(mean|first)?"
# For each role, names without case or punctuation. A later tier is tried if the earlier finds none.
_USUAL = {
    "camera": (
        r"(camera|cam|(observation)?station|site|deployment|location)(id|name|code|number|no)?",
        r"relativepath|id|name|plot(id)?",
    ),
    "date": (
        r"date|datetime|timestamp|eventstart|datetimeoriginal",
        r"(utc|gmt)(date|datetime|timestamp)|(date|datetime|timestamp)(utc|gmt)",
        r"day|time|systemtimestart",
        r"(utc|gmt)time|time(utc|gmt)",
        "systemindex",
    ),
    "snow": (
        r"snow(cover|covered|present|presence|label|class|coverpercent)?|label"
        r"|(snowdepth|snwd|depth)(cm|mm|m|in)?|.*snowdepth(cm|in)startofdayvalues",
    ),
    "ndsi": (rf"ndsi(modis|viirs|value)?|(modis|viirs)ndsi|{_NDSI_LAYER}",),
    "x": (r"lon|long|lng|longitude|decimallongitude", "locationlong", r"x|east|easting|utme|utmx"),
    "y": (r"lat|latitude|decimallatitude", "locationlat", r"y|north|northing|utmn|utmy"),
    "photo": (r"(file|image|photo|picture|img)(name|path|file|id)?",),
    "start": (r"(deployment)?start(date)?|from|(date)?deployed|setup(date)?",),
    "end": (r"(deployment)?end(date)?|to|until|(date)?retrieved|retrieval(date)?",),
}
_ANY = re.compile("|".join(tier for tiers in _USUAL.values() for tier in tiers))


@cache
def plain(name: str) -> str:
    """A name without case, punctuation or a unit in brackets.

    >>> plain("Snow depth (cm)"), plain("Date&Time")
    ('snowdepth', 'datetime')
    """
    return re.sub(r"[\W_]", "", re.sub(r"[(\[][^)\]]*[)\]]\s*$", "", name.casefold()))


def is_known(name: str, role: str | None = None) -> bool:
    return bool(re.fullmatch("|".join(_USUAL[role]) if role else _ANY, plain(name)))


def is_coordinate(name: str) -> bool:
    return is_known(name, "x") or is_known(name, "y")


def where_to_set(section: str) -> str:
    """Where a table's settings are given. Points for `sample` have no section."""
    return "in the command's options" if section == "points" else f"under [{section}]"


def those_in(names: Iterable[str], given: Mapping[str, str]) -> dict[str, str]:
    """Of the names given for several tables at once, those that one table has."""
    present = {name.casefold() for name in names}
    return {role: name for role, name in given.items() if name.casefold() in present}


class Columns:
    """Finds a table's columns by their usual names, or by those that the user gave."""

    def __init__(
        self, source: str, names: Sequence[str], given: Mapping[str, str], section: str
    ) -> None:
        self.source = source
        self.names = list(names)
        self.given = given
        self.section = section

    @property
    def where(self) -> str:
        return where_to_set(self.section)

    def named(self, name: str) -> str | None:
        found = [n for n in self.names if n == name]
        if not found:
            found = [n for n in self.names if n.casefold() == name.strip().casefold()]
        if len(found) > 1:
            raise InputError(
                f'{self.source}: {len(found)} columns are called "{name}".\n'
                "Give each a name of its own."
            )
        return found[0] if found else None

    def find(self, role: str, *, projected: bool = False) -> str | None:
        if role in self.given:
            if name := self.named(self.given[role]):
                return name
            raise self.missing(f'there is no column "{self.given[role]}"', role)
        taken = {name.casefold() for name in self.given.values()}
        free = [name for name in self.names if name.casefold() not in taken]
        # In a projected CRS, x and y come before longitude and latitude.
        for tier in reversed(_USUAL[role]) if projected else _USUAL[role]:
            found = [name for name in free if re.fullmatch(tier, plain(name))]
            if len(found) > 1:
                options = " or ".join(f'"{name}"' for name in found)
                raise InputError(
                    f"{self.source}: {options} could each be the {role} column.\n"
                    f"{self._remedy(role)}"
                )
            if found:
                return found[0]
        return None

    def need(self, role: str, *, projected: bool = False) -> str:
        if name := self.find(role, projected=projected):
            return name
        what = {"x": "longitude (x)", "y": "latitude (y)", "ndsi": "NDSI"}.get(role, role)
        raise self.missing(f"no {what} column was found", role)

    def missing(self, problem: str, role: str, more: str = "") -> InputError:
        if not "".join(self.names).isascii():
            more += " If those names look garbled, save the file with the encoding UTF-8."
        return InputError(
            f"{self.source}: {problem}. The columns are {some(filter(None, self.names), 15)}.\n"
            f"{self._remedy(role)}{more}"
        )

    def _remedy(self, role: str) -> str:
        flag = f'--column {role}="..."'
        if self.section == "label":
            return f"Say which with {flag}."
        if self.section == "points":
            return f"Say which with {flag} (in Python: columns=)."
        also = f" (without a config: {flag})" if self.section == "labels" else ""
        return f'Say which with columns = {{ {role} = "..." }} {self.where}{also}.'
