"""Cuts: which part of a liver goes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..core.errors import InputError
from ..core.grid import Plane, start_of
from ..core.options import SIDES
from ..core.patch import Patch

STAYS_COLOUR, GOES_COLOUR = (70, 150, 215), (235, 160, 60)
_FINEST_MM = 1.0
#: Two sides whose centres are nearer than this from left to right have no left and right.
_CLEARLY_ASIDE_MM = 15.0


class Runs:
    """A mask as its runs of voxels along the rows. A plane crosses a run at one point, so a cut takes milliseconds."""

    def __init__(self, mask: Patch) -> None:
        grid = mask.grid
        k, j, i = np.nonzero(np.diff(mask.voxels, axis=2, prepend=False, append=False))
        starts = np.column_stack([k[::2], j[::2], i[::2] - 0.5]) + start_of(mask.box)
        # Thick voxels are split across the run, so that a plane along them moves through in small steps.
        splits = [np.arange(0.5, n) / n - 0.5 for n in np.maximum(np.rint(grid.spacing_mm[:2] / _FINEST_MM), 1)]
        shifts = [(a, b, 0) for a in splits[0] for b in splits[1]]
        self.starts = np.vstack([grid.points(starts + shift) for shift in shifts])
        self.step = grid.affine[:3, 2]
        self.lengths = np.tile(i[1::2] - i[::2], len(shifts)).astype(float)  # in steps
        widths = grid.widths(0)[k[::2] + mask.box[0].start]
        self.ml_per_step = np.tile(widths, len(shifts)) * grid.voxel_ml / len(shifts)
        self.volume_ml = float(self.lengths @ self.ml_per_step)


class Cut(Protocol):
    def removed_ml(self, mask: Runs) -> float:
        """The volume of the part of a mask that goes."""

    def depth_mm(self, points: np.ndarray) -> np.ndarray:
        """How far each point lies from the cut: positive where it goes, negative where it stays."""


@dataclass(frozen=True)
class PlaneCut:
    """What lies in front of every plane goes or, with `front_stays`, all the rest."""

    planes: Sequence[Plane]
    front_stays: bool = False

    @classmethod
    def keeping(cls, side: str, planes: Sequence[Plane], liver: Runs) -> PlaneCut:
        """The cut that leaves this side: "front" of every plane, "behind", or the patient's "left" or "right"."""
        if side not in SIDES or not planes:
            raise InputError(f"A resection needs a plane, and the side that stays: {', '.join(SIDES)}.")
        (front_ml, front_moment), (total_ml, moment) = cls(planes)._front(liver), cls(())._front(liver)
        if min(front_ml, total_ml - front_ml) < 0.01:
            raise InputError("The planes do not divide the liver. Move them, or flip one so that their fronts overlap.")
        if side in ("front", "behind"):
            return cls(planes, front_stays=side == "front")
        leftwards_mm = front_moment / front_ml - (moment - front_moment) / (total_ml - front_ml)
        if abs(leftwards_mm) < _CLEARLY_ASIDE_MM:
            raise InputError("Neither side lies clearly to the left. Keep 'front' or 'behind' instead.")
        return cls(planes, front_stays=side == ("left" if leftwards_mm > 0 else "right"))

    def removed_ml(self, mask: Runs) -> float:
        front_ml = self._front(mask)[0]
        return mask.volume_ml - front_ml if self.front_stays else front_ml

    def depth_mm(self, points: np.ndarray) -> np.ndarray:
        in_front_mm = np.min([plane.height_mm(points) for plane in self.planes], axis=0)
        return -in_front_mm if self.front_stays else in_front_mm

    def _front(self, mask: Runs) -> tuple[float, float]:
        """The volume in front of every plane, and its moment about x = 0."""
        low, high = np.zeros_like(mask.lengths), mask.lengths
        for plane in self.planes:
            slope = float(mask.step @ plane.unit_normal) or 1e-12
            crossing = -plane.height_mm(mask.starts) / slope
            low, high = (np.maximum(low, crossing), high) if slope > 0 else (low, np.minimum(high, crossing))
        ml = np.maximum(high - low, 0) * mask.ml_per_step
        return float(ml.sum()), float((ml * (mask.starts[:, 0] + mask.step[0] * (low + high) / 2)).sum())
