"""Accuracy and status on degraded scans."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage

from LiverRandomWalkLib import Result, Volume, segment
from LiverRandomWalkLib.core.structures import LIVER
from LiverRandomWalkLib.imaging.morphology import largest

from .conditions import CONDITIONS, scan_of
from .scans import Labelled, dice, markdown, unseen

WRONG, GOOD, ALLOWED_FALL = 0.92, 0.95, 0.02
#: A leak is one piece of this size, further than the rim from the reference. A place this near to it names it.
LEAK_ML, _RIM_MM, _NEAR_MM = 10.0, 4.0, 15.0


def degraded(cases: list[Labelled]) -> Iterator[tuple[str, str, Volume, np.ndarray]]:
    """Each scan's name, a condition, the changed scan and its true liver."""
    for number, case in enumerate(cases):
        original = case.canvas()
        for name, change in CONDITIONS.items():
            canvas = dataclasses.replace(original)
            change(canvas, np.random.default_rng(number))
            if len(canvas.hu) >= 4:
                yield case.name, name, scan_of(canvas), canvas.liver > 0.5


def _leak_is_listed(result: Result, truth: np.ndarray) -> list[bool]:
    """Nothing if the result has no leak, and else whether its largest is among the places to check."""
    liver = result.segmentation[LIVER]
    away_mm = ndimage.distance_transform_edt(~truth[liver.box], liver.grid.spacing_mm)
    leak = liver.like(largest(liver.voxels & (away_mm > _RIM_MM)))
    if leak.volume_ml < LEAK_ML:
        return []
    places = [finding.point for finding in result.findings if "another organ" in finding.text]
    return [any(np.linalg.norm(leak.points() - place, axis=1).min() < _NEAR_MM for place in places)]


def run(data: Path, output: Path) -> str:
    found, leaks, unlisted = {}, [], list[str]()
    for scan_name, condition, scan, truth in degraded(unseen(data)):
        result = segment(scan)
        found[condition, scan_name] = 0.0 if result.mask is None else dice(result.mask.voxels, truth), result
        for is_listed in [] if result.mask is None else _leak_is_listed(result, truth):
            leaks.append(is_listed)
            unlisted += [] if is_listed else [f"{scan_name}, {condition} ({result.status})"]
    rows = []
    for condition in CONDITIONS:
        own = [
            (score, found["unchanged", name][0] - score, result.status)
            for (kind, name), (score, result) in found.items()
            if kind == condition
        ]
        scores, statuses = [score for score, _, _ in own], [status for _, _, status in own]
        missed = sum(fall > ALLOWED_FALL and status == "ok" for _, fall, status in own)
        figures = ["", ""] if condition == "no liver" else [f"{np.mean(scores):.3f}", f"{min(scores):.3f}"]
        rows.append([condition, *figures, *(statuses.count(own) for own in ("ok", "review", "failed")), missed])
    wrong = [(score, result) for (kind, _), (score, result) in found.items() if score < WRONG and kind != "no liver"]
    good = [result for score, result in found.values() if score >= GOOD and not result.cut_off]
    passed = [f"{score:.3f}" for score, result in wrong if result.status == "ok"]
    flagged = sum(result.status != "ok" for result in good)
    listed = f" ({', '.join(passed)})" if passed else ""
    return (
        markdown(
            ["condition", "mean Dice", "lowest", "ok", "review", "failed", "`ok` yet over 0.02 below unchanged"], rows
        )
        + f"\nResults under Dice {WRONG}: {len(wrong)}, of which `ok`: {len(passed)}{listed}. "
        + f"Whole livers at Dice {GOOD} or more: {len(good)}, of which flagged: {flagged}. "
        + f"Leaks over {LEAK_ML:.0f} mL: {len(leaks)}, of which among the places to check: {sum(leaks)}. "
        + f"The others: {'; '.join(unlisted)}.\n"
    )
