"""The default method: context net, boosted trees near its surface, then the walker in a band."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from ..core.draft import Draft
from ..core.errors import NoLiverError
from ..core.grid import Grid
from ..core.labels import Seed
from ..core.options import Options
from ..core.progress import Progress, part
from ..core.result import Finding
from ..core.volume import Volume
from ..features.context import Context
from ..io.model_files import load_model
from ..learning import net, trees
from ..lesions.candidates import without_vessels
from ..lesions.segment import walk_lesions
from ..measurement import evidence
from ..measurement.orientation import swapped_axes
from ..preprocess.intensity import sigmoid
from ..preprocess.morphology import components, dilate, fill_holes
from ..preprocess.resample import nearest
from ..seeds.automatic import sure_seeds
from ..walker.band import BandParams, walk_band
from .survey import Survey, survey


def draft(scan: Volume, options: Options, progress: Progress) -> Draft:
    model = load_model(options.model, "fused")
    seen = survey(scan, model.part("net"), part(progress, 0, 0.55))
    context = seen.context

    progress("Classifying the surface", 0.55)
    logit = boosted(context, context.liver_logit, seen.surface_band(), model.part("surface"))
    logit = one_solid(logit, seen.lattice.voxel_ml)

    progress("Random walker", 0.8)
    seeds = sure_seeds(logit, BandParams().sure_logit)
    probability = sigmoid(logit)
    liver = walk_band(context.scan, seeds, [probability, 1 - probability], probability).probability(Seed.LIVER)
    lesion = None
    if options.lesions:
        progress("Looking for lesions", 0.9)
        candidates = boosted(context, context.lesion_logit, seen.lesion_band(), model.part("lesion"))
        lesion = walk_lesions(context.scan, liver, without_vessels(context.scan, candidates, context.parenchyma[0]))
    return Draft(
        seen.lattice,
        seen.box,
        context.scan.voxels,
        probability,
        seeds,
        liver,
        logit,
        seen.landmarks,
        lesion=lesion,
        findings=tuple(_findings(seen, probability, liver)),
        lesion_hint=context.lesion_logit,
        model_version=model.version,
    )


def _findings(seen: Survey, probability: np.ndarray, liver: np.ndarray) -> Iterator[Finding]:
    context, half = seen.context, (slice(None, None, 2),) * 3
    grid = context.scan.grid
    halved = Grid(liver[half].shape, grid.affine @ np.diag([2, 2, 2, 1]))
    coarse = nearest(Volume(liver > 0.5, grid), seen.landmarks.grid)
    yield from swapped_axes(coarse.voxels, seen.landmarks, seen.logits[net.MIRRORED][-1][seen.liver])
    yield from evidence.second_liver((seen.logits[net.LIVER] > 0) & ~seen.liver, seen.grid)
    yield from evidence.doubts(sigmoid(context.liver_logit[half]), probability[half], liver[half], halved)
    yield from evidence.position(coarse, seen.landmarks)


def boosted(context: Context, baseline: np.ndarray, band: np.ndarray, model: Mapping[str, np.ndarray]) -> np.ndarray:
    """The net's logit, corrected by the trees at the flat indices `band`."""
    logit = baseline.copy()
    if len(band):
        logit.ravel()[band] += trees.score(model, context.features(band))
    return logit


def one_solid(logit: np.ndarray, voxel_ml: float, min_part_ml: float = 20.0) -> np.ndarray:
    """The logit without crumbs, and without holes: the liver includes whatever it encloses."""
    found = logit > 0
    labels, sizes = components(found)
    if not sizes.any():
        raise NoLiverError("No liver found. Check that the scan covers the upper abdomen.")
    solid = fill_holes((sizes >= min(min_part_ml / voxel_ml, sizes.max()))[labels])
    logit = logit.copy()
    logit[dilate(solid & ~found) & solid] = 4
    logit[dilate(found & ~solid) & ~solid] = -4
    return logit
