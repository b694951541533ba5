"""The NASA products that snowmap reads, and how their names and layers are recognised."""

import re
from collections.abc import Sequence
from enum import StrEnum

# Oldest first: the order in which two satellites' views of one day are used.
SATELLITES = {"MOD": "Terra", "MYD": "Aqua", "VNP": "Suomi-NPP", "VJ1": "NOAA-20", "VJ2": "NOAA-21"}
PRODUCTS = [f"{prefix}10A1{suffix}" for prefix in SATELLITES for suffix in ("", "F")]
UNNAMED = len(SATELLITES)

_PRODUCT = re.compile(
    r"(?<![a-z])(M[OYC]D|VNP|VJ[12])(\d\d)(_[A-CL]\d|[A-Z]\d|G[AQ]|CM)(F(?![a-z]))?", re.IGNORECASE
)


class Role(StrEnum):
    """What a layer holds."""

    SNOW = "daily NDSI"
    FILLED = "gap-filled NDSI"
    PERSISTENCE = "cloud persistence"
    QA = "basic QA"
    SIDE = "another layer"
    CLASSES = "snow classes"
    PERCENT = "percent snow cover"


_ROLES = [
    (Role.PERSISTENCE, r"cloud_persistence"),
    (Role.QA, r"basic_qa|_b_qa_|_sc_qa_(?!flg)|general_quality"),
    (Role.SIDE, r"_qa_|_qc_|algorithm_(bit_)?flags|albedo|_salb_|_pnt_|snow_cover_class"),
    # MODIStsp calls the snow cover SC. Its other layers have short names too.
    (Role.SIDE, r"_snw_alb_|_(orb|gran)pnt_|_in_wt_|_scn_"),
    (Role.CLASSES, r"maximum_snow_extent|eight_day_snow|snow_cover_daily_tile"),
    (Role.PERCENT, r"fractional_snow|snow_(cover_)?(fraction|percent)|_fsca?_|_scf[gv]?_|_cmg_"),
    (Role.FILLED, r"_cgf_|cloud_gap_filled"),
    (Role.SNOW, r"daily_ndsi_snow_cover|d10a1_ndsi_snow_cover"),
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


def rank_of(product: str | None) -> int:
    return list(SATELLITES).index(product[:3]) if product else UNNAMED


def satellite_at(rank: int) -> str:
    return [*SATELLITES.values(), "not stated"][rank]


def instrument_of(product: str | None) -> str | None:
    if product is None:
        return None
    return "MODIS" if product.startswith("M") else "VIIRS"
