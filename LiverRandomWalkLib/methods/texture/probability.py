"""The probability image (Zheng et al. 2016, section 2.1): coarse in the whole body, and fine near the surface."""

from __future__ import annotations

import numpy as np

from ...core.errors import NoLiverError
from ...core.patch import Patch, bounds
from ...core.progress import Progress, subtask
from ...core.volume import Volume
from ...imaging.filters import sigmoid
from ...imaging.hounsfield import ABDOMEN_HU
from ...imaging.morphology import dilate, erode, largest, touching
from ...imaging.resample import resample
from ...io.models import Model
from ...landmarks.overview import NO_LIVER
from . import adaboost
from .pyramid import Pyramid, Window

_COARSE_MM = 6.0
#: Darker pixels, coarse and fine, are not liver, and are not classified.
_COARSE_FAT_HU, _FINE_FAT_HU = -90.0, -120.0
#: Coarse pixels with a vote between these are classified again, if they are within so many pixels of the liver.
_HOPELESS_VOTE, _SURE_VOTE, _REACH_PIXELS = -0.6, 0.8, 6
_COARSE_SHARE = 0.15
#: The logit of a unanimous vote.
_UNANIMOUS_LOGIT = 4.0
_MARGIN_MM = 12.0
_POINTS_AT_ONCE = 120_000


def grey_values(hu: np.ndarray | float, peak_hu: float) -> np.ndarray:
    """The image that features are taken from: the liver lies at 0 and fat at -200, whatever the phase."""
    return ((np.clip(hu, *ABDOMEN_HU) - peak_hu) * (200 / (peak_hu + 100))).astype(np.float32)


def probability_image(body: Patch, peak_hu: float, model: Model, progress: Progress) -> Patch:
    """Eq. 12 around the liver, given the body in Hounsfield units."""
    grid = body.volume.grid
    pyramid = Pyramid(Volume(grey_values(body.voxels, peak_hu), grid))
    level = pyramid.level(_COARSE_MM)
    tissue, votes = level.voxels > grey_values(_COARSE_FAT_HU, peak_hu), np.full(level.grid.shape, -1, np.float32)
    votes[tissue] = _votes(pyramid, level.grid.points(np.argwhere(tissue)), model, "coarse", subtask(progress, 0, 0.3))
    liver = largest(votes > 0)
    if not liver.any():
        raise NoLiverError(NO_LIVER)
    near = dilate(touching(votes > _HOPELESS_VOTE, liver) & dilate(liver, _REACH_PIXELS))
    body = body.crop(grid.box_around(level.grid.crop(bounds(near)).corners(_MARGIN_MM / _COARSE_MM)))
    grid = body.volume.grid

    coarse = resample(Volume(np.where(near, votes, -1), level.grid), grid, outside=-1).voxels
    in_doubt = resample(Volume(near & ~erode(votes > _SURE_VOTE), level.grid), grid).voxels > 0.5
    fine = np.where(body.voxels > _FINE_FAT_HU, coarse, -1)
    in_doubt &= body.voxels > _FINE_FAT_HU
    fine[in_doubt] = _votes(pyramid, grid.points(np.argwhere(in_doubt)), model, "fine", subtask(progress, 0.3, 1))
    return body.like(sigmoid(_UNANIMOUS_LOGIT * (_COARSE_SHARE * coarse + (1 - _COARSE_SHARE) * fine)))


def _votes(pyramid: Pyramid, points: np.ndarray, model: Model, part: str, progress: Progress) -> np.ndarray:
    machines, windows = model.part(part), [Window(*window) for window in model.record["description"][part]]
    votes = np.empty(len(points), np.float32)
    for start in range(0, len(points), _POINTS_AT_ONCE):
        progress("Classifying texture", start / len(points))
        some = slice(start, start + _POINTS_AT_ONCE)
        votes[some] = adaboost.vote(machines, pyramid.projected(windows, points[some], machines["projection"]))
    return votes
