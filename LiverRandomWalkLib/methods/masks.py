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
from ..imaging.filters import logit_by_depth, smooth
from ..imaging.hounsfield import working_copy
from ..imaging.morphology import fill_holes, largest
from ..imaging.resample import resample
from ..io.models import load_model
from ..structures.lesions import walk_lesions
from ..structures.veins import TREES
from ..walker.band import sure_seeds
from .fused.fine import fine_logits, near_liver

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
        return walk_lesions(image.volume, probabilities[LIVER], _lesion_logit(image.volume, solid))

    unchecked = Finding(f"The method '{options.method}' cannot tell when it is wrong. Check the whole outline.")
    logits = {LIVER: logit_by_depth(probabilities[LIVER], image.grid.spacing_mm)}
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
    logit = logit_by_depth(probabilities[LIVER], grid.spacing_mm)
    return Prediction(image, {LIVER: logit}, probabilities, sure_seeds(logit), probabilities[LIVER])


def _lesion_logit(scan: Volume, liver: np.ndarray) -> np.ndarray:
    """That of the shipped model's second net. The papers say nothing of lesions."""
    grid = scan.grid.covering(WORKING_SPACING_MM)
    region, liver_hu = near_liver(resample(Volume(liver, scan.grid), grid).voxels), np.median(scan.voxels[liver])
    logits = fine_logits(load_model(None, "fused"), resample(scan, grid).voxels, region, float(liver_hu))
    return resample(Volume(logits["lesions"], grid), scan.grid).voxels
