"""The table of what can be segmented. A new structure needs one row here, and the code that finds it."""

from __future__ import annotations

import dataclasses
import re
from dataclasses import dataclass

Code = tuple[str, str]  # SNOMED CT value and meaning
ANATOMY = ("91723000", "Anatomical Structure")
ALTERED = ("49755003", "Morphologically Altered Structure")
TISSUE = ("85756007", "Tissue")
#: Slicer's lists of terms still have this older code for the same category.
_SLICER_CODES = {ANATOMY: ("123037004", "Anatomical Structure")}
_USER_COLOURS = ((157, 108, 162), (111, 184, 210), (241, 214, 145), (216, 101, 160), (78, 163, 140))
#: The values in label and seed images that stand for a user's own structures.
OTHER_LABELS = range(4, 255)


@dataclass(frozen=True)
class Structure:
    key: str
    name: str
    label: int  # its value in a seed image, and in a label image unless it has a `file`
    colour: tuple[int, int, int]
    code: Code = TISSUE
    category: Code = TISSUE
    part_of: Structure | None = None
    other_names: str = ""  # a pattern that the whole name of another tool's segment may match
    other_codes: tuple[str, ...] = ()
    file: tuple[str, int] | None = None  # the name of the label image beside the liver's that holds it, and its value

    @property
    def rgb(self) -> tuple[float, ...]:
        return tuple(channel / 255 for channel in self.colour)

    @property
    def segment_id(self) -> str:
        return f"Label_{self.label}"

    @property
    def terminology(self) -> str:
        """Slicer's `TerminologyEntry` tag."""
        codes = _SLICER_CODES.get(self.category, self.category), self.code, self.part_of and self.part_of.code
        category, kind, region = (f"SCT^{code[0]}^{code[1]}" if code else "^^" for code in codes)
        return (
            f"Segmentation category and type - 3D Slicer General Anatomy list~{category}~{kind}~^^~"
            f"Anatomic codes - DICOM master list~{region}~^^"
        )

    def has_code(self, value: str) -> bool:
        return self.code != TISSUE and value in (self.code[0], *self.other_codes)

    def has_name(self, name: str) -> bool:
        """Whether the whole name is this structure's, but for case, punctuation and a number or letter at its end."""
        words = " ".join(re.findall(r"[^\W_]+", name.lower()))
        pattern = "|".join(filter(None, [re.escape(self.name.lower()), self.other_names]))
        return bool(re.fullmatch(rf"(?:{pattern})(?: ?\d+| [a-z])?", words))


