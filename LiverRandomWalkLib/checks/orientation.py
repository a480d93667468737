"""Whether the anatomy lies as the header says."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..core.patch import bounds
from ..core.result import Finding
from ..landmarks.overview import Landmarks, NetOutput

_BONE_HU = 200.0
_GAS_HU = -150.0
_BESIDE_MM = 15.0


def swapped_axes(net: NetOutput, landmarks: Landmarks) -> Iterator[Finding]:
    """Of the net's votes on mirroring only that on left and right is reliable; lung and spine tell the others."""
    liver = net.liver.on(landmarks.grid.box).voxels
    checks = {
        "head and feet": _lung_is_below(liver, landmarks),
        "front and back": _spine_is_in_front(liver, landmarks),
        "left and right": np.mean(net.logits["mirrored x"][net.liver.voxels] > 0) > 0.5,
    }
    swapped = [name for name, is_swapped in checks.items() if is_swapped]
    if swapped:
        unless = ", unless the patient has situs inversus" if swapped == ["left and right"] else ""
        yield Finding(f"The anatomy has {', and '.join(swapped)} swapped. The header's orientation is wrong{unless}.")


def _lung_is_below(liver: np.ndarray, landmarks: Landmarks) -> bool:
    """Lung caps most of the liver's top, while bowel gas touches little of its underside."""
    rows, columns = np.nonzero(liver.any(axis=0))
    reach = np.arange(1, round(_BESIDE_MM / landmarks.grid.spacing_mm[0]) + 1)[:, None]
    lowest, highest = liver.argmax(axis=0)[rows, columns], len(liver) - 1 - liver[::-1].argmax(axis=0)[rows, columns]

    def share_with_gas(slices: np.ndarray) -> float:
        at = slices.clip(0, len(liver) - 1), rows, columns
        return float(np.mean(((landmarks.hu[at] < _GAS_HU) & landmarks.body[at]).any(axis=0)))

    below, above = share_with_gas(lowest - reach), share_with_gas(highest + reach)
    return bool(below > 0.2 and below > 2 * above)


def _spine_is_in_front(liver: np.ndarray, landmarks: Landmarks) -> bool:
    """The spine is the dense thing near the midline that runs through most of the liver's slices."""
    slices, half = bounds(liver)[0], round(30 / landmarks.grid.spacing_mm[2])
    strip = (slices, slice(None), slice(max(round(landmarks.centre[1]) - half, 0), round(landmarks.centre[1]) + half))
    bone = (landmarks.hu[strip] > _BONE_HU) & landmarks.body[strip]
    rows = np.nonzero(landmarks.body[strip].mean(axis=0) > 0.5)[0]
    weight = (bone.mean(axis=0) ** 2).sum(axis=1)
    middle, margin = round(rows.mean()) if len(rows) else 0, round(20 / landmarks.grid.spacing_mm[1])
    # Contrast in the heart or stomach can outshine the spine; the liver crosses the midline opposite it.
    crossing = liver[strip].sum(axis=(0, 2))
    needed = 0.25 if crossing[middle:].sum() > 3 * crossing[:middle].sum() else 2
    return bool(weight[: max(middle - margin, 0)].sum() > needed * weight[middle + margin :].sum())
