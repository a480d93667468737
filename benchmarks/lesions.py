"""Automatic lesion candidates, and lesions from one stroke."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage

from LiverRandomWalkLib import Result, Volume, segment
from LiverRandomWalkLib.analysis.lesions import axial_diameter_mm
from LiverRandomWalkLib.case.session import Session
from LiverRandomWalkLib.core.patch import bounds
from LiverRandomWalkLib.core.structures import LESIONS

from .scans import Labelled, dice, markdown, unseen
from .simulated_user import line, plus

MIN_TUMOUR_ML, MIN_STROKE_MM = 5.0, 20.0
#: Their makers did not label tumours.
UNLABELLED = ("amos_0018", "chaos_03")


def candidates(result: Result, case: Labelled) -> tuple[float | None, int | None]:
    """Dice, if the scan has enough tumour, and the number of candidates that touch none."""
    if case.name in UNLABELLED:
        return None, None
    true = case.labels.voxels == LESIONS.label
    found = np.zeros_like(true) if result.mask is None else result.mask.voxels == LESIONS.label
    box = bounds(found | true, 1) if found.any() else (slice(0, 1),) * 3
    parts, count = ndimage.label(found[box], np.ones((3, 3, 3)))
    false = count - np.count_nonzero(np.unique(parts[true[box]]))
    return dice(found, true) if case.labels.grid.volume_ml(true) >= MIN_TUMOUR_ML else None, false


def one_stroke(session: Session, labels: Volume) -> Iterator[float]:
    """The Dice of each lesion of 2 cm or more, with a stroke across it and no automatic candidates."""
    box = bounds(labels.voxels == LESIONS.label)
    parts = ndimage.label(labels.voxels[box] == LESIONS.label)[0] if box[0].stop else np.zeros((1, 1, 1), int)
    for number, part in enumerate(ndimage.find_objects(parts), 1):
        if axial_diameter_mm(Volume(parts[part] == number, labels.grid.crop(box).crop(part))) >= MIN_STROKE_MM:
            true = np.zeros(labels.grid.shape, bool)
            true[box] = parts == number
            mask = session.result(plus(None, line(true, labels.grid), LESIONS)).mask
            yield 0.0 if mask is None else dice(mask.voxels == LESIONS.label, true)


def run(data: Path, output: Path) -> str:
    rows, automatic, false, strokes = [], [], [], []
    for case in (case for case in unseen(data) if case.name not in UNLABELLED):
        score, count = candidates(segment(case.scan, lesions=True), case)
        own = list(one_stroke(Session(case.scan), case.labels))
        automatic += [] if score is None else [score]
        false.append(count or 0)
        strokes += own
        tumour_ml = case.labels.grid.volume_ml(case.labels.voxels == LESIONS.label)
        rows.append(
            [
                case.name,
                f"{tumour_ml:.1f}",
                "" if score is None else f"{score:.2f}",
                count,
                ", ".join(f"{x:.2f}" for x in own),
            ]
        )
    rows.append(["**mean**", "", f"{np.mean(automatic):.2f}", f"{np.mean(false):.1f}", f"{np.mean(strokes):.2f}"])
    return markdown(
        [
            "scan",
            "tumour, mL",
            "automatic: Dice",
            "false candidates",
            "one stroke: Dice of each lesion of 2 cm or more",
        ],
        rows,
    )
