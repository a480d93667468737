"""Model-label the spleen, the vena cava and the aorta, from the points in `landmarks.csv`.

A vessel is a tube through ellipses in a few slices. The spleen is the even tissue around its points.
The walker then draws each surface. Look at the overlays before training on them.
"""

from __future__ import annotations

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import interpolate

from LiverRandomWalkLib import Volume, read, segment
from LiverRandomWalkLib.core.patch import Patch
from LiverRandomWalkLib.imaging.filters import sigmoid, smooth
from LiverRandomWalkLib.imaging.hounsfield import working_copy
from LiverRandomWalkLib.imaging.morphology import dilate, fill_holes, touching
from LiverRandomWalkLib.imaging.resample import resample
from LiverRandomWalkLib.io.images import write_image
from LiverRandomWalkLib.report.slices import view
from LiverRandomWalkLib.walker.band import sure_seeds, walk_band
from LiverRandomWalkLib.walker.solve import INSIDE

from .common import HERE

#: The values in the label images. `UNKNOWN` is where a vessel runs on beyond its last ellipse.
LIVER, SPLEEN, VENA_CAVA, AORTA, UNKNOWN = 1, 2, 3, 4, 5
_SPACING_MM = 1.5
_REACH_STEPS = 32  # no part of a spleen is further from its nearest point
_COLOURS = {SPLEEN: (255, 80, 255), VENA_CAVA: (0, 200, 255), AORTA: (255, 60, 60)}


