"""Reasons to review a result of `fused`, from what its stages made of the scan."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..core.grid import Grid
from ..core.landmarks import Landmarks
from ..core.result import Finding
from ..core.volume import Volume
from ..preprocess.morphology import largest
from ..preprocess.smooth import smooth
from .status import middle_of


@dataclass(frozen=True)
class EvidenceParams:
    """Shares are of the liver's volume. docs/accuracy.md tells how often each side of them errs."""

    max_uncertain_share: float = 0.088
    max_disputed_share: float = 0.045
    max_outside_share: float = 0.03
    beyond_ribs_mm: float = 20.0
    above_dome_mm: float = 40.0
    second_liver_ml: float = 250.0


_LIMITS = EvidenceParams()


def second_liver(others: np.ndarray, grid: Grid) -> Iterator[Finding]:
    """`others` is what the net took for liver, away from the part that was kept."""
    if grid.volume_ml(others) > _LIMITS.second_liver_ml:
        yield Finding(
            f"Another {grid.volume_ml(others):.0f} mL looks like liver and was left out. "
            "Check for a missed lobe, or two phases in one file.",
            middle_of(largest(others), grid),
        )


def doubts(net: np.ndarray, trees: np.ndarray, walker: np.ndarray, grid: Grid) -> Iterator[Finding]:
    """Each stage's probability of liver. The smaller of p and 1 - p is a voxel's chance of being wrong."""
    liver = walker > 0.5
    size = max(int(np.count_nonzero(liver)), 1)

    def worst(weights: np.ndarray) -> tuple[float, ...]:
        heat = smooth(weights, 6 / grid.spacing_mm)
        return middle_of(heat == heat.max(), grid)

    uncertain, disputed = np.minimum(trees, 1 - trees), (net > 0.5) != liver
    if uncertain.sum() > _LIMITS.max_uncertain_share * size:
        yield Finding(
            "The outline is unusually uncertain. Check all of it, starting where it is least sure.", worst(uncertain)
        )
    if np.count_nonzero(disputed) > _LIMITS.max_disputed_share * size:
        yield Finding(
            f"The method's stages disagree on {grid.volume_ml(disputed):.0f} mL. Check the outline there.",
            worst(disputed),
        )


def position(liver: Volume, marks: Landmarks) -> Iterator[Finding]:
    """`liver` lies on the landmarks' grid."""
    above = liver.voxels.copy()
    above[
        : len(above)
        if marks.dome is None
        else marks.dome.index[0] + round(_LIMITS.above_dome_mm / marks.grid.spacing_mm[0])
    ] = False
    for outside, where in (
        (liver.voxels & (marks.cage_depth_mm < -_LIMITS.beyond_ribs_mm), "outside the rib cage"),
        (above, "well above the dome"),
    ):
        if np.count_nonzero(outside) > _LIMITS.max_outside_share * np.count_nonzero(liver.voxels):
            yield Finding(
                f"{marks.grid.volume_ml(outside):.0f} mL of the result lies {where}. Check it for a leak.",
                middle_of(outside, marks.grid),
            )
