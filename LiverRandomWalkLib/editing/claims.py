"""How far a stroke reaches: the tissue that it claims for its brush, as a logit.

A claim depends on its own stroke and the automatic result alone. So claims can be kept from edit to
edit, and the order of edits cannot matter.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.grid import Grid
from ..core.patch import Patch, bounds
from ..core.structures import ERASER, LESIONS, LIVER, NOT_LIVER, NOT_OTHER
from ..core.volume import Volume
from ..imaging.hounsfield import working_copy
from ..imaging.morphology import dilate, outermost, touching
from ..imaging.resample import resample
from ..io.models import load_net
from ..networks import unet
from .edits import Stroke
from .stroke_net import ON_LESION, ON_LIVER, ON_OTHER, SURE_LOGIT, distance_mm, stroke_inputs

#: The logit of a claim at its stroke; as far below zero, it says nothing.
FULL = SURE_LOGIT
#: These change the liver. Any other brush is a structure of its own.
LIVER_BRUSHES = (LIVER, NOT_LIVER, LESIONS, ERASER)
#: The net looks this far around a stroke, and again at the next distance if the claim reaches the edge of its view.
_MARGINS_MM = (42.0, 74.0)
#: A stroke that agrees with the automatic result holds this much of it against other strokes.
_SHIELD_MM = 20.0
#: How much the method's own lesion logit counts in the claim of a lesion stroke.
_LESION_WEIGHT = 0.7
#: The net draws lesions too small, most of all from a dab.
_LESION_BIAS = 1.0


@dataclass(frozen=True)
class Automatic:
    """The logits that a stroke is laid over. There is none of a structure that was not found."""

    own: Patch | None  # of the liver for its brushes, and else of the structure that the stroke adds to or takes from
    lesions: Patch | None = None


def claim_of(stroke: Stroke, scan: Volume, automatic: Automatic) -> Patch:
    """The claim on the stroke's own grid, trimmed to where it says something."""
    working, description = stroke.mask.grid, load_net("strokes")[0]
    lattice, corners = scan.grid.covering([description.spacing_mm] * 3), stroke.mask.volume.grid.corners()
    is_new_organ = automatic.own is None and stroke.brush != LESIONS
    for margin_mm in _MARGINS_MM[-1:] if is_new_organ else _MARGINS_MM:
        box = lattice.box_around(np.vstack([corners - margin_mm, corners + margin_mm]))
        grid = lattice.extended(unet.whole_cells(description, box))
        logit = Patch.of(Volume(_claim(stroke, scan, automatic, grid), grid))
        if not (outermost(np.ones(grid.shape, bool)) & (logit.voxels > FULL / 4)).any():
            break
    source = logit.crop(bounds(logit.voxels > -FULL / 2, 2)).volume
    box = working.box_around(source.grid.corners())
    return Patch(resample(source, working.crop(box), outside=-FULL).voxels, working, box)


def _claim(stroke: Stroke, scan: Volume, automatic: Automatic, grid: Grid) -> np.ndarray:
    def on_grid(logit: Patch | None) -> np.ndarray:
        if logit is None:
            return np.full(grid.shape, -FULL, np.float32)
        return resample(logit.volume, grid, (-FULL, FULL), -FULL).voxels

    (description, weights), brush = load_net("strokes"), stroke.brush
    painted, own = np.zeros(grid.shape, bool), on_grid(automatic.own)
    painted[tuple(np.rint(grid.indices(stroke.mask.points())).astype(int).clip(0, np.array(grid.shape) - 1).T)] = True
    away_mm, removes = distance_mm(painted, description.spacing_mm), brush in (NOT_LIVER, NOT_OTHER)
    opposed = np.ones_like(painted) if brush == LESIONS else (own > 0) == removes
    subject = ON_LIVER if brush in LIVER_BRUSHES and automatic.own is not None else ON_OTHER
    inputs = stroke_inputs(
        working_copy(scan, grid).voxels, own, away_mm, ON_LESION if brush == LESIONS else subject, removes, description
    )
    logit = unet.run(description, weights, inputs)["brush"]
    if brush == LESIONS:
        hint = on_grid(automatic.lesions)
        is_seen = np.clip(np.quantile(hint[painted], 0.8) / 2 + 1, 0, 1)  # 0 if the method finds nothing there
        logit += _LESION_BIAS + _LESION_WEIGHT * float(is_seen) * hint
    logit = np.where(painted, FULL, logit.clip(-FULL, FULL))

    reached = dilate(touching(opposed & (logit > 0), painted), 2)
    nearness = FULL * (1 - away_mm / (2 * _SHIELD_MM))  # where two claims meet, the nearer stroke wins
    claim = np.where(reached, np.minimum(logit, np.maximum(nearness, FULL / 2)), -FULL)
    if opposed[painted].mean() < 0.5:
        shield = np.minimum(logit, np.minimum(nearness, 3 * nearness - FULL))
        claim = np.where(opposed, claim, np.maximum(claim, shield))
    return np.where(painted, FULL, claim).astype(np.float32)