def landmarks(table: str = "landmarks.csv") -> dict[str, dict[str, np.ndarray]]:
    """For each scan and structure, rows of x, y and z and, for a tube, the ellipse's radii and angle."""
    found: dict[str, dict[str, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    with (HERE / table).open() as stream:
        for scan, structure, *numbers in list(csv.reader(stream))[1:]:
            found[scan][structure].append([float(number) for number in numbers if number])
    return {scan: {name: np.array(rows) for name, rows in own.items()} for scan, own in found.items()}


def labels_path(folder: Path, scan: str) -> Path:
    return folder / "-".join(Path(scan).parts[1:])


def walked(scan: Volume, logit: np.ndarray) -> np.ndarray:
    chance = sigmoid(logit).astype(np.float32)
    found = walk_band(scan, sure_seeds(logit), [chance, 1 - chance], chance, 0.3).probability(INSIDE)
    return smooth(found, [1.0] * 3) > 0.5


def tube_depth(scan: Volume, ellipses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In millimetres: the depth in the tube through these ellipses, and the height beyond its ends."""
    z, y, x = np.ix_(*(scan.grid.affine[2 - a, 3] + _SPACING_MM * np.arange(n) for a, n in enumerate(scan.grid.shape)))
    ellipses = ellipses[ellipses[:, 2].argsort()]
    heights = z.ravel().clip(ellipses[0, 2], ellipses[-1, 2])
    along = interpolate.PchipInterpolator(ellipses[:, 2], ellipses)(heights)
    centre_x, centre_y, _, long_mm, short_mm, degrees = along.T[..., None, None]
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    lengthwise, across = (
        (x - centre_x) * cosine - (y - centre_y) * sine,
        (x - centre_x) * sine + (y - centre_y) * cosine,
    )
    depth_mm = (1 - np.hypot(lengthwise / long_mm, across / short_mm)) * np.sqrt(long_mm * short_mm)
    return depth_mm, np.abs(z - heights[:, None, None])


def tube(scan: Volume, ellipses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vessel, and the region in which it may run on."""
    depth_mm, beyond_mm = tube_depth(scan, ellipses)
    logit = np.minimum(depth_mm + 0.3, (scan.voxels + 10) / 10)  # fat is never vessel
    return walked(scan, logit) & (beyond_mm < 4), (beyond_mm >= 4) & (depth_mm > -8 - beyond_mm / 3)


def spleen(scan: Volume, liver: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """The thick, even tissue that is nearer to the points inside than to those outside, with its rim."""

    def marked(points: np.ndarray) -> np.ndarray:
        mask = np.zeros(scan.grid.shape, bool)
        mask[tuple(np.rint(scan.grid.indices(points.reshape(-1, 3))).astype(int).T)] = True
        return dilate(mask, 2)

    hu, own, others = smooth(scan.voxels, [0.9] * 3), marked(inside), marked(outside)
    low, level, high = np.quantile(hu[own], [0.1, 0.5, 0.9])
    crease = smooth(hu, [2.0] * 3) - hu > 4 + (high - low) / 3
    like = (hu > low - 8 - level / 8) & (hu < high + 30) & ~liver
    core = smooth(like & ~crease, [1.5] * 3) > 0.88
    for _ in range(_REACH_STEPS):
        own, others = own | (dilate(own) & core & ~others), others | (dilate(others) & core & ~dilate(own))
    own &= dilate(touching(smooth(own, [2.2] * 3) > 0.75, marked(inside)), 5)  # leaks hang on thin necks
    tissue = (scan.voxels > max((level - 80) / 2, min(level - 60, 45))) & (hu < high + 45) & ~liver
    for step in range(9):  # thin edges are followed further than the rim is
        room = (like & ~crease if step < 6 else tissue) & ~dilate(others)
        own, others = own | (dilate(own) & room), others | (dilate(others) & room & ~dilate(own))
    return touching(walked(scan, 7 * (smooth(fill_holes(own), [1.3] * 3) - 0.47)), marked(inside))


def overlay(scan: Volume, labels: Volume) -> Image.Image:
    """Six axial slices through the spleen, and coronal ones through it and the cava."""
    outlines = [(Patch.of(Volume(labels.voxels == value, labels.grid)), rgb) for value, rgb in _COLOURS.items()]
    points, cava = (labels.grid.points(np.argwhere(labels.voxels == value)) for value in (SPLEEN, VENA_CAVA))
    x, y, z = cava.mean(axis=0) + [25, 10, 0]
    places = [(0, (x, y, height)) for height in np.quantile(points[:, 2], [0.99, 0.85, 0.6, 0.35, 0.12, 0.01])]
    places += [(1, (x, points[:, 1].mean(), z)), (1, (x, y - 10, z))]
    pictures = [np.array(view(scan, outlines, axis, np.array(centre), 240)) for axis, centre in places]  # type: ignore[arg-type]
    return Image.fromarray(np.hstack(pictures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with train/ and unlabelled/")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a folder for labels and overlays")
    args = parser.parse_args()
    for name, points in landmarks().items():
        original, reference = read(args.data / name), (args.data / name).with_name("labels.nii.gz")
        scan = working_copy(original, original.grid.covering([_SPACING_MM] * 3))
        mask = read(reference) if reference.exists() else segment(original).mask
        assert mask is not None
        liver = resample(Volume(mask.voxels > 0, mask.grid), scan.grid).voxels > 0.5
        labels = Patch.of(Volume(liver * np.uint8(LIVER), scan.grid))

        def near(places: np.ndarray, margin_mm: float) -> tuple[slice, ...]:
            return labels.grid.box_around(np.vstack([places - margin_mm, places + margin_mm]))  # noqa: B023

        outside = points.get("not_spleen", np.zeros((0, 3)))
        box = near(np.vstack([points["spleen"], outside]), 60)
        labels.view(box)[spleen(scan.crop(box), liver[box], points["spleen"], outside)] = SPLEEN
        for value, structure in ((AORTA, "aorta"), (VENA_CAVA, "vena_cava")):
            box = (scan.grid.box[0], *near(points[structure][:, :3], 60)[1:])
            vessel, unknown = tube(scan.crop(box), points[structure])
            labels.view(box)[unknown & (labels.view(box) == 0)] = UNKNOWN
            labels.view(box)[vessel] = value
        write_image(labels.volume, labels_path(args.output, name))
        overlay(original, labels.volume).save(f"{labels_path(args.output, name)}.png")
        print(name, f"spleen {scan.grid.volume_ml(labels.voxels == SPLEEN):.0f} mL", flush=True)


if __name__ == "__main__":
    main()
