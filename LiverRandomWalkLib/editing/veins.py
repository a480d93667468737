"""Strokes on the veins. Each depends on the automatic trees alone, so their order cannot matter."""

from __future__ import annotations

import numpy as np

from ..core.grid import Grid
from ..core.patch import Patch, grown
from ..core.segmentation import joined, without
from ..core.structures import HEPATIC_VEINS, NOT_OTHER, PORTAL_VEIN, Structure
from ..imaging.filters import smooth
from ..imaging.morphology import dilate, erode
from ..structures.trees import Branches, connected, trunk_of
from ..structures.veins import TREES, Veins
from .edits import Stroke
from .masks import thresholded

BRUSHES = (*TREES, NOT_OTHER)
#: An added branch is followed this far from its stroke.
_REACH_MM = 45.0
#: A stroke on less contrast than this is on no visible vessel, and adds only itself.
_LEAST_CONTRAST_HU = 10.0
#: Whatever is more than this many voxels deep is an organ or a lesion, and no branch.
_THICKEST_STEPS = 5


class VeinEditor:
    def __init__(self, veins: Veins, grid: Grid) -> None:
        """`grid` is the scan's."""
        self.veins, self.grid = veins, grid
        self._branches: dict[Structure, Branches] = {}
        self._last: tuple[object, dict[Structure, Patch]] = None, {}

    def masks(self, strokes: list[Stroke]) -> dict[Structure, Patch]:
        """The two trees on the scan's grid, after strokes of `BRUSHES`."""
        key = [stroke.key for stroke in strokes]
        if self._last[0] != key:
            portal = self._tree(PORTAL_VEIN, strokes, Patch.zeros(self.grid))
            hepatic = self._tree(HEPATIC_VEINS, strokes, portal)
            self._last = key, {PORTAL_VEIN: without(portal, hepatic), HEPATIC_VEINS: hepatic}
        return self._last[1]

    def _tree(self, structure: Structure, strokes: list[Stroke], taken: Patch) -> Patch:
        tree, (other,) = self.veins.trees[structure], set(TREES) - {structure}
        painted = Patch.zeros(tree.grid)
        for stroke in (stroke for stroke in strokes if stroke.brush != structure):
            tree = without(tree, self._branch(structure, stroke))
        for stroke in (stroke for stroke in strokes if stroke.brush == structure):
            moved = self._branch(other, stroke)
            painted = joined(painted, stroke.mask, moved if moved.voxels.size else self._missed(stroke))
        root = self.veins.cava_points if structure == HEPATIC_VEINS else None
        tree = joined(tree, painted)
        if not tree.voxels.any():
            return Patch.zeros(self.grid)
        kept = self._on_scan(painted) if painted.voxels.size else None
        return connected(without(self._on_scan(tree), taken), root, kept)

    def _branch(self, structure: Structure, stroke: Stroke) -> Patch:
        tree = self.veins.trees[structure]
        if not tree.on(stroke.mask.box).voxels[stroke.mask.voxels].any():
            return Patch.zeros(tree.grid)
        if structure not in self._branches:
            root = trunk_of(tree) if structure == PORTAL_VEIN else self.veins.cava_points
            self._branches[structure] = Branches(tree, root)
        return self._branches[structure].at(stroke.mask)

    def _missed(self, stroke: Stroke) -> Patch:
        """The thin tissue around a stroke that differs from the parenchyma as the stroke does, outside both trees."""
        steps = round(_REACH_MM / stroke.mask.grid.spacing_mm[0])
        found = stroke.mask.on(grown(stroke.mask.box, steps, stroke.mask.grid.shape))
        contrast_hu = smooth(self.veins.contrast.on(found.box, -100).voxels, [0.6] * 3)
        own_hu = max(np.quantile(contrast_hu[found.voxels], [0.15, 0.85]), key=abs)
        if abs(own_hu) < _LEAST_CONTRAST_HU:
            return stroke.mask
        like = (contrast_hu / own_hu > 0.4) & (contrast_hu / own_hu < 2.5)
        like &= ~dilate(erode(like, _THICKEST_STEPS), 2 * _THICKEST_STEPS)
        for tree in self.veins.trees.values():
            like &= ~dilate(tree.on(found.box).voxels)
        for _ in range(steps):
            found = found.like(found.voxels | (dilate(found.voxels) & like))
        return found.trimmed()

    def _on_scan(self, tree: Patch) -> Patch:
        """The surface follows the net's probability, which places it between the working voxels."""
        chance = self.veins.contrast.like(self.veins.chance)
        tree = tree.on(grown(tree.box, 1, tree.grid.shape))
        near = chance.on(tree.box).voxels
        soft = tree.like(np.where(tree.voxels, np.maximum(near, 0.7), np.minimum(near, 0.4) * dilate(tree.voxels)))
        return thresholded(soft, self.grid)
