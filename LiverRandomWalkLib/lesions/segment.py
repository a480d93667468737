"""From candidates to lesions, by the walker with three labels."""

from __future__ import annotations

import numpy as np

from ..core.labels import Seed
from ..core.volume import Volume
from ..preprocess.intensity import sigmoid
from ..preprocess.morphology import bounds, components, dilate, fill_holes
from ..walker.band import BandParams, walk_band

#: About 7 mm across. Smaller spots cannot be told from noise and vessels at the working resolution.
MIN_LESION_ML = 0.2


def walk_lesions(scan: Volume, liver: np.ndarray, logit: np.ndarray) -> np.ndarray:
    """The probability of lesion, given that of the whole liver and a logit of the candidates."""
    lesion = np.zeros_like(liver)
    found = _large((logit > 0) & (liver > 0.5), scan.grid.voxel_ml)
    box = bounds(found, 4)
    if not found.any():
        return lesion
    found, whole, logit = fill_holes(found[box]), liver[box], logit[box]
    logit = np.where(found & (logit <= 0), BandParams().sure_logit, logit)
    share = whole * sigmoid(logit)
    seeds = np.where(whole > 0.5, np.uint8(Seed.LIVER), np.uint8(Seed.BACKGROUND))
    seeds[dilate(found, 3)] = Seed.NONE
    seeds[found & (logit >= BandParams().sure_logit)] = Seed.LESION
    walked = walk_band(scan.crop(box), seeds, [whole - share, 1 - whole, share], share)
    chance = walked.probability(Seed.LESION) / np.maximum(1 - walked.probability(Seed.BACKGROUND), 0.5)
    lesion[box] = chance * dilate(_large(chance > 0.5, scan.grid.voxel_ml), 2)
    return lesion


def _large(mask: np.ndarray, voxel_ml: float) -> np.ndarray:
    labels, sizes = components(mask)
    return (sizes * voxel_ml >= MIN_LESION_ML)[labels]
