"""Running a `texture` model of format 1 to 3, whose one classifier sees one small window.

Its probability is too weak to choose seeds by, so they come from the histogram alone.
"""

from __future__ import annotations

import numpy as np

from ...core.errors import NoLiverError
from ...core.patch import Patch, bounds
from ...core.progress import Progress
from ...imaging.filters import sigmoid, smooth
from ...imaging.hounsfield import windowed
from ...imaging.morphology import dilate, erode, fill_holes, largest
from ...io.models import Model
from ...walker.solve import INSIDE, OUTSIDE
from . import adaboost
from .features import haar_features, hog_features, lbp_codes, windows
from .glcm import DIRECTIONS, glcm_features
from .seeds import ABOVE_HU, BELOW_HU, Seeded, WalkerParams

_WALKER = WalkerParams(alpha=0.1, beta=150.0, beta_between_slices=1.0, floor=1e-6)
_MARGIN_MM = 45.0  # around the liver's seeds; the rest of the scan is background
_LIVER_GREY_HU = 60.0  # where the liver's peak is put: grey level 140 of the abdominal window
#: Beyond s2 by this much is background too; eq. 13 would leave bone and kidney without seeds.
_FAR_ABOVE_HU = 40.0
#: Each pair is for a liver at these two levels. A bright one has brighter vessels, and fewer neighbours like it.
_LEVELS_HU = (85.0, 120.0)
#: Holes in the thresholded liver that are at most this far above s2 are its vessels.
_VESSEL_HU = (20.0, 150.0)
#: The erosion that parts the liver from its neighbours, as the width of a Gaussian that must fit inside.
_EROSION_MM = (6.0, 4.0)
#: How many pixels the chosen component grows back, within a light erosion.
_REGROWTH = 10


def is_of_one_window(model: Model) -> bool:
    return "features/params" in model.arrays


def seeded_by_histogram(denoised: Patch, peak_hu: float, model: Model, progress: Progress) -> Seeded:
    seeds = histogram_seeds(denoised.voxels, peak_hu, denoised.grid.spacing_mm)
    near = bounds(seeds == INSIDE, _MARGIN_MM / denoised.grid.spacing_mm)
    seeds, grey = seeds[near], windowed(denoised.voxels[near] - peak_hu + _LIVER_GREY_HU)
    probability, machines = np.zeros(grey.shape, np.float32), model.part("adaboost")
    for k, at in enumerate(dilate(seeds != OUTSIDE)):
        progress("Classifying texture", k / len(grey))
        if at.any():
            projected = _features(grey[k], at, *model.arrays["features/params"].tolist()).T @ machines["projection"]
            alphas = machines["machines"][:, 2]
            decisions = [adaboost.machine_decision(machines, number, projected) for number in range(len(alphas))]
            probability[k][at] = sigmoid(alphas @ np.sign(decisions))
    return Seeded(denoised.crop(near).like(grey), probability, seeds, denoised, None, _WALKER)


def _features(grey: np.ndarray, at: np.ndarray, window: int, distance: int, count: int, bins: int) -> np.ndarray:
    codes, levels = windows(lbp_codes(grey), window)[at].reshape(-1, window**2).T, np.minimum(grey * count, count - 1)
    glcm = [glcm_features(levels, count, window, at, [offset]) for offset in distance * np.array(DIRECTIONS)]
    others = haar_features(grey, window, at), hog_features(grey, window, at, bins)
    return np.concatenate([codes, *glcm, *others], dtype=np.float32)


def histogram_seeds(hu: np.ndarray, peak_hu: float, spacing_mm: np.ndarray) -> np.ndarray:
    """Eq. 13, eroded. The liver's seeds are the largest 3D component."""
    low, high = peak_hu - BELOW_HU, peak_hu + ABOVE_HU
    vessel_hu = np.interp(peak_hu, _LEVELS_HU, _VESSEL_HU)
    erosion_mm = np.interp(peak_hu, _LEVELS_HU, _EROSION_MM)
    like = (hu > low) & (hu < high)
    solid = fill_holes(like, in_plane=True) & (hu > low) & (hu < high + vessel_hu)
    liver = largest(smooth(solid, erosion_mm / spacing_mm) > 0.99)
    if not liver.any():
        raise NoLiverError("No liver found: no large region has the intensity of the histogram's peak.")
    room = smooth(like, 2 / spacing_mm) > 0.97
    for step in range(_REGROWTH):
        liver |= dilate(liver, 1, (0, 1, 2) if step % 2 else (1, 2)) & room
    unlike = erode((hu < low) | (hu > high + _FAR_ABOVE_HU), 1, (1, 2))
    background = unlike & ~fill_holes(dilate(liver, 1, (1, 2)), in_plane=True)
    return np.select([liver, background], [INSIDE, OUTSIDE]).astype(np.uint8)
