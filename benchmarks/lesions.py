"""Automatic lesion candidates, and lesions from one stroke."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage

from LiverRandomWalkLib import Result, Volume, segment
from LiverRandomWalkLib.analysis.lesions import axial_diameter_mm
from LiverRandomWalkLib.case.session import Session
from LiverRandomWalkLib.core.options import Options
from LiverRandomWalkLib.core.patch import bounds
from LiverRandomWalkLib.core.structures import LESIONS
from training.scans import LEFT_OUT

from .scans import Labelled, dice, markdown, unseen
from .simulated_user import dab, line, plus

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


def one_stroke(session: Session, labels: Volume) -> Iterator[list[float]]:
    """The Dice of each lesion of 2 cm or more from a line across it and from a dab, with no automatic candidates."""
    box = bounds(labels.voxels == LESIONS.label)
    parts = ndimage.label(labels.voxels[box] == LESIONS.label)[0] if box[0].stop else np.zeros((1, 1, 1), int)
    for number, part in enumerate(ndimage.find_objects(parts), 1):
        if axial_diameter_mm(Volume(parts[part] == number, labels.grid.crop(box).crop(part))) >= MIN_STROKE_MM:
            true = np.zeros(labels.grid.shape, bool)
            true[box] = parts == number
            masks = (session.result(plus(None, stroke(true, labels.grid), LESIONS)).mask for stroke in (line, dab))
            yield [0.0 if mask is None else dice(mask.voxels == LESIONS.label, true) for mask in masks]


def _labelled(data: Path) -> str:
    rows, automatic, false, strokes = [], [], [], []

    def means(scores: list[list[float]]) -> list[object]:
        return [len(scores), *(f"{value:.2f}" for value in np.mean(scores, axis=0))] if scores else [0, "", ""]

    for case in (case for case in unseen(data) if case.name not in UNLABELLED):
        session = Session(case.scan, Options(lesions=True))
        score, count = candidates(session.result(), case)
        session.groups = ()
        own = list(one_stroke(session, case.labels))
        automatic += [] if score is None else [score]
        false.append(count or 0)
        strokes += own
        tumour_ml = case.labels.grid.volume_ml(case.labels.voxels == LESIONS.label)
        rows.append([case.name, f"{tumour_ml:.1f}", "" if score is None else f"{score:.2f}", count, *means(own)])
    rows.append(["**mean**", "", f"{np.mean(automatic):.2f}", f"{np.mean(false):.1f}", *means(strokes)])
    header = ["scan", "tumour, mL", "automatic Dice", "false candidates"]
    return markdown([*header, "lesions of 2 cm or more", "Dice from a line", "from a dab"], rows)


def _phases(data: Path) -> str:
    rows = []
    for patient in (folder for folder in sorted((data / "unlabelled").iterdir()) if folder.name in LEFT_OUT):
        results = [segment(patient / f"{phase}.nii.gz", lesions=True) for phase in ("arterial", "portal")]
        volumes_ml = [sum(lesion.volume_ml for lesion in result.lesions or ()) for result in results]
        apart = 100 * (1 - min(volumes_ml) / max(*volumes_ml, 1))
        rows.append([patient.name, *(f"{value:.0f}" for value in (*volumes_ml, apart))])
    return markdown(
        ["patient", "candidates in arterial phase, mL", "in portal phase, mL", "the less is lower by, %"], rows
    )


def run(data: Path, output: Path) -> str:
    return _labelled(data) + "\n" + _phases(data)
