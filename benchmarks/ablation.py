"""What each stage of `fused` adds."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from LiverRandomWalkLib import Volume, evaluate, segment
from LiverRandomWalkLib.imaging.filters import sigmoid
from LiverRandomWalkLib.imaging.resample import resample
from LiverRandomWalkLib.landmarks.overview import Overview
from LiverRandomWalkLib.methods.fused.context import Context
from LiverRandomWalkLib.methods.fused.recipe import without_holes_or_crumbs

from .scans import Labelled, held_out, markdown, test_scans


def _masks(case: Labelled) -> dict[str, Volume | None]:
    overview = Overview(case.scan)
    first = Context.of(overview)
    both, grid = first.refined(overview), first.image.volume.grid
    logits = {
        "first net": first.liver_logit,
        "second net, near the first one's liver": both.other_opinions[0],
        "both nets": both.liver_logit,
    }
    masks: dict[str, Volume | None] = {}
    for stage, logit in logits.items():
        share = Volume(sigmoid(without_holes_or_crumbs(logit, grid.voxel_ml)), grid)
        masks[stage] = Volume(resample(share, case.scan.grid).voxels > 0.5, case.scan.grid)
    return {**masks, "both nets and the walker (shipped)": segment(case.scan).mask}


def run(data: Path, output: Path) -> str:
    rows: dict[str, list[str]] = {}
    for cases in (held_out(data), test_scans(data)):
        scores = [
            {stage: evaluate(mask, case.labels) for stage, mask in _masks(case).items() if mask} for case in cases
        ]
        for stage in scores[0]:
            mean_dice, asd_mm = np.mean([(own[stage].dice, own[stage].asd_mm) for own in scores], axis=0)
            rows.setdefault(stage, [stage]).extend([f"{mean_dice:.4f}", f"{asd_mm:.2f}"])
    return markdown(["stage", "validation: Dice", "ASD, mm", "test: Dice", "ASD, mm"], rows.values())
