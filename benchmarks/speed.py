"""Every feature through each interface, on a small scan, a usual one and one with ten times the slices.

LIVER_RANDOM_WALK_SLICER_PYTHON names a Python with the `slicer-test` extra, for the Slicer logic's column.
"""

from __future__ import annotations

import functools
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.analysis.metrics import comparison
from LiverRandomWalkLib.analysis.planner import Planner
from LiverRandomWalkLib.analysis.resection import resection_of
from LiverRandomWalkLib.case.session import Session
from LiverRandomWalkLib.core.patch import Patch
from LiverRandomWalkLib.core.structures import LIVER, NOT_LIVER
from LiverRandomWalkLib.imaging.mesh import surface_of
from LiverRandomWalkLib.imaging.resample import nearest
from LiverRandomWalkLib.io.images import write_image
from LiverRandomWalkLib.io.seeds import seed_image
from Testing.dicom_files import write_series

from .scans import ROOT, Labelled, markdown
from .simulated_user import dab, deepest, plus
from .timing import COMMAND, process, seconds

_EXPORTS = {".nii.gz": None, ".seg.nrrd": None, ".stl": None, " SEG.dcm": "seg", " RTSTRUCT.dcm": "rtstruct"}


def _prepare(case: Labelled, slices: int, folder: Path) -> None:
    """The scan, its reference, a DICOM copy and a plane through the liver."""
    scan, labels = case.scan, case.labels
    if slices > 1:
        thin = scan.grid.covering(scan.grid.spacing_mm / [slices, 1, 1])
        scan, labels = nearest(scan, thin), nearest(labels, thin)
    write_image(scan, folder / "ct.nii.gz")
    write_image(labels, folder / "reference.nii.gz")
    write_series(scan, folder / "dicom")
    centre = case.labels.grid.points(np.argwhere(case.labels.voxels)).mean(axis=0).tolist()
    plane = {"type": "Plane", "center": centre, "normal": [1, 0.3, 0], "controlPoints": [{}]}
    (folder / "cut.mrk.json").write_text(json.dumps({"markups": [plane]}))


def _python(folder: Path) -> dict[str, float]:
    times = {
        "read NIfTI": seconds(lambda: lib.read(folder / "ct.nii.gz")),
        "read DICOM": seconds(lambda: lib.read(folder / "dicom")),
    }
    scan, reference = lib.read(folder / "dicom"), lib.read(folder / "reference.nii.gz")
    reference = lib.Volume(reference.voxels > 0, reference.grid)
    for method in ("fused", "texture", "anatomy"):
        times[f"segment, {method}"] = seconds(functools.partial(lib.segment, scan, method=method))
    times["segment with lesions"] = seconds(lambda: lib.segment(scan, lesions=True))
    times["segment, all structures"] = seconds(lambda: lib.segment(scan, structures="all"))
    session = Session(scan)
    result = edited = session.result()
    edits, edit_times, strokes = None, [], []
    for _ in range(5):
        assert edited.mask is not None
        missed, extra = (reference.voxels > 0) > edited.mask.voxels, (reference.voxels > 0) < edited.mask.voxels
        wrong, seed = max((missed, LIVER), (extra, NOT_LIVER), key=lambda pair: deepest(pair[0], scan.grid)[0])
        strokes.append((dab(wrong, scan.grid), seed))
        edits, start = plus(edits, *strokes[-1]), time.perf_counter()
        edited = session.result(edits)
        edit_times.append(time.perf_counter() - start)
    assert edits is not None
    write_image(seed_image(edits, scan.grid), folder / "seeds.nii.gz")
    (folder / "strokes.json").write_text(json.dumps([(indices.tolist(), seed.label) for indices, seed in strokes]))
    times["seed edit"] = float(np.median(edit_times))
    times["evaluate"] = seconds(lambda: lib.evaluate(result, reference))

    def distance_map() -> None:
        distances = comparison(result.segmentation[LIVER], Patch.of(reference)).distances
        assert distances is not None
        distances.at(surface_of(result.segmentation[LIVER]).points)

    times["distance map"] = seconds(distance_map)
    planner, centre = Planner(result), result.segmentation[LIVER].volume.grid.corners().mean(axis=0)
    planes = [lib.Plane(tuple(centre + shift_mm), (1, 0.3, 0)) for shift_mm in range(6)]
    times["plane"] = seconds(lambda: resection_of(planner, lib.Plan(planes=(planes.pop(),), keep="left")), 5)
    for suffix, kind in _EXPORTS.items():
        times[f"export {suffix.strip()}"] = seconds(
            functools.partial(lib.write, result, folder / f"liver{suffix}", format=kind)
        )
    times["report"] = seconds(
        lambda: lib.write_report(scan, result, folder / "r.html", planes=planes, keep="left", reference=reference)
    )
    return times


