"""Predictions that start from a finished mask: that of one of the papers' methods, or a user's."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.errors import NoLiverError
from ..core.options import Options
from ..core.patch import Patch, grown
from ..core.prediction import WORKING_SPACING_MM, Prediction
from ..core.segmentation import Segmentation
from ..core.structures import LIVER, SEGMENTS
from ..core.volume import Volume
from ..imaging.filters import logit_by_depth, smooth
from ..imaging.hounsfield import working_patch
from ..imaging.morphology import fill_holes, largest
from ..imaging.resample import resample
from ..landmarks.overview import SURE_LOGIT, Overview
from ..structures.lesions import walk_lesions
from ..structures.veins import TREES
from ..walker.band import sure_seeds
from ..walker.solve import INSIDE, OUTSIDE
from .edge_tumours import with_edge_tumours
from .fused.context import Context

#: The working grid of both papers' methods.
PAPER_SPACING_MM = (3.0, 1.5, 1.5)
_SMALLEST_LIVER_ML = 100.0
_MARGIN_MM = 12.0


class Walked(NamedTuple):
    """What one of the papers' methods ends with."""

    liver: Patch  # the walker's probability; the next two lie where it does
    seeds: np.ndarray
    probability_image: np.ndarray
    body: Patch  # the scan in Hounsfield units
    level_hu: float | None  # the liver's; None if no tumours are to be added


def paper_prediction(overview: Overview, walked: Walked, options: Options, version: str = "") -> Prediction:
    """The largest part of the walker's liver, with the tumours at its edge and all that it encloses in any slice."""
    found = solid = walked.liver.like(fill_holes(largest(walked.liver.voxels > 0.5), in_plane=True))
    if solid.volume_ml < _SMALLEST_LIVER_ML:
        raise NoLiverError(f"No liver found by the method '{options.method}'. Try the method 'fused'.")
    if walked.level_hu is not None:
        solid = with_edge_tumours(solid, walked.body, walked.level_hu, overview.landmarks)
    image = walked.body.within(grown(solid.trimmed().box, _MARGIN_MM / solid.grid.spacing_mm, solid.grid.shape))
    solid = image.like(fill_holes(largest(solid.on(image.box).voxels), in_plane=True))
    seeds = walked.liver.like(walked.seeds).on(image.box, OUTSIDE).voxels
    seeds[solid.voxels & ~found.on(image.box).voxels] = INSIDE
    probabilities = {LIVER: smooth(solid.voxels, (0.3, 0.7, 0.7))}

    def lesions() -> np.ndarray:
        """The papers say nothing of lesions, so the candidates are the default model's."""
        try:
            context = Context.of(overview).refined(overview)
        except NoLiverError:
            return np.zeros_like(probabilities[LIVER])
        logit = resample(context.image.like(context.lesion_logit).volume, image.volume.grid, outside=-SURE_LOGIT)
        return walk_lesions(image.volume, probabilities[LIVER], logit.voxels)

    logits = {LIVER: logit_by_depth(probabilities[LIVER], image.grid.spacing_mm)}
    probability = walked.liver.like(walked.probability_image).on(image.box).voxels
    return Prediction(image, logits, probabilities, seeds, probability, (), version, lesions)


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
    image = working_patch(scan, grid, box)
    padded = {structure: mask.on(grown(mask.box, 2, scan.grid.shape)) for structure, mask in masks.items()}
    probabilities = {structure: resample(mask.volume, grid.crop(box)).voxels for structure, mask in padded.items()}
    logit = logit_by_depth(probabilities[LIVER], grid.spacing_mm)
    return Prediction(image, {LIVER: logit}, probabilities, sure_seeds(logit), probabilities[LIVER])
