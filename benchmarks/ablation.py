"""What each stage of `fused` adds. It trains the trees again without anatomy, so it needs the `train` extra."""

from __future__ import annotations

import dataclasses
from pathlib import Path

import numpy as np

from LiverRandomWalkLib import Volume, evaluate, segment
from LiverRandomWalkLib.io.model_files import load_model
from LiverRandomWalkLib.methods.fused import boosted, one_solid
from LiverRandomWalkLib.methods.survey import survey
from LiverRandomWalkLib.preprocess.intensity import sigmoid
from LiverRandomWalkLib.preprocess.resample import resample
from LiverRandomWalkLib.workflows.training import fused
from LiverRandomWalkLib.workflows.training.cases import TRAIN, read_cases
from LiverRandomWalkLib.workflows.training.settings import TrainingSettings

from .scans import ROOT, held_out, markdown, test_scans, unseen


def _trees_without_anatomy(data: Path, net: dict[str, np.ndarray], names: list[str]) -> dict[str, np.ndarray]:
    settings, blind = TrainingSettings(), np.array([not name.startswith("anatomy") for name in names])
    samples = [
        dataclasses.replace(found, features=found.features * blind[:, None])
        for number, case in enumerate(c for c in read_cases(ROOT / "training" / "split.csv", data) if c.split == TRAIN)
        for name, found in fused.sample_case(case, net, settings.views, np.random.default_rng([settings.seed, number]))
        if name == "surface"
    ]
    return fused.fit_trees(samples, settings, fused.DEPTHS["surface"])


def run(data: Path, output: Path) -> str:
    model, blind, scores = load_model(None, "fused"), None, []
    for case in unseen(data):
        seen = survey(case.scan, model.part("net"))
        context, band = seen.context, seen.surface_band()
        blind = blind or _trees_without_anatomy(
            data, model.part("net"), [name for name, *_ in context.named_features(band[:1])]
        )
        logits = [
            context.liver_logit,
            *(boosted(context, context.liver_logit, band, trees) for trees in (blind, model.part("surface"))),
        ]
        shares = (Volume(sigmoid(one_solid(logit, seen.lattice.voxel_ml)), context.scan.grid) for logit in logits)
        masks = [Volume(resample(share, case.scan.grid).voxels > 0.5, case.scan.grid) for share in shares]
        scores.append(
            [(m.dice, m.asd_mm) for m in (evaluate(mask, case.labels) for mask in (*masks, segment(case.scan)))]
        )
    stages = ("net", "+ trees, without dome and rib cage", "+ dome and rib cage", "+ walker")
    means = [np.mean(part, axis=0) for part in (scores[: len(held_out(data))], scores[-len(test_scans(data)) :])]
    rows = [
        [stage, *(text for mean in means for text in (f"{mean[n, 0]:.4f}", f"{mean[n, 1]:.2f}"))]
        for n, stage in enumerate(stages)
    ]
    return markdown(["stage", "held out: Dice", "ASD, mm", "test: Dice", "ASD, mm"], rows)
