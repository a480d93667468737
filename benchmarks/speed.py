"""Every feature through each interface, on four scans. Each figure is the median of rounds that run all in turn.

LIVER_RANDOM_WALK_SLICER_PYTHON names a Python with the `slicer-test` extra, for the Slicer logic's table.
"""

from __future__ import annotations

import functools
import json
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Callable

import numpy as np

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.analysis.metrics import comparison
from LiverRandomWalkLib.analysis.planner import Planner
from LiverRandomWalkLib.analysis.resection import resection_of
from LiverRandomWalkLib.case.session import Session
from LiverRandomWalkLib.core.options import METHODS
from LiverRandomWalkLib.core.patch import Patch
from LiverRandomWalkLib.core.structures import LIVER
from LiverRandomWalkLib.imaging.mesh import surface_of
from LiverRandomWalkLib.io.seeds import read_seeds

from .scans import ROOT, markdown
from .speed_inputs import EXPORTS, prepare_all
from .timing import COMMAND, ROUNDS, process, seconds

#: For each feature, its seconds and perhaps a second figure.
Figures = Mapping[str, Sequence[float]]


def in_python(folder: Path) -> Figures:
    scan, reference = lib.read(folder / "dicom"), lib.read(folder / "reference.nii.gz")
    session, edits = Session(scan), read_seeds(folder / "seeds.nii.gz", scan.grid)[0]
    result, everything = session.result(), lib.read_result(scan, folder / "all.nii.gz")
    planner, liver = Planner(result), result.segmentation[LIVER]
    plane = lib.Plane(tuple(liver.volume.grid.corners().mean(axis=0)), (1, 0.3, 0))

    def distance_map() -> None:
        distances = comparison(liver, Patch.of(reference)).distances
        assert distances is not None
        distances.at(surface_of(liver).points)

    def plan(**choices: object) -> Callable[[], object]:
        return lambda: resection_of(Planner(everything), lib.Plan(**choices))

    calls: dict[str, Callable[[], object]] = {
        "read NIfTI": lambda: lib.read(folder / "ct.nii.gz"),
        "read DICOM": lambda: lib.read(folder / "dicom"),
        **{f"segment, {name}": functools.partial(lib.segment, scan, method=name) for name in METHODS},
        "segment with lesions": lambda: lib.segment(scan, lesions=True),
        "segment, all structures": lambda: lib.segment(scan, structures="all"),
        "seed edit": lambda: session.result(edits),
        "evaluate": lambda: lib.evaluate(result, reference),
        "distance map": distance_map,
        "plane": lambda: resection_of(planner, lib.Plan(planes=(plane,), keep="left")),
        "right hepatectomy": plan(remove="right-hepatectomy"),
        "wedge": plan(wedges="1:10"),
    }
    for name, (file, kind) in EXPORTS.items():
        calls[name] = functools.partial(lib.write, result, folder / f"python{file}", format=kind, overwrite=True)
    options = {"planes": [plane], "keep": "left", "reference": reference, "overwrite": True}
    calls["report"] = functools.partial(lib.write_report, scan, result, folder / "python.html", **options)
    return {name: [seconds(call)] for name, call in calls.items()}


def commands(folder: Path, output: Path) -> dict[str, list[object]]:
    ct, mask, everything, reference = (folder / f"{name}.nii.gz" for name in ("ct", "liver", "all", "reference"))
    cut, hepatectomy = ["--planes", folder / "cut.mrk.json", "--keep", "left"], ["--remove", "right-hepatectomy"]
    to_mask, to_page = ["-o", output / "m.nii.gz", "--overwrite"], ["-o", output / "r.html", "--overwrite"]
    exports = {
        name: ["export", folder / "dicom" if kind else ct, mask, "-o", output / f"e{file}"]
        + (["--format", kind] if kind else [])
        for name, (file, kind) in EXPORTS.items()
    }
    return {
        **{f"segment, {name}": ["segment", ct, *to_mask, "--method", name] for name in METHODS},
        "segment with lesions": ["segment", ct, *to_mask, "--lesions"],
        "segment, all structures": ["segment", ct, "-o", output / "all.nii.gz", "--structures", "all"],
        "segment from DICOM": ["segment", folder / "dicom", *to_mask],
        "segment with seeds": ["segment", ct, *to_mask, "--seeds", folder / "seeds.nii.gz"],
        "evaluate": ["evaluate", mask, reference],
        "measure another tool's mask": ["measure", ct, reference],
        "plane": ["measure", ct, mask, *cut],
        "right hepatectomy": ["measure", ct, everything, *hepatectomy],
        "right hepatectomy, from the liver alone": ["measure", ct, mask, *hepatectomy],
        "wedge": ["measure", ct, everything, "--wedge", "1:10"],
        **exports,
        "export SEG, all structures": ["export", folder / "dicom", everything, "-o", output / "a.dcm", *hepatectomy],
        "export .seg.nrrd, all structures": ["export", ct, everything, "-o", output / "a.seg.nrrd", *hepatectomy],
        "report from that .seg.nrrd": ["report", ct, output / "a.seg.nrrd", *to_page, *hepatectomy],
        "report from that SEG": ["report", ct, output / "a.dcm", *to_page, *hepatectomy],
        "report": ["report", ct, mask, *to_page, "--reference", reference, *cut],
        "batch of one": ["batch", folder / "cases.csv", "-o", output / "batch"],
        "--help": ["--help"],
    }


def on_the_command_line(folder: Path) -> Figures:
    with tempfile.TemporaryDirectory() as output:
        return {name: process(*COMMAND, *arguments) for name, arguments in commands(folder, Path(output)).items()}


def in_slicer(folder: Path) -> Figures:
    python = os.environ.get("LIVER_RANDOM_WALK_SLICER_PYTHON")
    if not python:
        return {}
    command = [python, "-m", "benchmarks.in_slicer", str(folder)]
    return json.loads(subprocess.check_output(command, cwd=ROOT, stderr=subprocess.DEVNULL).splitlines()[-1])


def _table(
    title: str, interface: Callable[[Path], Figures], folders: Mapping[str, Path], second: tuple[str, str] | None = None
) -> str:
    """`second` is the name and the format of the second figure, which two of the scans show."""
    rounds = [{size: interface(folder) for size, folder in folders.items()} for _ in range(ROUNDS)]
    columns = [(size, 0, f"{size}, s", "{:.2f}") for size in folders]
    if second:
        unit, form = second
        columns += [(size, 1, f"{size}, {unit}", form) for size in ("usual", "tenfold")]
    rows = [
        [feature, *(form.format(np.median([own[size][feature][n] for own in rounds])) for size, n, _, form in columns)]
        for feature in rounds[0]["usual"]
    ]
    return markdown([title, *(heading for _, _, heading, _ in columns)], rows)


def run(data: Path, output: Path) -> str:
    with tempfile.TemporaryDirectory() as name:
        folders = prepare_all(data, Path(name))
        tables = (
            _table("Python", in_python, folders),
            _table("command line", on_the_command_line, folders, ("MB", "{:.0f}")),
            _table("Slicer logic", in_slicer, folders, ("longest freeze", "{:.2f}")),
        )
    return "\n".join(tables)
