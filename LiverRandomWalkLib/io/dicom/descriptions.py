"""What a series says of itself: its contrast phase, and how it was processed."""

from __future__ import annotations

import re
from functools import lru_cache

PORTAL, ARTERIAL, LATE, UNENHANCED = "portal", "arterial", "late", "unenhanced"
REFORMATTED, PROJECTION, NOT_HU = "reformatted", "a projection", "not the scanned Hounsfield units"
UNFIT = (PROJECTION, NOT_HU)

#: A delay after the injection of less than the first is arterial, and of more than the second is late.
_PORTAL_DELAY_S = (50, 110)
_PROJECTION = r"\b(?:mip|minip|min ip|mnip|max ip|vrt?|vol ren|3d)\b"
_MATERIAL_MAP = (
    r"\b(?:iodine|iod|vnc|vue|virtual (?:non|un)\w*|water density|z ?eff\w*|eff\w* (?:z|atomic)|electron density|"
    r"mat (?:specific|removed|fractional|value based|modified)|subtraction|subtracted|perfusion)\b"
)


@lru_cache(maxsize=256)
def phase_of(description: str) -> str:
    """The phase that a series' description names, or "" if it names none or is ambiguous."""
    text = _words(description)
    text = re.sub(r"\bw(?:ith)? (?:and )?(?:wo|w o|without)\b|\b(?:wo|w o|without) (?:and )?w(?:ith)?\b", "", text)
    delay = re.search(r"(?<![\w.])(\d+(?:\.\d+)?) ?(?:(min\w*)|s|secs?|seconds?|sek)\b", text)
    delay_s = float(delay[1]) * (60 if delay[2] else 1) if delay else None
    if delay_s is not None and delay_s > _PORTAL_DELAY_S[1]:
        return LATE
    is_portal = re.search(r"\b(?:portal\w*|porto\w*|ven(?:ous|oes|ös|osa|eux|euse)?|pvp?)\b", text)
    is_arterial = re.search(r"\b(?:arter\w*|art|hap)\b", text)
    if is_portal and is_arterial:
        return ""  # the name of a protocol of several phases
    if is_portal or is_arterial:
        return PORTAL if is_portal else ARTERIAL
    if re.search(r"\b(?:nativ\w*|non ?con\w*|pre ?con\w*|pre|unenh\w*|wo|w o|without|plain)\b", text):
        return UNENHANCED
    if delay_s is not None and delay_s >= 15:  # less is the time of a rotation
        return ARTERIAL if delay_s < _PORTAL_DELAY_S[0] else PORTAL
    return LATE if re.search(r"\b(?:delay\w*|late|equil\w*)\b", text) else ""


@lru_cache(maxsize=256)
def processing_of(image_type: str, rescale_type: str, description: str) -> str:
    """How an image differs from the original slices, or "" if it does not."""
    kinds, is_derived = _words(image_type), "DERIVED" in image_type
    text = f"{kinds} {_words(description)}"
    has_other_units = not rescale_type.upper().startswith(("HU", "HOUNSFIELD", "US", "NORMALIZED"))
    if has_other_units or re.search(_MATERIAL_MAP, text):
        return NOT_HU
    # Original thin slices are often described by their purpose, as in "thins for 3D".
    if re.search(_PROJECTION, text if is_derived else kinds) or re.search(r"\bm(?:in)?ip\b", text):
        return PROJECTION
    return REFORMATTED if is_derived else ""


def _words(text: str) -> str:
    return " ".join(re.findall(r"\d+(?:\.\d+)?[^\W_]*|[^\W_]+", text.lower()))
