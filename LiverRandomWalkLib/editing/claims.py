"""How far a stroke reaches: the tissue that it claims for its label, as a logit.

A claim depends on its own stroke and the automatic result alone. So claims can be kept from edit to
edit, and the order of edits cannot matter.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from ..core.structures import ERASER, LESIONS, LIVER, NOT_LIVER, NOT_OTHER, VENA_CAVA, Structure
from ..imaging.filters import sigmoid, smooth
from ..imaging.morphology import dilate, erode, touching
from .geodesic import geodesic_mm

#: The logit of a claim at its stroke; as far below zero, it says nothing.
FULL = 6.0
_BARRED = 60.0
#: These change the liver. Any other brush is a structure of its own.
LIVER_BRUSHES = (LIVER, NOT_LIVER, LESIONS, ERASER)


# Costs are extra millimetres for each millimetre travelled.
#: A correction reaches this far, and further the deeper it lies in what it corrects.
_REACH_MM = 12.0
_REACH_PER_DEPTH = 3.0
_MAX_REACH_MM = 50.0
#: A stroke that agrees with the automatic result holds this much of it against other strokes.
_SHIELD_MM = 20.0
_UNLIKE_HU = 13.0
#: A voxel this much darker than its surroundings costs 1: it is the fat between two organs.
_CREASE_HU = 3.0
#: For each unit of logit by which the method is surer than under the stroke.
_ADDING_SURENESS_COST = 0.3
_REMOVING_SURENESS_COST = 2.0
_AGREEMENT_COST = 6.0
#: Removing what looks like liver, and on top of that from its bulk rather than from a part that sticks out.
_PROTRUSION_COST = 2.0
_BULK_COST = 4.0
_LIKENESS_COST = 8.0
_LESION_REACH_MM = 8.0
_LESION_REACH_PER_LENGTH = 0.8
_LESION_LOGIT_WEIGHT = 0.5
_LESION_COST = 10.0
#: A lesion's edge lies this far from the liver's intensity towards the stroke's.
_LESION_LEVEL = 0.45
_LESION_BALL_WEIGHT = 2.0
_LESION_MARGIN_MM = 2.0
_ORGAN_REACH_MM = 100.0


@dataclass(frozen=True, eq=False)
class Surroundings:
    """A stroke's mask, with the scan and the automatic result around it."""

    stroke: np.ndarray
    raw_hu: np.ndarray
    liver_logit: np.ndarray
    lesion_logit: np.ndarray | None
    spacing_mm: np.ndarray
    liver_hu: float | None  # None if no liver was found

    def smoothed(self, image: np.ndarray, sigma_mm: float) -> np.ndarray:
        return smooth(image, sigma_mm / self.spacing_mm)

    @cached_property
    def hu(self) -> np.ndarray:
        return self.smoothed(self.raw_hu, 1.2)

    def typical(self, image: np.ndarray, share: float = 0.5) -> float:
        return float(np.quantile(image[self.stroke], share))


