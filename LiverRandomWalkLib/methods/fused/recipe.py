"""The default method: a net at 3 mm, boosted trees near its surface, then the walker in a band."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ...checks import evidence
from ...core.errors import NoLiverError
from ...core.options import Options
from ...core.prediction import Prediction
from ...core.progress import Progress, subtask
from ...core.structures import LESIONS, LIVER
from ...imaging.filters import sigmoid
from ...imaging.morphology import components, dilate, fill_holes
from ...landmarks.overview import Overview
from ...networks import trees
from ...networks.description import FusedDescription
from ...structures.lesions import walk_lesions, without_vessels
from ...walker.band import sure_seeds, walk_band
from ...walker.solve import INSIDE
from .features import Context

_SMALLEST_PIECE_ML = 20.0
#: Given to holes that are filled and crumbs that are dropped: sure enough to become seeds.
_SETTLED_LOGIT = 4


def predict(overview: Overview, options: Options, progress: Progress) -> Prediction:
    model, net = overview.model, overview.net(subtask(progress, 0.1, 0.5))
    context = Context.of(overview)
    scan = context.image.volume

    progress("Classifying the surface", 0.55)
    logit = boosted(context, context.liver_logit, context.surface_band(), model.part("surface"))
    logit = without_holes_or_crumbs(logit, scan.grid.voxel_ml)

    progress("Random walker", 0.8)
    seeds, probability = sure_seeds(logit), sigmoid(logit)
    liver = walk_band(scan, seeds, [probability, 1 - probability], probability).probability(INSIDE)

    def lesions() -> np.ndarray:
        candidates = boosted(context, context.lesion_logit, context.lesion_band(), model.part("lesion"))
        return walk_lesions(scan, liver, without_vessels(scan, candidates, context.parenchyma[0]))

    limits = FusedDescription.of(model.record).limits
    doubts = evidence.stage_doubts(context.liver_logit, probability, context.image.like(liver), limits)
    findings = (*evidence.second_liver(net), *doubts)
    logits = {LIVER: logit, LESIONS: context.lesion_logit}
    return Prediction(context.image, logits, {LIVER: liver}, seeds, probability, findings, model.version, lesions)


def boosted(context: Context, baseline: np.ndarray, band: np.ndarray, model: Mapping[str, np.ndarray]) -> np.ndarray:
    """The net's logit, corrected by the trees at the flat indices `band`."""
    logit = baseline.copy()
    if len(band):
        logit.ravel()[band] += trees.score(model, context.features(band))
    return logit


def without_holes_or_crumbs(logit: np.ndarray, voxel_ml: float) -> np.ndarray:
    """The logit of a liver that includes whatever it encloses, and has no small loose pieces."""
    found = logit > 0
    labels, sizes = components(found)
    if not sizes.any():
        raise NoLiverError("No liver found. Check that the scan covers the upper abdomen.")
    solid = fill_holes((sizes >= min(_SMALLEST_PIECE_ML / voxel_ml, sizes.max()))[labels])
    logit = logit.copy()
    logit[dilate(solid & ~found) & solid] = _SETTLED_LOGIT
    logit[dilate(found & ~solid) & ~solid] = -_SETTLED_LOGIT
    return logit
