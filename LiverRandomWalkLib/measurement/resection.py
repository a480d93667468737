"""The liver on either side of resection planes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.errors import InputError
from ..core.grid import start_of
from ..core.labels import liver_of
from ..core.options import SIDES
from ..core.planes import Plane
from ..core.result import Result
from ..core.volume import Volume
from ..preprocess.morphology import bounds
from .clinical import Patient
from .lesions import accepted_lesions
from .volumetry import NOT_ASSESSED

_FINEST_MM = 1.0
_WITHHELD = "not given: the liver is cut off"


@dataclass(frozen=True)
class Resection:
    """`future_remnant_ml` and the ratios leave out accepted lesions. A cut-off liver has no ratios."""

    front_stays: bool
    remnant_ml: float
    resected_ml: float
    future_remnant_ml: float
    remnant_percent: float | None  # of the whole liver
    measured_percent: float | None  # of the lesion-free liver
    standardised_percent: float | None  # of Vauthey's volume
    graft_percent: float | None  # of the recipient's weight; the graft is the resected side
    density_g_ml: float
    lesions_assessed: bool
    lower_bound: bool

    def rows(self) -> list[tuple[str, str]]:
        """Names and values for people to read."""
        least, lesions = "at least " * self.lower_bound, "without lesions" if self.lesions_assessed else NOT_ASSESSED
        stays, goes = (
            ("", "")
            if self.remnant_percent is None
            else (f" ({p:.1f} %)" for p in (self.remnant_percent, 100 - self.remnant_percent))
        )
        rows = [
            ("Side that stays", f"{least}{self.remnant_ml:.0f} mL{stays}"),
            ("Side that goes", f"{least}{self.resected_ml:.0f} mL{goes}"),
            (
                "Future liver remnant",
                f"{least}{self.future_remnant_ml:.0f} mL, {lesions}",
            ),
        ]
        if self.lower_bound:
            return [*rows, ("Remnant ratios", _WITHHELD)]
        ratios = (
            ("Remnant, measured", self.measured_percent, 1),
            ("Remnant, standardised (Vauthey)", self.standardised_percent, 1),
            (f"Graft-to-recipient weight ratio, at {self.density_g_ml:.2f} g/mL", self.graft_percent, 2),
        )
        return rows + [(name, f"{value:.{digits}f} %") for name, value, digits in ratios if value is not None]


class Rods:
    """A mask as its runs along the rows. A plane cuts a run at one point, so a cut takes milliseconds."""

    def __init__(self, mask: Volume) -> None:
        box = bounds(mask.voxels)
        grid = mask.grid
        k, j, i = np.nonzero(np.diff(mask.voxels[box], axis=2, prepend=False, append=False))
        starts = np.column_stack([k[::2], j[::2], i[::2] - 0.5]) + start_of(box)
        lengths = (i[1::2] - i[::2]).astype(float)
        widths = grid.widths(0)[k[::2] + box[0].start]
        # Thick voxels are split across the run, so that a plane along them moves through in small steps.
        splits = [np.arange(0.5, n) / n - 0.5 for n in np.maximum(np.rint(grid.spacing_mm[:2] / _FINEST_MM), 1)]
        shifts = [(a, b, 0) for a in splits[0] for b in splits[1]]
        self.starts = np.vstack([grid.points(starts + shift) for shift in shifts])
        self.lengths = np.tile(lengths, len(shifts))
        self.ml_per_step = np.tile(widths, len(shifts)) * grid.voxel_ml / len(shifts)
        self.step = grid.affine[:3, 2]

    def cut(self, planes: Sequence[Plane]) -> tuple[float, float]:
        """The volume in front of every plane (all of it, if there is none), and its moment about x = 0."""
        low, high = np.zeros_like(self.lengths), self.lengths
        for plane in planes:
            height = self.starts @ plane.unit_normal - np.dot(plane.point, plane.unit_normal)
            slope = float(self.step @ plane.unit_normal) or 1e-12
            if slope > 0:
                low = np.maximum(low, -height / slope)
            else:
                high = np.minimum(high, -height / slope)
        ml = np.maximum(high - low, 0) * self.ml_per_step
        return float(ml.sum()), float((ml * (self.starts[:, 0] + self.step[0] * (low + high) / 2)).sum())


class Cutter:
    """A result made ready for cutting, as often as a plane moves."""

    def __init__(self, result: Result) -> None:
        labels, lesions = result.cropped(), accepted_lesions(result)
        self.liver = Rods(liver_of(labels))
        self.lesions = None if lesions is None else Rods(Volume(lesions, labels.grid))
        self.cut_off = result.cut_off

    def cut(self, planes: Sequence[Plane], keep: str, patient: Patient = Patient()) -> Resection:
        """`keep` is the side that stays: "front" of every plane, "behind", or the patient's "left" or "right"."""
        if keep not in SIDES or not planes:
            raise InputError(f"A resection needs a plane, and the side that stays: {', '.join(SIDES)}.")
        (total, moment), (front, front_moment) = self.liver.cut(()), self.liver.cut(planes)
        if min(front, total - front) < 0.01:
            raise InputError("The planes do not divide the liver. Move them, or flip one so that their fronts overlap.")
        leftwards_mm = front_moment / front - (moment - front_moment) / (total - front)
        if keep in ("left", "right") and abs(leftwards_mm) < 15:
            raise InputError("Neither side lies clearly to the left. Keep 'front' or 'behind' instead.")
        front_stays = keep == "front" or (keep != "behind" and (keep == "left") == (leftwards_mm > 0))
        all_lesions, front_lesions = (
            (0.0, 0.0) if self.lesions is None else (self.lesions.cut(())[0], self.lesions.cut(planes)[0])
        )
        remnant = front if front_stays else total - front
        future = remnant - (front_lesions if front_stays else all_lesions - front_lesions)
        whole = not self.cut_off
        return Resection(
            front_stays=front_stays,
            remnant_ml=remnant,
            resected_ml=total - remnant,
            future_remnant_ml=future,
            remnant_percent=100 * remnant / total if whole else None,
            measured_percent=100 * future / (total - all_lesions) if whole and total > all_lesions else None,
            standardised_percent=100 * future / patient.vauthey_ml if whole and patient.vauthey_ml else None,
            graft_percent=patient.graft_percent(total - all_lesions - future) if whole else None,
            density_g_ml=patient.density_g_ml,
            lesions_assessed=self.lesions is not None,
            lower_bound=self.cut_off,
        )
