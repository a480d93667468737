"""`fused` on the labelled scans that it never saw, and overlays of the unlabelled ones."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from LiverRandomWalkLib import evaluate, read, segment
from LiverRandomWalkLib.analysis.metrics import on_one_grid
from LiverRandomWalkLib.core.structures import LIVER
from LiverRandomWalkLib.imaging.morphology import dilate, erode
from LiverRandomWalkLib.io.masks import read_mask
from LiverRandomWalkLib.report.slices import contact_sheet

from .scans import Labelled, held_out, markdown, test_scans

_PHASE_SLICES_MM = 5.0


def _table(cases: list[Labelled], title: str, output: Path) -> list[list[object]]:
    rows, values = [], []

    def cells(found: np.ndarray) -> list[str]:
        return [f"{found[0]:.3f}", f"{100 * found[1]:+.1f} %", f"{found[2]:.2f}", f"{found[3]:.1f}", f"{found[4]:.1f}"]

    for case in cases:
        result = segment(case.scan)
        m = evaluate(result, case.labels)
        values.append([m.dice, m.rvd, m.asd_mm, m.msd_mm, m.sliver07])
        rows.append([case.name, *cells(np.array(values[-1])), result.status])
        reference = read_mask(case.labels).masks[LIVER]
        contact_sheet(case.scan, result.segmentation, 250, 6, 8, reference).save(output / f"{case.name}.png")
    mean = cells(np.mean(values, axis=0))
    mean[1] += f" (absolute {100 * np.abs(values)[:, 1].mean():.1f} %)"
    return [*rows, [f"**{title}**", *mean, ""]]


def _errors(cases: list[Labelled]) -> str:
    """The wrong volume by kind. A rim is what disappears under one erosion of about 1.5 mm, or one slice."""
    sizes = []
    for case in cases:
        result = segment(case.scan)
        found, true, grid = on_one_grid(result.segmentation[LIVER], read_mask(case.labels).masks[LIVER])
        steps, row = max(round(1.5 / grid.spacing_mm[1]), 1), []
        for wrong in (found & ~true, true & ~found):
            thick = (
                dilate(erode(wrong, steps, (1, 2)) & (erode(wrong, 1, (0,)) | (grid.spacing_mm[0] > 4)), steps + 1)
                & wrong
            )
            row += [grid.volume_ml(wrong & ~thick), grid.volume_ml(thick)]
        sizes.append(row)
    kinds = ("thin rim, too much", "thick parts, too much", "thin rim, too little", "thick parts, too little")
    return markdown(
        ["wrong volume", "mean mL"], ([kind, f"{ml:.0f}"] for kind, ml in zip(kinds, np.mean(sizes, axis=0)))
    )


def _unlabelled(data: Path, output: Path) -> str:
    rows = []
    for patient in [*sorted((data / "unlabelled").iterdir()), data / "dicom"]:
        cells, comparable = [], []
        for path in sorted(patient.iterdir()):
            scan = read(path)
            result, phase = segment(scan), path.name.split(".")[0]
            if result.segmentation:
                contact_sheet(scan, result.segmentation, 250, 6, 8).save(output / f"{patient.name}-{phase}.png")
            cells.append(f"{phase} {result.liver_ml or 0:.0f} ({result.status})")
            if result.liver_ml and scan.grid.spacing_mm.max() <= _PHASE_SLICES_MM + 0.01:
                comparable.append(result.liver_ml)
        rows.append(
            [
                patient.name,
                ", ".join(cells),
                f"{100 * np.ptp(comparable) / np.mean(comparable):.1f} %" if len(comparable) > 1 else "",
            ]
        )
    return markdown(["patient", "mL (status)", "range between phases, slices up to 5 mm"], rows)


def run(data: Path, output: Path) -> str:
    rows = _table(held_out(data), "held out, mean", output) + _table(test_scans(data), "test, mean", output)
    return (
        markdown(["scan", "Dice", "volume error", "ASD, mm", "MSD, mm", "SLIVER07", "status"], rows)
        + "\n"
        + _errors(held_out(data) + test_scans(data))
        + "\n"
        + _unlabelled(data, output)
    )
