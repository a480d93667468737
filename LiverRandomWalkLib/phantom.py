"""A made-up abdomen in portal phase, for the demo, tests and pictures. Its figures say nothing of accuracy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .core.grid import Grid
from .core.patch import Patch
from .core.segmentation import Segmentation
from .core.structures import HEPATIC_VEINS, LESIONS, LIVER, PORTAL_VEIN, SEGMENTS, VENA_CAVA, Structure
from .core.structures import SPLEEN as SPLEEN_STRUCTURE
from .core.volume import Volume

#: Places in LPS millimetres, for tests and the walk-through.
LESION = (-88.0, 5.0, 20.0)
SPLEEN = (103.0, 40.0, 5.0)
LEFT_LOBE = (25.0, -52.0, 28.0)
LESION_RADIUS_MM = 16.0
HILUM, OUTLET = (-48, -12, -8), (-30, 12, 58)
#: The tips of the right anterior, right posterior and left portal branch, and of the three hepatic veins.
PORTAL_TIPS = ((-115, -30, -5), (-100, 45, -10), (-22, -58, 22))
HEPATIC_TIPS = ((-115, 42, 25), (-78, -55, 10), (22, -55, 35))


@dataclass(frozen=True, eq=False)
class Phantom:
    scan: Volume
    labels: Volume
    structures: Segmentation  # the true mask of everything that can be found


class _Space:
    """Signed depths in millimetres, positive inside, on an upright grid."""

    def __init__(self, grid: Grid) -> None:
        axes = [grid.along(axis).astype(np.float32) for axis in range(3)]
        self.z, self.y, self.x = np.ix_(*axes)
        self.hu = np.full(grid.shape, -1000, np.float32)

    def ball(self, centre: Sequence[float], radii: Sequence[float]) -> np.ndarray:
        z, y, x = (np.square((axis - c) / r) for axis, c, r in zip((self.z, self.y, self.x), centre[::-1], radii[::-1]))
        return (1 - np.sqrt(z + y + x)) * min(radii)

    def column(self, x: float, y: float, radius_x: float, radius_y: float, power: float = 2) -> np.ndarray:
        reach = (np.abs((self.x - x) / radius_x) ** power + np.abs((self.y - y) / radius_y) ** power) ** (1 / power)
        return (1 - reach) * min(radius_x, radius_y)

    def tube(self, start: Sequence[float], end: Sequence[float], radius: float) -> np.ndarray:
        """A vessel that tapers to half its radius."""
        x, y, z = self.x - start[0], self.y - start[1], self.z - start[2]
        u, v, w = (b - a for a, b in zip(start, end))
        along = np.clip((z * w + y * v + x * u) / (u * u + v * v + w * w), 0, 1)
        return radius * (1 - along / 2) - np.sqrt((x - along * u) ** 2 + (y - along * v) ** 2 + (z - along * w) ** 2)

    def paint(self, depth: np.ndarray, hu: float) -> None:
        self.hu += np.clip(0.5 + depth / 2, 0, 1) * (hu - self.hu)


def _merge(a: np.ndarray, b: np.ndarray, mm: float) -> np.ndarray:
    """The union, with its crease filled."""
    return (a + b + np.sqrt((a - b) ** 2 + mm * mm)) / 2


def _cut(a: np.ndarray, b: np.ndarray, mm: float = 4) -> np.ndarray:
    """`a` without `b`, with a rounded edge."""
    return -_merge(-a, b, mm)


def make_phantom(spacing_mm: Sequence[float] = (2.5, 1.6, 1.6), seed: int = 0) -> Phantom:
    """The scan and its true labels. The spacing is between slices, rows and columns."""
    shape = np.ceil(np.array([250, 280, 360]) / spacing_mm)
    grid = Grid.upright(shape, spacing_mm, (-180, -130, -135))
    space = _Space(grid)
    cavity = _wall(space)
    diaphragm = _merge(space.ball((-58, 0, -15), (98, 108, 92)), space.ball((62, 0, -25), (92, 104, 88)), 14)
    diaphragm = np.maximum(diaphragm, -15 - space.z)
    space.paint(np.minimum(np.minimum(cavity, -diaphragm), np.abs(space.x) - 24), -830)  # lungs
    heart = np.minimum(space.ball((22, -35, 85), (62, 48, 48)), -diaphragm)
    space.paint(heart + 3, -90)
    space.paint(heart, 110)
    space.paint(heart - 9, 165)
    abdomen = np.minimum(cavity, diaphragm) - 1.5
    depths = _organs(space, abdomen)
    depths[VENA_CAVA] = _spine_and_vessels(space)
    noise = np.random.default_rng(seed).standard_normal(grid.shape, dtype=np.float32)
    masks = {structure: depth > 0 for structure, depth in depths.items()}
    masks.update(_segments(space, masks[LIVER]))
    truth = Segmentation.of(grid, {structure: Patch(mask, grid, grid.box) for structure, mask in masks.items()})
    return Phantom(Volume(np.rint(space.hu + 9 * noise).astype(np.int16), grid), Volume(truth.labels(), grid), truth)


def _segments(space: _Space, liver: np.ndarray) -> dict[Structure, np.ndarray]:
    """Upright planes fan out from the cava along the hepatic veins, and the portal branches part upper from lower."""
    bearing = np.degrees(np.arctan2(space.x - OUTLET[0], OUTLET[1] - space.y))  # 0 to the front, 90 to the left
    is_upper = space.z > 0
    sectors = [(bearing < -110) | (bearing > 150), bearing < -36, bearing < 12]
    numbers = np.select(sectors, [6 + is_upper, 5 + 3 * is_upper, 4], np.where(space.y + space.z > -22, 2, 3))
    numbers[space.ball((-30, 0, 22), (20, 18, 36)) > 0] = 1
    return {segment: liver & (numbers == number) for number, segment in enumerate(SEGMENTS, 1)}


def _wall(space: _Space) -> np.ndarray:
    """Paint table, fat, muscle and ribs, and return the depth inside them."""
    space.paint(np.minimum(2 - np.abs(space.y - 140 + space.x**2 / 2500), 160 - np.abs(space.x)), 200)
    skin = space.column(0, 5, 168, 120, 2.5)
    cavity = skin - 24
    space.paint(skin, 10)
    space.paint(skin - 2, -105)
    space.paint(skin - 12, 52)
    space.paint(cavity, -95)
    height = space.z - 0.4 * space.y  # ribs slope down to the front
    rib = 4.5 - np.hypot(skin - 19.5, 0.7 * (height % 28 - 14))
    space.paint(np.minimum(np.minimum(rib, space.z + 45 + 0.45 * np.maximum(space.y, -60) + 30), space.y + 82), 520)
    return np.minimum(cavity, -space.column(0, 88, 48, 55))


def _organs(space: _Space, abdomen: np.ndarray) -> dict[Structure, np.ndarray]:
    """Paint the abdominal organs, and return the depths of those that are segmented."""
    kidneys = np.maximum(space.ball((-66, 48, -82), (27, 27, 52)), space.ball((68, 48, -68), (27, 27, 52)))
    stomach = space.ball((62, -18, 0), (38, 40, 52))
    gallbladder = space.ball((-58, -45, -45), (15, 22, 22))
    spleen = np.minimum(_cut(space.ball(SPLEEN, (34, 48, 52)), np.maximum(stomach, kidneys) + 6), abdomen)
    liver = _merge(space.ball((-88, -2, 5), (76, 104, 105)), space.ball((-8, -58, 28), (80, 42, 52)), 12)
    underside = 0.68 * (-space.z + 0.85 * (space.x + 60) + 0.15 * space.y - 42) - np.maximum(space.x + 30, 0) * 0.42
    liver = _cut(liver, underside, 8)
    spine, cava = space.column(8, 42, 46, 48), space.column(-28, 14, 12, 11)
    for neighbour in (-abdomen, kidneys + 4, stomach + 3, gallbladder + 1, spine, cava):
        liver = _cut(liver, neighbour, 3)
    space.paint(np.minimum(space.ball((25, -5, -52), (62, 12, 14)), -liver - 3), 95)  # pancreas
    loops = ((-60, -45, -108), (-10, -60, -85), (35, -55, -95), (85, -25, -90), (30, -25, -115))
    for (x, y, z), hu in zip(loops, (30, 75, -600, 85, 80)):
        loop = np.minimum(space.ball((x, y, z), (24, 17, 16)), -liver - 3)
        space.paint(loop, 70)
        space.paint(loop - 4, hu)
    space.paint(kidneys, 185)
    space.paint(kidneys - 9, 130)
    space.paint(kidneys - 19, -40)
    space.paint(np.minimum(stomach, abdomen), 75)
    space.paint(np.minimum(stomach, abdomen) - 5, 12)
    space.paint(np.minimum(np.minimum(stomach, abdomen) - 5, -space.y - 36), -900)
    space.paint(gallbladder, 10)
    space.paint(spleen, 125)
    space.paint(liver, 108)
    trunk = space.tube(HILUM, (5, -15, -55), 7)
    branches = [np.minimum(space.tube(HILUM, tip, 4.5), liver - 1) for tip in PORTAL_TIPS]
    veins = [np.minimum(space.tube(OUTLET, tip, 4.5), liver - 1) for tip in HEPATIC_TIPS]
    for vessel in (trunk, *branches, *veins):
        space.paint(vessel, 170)
    portal, hepatic = np.maximum.reduce([trunk, *branches]), np.maximum.reduce(veins)
    lesion = space.ball(LESION, [LESION_RADIUS_MM] * 3)
    space.paint(lesion, 48)
    return {LIVER: liver, LESIONS: lesion, SPLEEN_STRUCTURE: spleen, PORTAL_VEIN: portal, HEPATIC_VEINS: hepatic}


def _spine_and_vessels(space: _Space) -> np.ndarray:
    """Returns the depth of the vena cava."""
    space.paint(space.column(0, 90, 48, 24), 52)
    vertebra = space.column(0, 54, 21, 18)
    space.paint(vertebra, 80)
    bone = np.minimum(vertebra, 12 - np.abs(space.z % 30 - 15))
    space.paint(bone, 450)
    space.paint(bone - 2.5, 190)
    space.paint(np.maximum(space.column(0, 80, 14, 13), space.column(0, 98, 4, 14)), 420)
    space.paint(space.column(0, 79, 8, 8), 25)
    space.paint(space.column(14, 22, 11, 11), 180)  # aorta
    cava = np.minimum(space.column(-28, 14, 12, 10), 85 - space.z)
    space.paint(cava, 140)
    return cava
