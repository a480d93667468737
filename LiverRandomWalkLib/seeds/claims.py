"""How far a stroke reaches: the tissue that it claims for its label, as a logit.

A claim depends on its own stroke and the automatic result alone. So claims can be kept from edit to
edit, and the order of edits cannot matter.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.labels import Seed
from ..preprocess.intensity import sigmoid
from ..preprocess.smooth import smooth
from .geodesic import geodesic_mm

#: The logit of a claim at its stroke; as far below zero, it says nothing.
FULL = 6.0


@dataclass(frozen=True)
class ClaimParams:
    #: A correction reaches this far, and further the deeper it lies in what it corrects.
    reach_mm: float = 12.0
    reach_per_depth: float = 2.5
    max_reach_mm: float = 60.0
    unlike_hu: float = 15.0
    likeness_cost: float = 4.0
    sureness_cost: float = 1.0
    agreement_cost: float = 2.0
    lesion_reach_mm: float = 8.0
    lesion_reach_per_length: float = 0.6
    lesion_hint_weight: float = 0.5
    lesion_cost: float = 8.0
    organ_reach_mm: float = 100.0


@dataclass(frozen=True, eq=False)
class Surroundings:
    """The scan and the automatic result around a stroke."""

    hu: np.ndarray
    confidence: np.ndarray
    lesion_hint: np.ndarray | None
    spacing_mm: np.ndarray
    liver_hu: float | None  # None if no liver was found


def reach_mm(
    value: int, stroke: np.ndarray, depth_mm: float, spacing_mm: np.ndarray, has_liver: bool, params: ClaimParams
) -> float:
    """The distance through like tissue at which a stroke's claim falls to zero."""
    if value == Seed.LESION:
        return params.lesion_reach_mm + params.lesion_reach_per_length * float(np.max(stroke.shape * spacing_mm))
    if value >= Seed.FIRST_OTHER or (value == Seed.LIVER and not has_liver):
        return params.organ_reach_mm
    return (
        min(params.reach_mm + params.reach_per_depth * depth_mm, params.max_reach_mm)
        if depth_mm or not has_liver
        else 2.0
    )


def depth_mm(wrong: np.ndarray, stroke: np.ndarray, spacing_mm: np.ndarray) -> float:
    """How deep the stroke goes into the region that it contradicts; 0 if it contradicts nothing."""
    inside = np.argwhere(stroke & wrong)
    if not len(inside):
        return 0.0
    coarse = wrong[::2, ::2, ::2]
    if coarse.all():
        return np.inf
    return max(float(ndimage.distance_transform_edt(coarse, 2 * spacing_mm)[tuple(inside.T // 2)].max()), 1.0)


def claim(value: int, stroke: np.ndarray, around: Surroundings, reach: float, params: ClaimParams) -> np.ndarray:
    hu = smooth(around.hu, 1.2 / around.spacing_mm)
    if value == Seed.LESION:
        cost = _lesion_cost(hu, stroke, around, params)
    elif value >= Seed.FIRST_OTHER or around.liver_hu is None:
        cost = _unlike(hu, *np.quantile(hu[stroke], [0.1, 0.9]), params)
        cost += 10 * (around.confidence > max(float(np.median(around.confidence[stroke])) + 1, 0))
    else:
        cost = _correction_cost(value, hu, stroke, around, around.liver_hu, params)
    distance = geodesic_mm(1 + np.minimum(cost, 60), stroke, around.spacing_mm, 2 * reach)
    # Tissue that is costly in itself is not claimed just for lying next to a cheap path.
    logit = np.minimum(FULL * (1 - distance / reach), np.maximum(FULL - cost, -FULL))
    logit[stroke] = FULL
    return logit


def _unlike(hu: np.ndarray, low: float, high: float, params: ClaimParams) -> np.ndarray:
    return np.square(np.maximum(np.maximum(float(low) - hu, hu - float(high)), 0) / params.unlike_hu)


def _correction_cost(
    value: int, hu: np.ndarray, stroke: np.ndarray, around: Surroundings, liver_hu: float, params: ClaimParams
) -> np.ndarray:
    """A correction spreads through what the method got wrong no more surely than under the stroke."""
    wrongness = np.clip(around.confidence if value == Seed.BACKGROUND else -around.confidence, -FULL, FULL)
    mistaken = stroke & (wrongness > 0)
    sample = mistaken if mistaken.any() else stroke
    low, middle, high = np.quantile(hu[sample], [0.2, 0.5, 0.8]).tolist()
    cost = params.sureness_cost * np.maximum(wrongness - float(np.quantile(wrongness[sample], 0.8)), 0)
    cost += params.agreement_cost * np.clip(-wrongness, 0, 1)
    if value == Seed.LIVER:
        return cost + _unlike(hu, min(low, liver_hu), max(high, liver_hu), params)
    apart = min(abs(middle - liver_hu), 3 * params.unlike_hu)
    likeness = np.clip(2 - 3 * np.abs(hu - liver_hu) / max(apart, 1), 0, 1)
    return cost + params.likeness_cost * (apart / params.unlike_hu) * likeness


def _lesion_cost(hu: np.ndarray, stroke: np.ndarray, around: Surroundings, params: ClaimParams) -> np.ndarray:
    """A lesion spreads through what is nearer to its own intensity than to the liver's, and stays in the liver."""
    own = float(np.median(hu[stroke]))
    beside = (around.confidence > 0) & ~stroke & (np.abs(hu - own) > 8)
    liver_hu = around.liver_hu
    if liver_hu is None or abs(liver_hu - own) < 8:
        liver_hu = float(np.median(hu[beside])) if beside.any() else own + 40
    gap = float(np.copysign(max(abs(own - liver_hu), 8), own - liver_hu))
    evidence = np.clip(8 * ((hu - liver_hu) / gap - 0.5), -5, 3)
    if around.lesion_hint is not None:
        hint = np.clip(around.lesion_hint, -6, 6)
        evidence += params.lesion_hint_weight * (hint - min(float(np.median(hint[stroke])) - 2, 0))
    outside = around.confidence < min(float(np.median(around.confidence[stroke])) - 1, 0)
    return params.lesion_cost * (1.5 * sigmoid(-evidence) ** 2 * 2 + 2 * outside).astype(np.float32) + _unlike(
        hu, min(own, liver_hu) - 60, np.inf, params
    )
