"""Growing a portal tree and hepatic veins in a map of Couinaud's segments.

The trunks take their textbook course: the portal branches into the sections, and the hepatic veins
between them. Each twig then joins where its way to the root is shortest, which gives acute forks.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

SPACING_MM = 1.5
_STEP_MM = 3.0
_COARSE = 3  # landmarks are found on every third voxel
FAR_MM = 8.0


@dataclass(frozen=True)
class Scene:
    """Depths are in mm inside the portal tree, the hepatic veins and the cava. Points are in mm, in array order."""

    liver: np.ndarray
    depths: np.ndarray
    outlet: np.ndarray
    hilum: np.ndarray


class Tree:
    """Nodes a few millimetres apart. Each comes after its parent."""

    def __init__(self) -> None:
        self.points, self.parents, self.lengths = np.zeros((0, 3)), np.zeros(0, int), np.zeros(0)

    def root(self, point: np.ndarray) -> int:
        self._add(point[None], [-1], [0.0])
        return len(self.points) - 1

    def branch(self, node: int, *through: np.ndarray) -> int:
        """Grow from a node through these points, and give the last node."""
        for end in through:
            start, first = self.points[node], len(self.points)
            length_mm = float(np.linalg.norm(end - start))
            shares = np.linspace(0, 1, max(round(length_mm / _STEP_MM), 1) + 1)[1:]
            parents = [node, *range(first, first + len(shares) - 1)]
            self._add(start + np.outer(shares, end - start), parents, self.lengths[node] + shares * length_mm)
            node = len(self.points) - 1
        return node

    def supply(self, ends: np.ndarray, acuteness: float, shortest_trunk_mm: float) -> None:
        for end in ends:
            cost = np.linalg.norm(self.points - end, axis=1) + acuteness * self.lengths
            self.branch(int(np.where(self.lengths >= shortest_trunk_mm, cost, np.inf).argmin()), end)

    def flows(self) -> np.ndarray:
        """The number of twigs beyond each node."""
        flows = np.ones(len(self.points))
        flows[self.parents[self.parents >= 0]] = 0
        for node in reversed(np.flatnonzero(self.parents >= 0)):
            flows[self.parents[node]] += flows[node]
        return flows

    def relax(self, other: Tree, radii_mm: np.ndarray, other_radii_mm: np.ndarray) -> None:
        """Round the corners, with thick branches pulling hardest, and make way for the other tree."""
        child = np.flatnonzero(self.parents >= 0)
        parent, weight = self.parents[child], radii_mm[child, None] ** 2
        pull, total = np.zeros_like(self.points), np.zeros((len(self.points), 1))
        for own, neighbour in ((child, parent), (parent, child)):
            np.add.at(pull, own, weight * (self.points[neighbour] - self.points[own]))
            np.add.at(total, own, weight)
        distance_mm, nearest = cKDTree(other.points).query(self.points)
        overlap_mm = np.maximum(radii_mm + other_radii_mm[nearest] + 3 - distance_mm, 0)
        push = (self.points - other.points[nearest]) * (overlap_mm / (distance_mm + 0.1))[:, None]
        is_free = np.isin(np.arange(len(total)), parent) & (self.parents >= 0)
        self.points = self.points + is_free[:, None] * (0.6 * pull / np.maximum(total, 1e-6) + 0.4 * push)

    def depth_mm(self, radii_mm: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        depth = np.full(shape, -FAR_MM, np.float32)
        for node in np.flatnonzero(self.parents >= 0):
            start, end, radius_mm = self.points[self.parents[node]], self.points[node], radii_mm[node]
            low = np.maximum((np.minimum(start, end) - radius_mm - 3) // SPACING_MM, 0).astype(int)
            high = np.minimum((np.maximum(start, end) + radius_mm + 5) // SPACING_MM, shape).astype(int)
            z, y, x = np.ix_(*(SPACING_MM * np.arange(a, b) - at for a, b, at in zip(low, high, start)))
            w, v, u = end - start
            along = np.clip((z * w + y * v + x * u) / (w * w + v * v + u * u + 1e-6), 0, 1)
            own = radius_mm - np.sqrt((z - along * w) ** 2 + (y - along * v) ** 2 + (x - along * u) ** 2)
            if own.size:
                box = tuple(map(slice, low, high))
                depth[box] = np.maximum(depth[box], own)
        return depth

    def _add(self, points: np.ndarray, parents: list[int], lengths: list[float] | np.ndarray) -> None:
        self.points, self.parents = np.vstack([self.points, points]), np.append(self.parents, parents)
        self.lengths = np.append(self.lengths, lengths)


class Landmarks:
    """Places in an upright map of segments, each shifted at random."""

    def __init__(self, segments: np.ndarray, rng: np.random.Generator) -> None:
        self.segments, self.rng = segments[::_COARSE, ::_COARSE, ::_COARSE], rng
        self.away = {n: ndimage.distance_transform_edt(self.segments != n) for n in range(1, 9)}

    def points(self, mask: np.ndarray) -> np.ndarray:
        return np.argwhere(mask) * _COARSE * SPACING_MM

    def meeting(self, *numbers: int, shift_mm: float = 5.0) -> np.ndarray:
        """The middle of where these segments meet; for one segment, its own middle."""
        spread = np.max([self.away[number] for number in numbers], axis=0) + 2 * (self.segments == 0)
        return self.points(spread < spread.min() + 0.9).mean(axis=0) + self.rng.normal(0, shift_mm, 3)

    def cava(self) -> tuple[np.ndarray, np.ndarray]:
        """Where the hepatic veins join it, and a point low on it. It runs behind the caudate lobe, to its right."""
        caudate, liver = self.points(self.segments == 1), self.points(self.segments > 0)
        ends = []
        for half in np.array_split(caudate[np.argsort(-caudate[:, 0])], 2):
            outwards = half[:, 1] - 0.6 * half[:, 2]
            ends.append(half[outwards >= np.quantile(outwards, 0.8)].mean(axis=0) + self.rng.normal([0, 3, -2], 2))
        ends[0][0] = liver[np.linalg.norm(liver[:, 1:] - ends[0][1:], axis=1) < 20, 0].max() - self.rng.uniform(6, 16)
        ends[1][0] = ends[0][0] - 80
        return ends[0], ends[1]


def grow_scene(segments: np.ndarray, rng: np.random.Generator) -> Scene:
    """`segments` is upright, at `SPACING_MM`."""
    places, portal, hepatic = Landmarks(segments, rng), Tree(), Tree()
    (outlet, low), hilum = places.cava(), places.meeting(1, 4, 5, 8, shift_mm=3)
    _portal_trunks(portal, places, hilum, rng)
    _hepatic_trunks(hepatic, places, outlet, low, rng)
    cava = cava_of(outlet, low)

    inside = places.points(ndimage.distance_transform_edt(places.segments > 0) > 1.2)
    for tree, root, trunk_mm in ((portal, hilum, 48), (hepatic, outlet, 16)):
        ends = rng.choice(inside, rng.integers(110, 260)) + rng.normal(0, 1.5, 3)
        farthest_first = np.argsort(-np.linalg.norm(ends - root, axis=1) * rng.uniform(0.4, 1, len(ends)))
        tree.supply(ends[farthest_first], rng.uniform(0.3, 0.65), trunk_mm)
    taper = rng.uniform(0.33, 0.42)
    radii = [
        root_mm * (tree.flows() / tree.flows()[tree.parents < 0].sum()) ** taper
        for tree, root_mm in ((portal, rng.uniform(5.5, 8.5)), (hepatic, rng.uniform(5.5, 9.5)))
    ]
    for _ in range(14):
        portal.relax(hepatic, *radii)
        hepatic.relax(portal, *radii[::-1])
    radii.append(np.full(len(cava.points), rng.uniform(8, 13)))
    depths = np.stack([tree.depth_mm(mm, segments.shape) for tree, mm in zip((portal, hepatic, cava), radii)])
    return Scene(segments > 0, depths.astype(np.float16), outlet, hilum)


def cava_of(outlet: np.ndarray, low: np.ndarray) -> Tree:
    cava = Tree()
    cava.branch(cava.root(outlet + np.array([40, 0, 0])), outlet, low, low + np.array([-90, 0, 8]))
    return cava


def _portal_trunks(tree: Tree, places: Landmarks, hilum: np.ndarray, rng: np.random.Generator) -> None:
    fork = tree.branch(tree.root(hilum + rng.normal([-32, 2, 36], 6)), hilum)
    anterior, posterior = places.meeting(5, 8), places.meeting(6, 7)
    right = tree.branch(fork, hilum + rng.uniform(0.05, 0.5) * ((anterior + posterior) / 2 - hilum))
    tree.branch(tree.branch(right, (anterior + tree.points[right]) / 2), places.meeting(8))
    tree.branch(right, posterior)
    umbilical = places.meeting(2, 3, 4)
    knee = tree.branch(fork, umbilical + rng.normal([2, 10, -3], 3))
    recess = tree.branch(knee, umbilical + rng.normal([-5, -14, 0], 3))
    for start, segment in ((knee, 2), (recess, 3), (recess, 4)):
        tree.branch(start, places.meeting(segment))


def _hepatic_trunks(
    tree: Tree, places: Landmarks, outlet: np.ndarray, low: np.ndarray, rng: np.random.Generator
) -> None:
    for upper, lower in (((7, 8), (5, 6)), ((4, 8), (4, 5))):
        start = outlet + rng.normal([-3, 0, 0], 2)
        tree.branch(tree.root(start), start + rng.uniform(0.55, 0.85) * (places.meeting(*upper) - start))
        tree.branch(len(tree.points) - 1, places.meeting(*lower))
    tree.branch(tree.root(outlet), outlet + rng.normal([-2, -20, 14], 3), places.meeting(2, 3))
    if rng.random() < 0.3:  # an inferior right hepatic vein
        tree.branch(tree.root(outlet + rng.uniform(0.5, 0.8) * (low - outlet)), places.meeting(6))
