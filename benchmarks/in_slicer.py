"""The Slicer logic's part of the speed benchmark: one user's work on one scan, under the default settings.

It runs on slicer-core, and prints each action's seconds and longest freeze as JSON.
"""

from __future__ import annotations

import functools
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable

import numpy as np
import slicer
from PySide6 import QtCore
from vtk.util import numpy_support

from LiverRandomWalkLib import Volume, read
from LiverRandomWalkLib.core.structures import LIVER
from Testing.in_slicer.driver import User, add_volume


class Stopwatch:
    """Times actions until the panel is at rest. A freeze is a gap between two ticks of a timer on Slicer's thread."""

    def __init__(self, user: User) -> None:
        self.user, self.figures, self._ticks = user, dict[str, tuple[float, float]](), list[float]()
        self._timer = QtCore.QTimer(interval=1, timeout=self._tick)
        self._timer.start()

    def __call__(self, name: str, action: Callable[[], object], until: Callable[[], bool] | None = None) -> None:
        self._ticks = [time.perf_counter()]
        action()
        self.user.settle(until)
        self._tick()
        assert not self.user.worker.error, self.user.worker.error
        self.figures[name] = self._ticks[-1] - self._ticks[0], float(np.diff(self._ticks).max())

    def click(self, name: str, button: object, until: Callable[[], bool] | None = None) -> None:
        self(name, lambda: self.user.click(button, settle=False), until)

    def _tick(self) -> None:
        self._ticks.append(time.perf_counter())


def _segment(timed: Stopwatch, user: User, scan: Volume, when: str, waits: bool) -> None:
    """The panel starts on a new scan by itself, so a click that `waits` finds the liver ready."""
    first = f"click {when}, until the liver shows"
    user.logic.workspace.setVolume(add_volume(scan))
    if waits:
        timed("prepare a scan that was chosen", user.panel.refresh, lambda: user.worker._running is None)
    timed(first, user.logic.segmenting.segment, lambda: user.logic.resultNode is not None)
    timed("rest", lambda: None)
    (liver_s, liver_freeze), (rest_s, rest_freeze) = timed.figures[first], timed.figures.pop("rest")
    timed.figures[f"click {when}, until every structure shows"] = liver_s + rest_s, max(liver_freeze, rest_freeze)


def _dab(timed: Stopwatch, user: User, folder: Path, name: str, brush: str) -> None:
    indices = json.loads((folder / "strokes.json").read_text())[brush]
    user.editor.stroke(brush, tuple(np.array(indices).T))  # the painting itself is Slicer's
    timed(name, lambda: None)


def _correct_the_liver_alone(timed: Stopwatch, user: User, folder: Path) -> None:
    user.logic.configure(structures=())
    user.click(user.panel.main.segment)
    user.open(user.panel.correct)
    _dab(timed, user, folder, "Liver dab, with the liver alone", "Liver")
    user.panel.correct.box.collapsed = True
    slicer.mrmlScene.Clear(0)
    user.logic.configure(structures="all")


def _correct(timed: Stopwatch, user: User, folder: Path) -> None:
    logic, panel = user.logic, user.panel
    timed("open Check and correct", lambda: user.open(panel.correct))
    for name, brush in (("Liver", "Liver"), ("Lesion", "Lesion"), ("Portal vein", "Seeds.portal_vein")):
        _dab(timed, user, folder, f"{name} dab", brush)
    timed("accept the lesions", lambda: logic.lesions.accept())
    timed("show the probability image", lambda: logic.inspecting.showExplanation("Probability", True))
    panel.correct.box.collapsed = True


def _move_a_border(timed: Stopwatch, user: User) -> None:
    timed("open Anatomy", lambda: user.open(user.panel.segments))
    handles = user.logic.borders.show("right_left")
    handles.InvokeEvent(handles.PointStartInteractionEvent)
    for _ in range(2):
        moved = np.add(handles.GetNthControlPointPosition(0), (4, 0, 0))
        timed("drag a border", functools.partial(handles.SetNthControlPointPosition, 0, *moved))
    timed("let it go", lambda: handles.InvokeEvent(handles.PointEndInteractionEvent))
    user.panel.segments.box.collapsed = True


def _plan(timed: Stopwatch, user: User) -> None:
    planning, section = user.logic.planning, user.open(user.panel.resection)
    timed.click("first plan", section.operations["left-hepatectomy"])
    timed.click("another plan", section.operations["right-hepatectomy"])
    timed("wedge", lambda: planning.setWedge(user.logic.summary()["lesions"][0]["number"]))
    user.click(section.clear)
    timed.click("add a plane", section.addPlane)
    (plane,) = planning.planeNodes
    timed("drag it", lambda: plane.SetCenterWorld(np.add(plane.GetCenterWorld(), (2, 0, 0)).tolist()))
    sheet = planning.bendLastPlane()
    user.settle()
    bent = np.add(sheet.GetNthControlPointPosition(0), (8, 0, 0))
    timed("bend it", lambda: sheet.SetNthControlPointPosition(0, *bent))
    user.click(section.clear)
    user.click(section.operations["right-hepatectomy"])


def _save_and_compare(timed: Stopwatch, user: User, folder: Path, output: Path) -> None:
    files = user.logic.files
    timed("report", lambda: files.report(str(output / "report.html")))
    timed("export .seg.nrrd", lambda: files.export(str(output / "liver.seg.nrrd")))
    timed("export SEG", lambda: files.export(str(output / "seg.dcm"), "seg", str(folder / "dicom")))
    timed("save edits", lambda: files.saveEdits(str(output / "seeds.nii.gz")))
    reference = slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(folder / "liver.seg.nrrd"))
    user.settle()
    timed("distance map", lambda: user.logic.inspecting.compare(reference))


def _edit_by_hand(timed: Stopwatch, user: User) -> None:
    """As another module would: the lowest slices of the result's liver are erased."""
    image = user.logic.resultNode.GetSegmentation().GetSegment(LIVER.segment_id).GetRepresentation("Binary labelmap")
    voxels = numpy_support.vtk_to_numpy(image.GetPointData().GetScalars())
    voxels[: len(voxels) // 10] = 0
    image.Modified()
    timed("check a result edited by hand", lambda: None)


def _review(timed: Stopwatch, user: User, folder: Path, output: Path) -> None:
    review, section, table = user.logic.review, user.panel.approval, folder / "review.csv"
    table.write_text("id,path\n1,ct.nii.gz\n2,ct.nii.gz\n")
    timed("batch of two", lambda: review.batch(str(table), str(output / "batch")))
    timed("open a row, ready to paint", lambda: review.openRow(review.rows[0]))
    section.reviewer.text = "Benchmark"
    user.settle()
    timed.click("approve, save and next", section.approve, lambda: review.row == review.rows[1])


def main(folder: Path, output: Path) -> dict[str, tuple[float, float]]:
    user = User()
    timed, scan = Stopwatch(user), read(folder / "ct.nii.gz")
    user.settle(lambda: user.worker._running is None)
    _segment(timed, user, scan, "at once", waits=False)
    _correct_the_liver_alone(timed, user, folder)
    _segment(timed, user, scan, "after that", waits=True)
    _correct(timed, user, folder)
    _move_a_border(timed, user)
    _plan(timed, user)
    _save_and_compare(timed, user, folder, output)
    _edit_by_hand(timed, user)
    _review(timed, user, folder, output)
    user.close()
    return timed.figures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        print(json.dumps(main(Path(sys.argv[1]), Path(name))))
