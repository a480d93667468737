"""The folders that the speed benchmark works in: a scan in two formats, its results, strokes and a plane."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.core.structures import LESIONS, LIVER, NOT_LIVER, PORTAL_VEIN
from LiverRandomWalkLib.imaging.resample import nearest
from LiverRandomWalkLib.io.images import write_image
from LiverRandomWalkLib.io.seeds import seed_image
from Testing.dicom_files import write_series

from .scans import Labelled
from .simulated_user import dab

#: The end of each export's file name, and its DICOM format.
EXPORTS = {
    "export .nii.gz": (".nii.gz", None),
    "export .seg.nrrd": (".seg.nrrd", None),
    "export .stl": (".stl", None),
    "export SEG": ("-seg.dcm", "seg"),
    "export RTSTRUCT": ("-rt.dcm", "rtstruct"),
}


def prepare_all(data: Path, folder: Path) -> dict[str, Path]:
    """Speed is tuned on the usual and the tenfold scan only. The cancer has no labels: `texture` stands in for them."""
    small, usual = Labelled(data / "train" / "msd03_041"), Labelled(data / "test" / "ircad_17")
    cancer = lib.read(data / "unlabelled" / "hcctace_011" / "portal.nii.gz")
    outline = lib.segment(cancer, method="texture").mask
    assert outline is not None
    thin = usual.scan.grid.covering(usual.scan.grid.spacing_mm / [10, 1, 1])
    scans = {
        "small": (small.scan, small.labels),
        "cancer": (cancer, outline),
        "usual": (usual.scan, usual.labels),
        "tenfold": (nearest(usual.scan, thin), nearest(usual.labels, thin)),
    }
    return {size: _prepare(*images, folder / size) for size, images in scans.items()}


def _prepare(scan: lib.Volume, labels: lib.Volume, folder: Path) -> Path:
    folder.mkdir(parents=True)
    grid, truth = scan.grid, labels.voxels > 0
    write_image(scan, folder / "ct.nii.gz")
    write_image(lib.Volume(truth.view(np.uint8), grid), folder / "reference.nii.gz")
    write_series(scan, folder / "dicom")
    (folder / "cases.csv").write_text("path\nct.nii.gz\n")

    alone = lib.segment(folder / "ct.nii.gz")
    found = alone.segmentation[LIVER].on(grid.box).voxels
    strokes = {"Liver": dab(truth & ~found, grid), "Background": dab(found & ~truth, grid), "Lesion": dab(found, grid)}
    write_image(seed_image({NOT_LIVER: strokes["Background"]}, grid), folder / "seeds.nii.gz")
    # The simulated lesion gives every scan one to cut a wedge around.
    lesion = seed_image({LESIONS: strokes["Lesion"]}, grid)
    everything = lib.segment(folder / "ct.nii.gz", structures="all", seeds=lesion)
    veins = everything.segmentation.get(PORTAL_VEIN, alone.segmentation[LIVER])
    strokes["Seeds.portal_vein"] = dab(veins.on(grid.box).voxels, grid)
    (folder / "strokes.json").write_text(json.dumps({brush: indices.tolist() for brush, indices in strokes.items()}))
    lib.write(alone, folder / "liver.nii.gz")
    lib.write(alone, folder / "liver.seg.nrrd")
    lib.write(everything, folder / "all.nii.gz")

    centre = alone.segmentation[LIVER].volume.grid.corners().mean(axis=0).tolist()
    plane = {"type": "Plane", "center": centre, "normal": [1, 0.3, 0], "controlPoints": [{}]}
    (folder / "cut.mrk.json").write_text(json.dumps({"markups": [plane]}))
    return folder
