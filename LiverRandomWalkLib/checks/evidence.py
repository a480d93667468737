"""Checks against what the net made of the scan, and of the anatomy against the header."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..core.errors import NoLiverError
from ..core.patch import Patch, bounds, union
from ..core.result import Finding
from ..imaging.morphology import erode, largest
from ..landmarks.overview import Landmarks, NetOutput, Overview

_SECOND_LIVER_ML = 250.0
#: The most that an outline of this liver differs from the net's, beyond a rim of one voxel, as a share of its volume.
_THICK_DIFFERENCE = 0.025
#: Nor does it differ by more than this in all, which is a Dice of about 0.92.
_ANY_DIFFERENCE = 0.16
_BONE_HU = 200.0
_GAS_HU = -150.0
_BESIDE_MM = 15.0


def against_net(liver: Patch, overview: Overview) -> Iterator[Finding]:
    """Whether a mask on the landmarks' grid is the liver that the net sees, and whether the scan is mirrored."""
    try:
        net = overview.net()
    except NoLiverError:
        yield Finding("No liver is recognised in this scan. Check that the mask belongs to it.")
        return
    yield from swapped_axes(net, overview.landmarks)
    box = union([liver.box, net.liver.box])
    given, found = liver.on(box), net.liver.on(box).voxels
    differing = given.like(erode(given.voxels & ~found) | erode(found & ~given.voxels))
    difference_ml, found_ml = given.like(given.voxels != found).volume_ml, net.liver.volume_ml
    if differing.volume_ml > _THICK_DIFFERENCE * found_ml or difference_ml > _ANY_DIFFERENCE * found_ml:
        text = f"The mask differs by {difference_ml:.0f} mL from the liver that is recognised in this scan."
        advice = "Check that it is of the whole liver, and belongs to this scan and phase."
        worst = differing.voxels if differing.voxels.any() else given.voxels != found
        yield Finding(f"{text} {advice}", given.like(largest(worst)).middle())


def second_liver(net: NetOutput) -> Iterator[Finding]:
    others = net.liver.like((net.logits["liver"] > 0) & ~net.liver.voxels)
    if others.volume_ml > _SECOND_LIVER_ML:
        text = f"Another {others.volume_ml:.0f} mL looks like liver. Check for a missed lobe, or two phases in a file."
        yield Finding(text, others.like(largest(others.voxels)).middle())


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
