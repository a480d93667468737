"""Seeds from the liver's peak in the histogram (Zheng et al. 2016, section 2.2) and the probability image."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.errors import NoLiverError
from ...core.patch import Patch
from ...imaging.morphology import erode, fill_holes, largest
from ...walker.solve import INSIDE, OUTSIDE

BELOW_HU = 39.0  # s1
ABOVE_HU = 26.0  # s2
#: The probability that a seed needs for its label where eq. 13 agrees, and where it does not, as in a tumour.
_LIKELY, _SURE = 0.8, 0.94


@dataclass(frozen=True)
class WalkerParams:
    alpha: float = 0.03
    beta: float = 3000.0
    beta_between_slices: float = 0.25  # as a share of beta: they are twice as far apart as pixels
    floor: float = 5e-3


@dataclass(frozen=True, eq=False)
class Seeded:
    """All that the walker is given. The two arrays lie where `grey` does."""

    grey: Patch  # T of eq. 14, from 0 to 1
    probability: np.ndarray
    seeds: np.ndarray
    body: Patch  # the scan in Hounsfield units
    peak_hu: float | None  # None if it is not to be used again
    walker: WalkerParams = WalkerParams()


def gated_seeds(denoised_hu: np.ndarray, peak_hu: float, probability: np.ndarray) -> np.ndarray:
    """Eq. 13 where the probability image agrees, eroded. The liver's seeds are the largest 3D component."""
    like = (denoised_hu > peak_hu - BELOW_HU) & (denoised_hu < peak_hu + ABOVE_HU)
    liver = erode((like & (probability > _LIKELY)) | (probability > _SURE), 1, (1, 2))
    liver &= largest(fill_holes(liver, in_plane=True))
    background = erode((~like & (1 - probability > _LIKELY)) | (1 - probability > _SURE), 1, (1, 2))
    if not liver.any():
        raise NoLiverError("No liver found: no large region has its texture. Try the method 'fused'.")
    return np.select([liver, background], [INSIDE, OUTSIDE]).astype(np.uint8)
