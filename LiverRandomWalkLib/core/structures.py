"""Names, colours and standard terminology of what is segmented, as Slicer and DICOM want them."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .labels import Label

Code = tuple[str, str]  # SNOMED CT value and meaning
_ANATOMY = ("91723000", "Anatomical Structure")
#: Slicer's lists of terms still have this older code for the same category.
_SLICER_CODES = {_ANATOMY: ("123037004", "Anatomical Structure")}
_LIVER = ("10200004", "Liver")
_TISSUE = ("85756007", "Tissue")
_LESION_NAME = re.compile(r"lesion|tumou?r|mass|metasta|neoplasm|hcc", re.IGNORECASE)
_LIVER_NAME = re.compile(r"liver|hepat(?!ic.(vein|art))", re.IGNORECASE)
_OTHER_ORGAN = re.compile(r"kidney|renal|lung|pancrea|spleen|colon|bone|adrenal", re.IGNORECASE)
_OTHER_COLOURS = ((157, 108, 162), (111, 184, 210), (241, 214, 145), (216, 101, 160), (78, 163, 140))


@dataclass(frozen=True)
class Structure:
    name: str
    colour: tuple[int, int, int]
    category: Code = _TISSUE
    kind: Code = _TISSUE
    region: Code | None = None

    @property
    def rgb(self) -> tuple[float, ...]:
        return tuple(channel / 255 for channel in self.colour)

    @property
    def terminology(self) -> str:
        """Slicer's `TerminologyEntry` tag."""
        codes = _SLICER_CODES.get(self.category, self.category), self.kind, self.region
        category, kind, region = (f"SCT^{code[0]}^{code[1]}" if code else "^^" for code in codes)
        return (
            f"Segmentation category and type - 3D Slicer General Anatomy list~{category}~{kind}~^^~"
            f"Anatomic codes - DICOM master list~{region}~^^"
        )


def structure_of(label: int, candidates: bool = False) -> Structure:
    """What a result label stands for. Lesions that nobody has accepted are named as candidates."""
    if label == Label.LIVER:
        return Structure("Liver", (221, 130, 101), _ANATOMY, _LIVER)
    if label == Label.LESION:
        altered = ("49755003", "Morphologically Altered Structure")
        return Structure(
            "Lesion candidates" if candidates else "Lesions", (144, 238, 144), altered, ("4147007", "Mass"), _LIVER
        )
    return Structure(f"Structure {label}", _OTHER_COLOURS[(label - 4) % len(_OTHER_COLOURS)])


def meaning_of(name: str) -> Label:
    """What a segment's name says that it is."""
    if _OTHER_ORGAN.search(name):
        return Label.BACKGROUND
    return Label.LESION if _LESION_NAME.search(name) else Label.LIVER if _LIVER_NAME.search(name) else Label.BACKGROUND
