"""Painting a patch of CT around grown veins."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from LiverRandomWalkLib.imaging.filters import random_field, smooth
from LiverRandomWalkLib.training.appearance import sliced
from LiverRandomWalkLib.training.canvas import Canvas
from LiverRandomWalkLib.training.tumours import Donor, paint_tumours

from .vein_trees import SPACING_MM

#: A tree with less contrast than this does not show, and is not to be drawn.
_VISIBLE_HU = 12.0
#: People draw a vessel out to where it fades, a little beyond half its contrast.
_RIM = 1.6


def share(depth_mm: np.ndarray) -> np.ndarray:
    return np.clip(0.5 + depth_mm / (1.2 * SPACING_MM), 0, 1)


def painted(
    liver: np.ndarray, depths: np.ndarray, donors: Sequence[Donor], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The contrast with the parenchyma, and the share of each voxel that shows the portal and the hepatic veins."""

    def field(scale_mm: float) -> np.ndarray:
        return random_field(liver.shape, np.full(3, scale_mm / SPACING_MM), rng)

    portal_mm, hepatic_mm, cava_mm = depths + rng.uniform(-0.25, 0.35) + rng.uniform(0, 0.3) * field(8)
    portal_hu = float(np.exp(rng.uniform(np.log(20), np.log(130)))) if rng.random() < 0.96 else rng.uniform(-25, 5)
    hepatic_hu = abs(portal_hu) * rng.uniform(0.5, 1.35) if rng.random() < 0.88 else rng.uniform(-35, 8)
    uneven, blobs, fat_hu = field(rng.uniform(12, 60)), field(rng.uniform(14, 40)), -rng.uniform(90, 220)
    near = np.clip(3 * smooth(liver, [rng.uniform(0.5, 2.5)] * 3), 0, 1) * (field(50) > rng.uniform(-1, 1))
    organs = np.clip(4 * (blobs - rng.uniform(-0.8, 0.8)), 0, 1) * (1 - near) * (1 - share(portal_mm + 3))
    hu = fat_hu + organs * (rng.uniform(-50, 20) + 55 * field(rng.uniform(15, 50)) - fat_hu)
    hu += liver * (rng.uniform(0, 7) * uneven + rng.normal(0, 3) - hu)
    cuff = share(portal_mm + 1.3 + field(10)) * np.clip(8 * smooth(share(portal_mm - 2), [2.0] * 3), 0, 1)
    hu -= rng.uniform(0, 1) ** 2 * 90 * cuff * liver
    trees = np.stack([share(portal_mm), share(hepatic_mm) * (1 - share(portal_mm))]) * (1 - share(cava_mm))
    cava_hu = hepatic_hu * rng.uniform(0.1, 1.1) + rng.uniform(0, 15) * blobs
    for part, contrast_hu in zip([*trees, share(cava_mm)], (portal_hu, hepatic_hu, cava_hu)):
        hu += part * (contrast_hu * (1 + 0.08 * uneven) - hu)
    if rng.random() < 0.5:
        hu, tumours = with_tumours(hu, liver, donors, rng)
        trees *= 1 - tumours
    trees = as_drawn(trees)
    trees[np.array([portal_hu, hepatic_hu]) < _VISIBLE_HU] = 0
    return scanned(hu, rng, max(portal_hu, hepatic_hu, 25)), trees


def as_drawn(trees: np.ndarray) -> np.ndarray:
    return np.maximum(trees, _RIM * np.array([smooth(tree, [0.6] * 3) for tree in trees])).clip(0, 1)


def with_tumours(
    contrast_hu: np.ndarray, liver: np.ndarray, donors: Sequence[Donor], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The contrast with tumours painted in, whose own vessels are no veins, and their share of each voxel."""
    level_hu, nothing, depth_mm = rng.uniform(60, 120), np.zeros_like(liver), 16 * (smooth(liver, [2.0] * 3) - 0.5)
    canvas = Canvas(contrast_hu + level_hu, liver, nothing, depth_mm, nothing, np.full(3, SPACING_MM), level_hu)
    paint_tumours(canvas, rng, donors)
    return canvas.hu - level_hu, canvas.lesion


def scanned(hu: np.ndarray, rng: np.random.Generator, contrast_hu: float) -> np.ndarray:
    """With a scanner's blur, noise and slices."""
    noise = smooth(rng.standard_normal(hu.shape, dtype=np.float32), [0, *[rng.uniform(0, 0.7)] * 2])
    hu = smooth(hu, [rng.uniform(0.2, 0.65)] * 3) + noise * (rng.uniform(3, min(24, 0.6 * contrast_hu)) / noise.std())
    return sliced(hu, rng.uniform(0.6, 5.5) / SPACING_MM, rng)
