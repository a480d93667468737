"""Seeds for one slice from the liver in the slice before (Moghbel et al., "Seed implementation")."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...imaging.morphology import dilate, erode, fill_holes, touching
from ...walker.solve import INSIDE, OUTSIDE

IN_LESION = 3  # the walker's third label


@dataclass(frozen=True)
class PropagationParams:
    max_seeds: int = 1200  # half for the liver and its lesions, half for the rest
    #: In pixels: how deep liver seeds lie in the last outline, and how far the liver may grow beyond it.
    inset: int = 1
    growth: int = 14
    #: In standard deviations of the liver.
    like: float = 2.3
    unlike: float = 10.0
    lesion: float = 4.0
    lesion_radius: int = 3


def seeds_from(
    previous: np.ndarray, deviation: np.ndarray, allowed: np.ndarray, not_fat: np.ndarray, params: PropagationParams
) -> np.ndarray:
    """`deviation` is each pixel's difference from the liver's mean in standard deviations.

    Thick patches of unlike soft tissue that the last outline held, and that liver mostly surrounds,
    are seeded as lesions, so that the envelope keeps them.
    """
    like, unlike = (np.abs(deviation) < params.like) & allowed, np.abs(deviation) > params.unlike
    liver = erode(previous) & erode(like, params.inset)
    reach = dilate(touching(like & dilate(previous, params.growth), liver), 2) & dilate(previous, params.growth)
    enclosed = fill_holes(erode(dilate(like & reach, 3), 3)) & not_fat
    lesion = erode((np.abs(deviation) > params.lesion) & enclosed & previous, params.lesion_radius)
    background = ((unlike | ~reach) & ~enclosed & ~(erode(previous, 4) & not_fat)) | ~allowed | ~not_fat
    # Seeds do most good near the boundary, so only there are they drawn.
    half = params.max_seeds // 2
    seeds = np.zeros(previous.shape, np.uint8)
    seeds.ravel()[_spread(background & dilate(~background, 2), half)] = OUTSIDE
    lesion_seeds = _spread(lesion, half // 6)
    rim = _spread(liver & ~erode(liver, 2), 3 * (half - len(lesion_seeds)) // 4)
    seeds.ravel()[lesion_seeds] = IN_LESION
    seeds.ravel()[np.concatenate([rim, _spread(erode(liver, 2), half - len(lesion_seeds) - len(rim))])] = INSIDE
    return seeds


def _spread(mask: np.ndarray, count: int) -> np.ndarray:
    """At most `count` flat indices of the mask, scattered but always the same."""
    return np.random.default_rng(0).permutation(np.flatnonzero(mask))[:count]
