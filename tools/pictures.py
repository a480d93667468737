"""Draw the pictures of the docs on Slicer's libraries: python -m tools.pictures FOLDER [CT].

It needs the `slicer-test` extra. Without a CT it draws the panel at work on the phantom. With one it draws only
`result.png`, which holds 3D surfaces and no slice.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import numpy as np
import slicer
from PIL import Image

from LiverRandomWalkLib import Volume, make_phantom, read
from LiverRandomWalkLib.core.structures import SEGMENTS, SPLEEN
from LiverRandomWalkLib.io.images import write_image
from LiverRandomWalkLib.phantom import LEFT_LOBE
from Testing.in_slicer.adapter.rendering import SliceView, ThreeDView
from Testing.in_slicer.driver import User, add_volume

from LiverRandomWalkShell.selftest import addSegment  # isort: skip

_PANEL_WIDTH = 420


class Studio:
    """A user who has clicked once on a scan, and the views beside the panel."""

    def __init__(self, scan: Volume, folder: Path) -> None:
        self.user, self.slices, self.solid, self.folder = User(), SliceView(), ThreeDView(), folder
        add_volume(scan)
        self.user.settle()
        self.user.logic.configure(height_cm=170, weight_kg=70)
        self.user.click(self.user.panel.main.segment)

    def in_3d(self, distance_mm: float = 520) -> np.ndarray:
        return self.solid.look_at(self.user.logic.resultNode, distance_mm)

    def show_only(self, *sections: object) -> None:
        for section in self.user.panel.sections[1:]:
            section.box.collapsed = True
        for section in sections:
            self.user.open(section)

    def save(self, name: str) -> None:
        window = self.user.window
        for _ in range(5):  # each pass lays out one level of the panel
            window.resize(_PANEL_WIDTH, window.heightForWidth(_PANEL_WIDTH))
            self.user.settle()
        window.grab().save(str(self.folder / name))
        views = Image.fromarray(np.vstack([self.slices.pixels(), self.in_3d()]))
        with Image.open(self.folder / name) as panel:
            sheet = Image.new("RGB", (panel.width + views.width, max(panel.height, views.height)), (239, 239, 239))
            sheet.paste(panel)
            sheet.paste(views, (panel.width, 0))
        sheet.save(self.folder / name, optimize=True)

    def close(self) -> None:
        for part in (self.slices, self.solid, self.user):
            part.close()


def draw_result(studio: Studio) -> None:
    """Veins and lesions through the liver, and through its segments."""
    display = studio.user.logic.resultNode.GetDisplayNode()
    display.SetSegmentVisibility3D(SPLEEN.segment_id, False)
    plain = studio.in_3d(420)
    studio.user.logic.borders.showSegments(True)
    for segment in SEGMENTS:
        display.SetSegmentOpacity3D(segment.segment_id, 0.55)
    Image.fromarray(np.hstack([plain, studio.in_3d(420)])).save(studio.folder / "result.png", optimize=True)


def draw_jobs(studio: Studio, truth: Volume) -> None:
    user, logic, panel = studio.user, studio.user.logic, studio.user.panel
    studio.save("slicer.png")
    studio.show_only(panel.correct)
    user.paint("Lesion", LEFT_LOBE, 5)
    studio.save("correcting.png")
    user.click(panel.lesions.accept)
    studio.show_only(panel.segments)
    user.click(panel.segments.colours)
    studio.save("segments.png")
    user.click(panel.segments.colours)
    studio.show_only(panel.resection)
    logic.configure(liver="normal")
    user.click(panel.resection.operations["right-hepatectomy"])
    user.follow(panel.resection.figures, "add:2")
    studio.save("planning.png")
    studio.show_only(panel.export)
    logic.configure(case="Case 7")
    panel.approval.reviewer.text = "My Name"
    user.settle()
    user.click(panel.approval.approve)
    studio.save("sign-off.png")
    reference = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Reference")
    reference.SetReferenceImageGeometryParameterFromVolumeNode(logic.volume)
    addSegment(reference, "Liver", truth.voxels > 0, logic.volume)
    reference.SetDisplayVisibility(False)
    studio.show_only(panel.compare)
    panel.compare.reference.setCurrentNode(reference)
    user.click(panel.compare.compare)
    studio.save("distances.png")


def draw_cohort(studio: Studio, scan: Volume, scratch: Path) -> None:
    """Three phantoms, of which one is cut off."""
    user, cut_off = studio.user, scan.crop((slice(0, 2 * len(scan.voxels) // 3), slice(None), slice(None)))
    write_image(scan, scratch / "whole.nii")
    write_image(cut_off, scratch / "short.nii")
    (scratch / "cases.csv").write_text("id,path\nP01,whole.nii\nP02,short.nii\nP03,whole.nii\n")
    user.logic.openRow(user.logic.batch(str(scratch / "cases.csv"), str(scratch / "results"))[0])
    user.settle()
    studio.show_only(user.panel.export, user.panel.batch)
    studio.save("cohort.png")


def main(folder: Path, ct: str | None = None) -> None:
    phantom = make_phantom((1.5, 1, 1))
    studio = Studio(read(ct) if ct else phantom.scan, folder)
    if ct:
        draw_result(studio)
    else:
        draw_jobs(studio, phantom.labels)
        with tempfile.TemporaryDirectory() as scratch:
            draw_cohort(studio, phantom.scan, Path(scratch))
    studio.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
