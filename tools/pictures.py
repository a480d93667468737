"""Draw the pictures of the docs on Slicer's libraries: python -m tools.pictures FOLDER [CT REFERENCE].

It needs the `slicer-test` extra. Without a CT it shows the phantom. With one, commit veins.png
and segments.png alone: the others hold slices of the scan.
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import slicer
from PIL import Image

from LiverRandomWalkLib import make_phantom, read
from LiverRandomWalkLib.phantom import LEFT_LOBE
from Testing.in_slicer.adapter.rendering import SliceView, ThreeDView
from Testing.in_slicer.driver import User, add_volume


def main(folder: Path, *paths: str) -> None:
    phantom = make_phantom((1.5, 1, 1))
    scan, truth = map(read, paths) if paths else (phantom.scan, phantom.labels)
    user, slices, solid = User(), SliceView(), ThreeDView()
    from LiverRandomWalkShell.selftest import addSegment

    logic, panel, volume = user.logic, user.panel, add_volume(scan)
    user.settle()
    logic.configure(height_cm=170, weight_kg=70)
    user.click(panel.main.segment)

    def save(name: str, *views: np.ndarray) -> None:
        for _ in range(5):  # each pass lays out one level of the panel
            user.window.resize(400, user.window.heightForWidth(400))
            user.settle()
        user.window.grab().save(str(folder / name))
        with Image.open(folder / name) as side:
            sheet = Image.new("RGB", (side.width + 600, max(side.height, 450 * len(views))), (239, 239, 239))
            sheet.paste(side)
            for number, pixels in enumerate(views):
                sheet.paste(Image.fromarray(pixels), (side.width, 450 * number))
        sheet.save(folder / name, optimize=True)

    for name, showsSegments in (("segments.png", True), ("veins.png", False)):
        logic.borders.showSegments(showsSegments)
        Image.fromarray(solid.look_at(logic.resultNode, 620)).save(folder / name, optimize=True)
    user.open(panel.correct)
    save("slicer.png", slices.pixels(), solid.look_at(logic.resultNode))
    if not paths:
        user.paint("Lesion", LEFT_LOBE, 5)
        user.click(panel.lesions.accept)
        panel.correct.box.collapsed = True
        logic.configure(liver="normal")
        user.click(user.open(panel.resection).operations["right-hepatectomy"])
        user.follow(panel.resection.figures, "add:2")
        save("planning.png", slices.pixels(), solid.look_at(logic.resultNode))
        logic.report(str(folder / "report.html"), overwrite=True)
        panel.resection.box.collapsed = True
    reference = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Reference")
    reference.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    addSegment(reference, "Liver", truth.voxels > 0, volume)
    logic.compare(reference)
    Image.fromarray(solid.look_at(logic.resultNode)).save(folder / "distances.png", optimize=True)
    for view in (slices, solid, user):
        view.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
