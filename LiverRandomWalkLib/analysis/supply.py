"""Whether a remnant keeps its portal inflow and its venous outflow."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..core.patch import Patch
from ..core.segmentation import Segmentation
from ..core.structures import HEPATIC_VEINS, PORTAL_VEIN, VENA_CAVA
from ..imaging.points import PointSearch
from ..structures.trees import VoxelGraph, trunk_of
from .distances import Surface

#: A surgeon spares a vein that runs this close to the remnant, and the hepatic veins where they join the cava.
_SPARED_MM, _CONFLUENCE_MM = 6.0, 20.0
#: The remnant is in doubt if it loses over a third of its portal branches, or nearly all its hepatic ones.
_MOST_PORTAL_LOSS, _MOST_HEPATIC_LOSS = 1 / 3, 0.85
#: Less of a tree than this in the remnant is too little to judge by.
_LEAST_TREE_ML = 0.3


class Tree:
    """The voxels of a vein tree that are joined to its root."""

    def __init__(self, mask: Patch, root: np.ndarray, root_mm: float) -> None:
        self.graph = VoxelGraph(mask)
        self.edges = self.graph.edges
        self.is_root = np.isfinite(PointSearch(root).nearest(self.graph.points, root_mm)[0])
        self.is_joined = self._joined(np.ones(len(self.is_root), bool))

    def lost_share(self, divided: Patch, remnant: Patch, surface: Surface) -> float | None:
        """Of its part in the remnant, once it is cut where it runs through `divided`. None if it has hardly any."""
        supplied = remnant.values_at(self.graph.indices) & self.is_joined
        if supplied.sum() * remnant.grid.voxel_ml < _LEAST_TREE_ML:
            return None
        is_cut = divided.values_at(self.graph.indices) & ~self.is_root
        is_cut[is_cut] = np.isinf(surface.nearest(self.graph.points[is_cut], _SPARED_MM)[0])
        return float(np.mean(~self._joined(~is_cut)[supplied])) if is_cut.any() else 0.0

    def _joined(self, is_open: np.ndarray) -> np.ndarray:
        kept = is_open[self.edges.row] & is_open[self.edges.col]
        edges = sparse.csr_matrix(
            (self.edges.data[kept], (self.edges.row[kept], self.edges.col[kept])), self.edges.shape
        )
        piece = connected_components(edges, directed=False)[1]
        return np.isin(piece, piece[self.is_root]) & is_open


class Supply:
    def __init__(self, masks: Segmentation) -> None:
        self.portal = self.hepatic = None
        if PORTAL_VEIN in masks:
            self.portal = Tree(masks[PORTAL_VEIN], trunk_of(masks[PORTAL_VEIN]), _SPARED_MM)
        if HEPATIC_VEINS in masks and VENA_CAVA in masks:
            self.hepatic = Tree(masks[HEPATIC_VEINS], Surface(masks[VENA_CAVA]).points, _CONFLUENCE_MM)

    def unchecked(self) -> list[str]:
        missing = [name for name, tree in (("inflow", self.portal), ("outflow", self.hepatic)) if tree is None]
        return (
            [f"The remnant's {' and '.join(missing)} could not be checked, for want of drawn veins."] if missing else []
        )

    def doubts(self, removed: Patch, freehand: Patch | None, remnant: Patch, surface: Surface) -> Iterator[str]:
        """`freehand` is what planes and wedges take. Taking whole segments spares the others' portal branches."""
        if self.portal is not None and freehand is not None:
            lost = self.portal.lost_share(freehand, remnant, surface)
            if lost is None:
                yield "The remnant holds no portal branch. Check its inflow."
            elif lost > _MOST_PORTAL_LOSS:
                yield f"The cut divides the portal inflow to {100 * lost:.0f} % of the remnant's portal branches."
        if self.hepatic is not None:
            lost = self.hepatic.lost_share(removed, remnant, surface)
            if lost is None:
                yield "No hepatic vein is drawn in the remnant. Check its outflow, or paint the vein."
            elif lost > _MOST_HEPATIC_LOSS:
                yield "The remnant loses its last hepatic vein."
