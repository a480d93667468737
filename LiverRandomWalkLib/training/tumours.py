"""Painting tumours into a liver, in the shapes of real ones and as each kind and phase shows them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from ..core.patch import grown
from ..core.volume import Volume
from ..imaging.filters import smooth
from ..imaging.morphology import components
from ..imaging.resample import resample
from .canvas import Canvas

_DONOR_MM = 2.0
_SMALLEST_DONOR_ML = 0.7
_FAR_MM = 20.0
#: Below this level a liver is more often in arterial phase, where its cancers are bright.
_ARTERIAL_HU = 85.0


@dataclass(frozen=True, eq=False)
class Donor:
    """A real lesion: the depth in it and, if it came with a scan, its contrast with the parenchyma."""

    depth_mm: np.ndarray
    contrast_hu: np.ndarray | None
    radius_mm: float  # of the ball with its volume


def donors_of(lesions: Volume, contrast_hu: np.ndarray | None = None) -> list[Donor]:
    """One for each lesion of a mask. The contrast lies on the same grid."""
    grid = lesions.grid.covering([_DONOR_MM] * 3)
    numbers, sizes = components(resample(lesions, grid).voxels > 0.5)
    contrast = None if contrast_hu is None else resample(Volume(contrast_hu, lesions.grid), grid).voxels
    donors = []
    for number, box in enumerate(ndimage.find_objects(numbers), 1):
        if sizes[number] * grid.voxel_ml >= _SMALLEST_DONOR_ML:
            box = grown(box, 3, grid.shape)
            inside = numbers[box] == number
            depth = ndimage.distance_transform_edt(inside) - ndimage.distance_transform_edt(~inside)
            radius_mm = _DONOR_MM * (sizes[number] * 3 / 4 / np.pi) ** (1 / 3)
            own_contrast = None if contrast is None else contrast[box].copy()
            donors.append(Donor(_DONOR_MM * smooth(depth - np.sign(depth) / 2, [0.7] * 3), own_contrast, radius_mm))
    return donors


def paint_tumours(
    canvas: Canvas, rng: np.random.Generator, donors: Sequence[Donor] = (), within: np.ndarray | bool = True
) -> None:
    """One or two tumours of any size, or several small ones. Their centres lie `within`; some bulge from the liver."""
    places = np.flatnonzero((canvas.depth_mm > 3) & within)
    if not places.size:
        return
    count, smallest_mm, largest_mm = (rng.integers(3, 9), 4, 18) if rng.random() < 0.35 else (rng.integers(1, 3), 7, 65)
    radii_mm = np.exp(rng.uniform(np.log(smallest_mm), np.log(largest_mm), count))
    depth_mm, borrowed_hu = np.full(canvas.hu.shape, -_FAR_MM, np.float32), np.full(canvas.hu.shape, np.nan, np.float32)
    for radius_mm in radii_mm:
        centre = np.array(np.unravel_index(rng.choice(places), canvas.hu.shape))
        _place(_donor_for(radius_mm, donors, rng), radius_mm, centre, canvas.spacing_mm, depth_mm, borrowed_hu, rng)
    room = canvas.liver
    if rng.random() < 0.3:
        bulge_mm = np.minimum(depth_mm * rng.uniform(0.5, 4), rng.uniform(4, 40))
        room = np.maximum(room, canvas.ramp(canvas.depth_mm + bulge_mm) * ((canvas.hu < 220) & (canvas.hu > -155)))

    chances = (0.3, 0.55, 0.15) if canvas.liver_hu < _ARTERIAL_HU else (0.55, 0.17, 0.28)
    contrast_hu = (_metastasis, _mosaic, _washout)[rng.choice(3, p=chances)](canvas, depth_mm, rng)
    contrast_hu += np.sign(contrast_hu[depth_mm > 0].sum()) * 60 / radii_mm.max()  # small, faint ones are not seen
    if rng.random() < 0.5:
        contrast_hu = np.where(np.isnan(borrowed_hu), contrast_hu, rng.uniform(0.8, 1.3) * borrowed_hu)
    tumour_hu = np.maximum(canvas.liver_hu + contrast_hu, min(0.0, canvas.liver_hu))
    texture = canvas.field(rng.uniform(6, 20), rng)
    if rng.random() < 0.35:  # necrosis
        core = np.clip((depth_mm - rng.uniform(4, 22) + rng.uniform(3, 9) * texture) / 6, 0, 1)
        tumour_hu += core * (rng.uniform(10, 45) - tumour_hu)
    if rng.random() < 0.07:  # lipiodol
        tumour_hu += 300 * np.clip(texture - rng.uniform(-0.5, 1.5), 0, 1)
    edge = np.clip(0.5 + (depth_mm - rng.uniform(0, 0.8)) / rng.uniform(2.5, 8), 0, 1)
    canvas.blend(smooth(edge, np.array([1.2, 0, 0]) / canvas.spacing_mm) * room, tumour_hu + canvas.grain())
    share = canvas.ramp(depth_mm) * room
    canvas.liver, canvas.lesion = np.maximum(canvas.liver, share), np.maximum(canvas.lesion, share)
    canvas.depth_mm = np.where(share > 0.5, np.maximum(canvas.depth_mm, 2), canvas.depth_mm)


def _donor_for(radius_mm: float, donors: Sequence[Donor], rng: np.random.Generator) -> Donor:
    """One of about this size, more often one with a scan. Without any, a ball."""
    if not donors:
        return Donor(10 - _DONOR_MM * np.linalg.norm(np.indices((17, 17, 17), np.float32) - 8, axis=0), None, 10)
    ratios = np.log([donor.radius_mm / radius_mm for donor in donors])
    weights = np.exp(-4 * np.abs(ratios)) * [1 if donor.contrast_hu is None else 4 for donor in donors]
    return donors[rng.choice(len(donors), p=weights / weights.sum())]


def _place(
    donor: Donor,
    radius_mm: float,
    centre: np.ndarray,
    spacing_mm: np.ndarray,
    depth_mm: np.ndarray,
    contrast_hu: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Write the donor into the last two images, turned about the body's axis and scaled to this radius."""
    scale, middle = radius_mm / donor.radius_mm, (np.array(donor.depth_mm.shape) - 1) / 2
    turn = Rotation.from_rotvec([rng.uniform(-180, 180), *rng.normal(0, 15, 2)], degrees=True).as_matrix()
    matrix = turn * rng.choice([-1, 1], 3) * rng.uniform(0.85, 1.15, 3) * spacing_mm / (scale * _DONOR_MM)
    reach = np.abs(np.linalg.inv(matrix)) @ middle
    box = grown(tuple(slice(index, index + 1) for index in centre), reach, depth_mm.shape)
    offset = middle + matrix @ ([span.start for span in box] - centre)

    def moved(image: np.ndarray) -> np.ndarray:
        return ndimage.affine_transform(image, matrix, offset, depth_mm[box].shape, order=1, cval=-_FAR_MM)

    own_mm = np.maximum(scale * moved(donor.depth_mm), -_FAR_MM)
    contrast_hu[box][own_mm > depth_mm[box]] = np.nan
    if donor.contrast_hu is not None:
        np.copyto(contrast_hu[box], moved(donor.contrast_hu), where=(own_mm > depth_mm[box]) & (own_mm > -3))
    np.maximum(depth_mm[box], own_mm, out=depth_mm[box])