def _command_line(folder: Path) -> dict[str, tuple[float, float]]:
    ct, mask, reference, out = (
        folder / name for name in ("ct.nii.gz", "liver.nii.gz", "reference.nii.gz", "out.nii.gz")
    )
    cut = ["--planes", folder / "cut.mrk.json", "--keep", "left"]
    (folder / "cases.csv").write_text("path\nct.nii.gz\n")
    commands: dict[str, list[object]] = {
        **{
            f"segment, {method}": ["segment", ct, "-o", out, "--method", method]
            for method in ("fused", "texture", "anatomy")
        },
        "segment with lesions": ["segment", ct, "-o", out, "--lesions"],
        "segment, all structures": ["segment", ct, "-o", folder / "all.nii.gz", "--structures", "all"],
        "right hepatectomy": ["measure", ct, folder / "all.nii.gz", "--remove", "right-hepatectomy"],
        "segment from DICOM": ["segment", folder / "dicom", "-o", out],
        "seed edit": ["segment", ct, "-o", folder / "edited.nii.gz", "--seeds", folder / "seeds.nii.gz"],
        "evaluate": ["evaluate", mask, reference],
        "plane": ["measure", ct, mask, *cut],
        **{
            f"export {suffix.strip()}": [
                "export",
                folder / "dicom" if kind else ct,
                mask,
                "-o",
                folder / f"out{suffix}",
                *(["--format", kind] if kind else []),
            ]
            for suffix, kind in _EXPORTS.items()
        },
        "report": ["report", ct, mask, "-o", folder / "r.html", "--reference", reference, *cut],
        "batch of one": ["batch", folder / "cases.csv", "-o", folder / "batch"],
        "--help": ["--help"],
    }
    return {name: process(*COMMAND, *arguments) for name, arguments in commands.items()}


def _slicer(folder: Path, grow_cut: bool) -> dict[str, float]:
    python = os.environ.get("LIVER_RANDOM_WALK_SLICER_PYTHON")
    if not python:
        return {}
    command = [python, "-m", "benchmarks.in_slicer", str(folder), *["--grow-cut"] * grow_cut]
    return json.loads(subprocess.check_output(command, cwd=ROOT, stderr=subprocess.DEVNULL).splitlines()[-1])


def _stages(case: Labelled) -> str:
    marks = [("Reading the file", time.perf_counter())]
    lib.segment(case.folder / "ct.nii.gz", progress=lambda stage, _: marks.append((stage, time.perf_counter())))
    spent: dict[str, float] = {}
    for (stage, start), (_, end) in zip(marks, marks[1:]):
        spent[stage] = spent.get(stage, 0) + end - start
    return markdown(["stage of `segment`", "seconds"], ([stage, f"{value:.2f}"] for stage, value in spent.items()))


def run(data: Path, output: Path) -> str:
    usual = Labelled(data / "test" / "ircad_17")
    sizes, columns = [(Labelled(data / "train" / "msd03_041"), 1), (usual, 1), (usual, 10)], []
    for case, slices in sizes:
        with tempfile.TemporaryDirectory() as name:
            _prepare(case, slices, Path(name))
            columns.append(
                (_python(Path(name)), _command_line(Path(name)), _slicer(Path(name), case is usual and slices == 1))
            )
    rows = []
    for feature in dict.fromkeys(name for times in columns[1] for name in times):
        python, slicer = [column[0].get(feature) for column in columns], [column[2].get(feature) for column in columns]
        command = [column[1].get(feature) for column in columns]
        cells = [python, [pair and pair[0] for pair in command], slicer]
        memory = " / ".join(f"{pair[1]:.0f}" for pair in command if pair)
        rows.append([feature, *(" / ".join(f"{value:.2f}" for value in values if value) for values in cells), memory])
    header = ["seconds: small / usual / ten times", "Python", "command line", "Slicer logic", "command line, peak MB"]
    return markdown(header, rows) + "\n" + _stages(usual)
