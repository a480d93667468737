"""What segmenting a scan gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .grid import Box
from .volume import Volume

OK, REVIEW, FAILED = "ok", "review", "failed"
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

    @property
    def status(self) -> str:
        return FAILED if self.mask is None else REVIEW if self.findings else OK

    @property
    def reasons(self) -> list[str]:
        return [finding.text for finding in self.findings]

    @property
    def has_candidates(self) -> bool:
        return any(lesion.candidate for lesion in self.lesions or ())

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
        }
