"""What is known of a case: the `Record` of its facts, and the `Result`, which adds the masks."""

from __future__ import annotations

import dataclasses
import datetime
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from .border import Border, Points, as_points
from .errors import InputError
from .operations import ROMAN
from .segmentation import Segmentation
from .structures import CANDIDATES_NAME, LESIONS, SEGMENTS, Structure, structure_of_label
from .volume import Series, Volume

FORMAT = 2
OK, REVIEW, FAILED = "ok", "review", "failed"
ATTENTION_ORDER = (FAILED, REVIEW, OK)
STATUS_MEANINGS = {
    OK: "no automatic check raised a doubt. Still look at the outline.",
    REVIEW: "check these points before using the figures.",
    FAILED: "there is no result.",
}
AUTOMATIC, SEMIAUTOMATIC, MANUAL = "AUTOMATIC", "SEMIAUTOMATIC", "MANUAL"
#: Stands for the method of a mask that this program did not make.
SUPPLIED = "supplied mask"
DEFINITION = (
    "The liver includes its lesions and the vessels that it encloses. It leaves out the gallbladder, "
    "the vena cava and the portal vein outside it."
)
DISCLAIMER = "Research software, not a medical device."
ESTIMATE = "The segments are an estimate until someone has checked their borders."
_PLAIN_FIELDS = (
    *("method", "model_version", "cut_off", "seeds_edited", "hand_edited"),
    *("segments_checked", "spleen_cut_off", "aorta_hu", "no_lesions"),
)
_LONGEST_NAME = 64
_Record = TypeVar("_Record", bound="Record")


@dataclass(frozen=True)
class Finding:
    """A reason to check a result and, if it has one, the place to look (LPS, mm).

    The checks of a mask are made again whenever it changes. A `lasting` finding, such as a method's
    own doubt, cannot be, so it stays with the result.
    """

    text: str
    point: tuple[float, ...] | None = None
    lasting: bool = False
    extent: Points = field(default=(), compare=False)  # for a cut-off liver, points all over where it is cut


@dataclass(frozen=True)
class Lesion:
    """A lesion keeps its `number` through edits. It is a `candidate` unless it was painted, accepted or supplied."""

    number: int
    volume_ml: float
    diameter_mm: float  # the longest in any axial slice
    point: tuple[float, ...]
    candidate: bool
    segments: tuple[int, ...] = ()  # that it lies in, the one with most of it first
    mean_hu: float | None = None

    @classmethod
    def of(cls, summary: Mapping[str, Any], number: int = 0) -> Lesion:
        """From its JSON form, which in format 1 has no number."""
        places = {"point": tuple(summary["point"]), "segments": tuple(summary.get("segments", ()))}
        return cls(**{"number": number, **summary, **places})

    @property
    def segment_names(self) -> str:
        return ", ".join(ROMAN[number - 1] for number in self.segments)

    def __str__(self) -> str:
        kind = "Lesion candidate" if self.candidate else "Lesion"
        place = f", in {self.segment_names}" if self.segments else ""
        return f"{kind} {self.number}: {self.volume_ml:.1f} mL, {self.diameter_mm:.0f} mm{place}"


@dataclass(frozen=True)
class Approval:
    reviewer: str
    date: str  # as in 2027-01-31
    plan: int = 0  # the checksum of the plan that was approved with the masks


