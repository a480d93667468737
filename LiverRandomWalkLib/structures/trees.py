"""Vessel trees as masks: joining their pieces, and finding the branch at a point."""

from __future__ import annotations

import itertools

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from ..core.grid import box_of, start_of
from ..core.patch import Patch, union
from ..imaging.morphology import erode
from ..imaging.points import PointSearch

_STEPS = np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])
#: A piece is joined across a gap of this length, or the longer one if it is as large as a main branch.
_GAP_MM, _LONG_GAP_MM, _MAIN_BRANCH_ML = 7.0, 20.0, 1.0
_SPECK_ML = 0.02
#: Going upstream, a branch has met its parent where what lies beyond grows by more than this in one step.
_UPSTREAM_STEP_MM, _FORK_GROWTH, _FORK_ML = 3.0, 1.5, 0.4


class VoxelGraph:
    """The voxels of a mask, joined where they share a face, an edge or a corner.

    Without `shortcuts`, a diagonal link is left out if a voxel beside it makes the same connection. The pieces stay
    the same, with a quarter of the links.
    """

    def __init__(self, mask: Patch, shortcuts: bool = False) -> None:
        padded = np.pad(mask.voxels, 1)
        self.mask, self.indices = mask, mask.indices()
        self.points, strides = mask.grid.points(self.indices), np.array([padded[0].size, padded.shape[2], 1])
        flat = (self.indices - start_of(mask.box) + 1) @ strides
        has_face = {stride: padded.take(flat + stride) for stride in (*strides, *-strides)}
        firsts, seconds = [], []
        for step in _STEPS:
            is_needed = np.ones(len(flat), bool)
            if not shortcuts and np.count_nonzero(step) > 1:
                is_needed = ~np.logical_or.reduce([has_face[stride] for stride in step * strides if stride])
            nodes = np.flatnonzero(is_needed)
            firsts.append(nodes[padded.take(flat[nodes] + step @ strides)].astype(np.int32))
            seconds.append(np.searchsorted(flat, flat[firsts[-1]] + step @ strides).astype(np.int32))
        lengths_mm = np.repeat(np.linalg.norm(_STEPS * mask.grid.spacing_mm, axis=1), list(map(len, firsts)))
        ends = np.concatenate(firsts), np.concatenate(seconds)
        self.edges = sparse.coo_matrix((lengths_mm, ends), (len(flat), len(flat)))

    def mask_of(self, nodes: np.ndarray) -> Patch:
        mask = Patch.zeros(self.mask.grid, box_of(self.indices[nodes]))
        mask.voxels[tuple((self.indices[nodes] - start_of(mask.box)).T)] = True
        return mask


def connected(mask: Patch, root: np.ndarray | None = None, kept: Patch | None = None) -> Patch:
    """The pieces that can be joined to the root across small gaps, with thin links through those gaps.

    `root` holds points; without any, the largest piece is the root. Pieces that touch `kept` stay
    even if nothing joins them.
    """
    if not mask.voxels.any():
        return Patch.zeros(mask.grid)
    graph = VoxelGraph(mask)
    count, piece = connected_components(graph.edges, directed=False)
    sizes_ml = np.bincount(piece) * mask.grid.voxel_ml
    is_kept, is_joined = np.zeros(count, bool), np.zeros(count, bool)
    if kept is not None:
        is_kept[piece[kept.values_at(graph.indices)]] = True
    gaps_mm = np.interp(np.where(is_kept, np.inf, sizes_ml), [0, _MAIN_BRANCH_ML], [_GAP_MM, _LONG_GAP_MM])
    if root is None or not len(root):
        is_joined[sizes_ml.argmax()] = True
        root = graph.points[is_joined[piece]]
    distances_mm, anchors, links = np.full(len(piece), np.inf), np.zeros_like(graph.points), []
    newest = root
    while len(newest):
        loose = np.flatnonzero((~is_joined & (is_kept | (sizes_ml > _SPECK_ML)))[piece])
        found_mm, nearest = PointSearch(newest).nearest(graph.points[loose], _LONG_GAP_MM)
        is_closer = found_mm < distances_mm[loose]
        distances_mm[loose[is_closer]], anchors[loose[is_closer]] = found_mm[is_closer], newest[nearest[is_closer]]
        loose = loose[np.argsort(distances_mm[loose], kind="stable")]
        ends = loose[np.unique(piece[loose], return_index=True)[1]]
        ends = ends[distances_mm[ends] <= gaps_mm[piece[ends]]]
        # Short links go first: a far piece may hang on one that is nearer.
        ends = ends[distances_mm[ends] <= max(_GAP_MM, distances_mm[ends].min(initial=np.inf))]
        links += [np.linspace(graph.points[end], anchors[end], 2 + int(4 * distances_mm[end])) for end in ends]
        is_joined[piece[ends]] = True
        newest = graph.points[np.isin(piece, piece[ends])]
    linking = np.rint(mask.grid.indices(np.vstack([np.zeros((0, 3)), *links]))).astype(int)
    linking = linking.clip(0, np.array(mask.grid.shape) - 1)
    tree = graph.mask_of((is_joined | is_kept)[piece])
    tree = tree.on(union([tree.box, box_of(linking)]))
    tree.voxels[tuple((linking - start_of(tree.box)).T)] = True
    return tree


class Branches:
    """A connected tree, with the length of the way from its root to each voxel."""

    def __init__(self, tree: Patch, root: np.ndarray) -> None:
        self.graph = VoxelGraph(tree, shortcuts=True)
        self._edges = self.graph.edges.tocsr()
        away_mm = PointSearch(root).nearest(self.graph.points)[0]
        _, piece = connected_components(self._edges, directed=False)
        closest_mm = np.full(piece.max(initial=0) + 1, np.inf)
        np.minimum.at(closest_mm, piece, away_mm)
        starts = np.flatnonzero(away_mm <= closest_mm[piece] + _UPSTREAM_STEP_MM)
        self.along_mm = dijkstra(self._edges, directed=False, indices=starts, min_only=True)

    def at(self, stroke: Patch) -> Patch:
        """The branch under a stroke, from the fork where it leaves its parent to all its tips."""
        touched = np.flatnonzero(stroke.values_at(self.graph.indices))
        if not len(touched):
            return Patch.zeros(stroke.grid)
        level_mm = self.along_mm[touched].min()
        branch, fork_voxels = self._beyond(level_mm, touched), _FORK_ML / stroke.grid.voxel_ml
        while level_mm > 0:
            level_mm -= _UPSTREAM_STEP_MM
            longer = self._beyond(level_mm, touched)
            if len(longer) > _FORK_GROWTH * len(branch) + fork_voxels:
                break
            branch = longer
        return self.graph.mask_of(branch)

    def _beyond(self, level_mm: float, touched: np.ndarray) -> np.ndarray:
        nodes = np.flatnonzero(self.along_mm >= level_mm)
        _, piece = connected_components(self._edges[nodes][:, nodes], directed=False)
        return nodes[np.isin(piece, piece[np.isin(nodes, touched)])]


def trunk_of(tree: Patch) -> np.ndarray:
    """The portal vein's root: the point of its thickest part that lies lowest and furthest to the left."""
    core = tree
    while (thinner := core.like(erode(core.voxels)).trimmed(1)).count * tree.grid.voxel_ml > 1:
        core = thinner
    points = core.points()
    return points[[(points[:, 0] - 2 * points[:, 2]).argmax()]]