LIVER = Structure(
    *("liver", "Liver", 1, (221, 130, 101), ("10200004", "Liver"), ANATOMY),
    other_names="(?:whole|total) liver|leber|foie|h[ií]gado|f[ií]gado|fegato|lever",
    other_codes=("181268008", "T-62000"),
)
LESIONS = Structure(
    *("lesions", "Lesions", 2, (144, 238, 144), ("4147007", "Mass"), ALTERED, LIVER),
    other_names=(
        "(?:liver |hepatic )?(?:lesions?|tumou?rs?|mass(?:es)?|neoplasms?|metastas[ie]s)|"
        "lesion candidates|hcc|hepatocellular carcinoma|cholangiocarcinoma"
    ),
    other_codes=("52988006", "108369006", "86049000", "14799000", "M-03000", "M-01100", "M-80003", "M-80006"),
)
SEGMENTS = tuple(
    Structure(
        *(f"segment_{n}", f"Segment {roman}", 310 + n, colour, (code, f"Couinaud hepatic segment {roman}"), ANATOMY),
        other_names=f"(?:couinaud )?(?:liver|hepatic|couinaud) segment (?:{n}|{roman.lower()})[ab]?",
        file=("segments", n),
    )
    for n, roman, code, colour in (
        (1, "I", "71133005", (230, 220, 70)),
        (2, "II", "277956007", (240, 150, 180)),
        (3, "III", "277957003", (200, 80, 80)),
        (4, "IV", "277958008", (245, 170, 70)),
        (5, "V", "277959000", (90, 190, 170)),
        (6, "VI", "277960005", (160, 130, 90)),
        (7, "VII", "277961009", (170, 170, 225)),
        (8, "VIII", "277962002", (120, 160, 80)),
    )
)
PORTAL_VEIN = Structure(
    *("portal_vein", "Portal vein", 301, (175, 60, 220), ("32764006", "Portal vein"), ANATOMY),
    other_names="portal(?: veins| tree)?",
    file=("veins", 1),
)
HEPATIC_VEINS = Structure(
    *("hepatic_veins", "Hepatic veins", 302, (0, 151, 206), ("8993003", "Hepatic vein"), ANATOMY),
    other_names="(?:right |middle |left )?hepatic vein",
    other_codes=("272998002", "273099000", "273202007"),
    file=("veins", 2),
)
VENA_CAVA = Structure(
    *("vena_cava", "Vena cava", 303, (30, 90, 200), ("64131007", "Inferior vena cava"), ANATOMY),
    other_names="inferior vena cava|ivc",
    file=("veins", 3),
)
SPLEEN = Structure("spleen", "Spleen", 304, (157, 108, 162), ("78961009", "Spleen"), ANATOMY, file=("spleen", 1))
VEINS = (PORTAL_VEIN, HEPATIC_VEINS, VENA_CAVA)
STRUCTURES = [LIVER, LESIONS, *VEINS, SPLEEN, *SEGMENTS]
#: What can be asked for beyond the liver.
GROUPS = {"lesions": (LESIONS,), "segments": SEGMENTS, "veins": VEINS, "spleen": (SPLEEN,)}
#: What lesions are called until someone has accepted them.
CANDIDATES_NAME = "Lesion candidates"

#: The parts of a plan are exported beside the structures, and are not read back. Their labels start here.
PLAN_LABELS = 400
REMNANT = Structure("remnant", "Remnant", PLAN_LABELS, (70, 150, 215), file=("plan", 1))
RESECTED = Structure("resected", "Resected part", PLAN_LABELS + 1, (235, 160, 60), file=("plan", 2))

#: These can be painted like structures, and are never in a result.
NOT_LIVER = Structure("not_liver", "Not liver", 0, (0, 170, 255))
NOT_OTHER = Structure("not_other", "Not vein or spleen", 300, (128, 128, 128))
ERASER = Structure("erased", "Erased", 255, (0, 0, 0))


def single_lesion(number: int) -> Structure:
    """One lesion of a plan."""
    own = dataclasses.replace(LESIONS, key=f"lesion_{number}", name=f"Lesion {number}")
    return dataclasses.replace(own, label=RESECTED.label + number, file=("numbered", number))


def structure_of_label(label: int, name: str = "", colour: tuple[int, ...] = ()) -> Structure:
    """The table's structure with this label, or else one of the user's own, with this name and colour."""
    red, green, blue = colour or _USER_COLOURS[(label - OTHER_LABELS[0]) % len(_USER_COLOURS)]
    own = Structure(f"structure_{label}", name or f"Structure {label}", label, (red, green, blue))
    return next((structure for structure in STRUCTURES if structure.label == label), own)


def identify(name: str, code: str = "", region: str = "") -> Structure | None:
    """The structure that a segment stands for: by its terminology code if it has a telling one, else by its name."""
    if not is_telling(code):
        return next((structure for structure in STRUCTURES if structure.has_name(name)), None)
    found = next((structure for structure in STRUCTURES if structure.has_code(code)), None)
    lies_elsewhere = found and found.part_of and region and not found.part_of.has_code(region)
    return None if lies_elsewhere else found


def is_telling(code: str) -> bool:
    """Editors give every new segment the code of tissue, and planning systems give codes of other schemes."""
    return code not in (TISSUE[0], "T-D0050") and bool(re.fullmatch(r"\d{7,}|[A-Z]-\w+", code))
