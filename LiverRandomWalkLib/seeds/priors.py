"""From the automatic result and the strokes' claims to one probability for each label."""

from __future__ import annotations

import numpy as np

from ..core.labels import Seed
from ..preprocess.intensity import sigmoid
from .claims import FULL


def priors_of(
    confidence: np.ndarray, lesion: np.ndarray | None, claims: dict[int, np.ndarray], erased: np.ndarray
) -> dict[int, np.ndarray]:
    """Each seed value's probability, once the claims have pushed the automatic logit their way."""

    def strongest(values: list[int]) -> np.ndarray:
        logit = np.maximum.reduce([np.full_like(confidence, -FULL), *(claims[v] for v in values if v in claims)])
        return np.where(logit > -FULL / 2, logit, 2 * logit + FULL / 2)

    others = [value for value in claims if value >= Seed.FIRST_OTHER]
    floor, ceiling = strongest([Seed.LIVER, Seed.LESION]), -strongest([Seed.BACKGROUND, *others])
    logit = np.minimum(np.maximum(np.where(erased, 0, confidence), floor), ceiling)
    liver = sigmoid(np.where(floor > ceiling, (floor + ceiling) / 2, logit))  # the nearer stroke wins
    priors: dict[int, np.ndarray] = {Seed.LIVER: liver, Seed.BACKGROUND: 1 - liver}
    if lesion is not None or Seed.LESION in claims:
        painted = sigmoid(strongest([Seed.LESION]) - np.maximum(strongest([Seed.LIVER]), 0))
        priors[Seed.LESION] = liver * np.maximum(painted, 0 if lesion is None else lesion)
        priors[Seed.LIVER] = liver - priors[Seed.LESION]
    odds = {value: np.exp(strongest([value])) for value in others}
    total = np.exp(np.maximum(strongest([Seed.BACKGROUND]), 0)) + sum(odds.values()) if others else 1
    for value in others:
        priors[value] = (1 - liver) * odds[value] / total
        priors[Seed.BACKGROUND] = priors[Seed.BACKGROUND] - priors[value]
    return priors