def _metastasis(canvas: Canvas, depth_mm: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Darker than the liver, and often less so towards its rim, which may enhance."""
    level_hu = rng.uniform(12, max(canvas.liver_hu - 25, 25))
    fading = 1 - rng.uniform(0, 0.6) * np.exp(-np.maximum(depth_mm, 0) / rng.uniform(2, 8))
    if rng.random() < 0.25:
        rim_mm = rng.uniform(0.1, 0.35) * max(float(depth_mm.max()), 0) * (1 + 0.4 * canvas.field(25, rng))
        fading = fading - rng.uniform(0.6, 1.3) * canvas.ramp(rim_mm - depth_mm) * fading
    return rng.uniform(2, 5 + level_hu / 5) * canvas.field(rng.uniform(5, 18), rng) - level_hu * fading


def _mosaic(canvas: Canvas, depth_mm: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A liver cancer in arterial phase: nodules of unlike brightness, and winding arteries."""
    first, second = canvas.field(rng.uniform(12, 26), rng), canvas.field(rng.uniform(12, 26), rng)
    arteries = np.exp((first * first + second * second) / -0.03) * rng.uniform(0, 130) * (depth_mm.max() > 12)
    return rng.uniform(4, 45) + _nodules(canvas, 16, rng) + arteries - rng.uniform(-8, 16) * _capsule(depth_mm)


def _washout(canvas: Canvas, depth_mm: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A liver cancer in a later phase: a little darker than the liver, in a bright capsule."""
    return _nodules(canvas, 11, rng) - rng.uniform(3, 26) + rng.uniform(0, 30) * _capsule(depth_mm)


def _nodules(canvas: Canvas, most_hu: float, rng: np.random.Generator) -> np.ndarray:
    coarse, fine = canvas.field(rng.uniform(12, 35), rng), canvas.field(rng.uniform(4, 9), rng)
    septa = rng.uniform(-1, 1) * np.exp(coarse * coarse / -0.03)
    return most_hu * (rng.uniform(0.2, 1) * np.tanh(2 * coarse) + rng.uniform(0.2, 0.7) * fine + septa)


def _capsule(depth_mm: np.ndarray) -> np.ndarray:
    return np.exp(np.square(depth_mm - 1.5) / -4)
