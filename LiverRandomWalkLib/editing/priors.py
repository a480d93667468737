"""From the automatic result and the strokes' claims to the walker's priors, which sum to one in each voxel."""

from __future__ import annotations

import numpy as np

from ..core.structures import LESIONS, LIVER, NOT_LIVER, Structure
from ..imaging.filters import sigmoid
from .claims import FULL

Images = dict[Structure, np.ndarray]


def liver_priors(automatic_logit: np.ndarray, lesions: np.ndarray | None, claims: Images, erased: np.ndarray) -> Images:
    """Liver, not liver and lesion, once the claims have pushed the automatic logit their way."""
    floor, ceiling = _strongest(claims, erased, LIVER, LESIONS), -_strongest(claims, erased, NOT_LIVER)
    logit = np.minimum(np.maximum(np.where(erased, 0, automatic_logit), floor), ceiling)
    liver = sigmoid(np.where(floor > ceiling, (floor + ceiling) / 2, logit))  # the nearer stroke wins
    priors = {LIVER: liver, NOT_LIVER: 1 - liver}
    if lesions is not None or LESIONS in claims:
        painted = sigmoid(_strongest(claims, erased, LESIONS) - np.maximum(_strongest(claims, erased, LIVER), 0))
        priors[LESIONS] = liver * np.maximum(painted, 0 if lesions is None else lesions)
        priors[LIVER] = liver - priors[LESIONS]
    return priors


def other_priors(automatic: Images, claims: Images) -> Images:
    """Every other structure, and none of them. A structure's claim adds to what the method found of it."""
    like = automatic[LIVER]
    removal = _strongest(claims, like, NOT_LIVER)
    odds = {NOT_LIVER: np.exp(np.maximum(removal, 0))}
    for structure in (other for other in {**automatic, **claims} if other not in (LIVER, LESIONS, NOT_LIVER)):
        odds[structure] = np.exp(_strongest(claims, like, structure))
        if structure in automatic:
            probability = np.minimum(automatic[structure], 0.95)
            odds[structure] += probability / (1 - probability) * np.exp(-np.maximum(removal + FULL / 2, 0))
    total = sum(odds.values())
    return {structure: value / total for structure, value in odds.items()}


def _strongest(claims: Images, like: np.ndarray, *brushes: Structure) -> np.ndarray:
    """The highest claim of these brushes. Where it says next to nothing it falls faster, so that it has no say."""
    logit = np.maximum.reduce([np.full(like.shape, -FULL, np.float32), *(claims[b] for b in brushes if b in claims)])
    return np.where(logit > -FULL / 2, logit, 2 * logit + FULL / 2)
