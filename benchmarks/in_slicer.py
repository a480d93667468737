"""The Slicer logic's part of the speed benchmark. It runs on slicer-core, and prints JSON."""

from __future__ import annotations

import functools
import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from LiverRandomWalkLib import read
from LiverRandomWalkLib.core.patch import bounds
from LiverRandomWalkLib.imaging.morphology import dilate, erode
from Testing.in_slicer.driver import User, add_volume

from .timing import seconds

from LiverRandomWalkShell.logic.workspace import ANATOMY  # isort: skip


def _grow_cut(folder: Path) -> float:
    """A full run in the box around the liver, from seeds deep inside and outside it."""
    liver = read(folder / "reference.nii.gz").voxels > 0
    box = bounds(liver, 15)
    seeds = np.select([erode(liver[box], 8), ~dilate(liver[box], 8)], [1, 2])

    def image(array: np.ndarray) -> Any:
        data = vtk.vtkImageData()
        data.SetDimensions(*array.shape[::-1])
        data.GetPointData().SetScalars(numpy_support.numpy_to_vtk(array.astype(np.int16).ravel(), deep=True))
        return data

    grow = slicer.vtkImageGrowCutSegment()
    grow.SetIntensityVolume(image(read(folder / "ct.nii.gz").voxels[box]))
    grow.SetSeedLabelVolume(image(seeds))
    return seconds(grow.Update)


def _anatomy_and_plans(user: User) -> dict[str, float]:
    logic, panel = user.logic, user.panel
    logic.configure(method="fused", structures=ANATOMY, lesions=True)
    panel.correct.box.collapsed = panel.resection.box.collapsed = True
    slicer.mrmlScene.RemoveNode(logic.seedsNode)
    times = {"segment, all structures": seconds(lambda: user.click(panel.main.segment))}
    user.open(panel.segments)
    handles = logic.borders.show("right_left")

    def drag() -> None:
        handles.SetNthControlPointPosition(0, *np.add(handles.GetNthControlPointPosition(0), (2, 0, 0)))
        user.settle()

    handles.InvokeEvent(handles.PointStartInteractionEvent)
    times["border drag"] = seconds(drag, 7)
    handles.InvokeEvent(handles.PointEndInteractionEvent)
    times["border let go"] = seconds(user.settle)
    panel.segments.box.collapsed = True
    buttons = list(user.open(panel.resection).operations.values())
    times["first plan"] = seconds(lambda: user.click(buttons.pop()))
    times["change of plan"] = seconds(lambda: user.click(buttons.pop()), len(buttons))
    return times


def _review(user: User, folder: Path) -> float:
    """From the click until the next case is in the panel."""
    (folder / "review.csv").write_text("id,path\n" + "".join(f"{number},ct.nii.gz\n" for number in range(4)))
    logic, section, waits = user.logic, user.panel.approval, []
    logic.openRow(logic.batch(str(folder / "review.csv"), str(folder / "review"))[0])
    section.reviewer.text = "Benchmark"
    for _ in range(3):
        user.settle()
        start, shown = time.perf_counter(), logic.volume
        user.click(section.approve, settle=False)
        user.settle(lambda: logic.volume is not shown and not user.panel._timer.isActive())  # noqa: B023
        waits.append(time.perf_counter() - start)
    return float(np.median(waits))


def main(folder: Path) -> dict[str, float]:
    user, times = User(), {}
    logic = user.logic
    logic.configure(structures=())
    add_volume(read(folder / "ct.nii.gz"))
    user.settle(lambda: logic.volume is not None and user.worker._running is None)
    times["segment, fused"] = seconds(lambda: user.click(user.panel.main.segment))
    user.open(user.panel.correct)
    waits = []
    for indices, seed in json.loads((folder / "strokes.json").read_text()):
        user.editor.stroke("Liver" if seed == 1 else "Background", tuple(np.array(indices).T))
        start = time.perf_counter()
        user.settle()
        waits.append(time.perf_counter() - start)
    times["seed edit"] = float(np.median(waits))
    reference = slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(folder / "liver.seg.nrrd"))
    times["distance map"] = seconds(lambda: logic.compare(reference))
    user.panel.compare.map.checked = False
    plane = logic.addPlane()
    user.open(user.panel.resection)

    def drag() -> None:
        plane.SetCenterWorld(np.add(plane.GetCenterWorld(), (2, 0, 0)).tolist())
        user.settle()

    times["plane"] = seconds(drag, 7)
    times["report"] = seconds(lambda: logic.report(str(folder / "slicer.html"), reference))
    logic.planning.removeLastPlane()  # a plan would add its own files to each export
    user.settle()
    for name, kind in (
        (".nii.gz", None),
        (".seg.nrrd", None),
        (".stl", None),
        ("SEG.dcm", "seg"),
        ("RTSTRUCT.dcm", "rtstruct"),
    ):
        times[f"export {name}"] = seconds(
            functools.partial(logic.export, str(folder / f"slicer{name}"), kind, str(folder / "dicom"))
        )
    times["batch of one"] = seconds(lambda: logic.batch(str(folder / "cases.csv"), str(folder / "slicer-batch")))
    for name, method, lesions in (
        ("segment with lesions", "fused", True),
        ("segment, texture", "texture", False),
        ("segment, anatomy", "anatomy", False),
    ):
        logic.configure(method=method, lesions=lesions)
        times[name] = seconds(logic.segment)
    times.update(_anatomy_and_plans(user))
    times["approve, save and next"] = _review(user, folder)
    if "--grow-cut" in sys.argv:
        times["Slicer's grow-cut, usual scan"] = _grow_cut(folder)
    user.close()
    return times


if __name__ == "__main__":
    print(json.dumps(main(Path(sys.argv[1]))))
