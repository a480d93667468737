"""Whether the anatomy lies as the header says."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..core.landmarks import Landmarks
from ..core.result import Finding
from ..preprocess.morphology import bounds

_BONE_HU = 200.0
_GAS_HU = -150.0
_BESIDE_MM = 15.0


def swapped_axes(liver: np.ndarray, marks: Landmarks, mirror_logits: np.ndarray) -> Iterator[Finding]:
    """`liver` lies on the landmarks' grid. `mirror_logits` are the net's votes, one for each voxel of liver."""
    checks = {
        "head and feet": _lung_is_below(liver, marks),
        "front and back": _spine_is_in_front(liver, marks),
        "left and right": np.mean(mirror_logits > 0) > 0.5,
    }
    swapped = [name for name, is_swapped in checks.items() if is_swapped]
    if swapped:
        unless = ", unless the patient has situs inversus" if swapped == ["left and right"] else ""
        yield Finding(f"The anatomy has {', and '.join(swapped)} swapped. The header's orientation is wrong{unless}.")


def _lung_is_below(liver: np.ndarray, marks: Landmarks) -> bool:
    """Lung caps most of the liver's top, while bowel gas touches little of its underside."""
    rows, columns = np.nonzero(liver.any(axis=0))
    reach = np.arange(1, round(_BESIDE_MM / marks.grid.spacing_mm[0]) + 1)[:, None]
    lowest, highest = liver.argmax(axis=0)[rows, columns], len(liver) - 1 - liver[::-1].argmax(axis=0)[rows, columns]
    below, above = (
        np.mean(((marks.hu[at] < _GAS_HU) & marks.body[at]).any(axis=0))
        for slices in (lowest - reach, highest + reach)
        for at in [(slices.clip(0, len(liver) - 1), rows, columns)]
    )
    return bool(below > 0.2 and below > 2 * above)


def _spine_is_in_front(liver: np.ndarray, marks: Landmarks) -> bool:
    """The spine is the dense thing near the midline that runs through most of the liver's slices."""
    slices, half = bounds(liver)[0], round(30 / marks.grid.spacing_mm[2])
    strip = (slices, slice(None), slice(max(round(marks.centre[1]) - half, 0), round(marks.centre[1]) + half))
    bone = (marks.hu[strip] > _BONE_HU) & marks.body[strip]
    rows = np.nonzero(marks.body[strip].mean(axis=0) > 0.5)[0]
    weight = (bone.mean(axis=0) ** 2).sum(axis=1)
    middle, margin = round(rows.mean()) if len(rows) else 0, round(20 / marks.grid.spacing_mm[1])
    # Contrast in the heart or stomach can outshine the spine; the liver crosses the midline opposite it.
    crossing = liver[strip].sum(axis=(0, 2))
    needed = 0.25 if crossing[middle:].sum() > 3 * crossing[:middle].sum() else 2
    return bool(weight[: max(middle - margin, 0)].sum() > needed * weight[middle + margin :].sum())
