"""Training `fused`: the net, then the trees on what the net makes of repainted scans."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Callable, NamedTuple

import numpy as np

from ..core.errors import InputError, NoLiverError
from ..core.grid import Grid
from ..core.options import TrainingSettings
from ..core.progress import Progress, subtask
from ..core.volume import Volume
from ..imaging.resample import resample
from ..io.models import FORMAT, Model
from ..landmarks.overview import Overview
from ..methods.fused.features import Context
from ..networks import trees
from .appearance import repaint
from .cases import Case, chances, fingerprint
from .samples import DESIGN, SOURCE_SPACING_MM, PatchSource, liver_lesson
from .unet import NetTrainer

DESCRIPTION = {"description": dataclasses.asdict(DESIGN)}
_SAMPLES = {"surface": 8000, "lesion": 3000}  # of each view
DEPTHS = {"surface": 8, "lesion": 6}


class Samples(NamedTuple):
    features: np.ndarray
    truth: np.ndarray
    baseline: np.ndarray


def train(cases: list[Case], settings: TrainingSettings, checkpoint: Path, progress: Progress) -> dict[str, Any]:
    """The parts of a model."""
    weights = train_net(cases, settings, checkpoint, subtask(progress, 0, 0.85))
    samples: dict[str, list[Samples]] = {name: [] for name in _SAMPLES}
    # Scans without lesion labels are model-labelled, and would only teach the trees the last model's surface.
    cases = [case for case in cases if case.lesions_known] or cases
    for number, case in enumerate(cases):
        progress("Sampling for the trees", 0.85 + 0.1 * number / len(cases))
        for name, found in sample_case(case, weights, settings.views, np.random.default_rng([settings.seed, number])):
            samples[name].append(found)
    if not samples["surface"]:
        raise InputError("The net finds no liver in the training scans. Check the labels, or train for more steps.")
    progress("Boosting", 0.95)
    return {"net": weights, **{name: fit_trees(found, settings, DEPTHS[name]) for name, found in samples.items()}}


def train_net(
    cases: list[Case], settings: TrainingSettings, checkpoint: Path, progress: Progress
) -> dict[str, np.ndarray]:
    sources = []
    for case in cases:
        progress("Reading scans", 0)
        sources.append(PatchSource.of(case.canvas(SOURCE_SPACING_MM), case.lesions_known))
    trainer = NetTrainer(DESIGN.net, settings.steps, settings.seed)
    return trainer.run(liver_lesson(sources, chances(cases)), checkpoint, fingerprint(cases), progress)


def sample_case(
    case: Case,
    weights: Mapping[str, np.ndarray],
    views: int,
    rng: np.random.Generator,
    features: Callable[[Context, Overview, np.ndarray], np.ndarray] = lambda context, _, at: context.features(at),
) -> Iterator[tuple[str, Samples]]:
    """Samples of the scan as it is, and of repainted and stretched views, where the net errs as on new scans."""
    original = case.canvas()
    model = Model({f"net/{name}": array for name, array in weights.items()}, {"format": FORMAT, **DESCRIPTION})
    weight = min(1.0, 4 / original.spacing_mm.max()) ** 2  # thick slices say little of where the surface is
    for view in range(views):
        canvas, spacing_mm = dataclasses.replace(original), original.spacing_mm
        if view:
            repaint(canvas, rng)
            spacing_mm = spacing_mm * np.exp(rng.normal(0, 0.08, 3))
        grid = Grid.upright(canvas.hu.shape, spacing_mm)
        overview = Overview(Volume(canvas.hu, grid), model)
        try:
            context = Context.of(overview)
        except NoLiverError:
            continue
        for name, band, truth, logit in (
            ("surface", context.surface_band(), canvas.liver, context.liver_logit),
            ("lesion", context.lesion_band(), canvas.lesion, context.lesion_logit),
        ):
            voxels = np.sort(rng.permutation(band)[: int(weight * _SAMPLES[name])])
            fine_truth = resample(Volume(truth, grid), context.image.volume.grid).voxels.take(voxels)
            firm_truth = np.clip(2 * fine_truth - 0.5, 0, 1)
            yield name, Samples(features(context, overview, voxels), firm_truth, logit.take(voxels))


def fit_trees(samples: list[Samples], settings: TrainingSettings, depth: int) -> dict[str, np.ndarray]:
    features, truth, baseline = (np.concatenate(arrays, axis=-1) for arrays in zip(*samples))
    return trees.fit(features, truth, baseline, settings.rounds, depth, settings.seed)
