"""What each stage of `fused` adds. It trains the trees again with anatomy, so it needs the `train` extra."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from LiverRandomWalkLib import Volume, evaluate, segment
from LiverRandomWalkLib.core.options import TrainingSettings
from LiverRandomWalkLib.imaging.filters import sigmoid
from LiverRandomWalkLib.imaging.resample import resample
from LiverRandomWalkLib.io.models import load_model
from LiverRandomWalkLib.landmarks.overview import Overview
from LiverRandomWalkLib.methods.fused.features import Context
from LiverRandomWalkLib.methods.fused.recipe import boosted, without_holes_or_crumbs
from LiverRandomWalkLib.networks import trees
from LiverRandomWalkLib.training import fused
from LiverRandomWalkLib.training.cases import TRAIN, read_cases

from .scans import ROOT, held_out, markdown, test_scans, unseen


def _with_anatomy(context: Context, overview: Overview, voxels: np.ndarray) -> np.ndarray:
    """The shipped features, and as two more rows of bytes the height below the dome and the depth in the rib cage."""
    landmarks, grid = overview.landmarks, context.image.volume.grid
    points = grid.points(np.column_stack(np.unravel_index(voxels, grid.shape)))
    top = grid.corners()[:, 2].max() if landmarks.dome_point is None else landmarks.dome_point[2]
    places = np.rint(landmarks.grid.indices(points)).astype(int).clip(0, np.array(landmarks.grid.shape) - 1)
    extra = np.array([top - points[:, 2] + 30, 2 * landmarks.cage_depth_mm[tuple(places.T)] + 40])
    return np.vstack([context.features(voxels), extra.clip(0, 255).astype(np.uint8)])


def _trees_with_anatomy(data: Path, net: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    settings = TrainingSettings()
    samples = [
        found
        for number, case in enumerate(c for c in read_cases(ROOT / "training" / "split.csv", data) if c.split == TRAIN)
        for name, found in fused.sample_case(
            case, net, settings.views, np.random.default_rng([settings.seed, number]), _with_anatomy
        )
        if name == "surface"
    ]
    return fused.fit_trees(samples, settings, fused.DEPTHS["surface"])


def run(data: Path, output: Path) -> str:
    model, scores = load_model(None, "fused"), []
    anatomical = _trees_with_anatomy(data, model.part("net"))
    for case in unseen(data):
        overview = Overview(case.scan)
        context = Context.of(overview)
        band, grid = context.surface_band(), context.image.volume.grid
        logits = [
            context.liver_logit,
            boosted(context, context.liver_logit, band, model.part("surface")),
            context.liver_logit.copy(),
        ]
        logits[-1].ravel()[band] += trees.score(anatomical, _with_anatomy(context, overview, band))
        shares = (Volume(sigmoid(without_holes_or_crumbs(logit, grid.voxel_ml)), grid) for logit in logits)
        masks = [Volume(resample(share, case.scan.grid).voxels > 0.5, case.scan.grid) for share in shares]
        scores.append(
            [(m.dice, m.asd_mm) for m in (evaluate(mask, case.labels) for mask in (*masks, segment(case.scan)))]
        )
    stages = ("net", "net and trees", "the same, with dome and rib cage as features", "net, trees and walker (shipped)")
    means = [np.mean(part, axis=0) for part in (scores[: len(held_out(data))], scores[-len(test_scans(data)) :])]
    rows = [
        [stage, *(text for mean in means for text in (f"{mean[n, 0]:.4f}", f"{mean[n, 1]:.2f}"))]
        for n, stage in enumerate(stages)
    ]
    return markdown(["stage", "held out: Dice", "ASD, mm", "test: Dice", "ASD, mm"], rows)
