"""Moghbel et al. 2016: from the dome and the rib cage, a walker hands its seeds from slice to slice.

It needs no training. The paper goes down from the dome. Here the seeds pass both ways from the largest slice, in three
planes, and what those agree on seeds a last walk in 3D. docs/methods.md lists each departure.
"""

from __future__ import annotations

import numpy as np

from ...core.errors import NoLiverError
from ...core.options import Options
from ...core.patch import Patch
from ...core.prediction import Prediction
from ...core.progress import Progress, subtask
from ...imaging.filters import extreme3, median3, smooth
from ...imaging.hounsfield import windowed, working_patch
from ...imaging.morphology import components, dilate, erode, pieces_where, touching
from ...landmarks.body import canny_body
from ...landmarks.overview import Overview, find_landmarks
from ...walker.solve import INSIDE, OUTSIDE, walk
from ..masks import PAPER_SPACING_MM, Walked, paper_prediction
from .passes import BETA, agreed_liver, edge_weights
from .tissue import NOT_UNDER_THE_LUNG, Tissue

#: The last walk decides from this far inside the agreed liver to this far outside it.
_INSET_MM, _OUTSET_MM = 6.0, 9.0
#: A piece of an axial slice that is this small, and this near the body's axis, is the vena cava or the portal vein.
_VEIN_MM2, _VEIN_REACH_MM = 900.0, 55.0


def predict(overview: Overview, options: Options, progress: Progress) -> Prediction:
    landmarks, grid = find_landmarks(overview.scan, outline=canny_body), overview.scan.grid.covering(PAPER_SPACING_MM)
    box, beta = landmarks.body_box(grid), BETA if options.beta is None else options.beta
    body = working_patch(overview.scan, grid, box)
    tissue = Tissue.of(body.volume, landmarks)
    grey, own = median3(hat_enhanced(windowed(tissue.hu.voxels))), tissue.hu.grid
    agreed = Patch(agreed_liver(tissue, grey, beta, subtask(progress, 0.3, 0.9)), own, own.box).trimmed(10)
    if not agreed.voxels.size:
        raise NoLiverError(NOT_UNDER_THE_LUNG)

    progress("Random walker", 0.9)
    seeds, betas = agreed.like(_last_seeds(agreed, tissue)), beta * (own.spacing_mm.min() / own.spacing_mm) ** 2
    walked = walk(edge_weights(grey[agreed.box], betas, own.spacing_mm), seeds.voxels).probability(INSIDE)
    liver = body.crop(agreed.box).like(walked)
    return paper_prediction(overview, Walked(liver, seeds.voxels, walked, body, tissue.level_hu), options)


def hat_enhanced(image: np.ndarray) -> np.ndarray:
    """The image plus its top-hat, minus its bottom-hat, with a square of 3 x 3 pixels in each slice."""
    opened = extreme3(extreme3(image, np.minimum), np.maximum)
    closed = extreme3(extreme3(image, np.maximum), np.minimum)
    return image + (image - opened) - (closed - image)


def _last_seeds(agreed: Patch, tissue: Tissue) -> np.ndarray:
    mask, spacing_mm, veins = agreed.voxels, agreed.grid.spacing_mm, _great_veins(agreed, tissue.axis)
    deep = (smooth(mask, _INSET_MM / 1.5 / spacing_mm) > 0.93) & ~dilate(veins, 2, (1, 2))
    background = (smooth(mask, _OUTSET_MM / 2 / spacing_mm) < 0.03) | (tissue.unlike[agreed.box] & ~dilate(mask))
    liver = touching(deep, tissue.anchors[agreed.box])
    if not liver.any():
        raise NoLiverError(NOT_UNDER_THE_LUNG)
    return np.select([liver, background | erode(veins, 2, (1, 2))], [INSIDE, OUTSIDE]).astype(np.uint8)


def _great_veins(agreed: Patch, axis: np.ndarray) -> np.ndarray:
    """They have the liver's level, so every plane follows them out of it."""
    spacing_mm = agreed.grid.spacing_mm
    solid = smooth(agreed.voxels, np.array([0, 3, 3]) / spacing_mm) > 0.8
    rows, columns = np.ogrid[agreed.box[1], agreed.box[2]]
    is_near = np.hypot(rows - axis[0], columns - axis[1]) * spacing_mm[1] < _VEIN_REACH_MM
    numbers, sizes = components(solid, in_plane=True)
    is_small = sizes * spacing_mm[1:].prod() < _VEIN_MM2
    is_mostly_near = np.bincount(numbers[solid & is_near], minlength=len(sizes)) > 0.7 * sizes
    return pieces_where(is_small & is_mostly_near, numbers)
