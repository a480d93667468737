"""`fused` on the labelled scans that it never saw, and overlays of the unlabelled ones."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from LiverRandomWalkLib import evaluate, read, segment
from LiverRandomWalkLib.analysis.metrics import on_one_grid
from LiverRandomWalkLib.core.structures import LIVER
from LiverRandomWalkLib.imaging.morphology import dilate, erode
from LiverRandomWalkLib.imaging.resample import resample
from LiverRandomWalkLib.io.masks import read_mask
from LiverRandomWalkLib.report.slices import contact_sheet
from training.scans import LEFT_OUT, cava_of

from .scans import Labelled, dice, held_out, markdown, test_scans, unseen

_THICK_SLICES_MM = (5.0, 7.5, 10.0)


def _table(groups: dict[str, list[Labelled]], output: Path) -> str:
    rows, every = list[list[object]](), list[list[float]]()

    def cells(name: str, values: list[list[float]]) -> list[object]:
        digits = zip(np.mean(values, axis=0), (".3f", ".3f", "+.1f", ".2f", ".1f", ".1f"))
        return [name, *(format(value, form) for value, form in digits)]

    for title, cases in groups.items():
        for case in cases:
            result, elsewhere = segment(case.scan), ~cava_of(case.scan)
            assert result.mask is not None
            m, beside_cava = (
                evaluate(result, case.labels),
                (own.voxels * elsewhere for own in (result.mask, case.labels)),
            )
            every.append([m.dice, dice(*beside_cava), 100 * m.rvd, m.asd_mm, m.msd_mm, m.sliver07])
            rows.append([*cells(case.name, every[-1:]), result.status])
            reference = read_mask(case.labels).masks[LIVER]
            contact_sheet(case.scan, result.segmentation, 250, 6, 8, reference).save(output / f"{case.name}.png")
        rows.append([*cells(f"**{title}**", every[-len(cases) :]), ""])
    header = ["scan", "Dice", "without the cava", "volume error, %", "ASD, mm", "MSD, mm", "SLIVER07", "status"]
    return markdown(header, [*rows, [*cells("**all nine**", every), ""]])


def _thick_slices(data: Path) -> str:
    """Scans with true values in thin slices, averaged into thick ones as a scanner would."""
    paths = [case.folder / "ct.nii.gz" for case in test_scans(data)]
    paths += [
        data / "unlabelled" / patient / f"{phase}.nii.gz" for patient in LEFT_OUT for phase in ("arterial", "portal")
    ]
    changes = {}
    for path in paths:
        scan = read(path)
        thick = [resample(scan, scan.grid.covering([mm, *scan.grid.spacing_mm[1:]])) for mm in _THICK_SLICES_MM]
        thin_ml, *thick_ml = (segment(own).liver_ml or np.nan for own in (scan, *thick))
        changes[f"{path.parent.name} {path.name.split('.')[0]}"] = 100 * (np.array(thick_ml) / thin_ml - 1)
    changes["**mean**"] = np.mean(list(changes.values()), axis=0)
    rows = ([name, *(f"{value:+.1f}" for value in values)] for name, values in changes.items())
    return markdown(["scan", *(f"volume at {mm:g} mm, %" for mm in _THICK_SLICES_MM)], rows)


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
        for path in sorted(patient.iterdir()):
            scan = read(path)
            result, phase = segment(scan), path.name.split(".")[0]
            if result.segmentation:
                contact_sheet(scan, result.segmentation, 250, 6, 8).save(output / f"{patient.name}-{phase}.png")
            rows.append([patient.name, phase, f"{result.liver_ml or 0:.0f}", result.status])
    return markdown(["patient", "phase", "liver, mL", "status"], rows)


def run(data: Path, output: Path) -> str:
    labelled = _table({"validation, mean": held_out(data), "test, mean": test_scans(data)}, output)
    return "\n".join([labelled, _errors(unseen(data)), _thick_slices(data), _unlabelled(data, output)])
