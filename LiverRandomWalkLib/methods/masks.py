"""Predictions that start from a finished mask: that of one of the papers' methods, or a user's."""

from __future__ import annotations

import numpy as np

from ..core.errors import NoLiverError
from ..core.options import Options
from ..core.patch import Patch, bounds, grown
from ..core.prediction import WORKING_SPACING_MM, Prediction
from ..core.result import Finding
from ..core.segmentation import Segmentation
from ..core.structures import LIVER, SEGMENTS
from ..core.volume import Volume
from ..imaging.filters import smooth
from ..imaging.hounsfield import working_copy
from ..imaging.morphology import fill_holes, largest
from ..imaging.resample import resample
from ..structures.lesions import contrast_logit, walk_lesions
from ..structures.veins import TREES
from ..walker.band import sure_seeds

#: The working grid of both papers' methods.
PAPER_SPACING_MM = (3.0, 1.5, 1.5)
_SMALLEST_LIVER_ML = 100.0
_MARGIN_MM = 12.0


def paper_prediction(
    image: Patch, probability: np.ndarray, seeds: np.ndarray, liver: np.ndarray, options: Options, version: str = ""
) -> Prediction:
    """The largest part of the walker's liver, with all that it encloses in any slice."""
    solid = fill_holes(largest(liver > 0.5), in_plane=True)
    if image.like(solid).volume_ml < _SMALLEST_LIVER_ML:
        raise NoLiverError(f"No liver found by the method '{options.method}'. Try the method 'fused'.")
    near = bounds(solid, _MARGIN_MM / np.array(PAPER_SPACING_MM))
    image, solid = image.crop(near), solid[near]
    probabilities = {LIVER: smooth(solid, (0.3, 0.7, 0.7))}

    def lesions() -> np.ndarray:
        return walk_lesions(image.volume, probabilities[LIVER], contrast_logit(image.volume, solid))

    unchecked = Finding(f"The method '{options.method}' cannot tell when it is wrong. Check the whole outline.")
    logits = {LIVER: _logit_by_depth(image.like(solid), probabilities[LIVER])}
    return Prediction(image, logits, probabilities, seeds[near], probability[near], (unchecked,), version, lesions)


def mask_prediction(scan: Volume, masks: Segmentation) -> Prediction:
    """A prediction that gives back these masks, for strokes to start from. They may be empty."""
    grid = scan.grid.covering(WORKING_SPACING_MM)
    image = Patch.zeros(grid, dtype=np.float32)
    if not masks[LIVER].voxels.size:
        nothing = image.voxels
        return Prediction(image, {LIVER: nothing}, {LIVER: nothing}, nothing.astype(np.uint8), nothing)
    masks = Segmentation({s: mask for s, mask in masks.items() if s not in (*SEGMENTS, *TREES)})  # not walked
    corners = np.vstack([mask.volume.grid.corners() for mask in masks.values()])
    box = grown(grid.box_around(corners), _MARGIN_MM / grid.spacing_mm, grid.shape)
    image = Patch(working_copy(scan, grid.crop(box)).voxels, grid, box)
    padded = {structure: mask.on(grown(mask.box, 2, scan.grid.shape)) for structure, mask in masks.items()}
    probabilities = {structure: resample(mask.volume, grid.crop(box)).voxels for structure, mask in padded.items()}
    logit = _logit_by_depth(image.like(probabilities[LIVER] > 0.5), probabilities[LIVER])
    return Prediction(image, {LIVER: logit}, probabilities, sure_seeds(logit), probabilities[LIVER])


def _logit_by_depth(mask: Patch, probability: np.ndarray) -> np.ndarray:
    """A mask tells nothing of its certainty, so this is surer the further a voxel lies from its surface."""
    logit = 6 * (probability + smooth(mask.voxels, 6 / mask.grid.spacing_mm) - 1)
    return np.where((logit > 0) == (probability > 0.5), logit, probability - 0.5)
