"""What the methods text cites."""

import re
from string import ascii_lowercase
from typing import NamedTuple

from snowmap.common.products import SATELLITES, VERSIONS, Product


class Citation(NamedTuple):
    short: str  # as in the text
    full: str


BREEN = Citation(
    "Breen et al. 2023",
    "Breen, C., Vuyovich, C., Odden, J., Hall, D. and Prugh, L. (2023). Evaluating MODIS snow "
    "products using an extensive wildlife camera network. Remote Sensing of Environment 295, "
    "113648. doi:10.1016/j.rse.2023.113648",
)
YOUDEN = Citation(
    "Youden 1950", "Youden, W. J. (1950). Index for rating diagnostic tests. Cancer 3, 32\u201335."
)

_HALL = "Hall and Riggs", "Hall, D. K. and Riggs, G. A."
_RIGGS = "Riggs and Hall", "Riggs, G. A. and Hall, D. K."
_ROMAN = "Riggs et al.", "Riggs, G. A., Hall, D. K. and Román, M. O."
# The authors, year and DOI. Where the year has not been confirmed, the user is asked for it.
_DATASETS = {
    ("MOD10A1", 6): (_HALL, 2016, "10.5067/MODIS/MOD10A1.006"),
    ("MYD10A1", 6): (_HALL, 2016, "10.5067/MODIS/MYD10A1.006"),
    ("MOD10A1", 61): (_HALL, 2021, "10.5067/MODIS/MOD10A1.061"),
    ("MYD10A1", 61): (_HALL, 2021, "10.5067/MODIS/MYD10A1.061"),
    ("MOD10A1F", 61): (_HALL, 2020, "10.5067/MODIS/MOD10A1F.061"),
    ("MYD10A1F", 61): (_HALL, "[year]", "10.5067/MODIS/MYD10A1F.061"),
    ("VNP10A1", 1): (_ROMAN, 2019, "10.5067/VIIRS/VNP10A1.001"),
    ("VNP10A1", 2): (_RIGGS, 2023, "10.5067/45VDCKJBXWEE"),
    ("VNP10A1F", 2): (_RIGGS, 2022, "10.5067/PN50Y51IVNLE"),
    ("VJ110A1", 2): (_RIGGS, "[year]", "10.5067/UAJGR7WVWDDI"),
    ("VJ110A1F", 2): (_RIGGS, "[year]", "10.5067/2YJ7GZPW2NNB"),
    ("VJ210A1", 2): (_RIGGS, 2026, "10.5067/IX3NQYYS3MOV"),
}
_PLATFORMS = {"MOD": "Terra", "MYD": "Aqua", "VNP": "NPP", "VJ1": "JPSS1", "VJ2": "JPSS2"}
PIXEL_METRES = {"MODIS": 500, "VIIRS": 375}  # as the products' titles round them


def satellite_of(name: str) -> str:
    return SATELLITES[name[:3]]


def dataset(product: Product) -> Citation:
    """Cite a product. Square brackets mark what the author must check, such as a version."""
    name, instrument = product.name or "", product.instrument or ""
    version = product.version or VERSIONS[instrument][-1]
    if (name, version) not in _DATASETS:
        address = f"nsidc.org/data/{name.lower()}"
        return Citation(f"[cite {name}]", f"[Copy the citation and DOI of {name} from {address}.]")
    (short, authors), year, doi = _DATASETS[name, version]
    full = (
        f"{authors} ({year}). {instrument}/{_PLATFORMS[name[:3]]} "
        f"{'CGF ' if name.endswith('F') else ''}Snow Cover Daily L3 Global "
        f"{PIXEL_METRES[instrument]}m SIN Grid ({name}, Version {version}). NASA National Snow and "
        f"Ice Data Center Distributed Active Archive Center, Boulder, Colorado. doi:{doi}"
    )
    if product.version:
        return Citation(f"{short} {year}", full)
    assumed = product._replace(version=version).version_name
    return Citation(f"[{short} {str(year).strip('[]')}]", f"[If the version is {assumed}:] {full}")


def told_apart(citations: list[Citation]) -> list[Citation]:
    """Add a letter after the year, where the same authors have two citations of one year."""
    found = []
    for short, full in citations:
        alike = sorted(other.full for other in citations if other.short == short)
        letter = ascii_lowercase[alike.index(full)] if len(alike) > 1 else ""
        found.append(
            Citation(
                *(re.sub(r"\b20\d\d\b", rf"\g<0>{letter}", text, count=1) for text in (short, full))
            )
        )
    return found
