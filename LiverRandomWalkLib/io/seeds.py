"""Seed images: a user's edits as a label image."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..core.errors import InputError
from ..core.grid import Grid
from ..core.structures import (
    ERASER,
    LESIONS,
    LIVER,
    NOT_LIVER,
    NOT_OTHER,
    SEGMENTS,
    STRUCTURES,
    Structure,
    structure_of_label,
)
from ..core.volume import Volume
from ..imaging.resample import mask_on
from .masks import Scan, label_image, label_values

#: Any other value is the label of a structure.
_BRUSHES = {1: LIVER, 2: NOT_LIVER, 3: LESIONS, 255: ERASER, NOT_OTHER.label: NOT_OTHER}


def read_seeds(seeds: Scan | np.ndarray, grid: Grid) -> tuple[dict[Structure, np.ndarray], tuple[Path, ...]]:
    """The indices on `grid` that were painted with each brush, and the files read. A bare array lies on `grid`."""
    if isinstance(seeds, np.ndarray) and seeds.shape != grid.shape:
        raise InputError(f"The seed array has shape {seeds.shape}, and the scan {grid.shape}.")
    image, fields = label_image(Volume(seeds, grid) if isinstance(seeds, np.ndarray) else seeds)
    if "Segment0_ID" in fields:
        raise InputError("The seeds are a Slicer segmentation, whose values are arbitrary. Use 'Save edits' instead.")
    painted, values = label_values(image)
    known = {*range(255), *_BRUSHES, *(structure.label for structure in STRUCTURES if structure not in SEGMENTS)}
    if not set(values) <= known:
        raise InputError("The seed image has values that stand for no brush. Check that it is not a scan.")
    painted = mask_on(painted, grid)
    if values and not painted.voxels.size:
        raise InputError("The seeds lie outside the scan. Check that they were painted on this scan.")
    indices = painted.indices()
    at = painted.values_at(indices)
    edits = {_BRUSHES.get(value) or structure_of_label(value): indices[at == value] for value in np.unique(at).tolist()}
    return edits, image.sources


def seed_image(edits: dict[Structure, np.ndarray], grid: Grid) -> Volume:
    values = {brush: value for value, brush in _BRUSHES.items()}
    voxels = np.zeros(grid.shape, np.min_scalar_type(max((brush.label for brush in edits), default=0)))
    for brush, indices in edits.items():
        voxels[tuple(indices.T)] = values.get(brush, brush.label)
    return Volume(voxels, grid)
