"""The walker as `fused` and the seed editor use it: in a band, with a classifier's probabilities as its prior."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.volume import Volume
from ..imaging.hounsfield import windowed
from ..imaging.morphology import erode
from .solve import INSIDE, OUTSIDE, Prior, Walk, walk
from .weights import spacing_gains, zheng_weights


@dataclass(frozen=True)
class BandParams:
    sure_logit: float = 2.5
    alpha: float = 0.01
    beta: float = 500.0
    #: How far the walk smooths the prior in even tissue.
    smoothing_mm: float = 2.0


def sure_seeds(logit: np.ndarray, params: BandParams = BandParams()) -> np.ndarray:
    """Seeds where a classifier is sure, with a band of two voxels or more between the two kinds."""
    inside = logit > 0
    seeds = (erode(inside) & (logit > params.sure_logit)).view(np.uint8) * np.uint8(INSIDE)
    seeds += (erode(~inside) & (logit < -params.sure_logit)).view(np.uint8) * np.uint8(OUTSIDE)
    return seeds


def walk_band(
    scan: Volume,
    seeds: np.ndarray,
    priors: list[np.ndarray],
    probability: np.ndarray,
    trust: float | np.ndarray = 1.0,
    params: BandParams = BandParams(),
) -> Walk:
    """Walk with Zheng's weights on the scan and `probability`. `trust` scales the prior, voxel by voxel."""
    spacing_mm = scan.grid.spacing_mm
    gains = spacing_gains(spacing_mm)
    weights = zheng_weights(windowed(scan.voxels), probability, params.alpha, params.beta, gains, 1e-3)
    prior = Prior(priors, trust * float(spacing_mm.min() / params.smoothing_mm) ** 2)
    return walk(weights, seeds, prior, guess=priors)
