"""The default method: a net at 3 mm, a second at 1.5 mm near its liver, then the walker in a band."""

from __future__ import annotations

import numpy as np

from ...checks.evidence import second_liver
from ...checks.outline import outline_doubts
from ...core.errors import NoLiverError
from ...core.options import Options
from ...core.prediction import Prediction
from ...core.progress import Progress, subtask
from ...core.structures import LESIONS, LIVER
from ...core.threads import meanwhile
from ...imaging.filters import sigmoid
from ...imaging.morphology import components, dilate, fill_holes, pieces_where
from ...landmarks.overview import NO_LIVER, Overview
from ...structures.lesions import walk_lesions
from ...walker.band import sure_seeds, walk_band
from ...walker.solve import INSIDE
from .boosting import boosted
from .context import Context

#: There is a liver only if both nets are this sure of this much of it.
_AGREED_LOGIT, _LEAST_AGREED_ML = 2.0, 30.0
_SMALLEST_PIECE_ML = 20.0
#: Given to holes that are filled and crumbs that are dropped: sure enough to become seeds.
_SETTLED_LOGIT = 4


def predict(overview: Overview, options: Options, progress: Progress) -> Prediction:
    model, net = overview.model, overview.net(subtask(progress, 0.1, 0.4))
    first = Context.of(overview)
    context = first.refined(overview, subtask(progress, 0.4, 0.75))
    scan, nets = context.image.volume, [first.liver_logit, *context.other_opinions]
    if scan.grid.volume_ml(np.minimum.reduce(nets) > _AGREED_LOGIT) < _LEAST_AGREED_ML and context.other_opinions:
        raise NoLiverError(NO_LIVER)

    progress("Random walker", 0.75)
    with meanwhile(lambda: overview.landmarks.cage_depth_mm):  # for the checks
        logit = without_holes_or_crumbs(boosted(context, model, "surface"), scan.grid.voxel_ml)
    seeds, probability = sure_seeds(logit), sigmoid(logit)
    liver = walk_band(scan, seeds, [probability, 1 - probability], probability).probability(INSIDE)

    def lesions() -> np.ndarray:
        return walk_lesions(scan, liver, boosted(context, model, "lesion"))

    doubts = outline_doubts([*nets, logit], context.image.like(liver), context.description.limits)
    findings = (*second_liver(net), *doubts)
    logits = {LIVER: logit, LESIONS: context.lesion_logit}
    return Prediction(context.image, logits, {LIVER: liver}, seeds, probability, findings, model.version, lesions)


def without_holes_or_crumbs(logit: np.ndarray, voxel_ml: float) -> np.ndarray:
    """The logit of a liver that includes whatever it encloses, and has no small loose pieces."""
    found = logit > 0
    labels, sizes = components(found)
    if not sizes.any():
        raise NoLiverError(NO_LIVER)
    solid = fill_holes(pieces_where(sizes >= min(_SMALLEST_PIECE_ML / voxel_ml, sizes.max()), labels))
    logit = logit.copy()
    logit[dilate(solid & ~found) & solid] = _SETTLED_LOGIT
    logit[dilate(found & ~solid) & ~solid] = -_SETTLED_LOGIT
    return logit
