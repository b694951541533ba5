"""The NASA products that snowmap reads, and how their names and layers are recognised."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from enum import StrEnum
from typing import NamedTuple

# Oldest first: the order in which two satellites' observations of one day are used.
SATELLITES = {"MOD": "Terra", "MYD": "Aqua", "VNP": "Suomi-NPP", "VJ1": "NOAA-20", "VJ2": "NOAA-21"}
PRODUCTS = [f"{prefix}10A1{suffix}" for prefix in SATELLITES for suffix in ("", "F")]
UNNAMED = len(SATELLITES)
VERSIONS = {"MODIS": (6, 61), "VIIRS": (1, 2)}

_PRODUCT = re.compile(
    r"(?<![a-z])(M[OYC]D|VNP|VJ[12])(\d\d)(_[A-CL]\d|[A-Z]\d|G[AQ]|CM)(F(?![a-z]))?", re.IGNORECASE
)
# After the product, its day or its tile; or as Earth Engine has it. MODIStsp's 061 is a day.
_VERSION = re.compile(
    r"(?:10A1F?[._](?:A\d{7}[._])?|h\d\dv\d\d[._]|MODIS[._](?=\d{3}[._]M))(006|061|001|002)(?!\d)"
)


class Role(StrEnum):
    """What a layer holds."""

    SNOW = "daily NDSI"
    FILLED = "gap-filled NDSI"
    PERSISTENCE = "cloud persistence"
    QA = "basic QA"
    FLAGS = "flags"  # which Earth Engine keeps apart from the NDSI
    SIDE = "another layer"
    CLASSES = "snow classes"
    PERCENT = "percent snow cover"


_ROLES = [
    (Role.PERSISTENCE, r"cloud_persistence"),
    (Role.QA, r"basic_qa|_b_qa_|_sc_qa_(?!flg)|general_quality"),
    (Role.SIDE, r"_qa_|_qc_|algorithm_(bit_)?flags|albedo|_salb_|_pnt_"),
    (Role.FLAGS, r"snow_cover_class"),
    # MODIStsp calls the snow cover SC. Its other layers have short names too.
    (Role.SIDE, r"_snw_alb_|_(orb|gran)pnt_|_in_wt_|_scn_"),
    (Role.CLASSES, r"maximum_snow_extent|eight_day_snow|snow_cover_daily_tile"),
    (Role.PERCENT, r"fractional_snow|snow_(cover_)?(fraction|percent)|_fsca?_|_scf[gv]?_|_cmg_"),
    (Role.FILLED, r"_cgf_|cloud_gap_filled"),
    (Role.SNOW, r"daily_ndsi_snow_cover|(d|vnp|vj[12])10a1_ndsi_snow_cover"),
]


def words(text: str) -> str:
    return f"_{re.sub('[^a-z0-9]+', '_', text.lower())}_"


def product_in(text: str) -> str | None:
    """The MODIS or VIIRS product that a name gives, snow or not.

    >>> product_in("MOD10_A1_SC_2020_061.tif"), product_in("ndsi_2020-03-01.tif")
    ('MOD10A1', None)
    """
    match = _PRODUCT.search(text)
    return match[0].upper().replace("_", "") if match else None


def product_by_place(name: str, folders: Sequence[str]) -> str | None:
    """The snow product that a plain word in a file's name, or one of its folders, stands for."""
    for text in (name, *folders):
        found = {product_in(match[0]) for match in _PRODUCT.finditer(text)} & set(PRODUCTS)
        # A folder counts only if it is the word alone.
        if not found and (text is name or text.isalpha()):
            plain = words(text)
            found = {f"{key}10A1" for key, word in SATELLITES.items() if words(word) in plain}
        if len(found) == 1:
            return found.pop()
    return None


def instrument_in(text: str) -> str | None:
    found = [name for name in ("MODIS", "VIIRS") if name in text.upper()]
    return found[0] if len(found) == 1 else None


def role_of(text: str, product: str | None) -> Role:
    """What a layer holds, by its name. Unless that says otherwise, the product's snow layer."""
    plain = words(text)
    found = next((role for role, pattern in _ROLES if re.search(pattern, plain)), None)
    return found or (Role.FILLED if product and product.endswith("F") else Role.SNOW)


def possible_days(product: str | None) -> tuple[date, date]:
    """The earliest and latest dates that a raster may have. Tomorrow has begun somewhere."""
    return date(2000 if product else 1972, 1, 1), date.today() + timedelta(1)


def rank_of(product: str | None) -> int:
    return list(SATELLITES).index(product[:3]) if product else UNNAMED


def satellite_at(rank: int) -> str:
    return [*SATELLITES.values(), "not stated"][rank]


def instrument_of(product: str | None) -> str | None:
    if product is None:
        return None
    return "MODIS" if product.startswith("M") else "VIIRS"


class Product(NamedTuple):
    """What an input says of its origin. Nothing is guessed."""

    name: str | None
    version: int | None  # as NASA numbers it: 61 is 6.1
    instrument: str | None

    @property
    def version_name(self) -> str:
        return "6.1" if self.version == 61 else str(self.version)

    @property
    def title(self) -> str:
        return f"{self.name} version {self.version_name}" if self.version else str(self.name)

    def usable_qa(self, max_qa: int) -> tuple[int, ...]:
        """The values of this product's own QA that pass `max_qa`, which is on MODIS's scale.

        MODIS has best, good, ok and poor, and low sun is ok. In VIIRS, low sun is probably 3, and
        version 1 calls 0 to 2 good, poor and bad.

        >>> Product("VNP10A1", 1, "VIIRS").usable_qa(2)
        (0, 1, 3)
        """
        on_modis_scale = 0, 1, 2, 3
        if self.instrument == "VIIRS":
            on_modis_scale = (0, 2, 3, 2) if self.version == 1 else (0, 1, 2, 2)
        return tuple(own for own, level in enumerate(on_modis_scale) if level <= max_qa)

    @property
    def is_gap_filled(self) -> bool:
        return bool(self.name and self.name.endswith("F"))

    @classmethod
    def of(cls, text: str, rank: int, instrument: str | None = None) -> "Product":
        """From the name of a file or a column, and what else is known of it.

        >>> Product.of("MOD10A1_061_NDSI_Snow_Cover", 0)
        Product(name='MOD10A1', version=61, instrument='MODIS')
        """
        name = product_in(text) or (f"{list(SATELLITES)[rank]}10A1" if rank < UNNAMED else None)
        instrument, version = instrument_of(name) or instrument, _VERSION.search(text)
        number = int(version[1]) if version else None
        return cls(
            name, number if number in VERSIONS.get(instrument or "", ()) else None, instrument
        )