def depth_mm(contradicted: np.ndarray, stroke: np.ndarray, spacing_mm: np.ndarray) -> float:
    """How deep the stroke goes into the region that it contradicts; 0 if it contradicts nothing."""
    inside = np.argwhere(stroke & contradicted)
    if not len(inside):
        return 0.0
    return max(float(_depths_mm(contradicted[::2, ::2, ::2], 2 * spacing_mm)[tuple(inside.T // 2)].max()), 1.0)


def _depths_mm(mask: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    return np.full(mask.shape, 1e3) if mask.all() else ndimage.distance_transform_edt(mask, spacing_mm)


def reach_mm(brush: Structure, length_mm: float, depth: float, has_liver: bool) -> float:
    """The distance through like tissue at which a stroke's claim falls to zero."""
    if brush == LESIONS:
        return _LESION_REACH_MM + _LESION_REACH_PER_LENGTH * length_mm
    if brush in (NOT_OTHER, VENA_CAVA):  # their neighbours look like them
        return _SHIELD_MM
    if brush not in LIVER_BRUSHES or not has_liver:
        return _ORGAN_REACH_MM
    return min(_REACH_MM + _REACH_PER_DEPTH * depth, _MAX_REACH_MM) if depth else _SHIELD_MM


def claim(brush: Structure, around: Surroundings, depth: float, reach: float) -> np.ndarray:
    """The stroke's claim on each voxel around it. `opposition` is how sure the method was of the contrary."""
    opposition = np.clip(around.liver_logit if brush == NOT_LIVER else -around.liver_logit, -FULL, FULL)
    if brush == LESIONS:
        cost = _lesion_cost(around)
    elif brush not in LIVER_BRUSHES or around.liver_hu is None:
        cost = _organ_cost(around)
    elif not depth:
        cost = _unlike(around.hu, around.typical(around.hu, 0.1), around.typical(around.hu, 0.9)) / 4
        cost[opposition > 0] = _BARRED
    else:
        sureness = np.maximum(opposition - max(around.typical(opposition, 0.8), 0), 0)
        cost = _AGREEMENT_COST * np.clip(-opposition, 0, 1)
        if brush == LIVER:
            cost += _ADDING_SURENESS_COST * sureness + _adding_cost(around, around.liver_hu)
        else:
            cost += _REMOVING_SURENESS_COST * sureness + _removing_cost(around, around.liver_hu, depth)
    distance = geodesic_mm(1 + np.minimum(cost, _BARRED), around.stroke, around.spacing_mm, 2 * reach)
    # Tissue that is costly in itself is not claimed just for lying next to a cheap path.
    logit = np.minimum(FULL * (1 - distance / reach), np.maximum(FULL + 2 - cost, -FULL))
    if brush not in (NOT_LIVER, LESIONS) and depth:
        # An organ's edge lies halfway down to the fat beside it, where voxels no longer look like it.
        own_hu = around.typical(around.hu)
        rim = dilate(logit > 0) & (around.raw_hu > (own_hu - 60) / 2) & (around.hu < own_hu - 10)
        logit[rim] = np.maximum(logit[rim], 1)
    logit[around.stroke] = FULL
    if depth and brush in (LIVER, NOT_LIVER):
        # Only a solid correction counts: a film that crept along the surface would shift a good outline.
        changed = (logit > 0) & (opposition > 0)
        solid = touching(erode(changed) | around.stroke, around.stroke)
        logit[~dilate(solid, 3) & (opposition > -1)] = -FULL
    return logit


def _unlike(hu: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.square(np.maximum(np.maximum(low - hu, hu - high), 0) / _UNLIKE_HU)


def _creases(around: Surroundings) -> np.ndarray:
    return np.square(np.maximum(around.smoothed(around.hu, 2.5) - around.hu, 0) / _CREASE_HU)


def _organ_cost(around: Surroundings) -> np.ndarray:
    """An organ spreads through tissue like its stroke's, and keeps out of the liver."""
    cost = _unlike(around.hu, around.typical(around.hu, 0.1), around.typical(around.hu, 0.9) + _UNLIKE_HU)
    cost += _creases(around) / 2
    cost[around.liver_logit > max(around.typical(around.liver_logit) + 1, 0)] = _BARRED
    return cost


def _adding_cost(around: Surroundings, liver_hu: float) -> np.ndarray:
    """Liver spreads through tissue between its own intensity and the stroke's, up to the next crease."""
    low, high = min(around.typical(around.hu, 0.2), liver_hu), max(around.typical(around.hu, 0.8), liver_hu)
    return _unlike(around.hu, low, high + _UNLIKE_HU) + _creases(around)


def _removing_cost(around: Surroundings, liver_hu: float, depth: float) -> np.ndarray:
    """A leak is removed as far as it looks less like liver than like the stroke, or sticks out of the bulk."""
    hu, low, high = around.hu, around.typical(around.hu, 0.2), around.typical(around.hu, 0.8)
    from_stroke = np.minimum(np.maximum(np.maximum(low - hu, hu - high), 0), abs(around.typical(hu) - liver_hu))
    likeness = sigmoid((from_stroke - np.abs(hu - liver_hu)) / 4)
    blurred_rim = np.minimum(2.5 * around.smoothed(likeness, 1.5) ** 2, 0.6)
    likeness = np.maximum(likeness, blurred_rim)
    # The bulk is what a ball well wider than the stroke's depth can reach from inside.
    spacing_mm, radius_mm = 2 * around.spacing_mm, 1.2 * depth + 3
    core = _depths_mm(around.liver_logit[::2, ::2, ::2] > 0, spacing_mm) > radius_mm
    bulk = (_depths_mm(~core, spacing_mm) < radius_mm + 3)[np.ix_(*(np.arange(n) // 2 for n in hu.shape))]
    shape_cost = _PROTRUSION_COST + _BULK_COST * bulk.astype(np.float32)
    return shape_cost * likeness + _LIKENESS_COST * np.maximum(2 * likeness - 1, 0)


def _lesion_cost(around: Surroundings) -> np.ndarray:
    """A lesion spreads through what is nearer to its own intensity than to the liver's, and stays in the liver."""
    hu, own = around.hu, around.typical(around.hu)
    liver_hu = own + 40 if around.liver_hu is None else around.liver_hu
    gap = float(np.copysign(max(abs(own - liver_hu), 8), own - liver_hu))
    evidence = np.clip(8 * ((hu - liver_hu) / gap - _LESION_LEVEL), -5, 3)
    # A stroke across a lesion is about its diameter. A dab says nothing of the size.
    points = np.argwhere(around.stroke) * around.spacing_mm
    centre, half_mm = points.mean(axis=0), float(np.linalg.norm(points - points.mean(axis=0), axis=1).max())
    offsets = np.ix_(*(np.arange(n) * mm - at for n, mm, at in zip(hu.shape, around.spacing_mm, centre)))
    distance_mm = np.sqrt(sum(np.square(offset, dtype=np.float32) for offset in offsets))
    inwards = 1 - distance_mm / (half_mm + _LESION_MARGIN_MM)
    evidence += _LESION_BALL_WEIGHT * float(np.clip(half_mm / 3 - 1, 0, 1)) * np.clip(3 * inwards, -1, 1)
    if around.lesion_logit is not None:
        hint = np.clip(around.lesion_logit, -6, 6)
        evidence += _LESION_LOGIT_WEIGHT * (hint - min(around.typical(hint) - 2, 0))
    cost = _LESION_COST * sigmoid(-evidence) ** 2 + _unlike(hu, min(own, liver_hu) - 60, np.inf)
    cost[around.liver_logit < min(around.typical(around.liver_logit) - 1, 0)] += 16
    return cost
