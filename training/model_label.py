"""Write the labels and the table that the liver's model is trained on. Look at the overlays before training.

The vena cava is taken out of every labelled liver. The liver-cancer scans are model-labelled: each portal scan is
segmented, the editor draws its tumours from strokes along the ellipses in `tumours.csv`, and registration carries
both to the patient's other phases.
"""

from __future__ import annotations

import argparse
import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from LiverRandomWalkLib import Volume, read, segment
from LiverRandomWalkLib.case.session import Session
from LiverRandomWalkLib.core.options import Options
from LiverRandomWalkLib.core.patch import Patch
from LiverRandomWalkLib.core.prediction import WORKING_SPACING_MM
from LiverRandomWalkLib.core.structures import LESIONS, LIVER
from LiverRandomWalkLib.editing.edits import Edits
from LiverRandomWalkLib.imaging.filters import smooth
from LiverRandomWalkLib.imaging.hounsfield import working_copy
from LiverRandomWalkLib.imaging.morphology import components, dilate, erode, fill_holes
from LiverRandomWalkLib.imaging.resample import resample
from LiverRandomWalkLib.io.atomic import Output
from LiverRandomWalkLib.io.images import write_image
from LiverRandomWalkLib.io.itk import image_of
from LiverRandomWalkLib.io.masks import read_mask
from LiverRandomWalkLib.io.tables import encode_table
from LiverRandomWalkLib.report.slices import contact_sheet

from .common import HERE
from .label_organs import labels_path, landmarks, tube_depth
from .scans import LEFT_OUT, cava_of

#: Above this, values differ from phase to phase.
_COMMON_HU = (-200.0, 40.0)
#: Ascites is darker than this, and enhanced liver is brighter.
_FLUID_HU = 33.0
_SMALLEST_PIECE_ML = 50.0
_THICK_MM = 6.0
#: The ellipses are rough, so no stroke comes closer to one than this.
_FREE_MM = 6.0
_BRUSH_MM = 3.0


def without_cava(scan: Volume, labels: np.ndarray) -> Volume:
    """The labels without the vena cava, or the film that its wall would leave."""
    cava = cava_of(scan)
    rest = (labels > 0) & ~cava
    film = dilate(cava, 3, (1, 2)) & ~dilate(erode(rest, 1, (1, 2)), 2, (1, 2))
    return Volume(labels * (rest & ~film), scan.grid)


def beyond_tube_mm(scan: Volume, ellipses: np.ndarray) -> np.ndarray:
    """How far each voxel of the scan lies outside the tube through these ellipses. Negative inside it."""
    fine = working_copy(scan, scan.grid.covering(WORKING_SPACING_MM))
    depth_mm, past_ends_mm = tube_depth(fine, ellipses)
    outside_mm = np.maximum(-depth_mm, np.where(past_ends_mm > 0, past_ends_mm - 2, -np.inf))
    return resample(Volume(outside_mm, fine.grid), scan.grid).voxels


def tumour_strokes(scan: Volume, liver: np.ndarray, tumours: list[np.ndarray]) -> Edits:
    """In the slice of each ellipse: lesion well inside it, and a ring of liver well outside every tumour."""
    outside_mm = np.minimum.reduce([beyond_tube_mm(scan, ellipses) for ellipses in tumours])
    is_drawn = np.zeros((scan.grid.shape[0], 1, 1), bool)
    is_drawn[np.rint(scan.grid.indices(np.vstack(tumours)[:, :3])[:, 0]).astype(int)] = True
    ring = (outside_mm > _FREE_MM) & (outside_mm < _FREE_MM + _BRUSH_MM) & erode(liver, 3, (1, 2))
    return {LESIONS: np.argwhere(is_drawn & (outside_mm < -_FREE_MM)), LIVER: np.argwhere(is_drawn & ring)}


def portal_labels(scan: Volume, tubes: dict[str, np.ndarray], model: str | None) -> np.ndarray:
    """The liver without fluid or the tubes that are not liver, and with the tumours."""
    session = Session(scan, Options(model=model))
    masks = session.result().segmentation
    liver, tumours = masks[LIVER].on(scan.grid.box).voxels, np.zeros(scan.grid.shape, bool)
    outlines = [ellipses for name, ellipses in tubes.items() if name.startswith("tumour")]
    if outlines:
        masks = session.result(tumour_strokes(scan, liver, outlines)).segmentation
        liver, tumours = (masks[structure].on(scan.grid.box).voxels for structure in (LIVER, LESIONS))
    for ellipses in (ellipses for name, ellipses in tubes.items() if not name.startswith("tumour")):
        liver = liver & (beyond_tube_mm(scan, ellipses) > 0)
    tissue = smooth(scan.voxels.clip(0, 2 * _FLUID_HU), 2 / scan.grid.spacing_mm) > _FLUID_HU
    pieces, sizes = components(fill_holes(liver & (tissue | tumours), in_plane=True))
    liver &= (sizes * scan.grid.voxel_ml > _SMALLEST_PIECE_ML)[pieces]
    return (liver * np.where(tumours, LESIONS.label, LIVER.label)).astype(np.uint8)


