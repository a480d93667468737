"""What segmenting a scan gives."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from .errors import InputError
from .grid import Box
from .volume import Volume

OK, REVIEW, FAILED = "ok", "review", "failed"
AUTOMATIC, SEMIAUTOMATIC, MANUAL = "AUTOMATIC", "SEMIAUTOMATIC", "MANUAL"
#: Stands for the method of a mask that this program did not make.
SUPPLIED = "supplied mask"
ATTENTION_ORDER = (FAILED, REVIEW, OK)
STATUS_MEANINGS = {
    OK: "no automatic check raised a doubt. Still look at the outline.",
    REVIEW: "check these points before using the figures.",
    FAILED: "there is no result.",
}
DEFINITION = (
    "The liver includes its lesions and the vessels that it encloses. It leaves out the gallbladder, "
    "the vena cava and the portal vein outside it."
)
DISCLAIMER = "Research software, not a medical device."


@dataclass(frozen=True)
class Finding:
    """A reason to check a result and, if it has one, the place to look (LPS, mm)."""

    text: str
    point: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Lesion:
    """A lesion is a `candidate` unless the user painted, accepted or supplied it."""

    volume_ml: float
    diameter_mm: float  # the longest in any axial slice
    point: tuple[float, ...]
    candidate: bool

    def __str__(self) -> str:
        return f"Lesion{' candidate' * self.candidate}: {self.volume_ml:.1f} mL, {self.diameter_mm:.0f} mm"

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Lesion:
        return cls(values["volume_ml"], values["diameter_mm"], tuple(values["point"]), values["candidate"])


@dataclass(frozen=True, eq=False)
class Result:
    """A failed result has findings, but no mask and no volume."""

    method: str
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    mask: Volume | None = None
    box: Box = ()  # the mask is zero outside it
    liver_ml: float | None = None
    cut_off: bool = False
    lesions: tuple[Lesion, ...] | None = None  # None if they were not looked for
    model_version: str = ""
    seeds_edited: bool = False
    hand_edited: bool = False  # its voxels were changed after it was segmented

    @property
    def provenance(self) -> str:
        """How the mask was made, in DICOM's terms."""
        if self.method == SUPPLIED:
            return MANUAL
        return SEMIAUTOMATIC if self.seeds_edited or self.hand_edited else AUTOMATIC

    @property
    def is_corrected(self) -> bool:
        """Whether it holds a person's work, which segmenting again would not bring back."""
        return self.provenance != AUTOMATIC or any(not lesion.candidate for lesion in self.lesions or ())

    @property
    def status(self) -> str:
        return FAILED if self.liver_ml is None else REVIEW if self.findings else OK

    @property
    def reasons(self) -> list[str]:
        return [finding.text for finding in self.findings]

    @property
    def has_candidates(self) -> bool:
        return any(lesion.candidate for lesion in self.lesions or ())

    @property
    def verdict(self) -> str:
        """Status and reasons in one line."""
        return " ".join([f"Status: {self.status}.", *self.reasons])

    def cropped(self) -> Volume:
        """The part of the mask that holds every label."""
        if self.mask is None:
            raise InputError(f"The segmentation failed, so there is no mask. {' '.join(self.reasons)}")
        return self.mask.crop(self.box)

    def with_lesions_accepted(self) -> Result:
        return replace(self, lesions=self.lesions and tuple(replace(item, candidate=False) for item in self.lesions))

    @classmethod
    def from_summary(cls, summary: dict[str, Any]) -> Result:
        """The reverse of `summary`; the mask is for the caller to add."""
        lesions = summary["lesions"]
        return cls(
            summary["method"],
            tuple(
                Finding(text, at and tuple(at)) for text, at in zip(summary["reasons"], summary["reason_points_lps"])
            ),
            tuple(summary["notes"]),
            liver_ml=summary["liver_ml"],
            cut_off=summary["cut_off"],
            lesions=None if lesions is None else tuple(map(Lesion.from_json, lesions)),
            model_version=summary["model_version"],
            seeds_edited=summary["seeds_edited"],
            hand_edited=summary.get("hand_edited", False),
        )

    def summary(self) -> dict[str, Any]:
        """Everything but the mask, as JSON takes it."""
        return {
            "status": self.status,
            "reasons": self.reasons,
            "reason_points_lps": [finding.point for finding in self.findings],
            "notes": list(self.notes),
            "liver_ml": None if self.liver_ml is None else round(self.liver_ml, 1),
            "cut_off": self.cut_off,
            "lesions": None if self.lesions is None else [vars(lesion) for lesion in self.lesions],
            "method": self.method,
            "model_version": self.model_version,
            "seeds_edited": self.seeds_edited,
            "hand_edited": self.hand_edited,
        }
