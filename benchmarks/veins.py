"""The veins, the vena cava and the spleen, and a 3D picture of each unlabelled scan."""

from __future__ import annotations

import functools
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.core.patch import Patch
from LiverRandomWalkLib.core.segmentation import joined
from LiverRandomWalkLib.core.structures import SPLEEN, VEINS, VENA_CAVA
from LiverRandomWalkLib.imaging.filters import smooth
from LiverRandomWalkLib.imaging.morphology import largest
from LiverRandomWalkLib.imaging.resample import nearest, resample
from LiverRandomWalkLib.report.solid import Solid
from LiverRandomWalkLib.structures.veins import TREES, find_veins
from training.vein_scans import scanned
from training.vein_trees import SPACING_MM

from .scans import Labelled, dice, markdown


def _whole(result: lib.Result, *structures: object) -> np.ndarray:
    masks = [mask for structure, mask in result.segmentation.items() if structure in structures]
    grid = result.segmentation.grid
    return functools.reduce(joined, masks, Patch.zeros(grid)).on(grid.box).voxels


def _sides(name: str, found: list[np.ndarray], truth: list[np.ndarray]) -> list[object]:
    """Of each true tree's voxels that were found as vein, the share in the right tree; and the share found."""
    as_vein = [int(np.count_nonzero(own & (found[0] | found[1]))) for own in truth]
    right = [np.count_nonzero(own & tree) / max(count, 1) for own, tree, count in zip(truth, found, as_vein)]
    return [name, *(f"{value:.0%}" for value in (*right, sum(as_vein) / np.count_nonzero(truth[0] | truth[1])))]


def _simulated(path: Path) -> list[object]:
    """A map gets a simulated CT, with both trees alike. The thickest part of its hepatic label is the cava."""
    labels, rng = Patch.of(lib.read(path)).trimmed().volume, np.random.default_rng(0)
    tight = labels.grid.covering([SPACING_MM] * 3)
    grid = tight.extended(tuple(slice(-8, n + 8) for n in tight.shape))
    regions = largest(labels.voxels > 0), labels.voxels == 2, labels.voxels == 3
    whole, portal, hepatic = (resample(lib.Volume(mask, labels.grid), grid).voxels for mask in regions)
    depth = ndimage.distance_transform_edt(hepatic > 0.5)
    core = largest(depth > 0.7 * depth.max())
    cava = hepatic * (ndimage.distance_transform_edt(~core) < 0.7 * depth.max() + 2)
    hu = 100 * (2 * smooth(whole, [0.5] * 3) - 1)
    hu += np.maximum(portal, hepatic) * (160 - hu)
    image, no_tumours = Patch.of(lib.Volume(scanned(hu, rng, 60), grid)), np.zeros(grid.shape, bool)
    veins = find_veins(image, whole * (1 - cava), cava, no_tumours, 2.5, None)
    found = [veins.trees[tree].on(grid.box).voxels for tree in TREES]
    return _sides(f"{path.name.split('.')[0]}, simulated", found, [portal > 0.5, hepatic - cava > 0.5])


def _trees(data: Path) -> str:
    rows, values = [], []
    for path in sorted(data.glob("t*/*/veins.nii.gz")):
        case, truth = Labelled(path.parent), lib.read(path).voxels > 0
        result = lib.segment(case.scan, structures="veins")
        in_liver = case.labels.voxels > 0
        values.append([dice(_whole(result, *own) & in_liver, truth) for own in (VEINS, TREES)])
        drawn = [tree.name.lower() for tree in TREES if tree not in result.segmentation]
        rows.append([case.name, *(f"{value:.3f}" for value in values[-1]), ", ".join(drawn)])
    rows.append(["**mean**", *(f"{value:.3f}" for value in np.mean(values, axis=0)), ""])
    return markdown(["scan", "Dice inside the liver", "without the cava", "not drawn"], rows)


def _portal_or_hepatic(data: Path) -> str:
    case = Labelled(data / "test" / "ircad_17")
    result = lib.segment(case.scan, structures="veins")
    truth = [lib.read(case.folder / f"{name}.nii.gz").voxels > 0 for name in ("portal_vein", "venous_system")]
    rows = [_sides(case.name, [_whole(result, tree) for tree in TREES], [t & (case.labels.voxels > 0) for t in truth])]
    rows += [_simulated(path) for path in sorted((data / "maps" / "split_veins").iterdir())]
    return markdown(["case", "portal right", "hepatic right", "found as vein"], rows)


def _organs(data: Path) -> str:
    case = Labelled(data / "train" / "amos_0018")
    result, rows = lib.segment(case.scan, structures="veins,spleen"), []
    for structure, slices in ((SPLEEN, slice(None)), (VENA_CAVA, Patch.of(case.labels).trimmed().box[0])):
        truth = nearest(lib.read(case.folder / f"{structure.key}.nii.gz"), case.scan.grid).voxels
        rows.append([structure.name, f"{dice(_whole(result, structure)[slices], truth[slices] > 0):.3f}"])
    return markdown([case.name, "Dice"], rows)


def _unlabelled(data: Path, output: Path) -> str:
    rows = []
    for path in sorted(data.glob("unlabelled/*/*.nii.gz")):
        scan, name = lib.read(path), f"{path.parent.name} {path.name.split('.')[0]}"
        result = lib.segment(scan, structures="veins,spleen")
        solid, volumes = Solid(result.segmentation), lib.volumetry(scan, result)
        views = [np.array(solid.picture(view).resize((480, 360))) for view in ("front", "below")]
        Image.fromarray(np.hstack(views)).save(output / f"veins {name}.png")
        cells = [f"{result.structures_ml[s]:.0f}" if s in result.structures_ml else "none" for s in (*TREES, SPLEEN)]
        rows.append([name, *cells, f"{result.aorta_hu or np.nan:.0f}", volumes.fat or "not graded"])
    return markdown(["scan", "portal, mL", "hepatic, mL", "spleen, mL", "aorta, HU", "fat"], rows)


def run(data: Path, output: Path) -> str:
    return "\n".join([_trees(data), _portal_or_hepatic(data), _organs(data), _unlabelled(data, output)])