def depth_image(mask: Volume) -> sitk.Image:
    image = image_of(np.ascontiguousarray(mask.voxels, np.uint8), mask.grid)
    depth = sitk.SignedMaurerDistanceMap(image, insideIsPositive=True, squaredDistance=False, useImageSpacing=True)
    return depth + image.GetSpacing()[0] / 2  # ITK puts zero on the outermost voxels, not beyond them


def carried(portal: Volume, labels: np.ndarray, other: Volume, own_liver: np.ndarray) -> np.ndarray:
    """The portal labels on another phase. In thin slices, the liver's outline is averaged with that phase's own."""
    fixed, moving = (
        image_of(coarse.voxels, coarse.grid)
        for scan in (other, portal)
        for coarse in [resample(scan, scan.grid.covering((3, 3, 3)), _COMMON_HU, _COMMON_HU[0])]
    )
    livers = Volume(labels > 0, portal.grid), Volume(own_liver, other.grid)
    centres = [Patch.of(liver).points().mean(axis=0) for liver in livers]
    shift = sitk.TranslationTransform(3, (centres[0] - centres[1]).tolist())
    demons = sitk.FastSymmetricForcesDemonsRegistrationFilter()
    demons.SetNumberOfIterations(40)
    demons.SetStandardDeviations(2.0)
    field = demons.Execute(fixed, sitk.Resample(moving, fixed, shift, useNearestNeighborExtrapolator=True))
    transform = sitk.CompositeTransform([shift, sitk.DisplacementFieldTransform(field)])
    own = depth_image(livers[1])

    def moved(mask: np.ndarray) -> np.ndarray:
        depth = depth_image(Volume(mask, portal.grid))
        return sitk.GetArrayFromImage(sitk.Resample(depth, own, transform, useNearestNeighborExtrapolator=True))

    tumours = moved(labels == LESIONS.label) > 0
    is_thin = other.grid.spacing_mm.max() < _THICK_MM
    liver = moved(labels > 0) + (sitk.GetArrayFromImage(own) if is_thin else 0) > 0
    return (liver * np.where(tumours, LESIONS.label, LIVER.label)).astype(np.uint8)


def cancer_labels(data: Path, model: str | None) -> Iterator[tuple[dict[str, str], Volume, np.ndarray]]:
    """The row, the scan and the labels of each liver-cancer scan that is trained on."""
    outlines = landmarks("tumours.csv")
    for patient in (folder for folder in sorted((data / "unlabelled").iterdir()) if folder.name not in LEFT_OUT):
        scans = {f"unlabelled/{patient.name}/{path.name}": read(path) for path in sorted(patient.iterdir())}
        portal = f"unlabelled/{patient.name}/portal.nii.gz"
        labels = portal_labels(scans[portal], outlines.get(portal, {}), model)
        for ct, scan in scans.items():
            row = {"ct": ct, "patient": patient.name}
            if portal not in outlines:
                row["lesions"] = "unlabelled"
            if ct == portal:
                yield row, scan, labels
            elif own := segment(scan, model=model).mask:
                yield row, scan, carried(scans[portal], labels, scan, own.voxels > 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with train/, unlabelled/ and maps/")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a folder for labels, overlays and table.csv")
    parser.add_argument("--model", help="the model that labels (default: the shipped one)")
    args = parser.parse_args()
    rows = []

    def add(row: dict[str, str], scan: Volume, labels: np.ndarray) -> None:
        path, mask = labels_path(args.output.resolve(), row["ct"]), without_cava(scan, labels)
        write_image(mask, path)
        contact_sheet(scan, read_mask(mask).masks, 250, 6, 8).save(f"{path}.png")
        rows.append({**row, "labels": str(path)})

    for row, scan, labels in cancer_labels(args.data, args.model):
        add(row, scan, labels)
    with (HERE / "split.csv").open() as stream:
        for row in (row for row in csv.DictReader(stream) if row["split"] == "train"):
            add(row, read(args.data / row["ct"]), read(args.data / row["labels"]).voxels)
    for path in sorted((args.data / "maps" / "lesions").iterdir()):
        rows.append({"labels": str(path.resolve()), "split": "shapes"})
    table = encode_table(("ct", "labels", "patient", "split", "lesions"), rows)
    Output(args.output / "table.csv", overwrite=True).write(table)


if __name__ == "__main__":
    main()
