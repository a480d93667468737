"""Model-label the liver-cancer scans, and write a training table that adds them to the split.

Each portal scan is segmented. Its outline is carried to the patient's other phases by registration
and averaged with the model's own outline there. Check the overlays before training on them.
"""

from __future__ import annotations

import argparse
import csv
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from LiverRandomWalkLib import Volume, read, segment
from LiverRandomWalkLib.imaging.resample import resample
from LiverRandomWalkLib.io.atomic import Output
from LiverRandomWalkLib.io.images import write_image
from LiverRandomWalkLib.io.itk import image_of
from LiverRandomWalkLib.io.masks import read_mask
from LiverRandomWalkLib.io.tables import encode_table
from LiverRandomWalkLib.report.slices import contact_sheet

HERE = Path(__file__).parent
#: The first two are kept for testing. The outlines of the others (ascites; a tumour that hangs from the
#: left lobe) are too poor to learn from.
LEFT_OUT = ("hcctace_005", "hcctace_011", "hcctace_008", "hcctace_009")
#: Above this, values differ from phase to phase.
_COMMON_HU = (-200.0, 40.0)


def depth_image(mask: Volume) -> sitk.Image:
    image = image_of(np.ascontiguousarray(mask.voxels), mask.grid)
    depth = sitk.SignedMaurerDistanceMap(image, insideIsPositive=True, squaredDistance=False, useImageSpacing=True)
    return depth + image.GetSpacing()[0] / 2  # ITK puts zero on the outermost voxels, not beyond them


def carried(portal: Volume, portal_mask: Volume, other: Volume, own_mask: Volume) -> Volume:
    """The portal outline on another phase, averaged with that phase's own."""
    fixed, moving = (
        image_of(coarse.voxels, coarse.grid)
        for scan in (other, portal)
        for coarse in [resample(scan, scan.grid.covering((3, 3, 3)), _COMMON_HU, _COMMON_HU[0])]
    )
    centres = [mask.grid.points(np.argwhere(mask.voxels)).mean(axis=0) for mask in (portal_mask, own_mask)]
    shift = sitk.TranslationTransform(3, (centres[0] - centres[1]).tolist())
    demons = sitk.FastSymmetricForcesDemonsRegistrationFilter()
    demons.SetNumberOfIterations(40)
    demons.SetStandardDeviations(2.0)
    field = demons.Execute(fixed, sitk.Resample(moving, fixed, shift, useNearestNeighborExtrapolator=True))
    transform = sitk.CompositeTransform([shift, sitk.DisplacementFieldTransform(field)])
    own = depth_image(own_mask)
    moved = sitk.Resample(depth_image(portal_mask), own, transform, useNearestNeighborExtrapolator=True)
    return Volume((sitk.GetArrayFromImage(own + moved) > 0).astype(np.uint8), other.grid)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with train/ and unlabelled/")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a folder for labels, overlays and table.csv")
    parser.add_argument("--model", help="the model that labels (default: the shipped one)")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    with (HERE / "split.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    for patient in sorted((args.data / "unlabelled").iterdir()):
        if patient.name in LEFT_OUT:
            continue
        scans = {path.name: read(path) for path in sorted(patient.iterdir())}
        masks = {name: mask for name, scan in scans.items() if (mask := segment(scan, model=args.model).mask)}
        for name, mask in masks.items():
            if name != "portal.nii.gz":
                mask = carried(scans["portal.nii.gz"], masks["portal.nii.gz"], scans[name], mask)
            labels = args.output.resolve() / f"{patient.name}-{name}"
            write_image(mask, labels)
            contact_sheet(scans[name], read_mask(mask).masks, 250, 6, 8).save(f"{labels}.png")
            ct = f"unlabelled/{patient.name}/{name}"
            rows.append({"ct": ct, "labels": str(labels), "patient": patient.name, "lesions": "unlabelled"})
    table = encode_table(("ct", "labels", "patient", "split", "lesions"), rows)
    Output(args.output / "table.csv", overwrite=True).write(table)


if __name__ == "__main__":
    main()
