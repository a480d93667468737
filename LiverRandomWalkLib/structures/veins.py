"""The portal and the hepatic veins, as two trees."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.grid import THICK_SLICES_MM
from ..core.patch import Patch, bounds
from ..core.prediction import WORKING_SPACING_MM
from ..core.segmentation import without
from ..core.structures import HEPATIC_VEINS, PORTAL_VEIN, Structure
from ..imaging.filters import sigmoid, within_blur
from ..imaging.hounsfield import UNENHANCED_HU
from ..imaging.morphology import dilate, erode, outermost
from ..imaging.points import PointSearch
from ..imaging.resample import mask_on
from ..io.models import load_net
from ..networks import unet
from ..walker.solve import INSIDE, Prior, walk
from ..walker.weights import gaussian_weights
from .trees import connected

TREES = (PORTAL_VEIN, HEPATIC_VEINS)
#: The contrast with the parenchyma at which the net's input is three quarters of its range.
_CONTRAST_SCALE_HU = 60.0
_OFFSET_SCALE_MM = 60.0
_BESIDE_CAVA_MM, _BELOW_THE_TOP_MM = 12.0, 11.0
#: The portal trunk is followed about this far out of the liver.
_NEAR_LIVER_MM = 14.0
#: The hilum lies within a cylinder of this radius, half of it in front of the outlet.
_HILUM_MM = 55.0
#: The least probability that counts as vein.
_FAINTEST = 0.4
_SIDE_BETA, _RIM_BETA, _PRIOR_PULL = 8.0, 4.0, 0.02
#: The bright rim of a tumour reaches this many working voxels beyond its core.
_TUMOUR_RIM_STEPS = 6
#: A tree is drawn only if it has this share of the liver, such trunks and contrast.
_SMALLEST_SHARE, _SMALLEST_TRUNKS_ML, _LEAST_CONTRAST_HU = 0.002, 1.5, 15.0
#: While the aorta is this many times brighter than the liver, arteries and tumour vessels would pass for veins.
#: A liver under `_USUAL_HU` may be fatty rather than unenhanced.
_ARTERIAL_RATIO, _USUAL_HU = 2.8, 80.0
_NOT_SHOWN = {
    PORTAL_VEIN: "The portal vein is not drawn: this scan does not show it. Use a portal venous phase.",
    HEPATIC_VEINS: "The hepatic veins are not drawn: this scan does not show them. Use a later phase.",
}


@dataclass(frozen=True, eq=False)
class Veins:
    contrast: Patch  # with the parenchyma, in HU
    chance: np.ndarray  # of vein, where `contrast` lies
    trees: dict[Structure, Patch]  # one that does not show is empty
    cava_points: np.ndarray  # on its wall
    omissions: dict[Structure, str]  # why it is


def net_inputs(contrast_hu: np.ndarray, liver: np.ndarray, offsets_mm: unet.Images) -> list[np.ndarray]:
    """`offsets_mm` has, for each axis, how far the voxels lie from where the hepatic veins join the cava."""
    return [2 * np.tanh(contrast_hu / _CONTRAST_SCALE_HU), 4 * liver - 2, *(mm / _OFFSET_SCALE_MM for mm in offsets_mm)]


def parenchyma_hu(hu: np.ndarray, liver: np.ndarray) -> float:
    values = hu[::2, ::2, ::2][liver[::2, ::2, ::2] > 0.5]
    return float(np.median(values)) if values.size else 0.0


def drawn_veins(image: Patch, liver: np.ndarray, cava: np.ndarray, masks: Mapping[Structure, Patch]) -> Veins:
    """Veins that were drawn before, or none. `liver` and `cava` are probabilities where `image` lies."""
    contrast = image.like(image.voxels - parenchyma_hu(image.voxels, liver))
    inside_cava = image.like(cava > 0.5).trimmed(1)
    wall = inside_cava.like(outermost(inside_cava.voxels)).points()
    trees = {tree: mask_on(masks[tree], image.grid) if tree in masks else Patch.zeros(image.grid) for tree in TREES}
    return Veins(contrast, np.zeros_like(liver), trees, wall, {})


def find_veins(
    image: Patch, liver: np.ndarray, cava: np.ndarray, tumours: np.ndarray, slices_mm: float, aorta_hu: float | None
) -> Veins:
    """`image` lies on an upright grid at the net's spacing. `slices_mm` is the scan's widest spacing."""
    none = drawn_veins(image, liver, cava, {})
    contrast, cava_points = none.contrast, none.cava_points
    liver_hu = float(image.voxels.flat[0] - contrast.voxels.flat[0])
    obstacles = {
        f"slices {slices_mm:.0f} mm apart do not show them": slices_mm > THICK_SLICES_MM,
        "the scan is unenhanced": aorta_hu is not None and aorta_hu < UNENHANCED_HU,
        "the scan is in arterial phase": aorta_hu is not None and aorta_hu > _ARTERIAL_RATIO * max(liver_hu, _USUAL_HU),
        "the vena cava was not found": not len(cava_points),
    }
    if cause := next((cause for cause, holds in obstacles.items() if holds), ""):
        return dataclasses.replace(none, omissions=dict.fromkeys(TREES, f"No liver veins are drawn: {cause}."))

    outlet, grid = outlet_of(image.like(liver > 0.5), cava_points), image.volume.grid
    along_mm = [(grid.along(axis) - outlet[2 - axis]).astype(np.float32) for axis in range(3)]
    reach = reach_of(liver, np.ix_(*along_mm))
    box = bounds(reach)
    offsets_mm = np.ix_(*(mm[span] for mm, span in zip(along_mm, box)))
    logits = unet.run(*load_net("veins"), net_inputs(contrast.voxels[box], liver[box], offsets_mm), reach[box])
    chance, portal = np.zeros_like(liver), np.zeros_like(liver)
    chance[box] = sigmoid(logits["veins"]) * ((cava[box] < 0.5) & reach[box] & ~tumours[box])
    portal[box] = portal_chance(chance[box], logits["portal"])

    trees, omissions, by_tumours = {}, {}, image.like(tumours).trimmed(_TUMOUR_RIM_STEPS)
    by_tumours = by_tumours.like(dilate(by_tumours.voxels, _TUMOUR_RIM_STEPS))
    for structure, own, root in ((PORTAL_VEIN, portal > 0.5, None), (HEPATIC_VEINS, portal <= 0.5, cava_points)):
        trees[structure] = connected(image.like(own & (chance > _FAINTEST)).trimmed(), root)
        if not _is_shown(trees[structure], contrast, liver, by_tumours):
            trees[structure], omissions[structure] = Patch.zeros(image.grid), _NOT_SHOWN[structure]
    return Veins(contrast, chance, trees, cava_points, omissions)


def outlet_of(liver: Patch, cava_points: np.ndarray) -> np.ndarray:
    """Where the hepatic veins join the cava: a little below the top of the liver beside it."""
    points = liver.like(outermost(liver.voxels)).points()[::4]
    away_mm = PointSearch(cava_points).nearest(points, _BESIDE_CAVA_MM)[0]
    height = points[np.isfinite(away_mm) if np.isfinite(away_mm).any() else slice(None), 2].max() - _BELOW_THE_TOP_MM
    offsets_mm = np.abs(cava_points[:, 2] - height)
    return np.append(cava_points[offsets_mm < offsets_mm.min() + 6, :2].mean(axis=0), height)


def portal_chance(veins: np.ndarray, portal_logit: np.ndarray) -> np.ndarray:
    """Walk along the veins, so that each branch takes the side that the net gives to most of it.

    Where two trees merely touch, the net's opinion changes and the walk hardly passes.
    """
    prior, seeds = sigmoid(portal_logit), np.where(veins > _FAINTEST / 2, np.int8(0), np.int8(-1))
    weights = gaussian_weights([(prior, _SIDE_BETA), (veins, _RIM_BETA)], floor=1e-3)
    pull = _PRIOR_PULL * np.square(veins * (2 * prior - 1)) + 1e-4
    return walk(weights, seeds, Prior([prior, 1 - prior], pull), [prior], tolerance=1e-2).probability(INSIDE)


def reach_of(liver: np.ndarray, offsets_mm: Sequence[np.ndarray]) -> np.ndarray:
    """Where a vein may run: in the liver, and a little way out of it in front of the cava."""
    near = within_blur(liver, _NEAR_LIVER_MM / np.array(WORKING_SPACING_MM), 0.08)
    _, backwards_mm, leftwards_mm = offsets_mm
    return dilate(liver > 0.5) | (near & (np.hypot(backwards_mm + _HILUM_MM / 2, leftwards_mm) < _HILUM_MM))


def _is_shown(tree: Patch, contrast: Patch, liver: np.ndarray, by_tumours: Patch) -> bool:
    """A vein that shows has thick, bright trunks away from any tumour. Noise and arteries have none."""
    trunks = without(tree.like(erode(tree.voxels)), by_tumours)
    if tree.volume_ml < _SMALLEST_SHARE * liver.sum() * tree.grid.voxel_ml or trunks.volume_ml < _SMALLEST_TRUNKS_ML:
        return False
    return bool(np.median(contrast.on(tree.box).voxels[trunks.voxels]) >= _LEAST_CONTRAST_HU)
