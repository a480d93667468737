"""What the two papers' methods share: a working grid, and the step from a mask to a draft."""

from __future__ import annotations

import numpy as np

from ..core.draft import Draft
from ..core.errors import NoLiverError
from ..core.grid import Box, Grid
from ..core.landmarks import Landmarks
from ..core.options import Options
from ..core.result import Finding
from ..core.volume import Volume
from ..lesions.candidates import contrast_logit
from ..lesions.segment import walk_lesions
from ..preprocess.morphology import bounds, fill_holes, largest, nested
from ..preprocess.smooth import smooth

SPACING_MM = (3.0, 1.5, 1.5)
_MIN_LIVER_ML = 100.0


def paper_draft(
    lattice: Grid,
    box: Box,
    hu: np.ndarray,
    probability: np.ndarray,
    seeds: np.ndarray,
    liver: np.ndarray,
    landmarks: Landmarks,
    options: Options,
    model_version: str = "",
) -> Draft:
    """Keep the largest part of the walker's liver, with all that it encloses in any slice."""
    solid = fill_holes(largest(liver > 0.5), in_plane=True)
    if lattice.voxel_ml * np.count_nonzero(solid) < _MIN_LIVER_ML:
        raise NoLiverError(f"No liver found by the method '{options.method}'. Try the method 'fused'.")
    part = bounds(solid, (4, 8, 8))
    solid, grid = solid[part], lattice.crop(nested(part, box))
    liver = smooth(solid, (0.3, 0.7, 0.7))
    confidence = 6 * (liver + smooth(solid, 6 / grid.spacing_mm) - 1)
    confidence = np.where((confidence > 0) == (liver > 0.5), confidence, liver - 0.5)
    scan = Volume(hu[part], grid)
    lesion = walk_lesions(scan, liver, contrast_logit(scan, solid)) if options.lesions else None
    unchecked = Finding(f"The method '{options.method}' cannot tell when it is wrong. Check the whole outline.")
    return Draft(
        lattice,
        nested(part, box),
        scan.voxels,
        probability[part],
        seeds[part],
        liver,
        confidence,
        landmarks,
        lesion,
        findings=(unchecked,),
        model_version=model_version,
    )