@dataclass(frozen=True, eq=False)
class Record:
    """The facts of a result. They are printed, and stored in files and scenes, in the form of `summary`."""

    method: str
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    liver_ml: float | None = None  # None if it failed
    cut_off: bool = False
    lesions: tuple[Lesion, ...] | None = None  # None if they were not looked for
    structures_ml: Mapping[Structure, float] = field(default_factory=dict)  # of all but the liver and its lesions
    model_version: str = ""
    seeds_edited: bool = False
    hand_edited: bool = False  # its voxels were changed after it was segmented
    borders: tuple[Border, ...] = ()  # between the segments
    segments_checked: bool = False
    omissions: tuple[str, ...] = ()  # why a structure that was asked for is not there
    spleen_cut_off: bool = False
    aorta_hu: float | None = None  # tells whether the scan is enhanced
    cut_points: Points = ()  # where the liver is cut off
    rejected: tuple[Lesion, ...] = ()  # they are no longer in the mask, and their numbers stay taken
    no_lesions: bool = False  # someone has confirmed that there are none
    approval: Approval | None = None  # any later change takes it away

    @property
    def status(self) -> str:
        if self.liver_ml is None:
            return FAILED
        return REVIEW if self.findings else OK

    @property
    def reasons(self) -> list[str]:
        return [finding.text for finding in self.findings]

    @property
    def verdict(self) -> str:
        """Status and reasons in one line."""
        return " ".join([f"Status: {self.status}.", *self.reasons])

    @property
    def has_candidates(self) -> bool:
        return any(lesion.candidate for lesion in self.lesions or ())

    @property
    def are_lesions_assessed(self) -> bool:
        """Whether someone has accepted a lesion, or confirmed that there are none."""
        return any(not lesion.candidate for lesion in self.lesions) if self.lesions else self.no_lesions

    @property
    def provenance(self) -> str:
        """How the mask was made, in DICOM's terms."""
        if self.method == SUPPLIED:
            return MANUAL
        is_edited = (
            self.seeds_edited or self.hand_edited or self.rejected or any(border.pins for border in self.borders)
        )
        return SEMIAUTOMATIC if is_edited else AUTOMATIC

    @property
    def is_corrected(self) -> bool:
        """Whether it holds a person's work, which segmenting again would not bring back."""
        has_decisions = self.are_lesions_assessed or self.rejected or self.segments_checked or self.approval
        return self.provenance != AUTOMATIC or bool(has_decisions)

    def name_of(self, structure: Structure) -> str:
        return CANDIDATES_NAME if structure == LESIONS and self.has_candidates else structure.name

    def lesions_numbered(self, numbers: Collection[int] | None) -> tuple[Lesion, ...]:
        """The lesions of these numbers, or with None all of them."""
        lesions = {lesion.number: lesion for lesion in self.lesions or ()}
        if unknown := set(numbers or ()) - set(lesions):
            known = ", ".join(map(str, lesions)) or "none"
            raise InputError(f"There is no lesion {min(unknown)}. The lesions are: {known}.")
        return tuple(lesion for number, lesion in lesions.items() if numbers is None or number in numbers)

    def with_finding(self: _Record, text: str) -> _Record:
        return dataclasses.replace(self, findings=(*self.findings, Finding(text, lasting=True)))

    def with_lesions_accepted(self: _Record, numbers: Collection[int] | None = None) -> _Record:
        """Accept every candidate, or else exactly the lesions of these numbers."""

        def decided(lesion: Lesion) -> Lesion:
            return dataclasses.replace(lesion, candidate=numbers is not None and lesion.number not in numbers)

        return self._changed(lesions=self.lesions and tuple(map(decided, self.lesions)))

    def with_segments_checked(self: _Record, checked: bool = True) -> _Record:
        """Its notes say whether they are an estimate."""
        has_segments = any(segment in self.structures_ml for segment in SEGMENTS)
        notes = [note for note in self.notes if note != ESTIMATE] + ([ESTIMATE] if has_segments and not checked else [])
        return dataclasses.replace(self._changed(segments_checked=checked and has_segments), notes=tuple(notes))

    def with_no_lesions(self: _Record, confirmed: bool = True) -> _Record:
        return self._changed(no_lesions=confirmed)

    def approved_by(self: _Record, reviewer: str, plan_checksum: int = 0) -> _Record:
        """The record with today's approval."""
        if not 0 < len(reviewer.strip()) <= _LONGEST_NAME:
            raise InputError(f"An approval needs the reviewer's name, of up to {_LONGEST_NAME} letters.")
        approval = Approval(reviewer.strip(), datetime.date.today().isoformat(), plan_checksum)
        return dataclasses.replace(self, approval=approval)

    def _changed(self: _Record, **changes: Any) -> _Record:
        """Any real change voids the approval."""
        is_same = all(getattr(self, name) == value for name, value in changes.items())
        return self if is_same else dataclasses.replace(self, approval=None, **changes)

    def summary(self) -> dict[str, Any]:
        """The record as JSON takes it."""
        return {
            "status": self.status,
            "reasons": self.reasons,
            "reason_points_lps": [finding.point for finding in self.findings],
            "reasons_last": [finding.lasting for finding in self.findings],
            "notes": list(self.notes),
            "liver_ml": None if self.liver_ml is None else round(self.liver_ml, 1),
            "lesions": None if self.lesions is None else [vars(lesion) for lesion in self.lesions],
            "structures_ml": {structure.key: round(ml, 1) for structure, ml in self.structures_ml.items()},
            "structures": [[structure.label, structure.name, structure.colour] for structure in self.structures_ml],
            "rejected": [vars(lesion) for lesion in self.rejected],
            "approval": self.approval and vars(self.approval),
            "cut_points": list(self.cut_points),
            "omissions": list(self.omissions),
            "borders": [[own.key, own.is_closed, own.origin, own.axes, own.shape] for own in self.borders],
            "pins": [[border.key, *pin] for border in self.borders for pin in border.pins],
            **{name: getattr(self, name) for name in _PLAIN_FIELDS},
            "format": FORMAT,
        }

    @staticmethod
    def from_summary(summary: Mapping[str, Any]) -> Record:
        """The reverse of `summary`. Format 1 has no numbers for lesions, and all its findings last."""
        if summary.get("format", 1) > FORMAT:
            raise InputError("The result was saved by a newer LiverRandomWalk. Update this one.")
        lasting = summary.get("reasons_last") or [True] * len(summary["reasons"])
        findings = zip(summary["reasons"], summary["reason_points_lps"], lasting)
        lesions = [Lesion.of(lesion, number) for number, lesion in enumerate(summary["lesions"] or [], 1)]
        borders = []
        for key, is_closed, origin, axes, shape in summary.get("borders", []):
            pins = as_points([point for own_key, *point in summary["pins"] if own_key == key])
            borders.append(Border(key, is_closed, tuple(origin), as_points(axes, 5), tuple(shape), pins))
        structures = [structure_of_label(*definition) for definition in summary.get("structures", [])]
        return Record(
            findings=tuple(Finding(text, point and tuple(point), lasts) for text, point, lasts in findings),
            notes=tuple(summary["notes"]),
            liver_ml=summary["liver_ml"],
            lesions=None if summary["lesions"] is None else tuple(lesions),
            structures_ml=dict(zip(structures, summary.get("structures_ml", {}).values())),
            rejected=tuple(map(Lesion.of, summary.get("rejected", ()))),
            approval=Approval(**summary["approval"]) if summary.get("approval") else None,
            cut_points=as_points(summary.get("cut_points", ()), 2),
            omissions=tuple(summary.get("omissions", ())),
            borders=tuple(borders),
            **{name: summary[name] for name in _PLAIN_FIELDS if name in summary},
        )


@dataclass(frozen=True, eq=False)
class Result(Record):
    """A record with its masks. A failed result has none."""

    segmentation: Segmentation = field(default_factory=Segmentation, repr=False)
    series: Series | None = None
    sources: tuple[Path, ...] = field(default=(), repr=False)  # the files that no output may replace
    scan_checksum: int | None = None  # of the scan that the checks were made on

    @cached_property
    def mask(self) -> Volume | None:
        """The masks as one label image on the scan's grid."""
        return Volume(self.segmentation.labels(), self.segmentation.grid) if self.segmentation else None

    def image_of(self, key: str) -> Volume | None:
        """The mask of the structure with this key, on the scan's whole grid."""
        masks = (mask for structure, mask in self.segmentation.items() if structure.key == key)
        return next((Volume(mask.on(mask.grid.box).voxels, mask.grid) for mask in masks), None)
