"""Conjugate gradients with an aggregation multigrid (the K-cycle of Notay 2010).

Each level merges the nodes of 2 x 2 x 2 cells, but only along strong edges, so that an edge in the
image stays an edge on every level.
"""

from __future__ import annotations

from typing import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import SuperLU, splu

from ..core.errors import ConvergenceError
from ..core.threads import in_parallel_without_blas
from .weights import Graph

_DIRECT_NODES = 1500
_STRONG = 0.05  # share of a node's total weight
_DAMPING = 0.93
#: If every node has this share of its weight on seeds or a prior, no error reaches far, and coarser levels add nothing.
_LOCAL_LEAK = 0.07
#: Float32 rounding, divided by a group of nodes' hold on the outside, must stay small.
_WEAKEST_FLOAT32_HOLD = 2e-5


class Level:
    """One graph of the hierarchy, and through `coarser` all below it."""

    def __init__(self, graph: Graph, finest_weight: np.ndarray | None = None) -> None:
        count = len(graph.leak)
        self.upper = sparse.coo_matrix((graph.weight, (graph.first, graph.second)), (count, count))
        self.lower, ones = self.upper.T, np.ones(count)
        self.diagonal = graph.leak + self.from_neighbours(ones)
        finest_weight = self.diagonal if finest_weight is None else finest_weight
        self.hold = float((self.diagonal / finest_weight).min())
        self.coarser: Level | None = None
        self.factors: SuperLU | None = None
        if count > _DIRECT_NODES and (graph.leak / self.diagonal).min() > _LOCAL_LEAK:
            return
        if count > _DIRECT_NODES:
            groups, self.group = _aggregate(graph, self.diagonal.astype(np.float32))
            if groups < 0.9 * count or graph.places.any():
                self.gather = sparse.csc_matrix((ones, self.group, np.arange(count + 1)), (groups, count))
                self.coarser = Level(_coarsen(graph, self.group, self.gather), self.gather @ finest_weight)
                self.hold = min(self.hold, self.coarser.hold)
                return
        matrix = sparse.diags(self.diagonal * (1 + 1e-14)) - self.upper - self.lower
        factors = splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        self.hold = min(self.hold, float((factors.U.diagonal()[factors.perm_c] / finest_weight).min()))
        self.factors = factors

    def set_precision(self, dtype: type) -> None:
        self.upper.data = self.lower.data = self.upper.data.astype(dtype, copy=False)
        self.diagonal = self.diagonal.astype(dtype)
        self.relax = _DAMPING / self.diagonal
        if self.coarser is not None:
            self.gather = self.gather.astype(dtype)
            self.coarser.set_precision(dtype)

    def from_neighbours(self, x: np.ndarray) -> np.ndarray:
        """Two products with one triangle cost less than building the whole matrix would."""
        y, other = in_parallel_without_blas(lambda half: half @ x, (self.upper, self.lower), len(self.upper.data))
        y += other
        return y

    def times(self, x: np.ndarray) -> np.ndarray:
        y = self.diagonal * x
        y -= self.from_neighbours(x)
        return y

    def cycle(self, residual: np.ndarray) -> np.ndarray:
        """An estimate of the error that has this residual."""
        if self.factors is not None:
            return self.factors.solve(residual.astype(float)).astype(residual.dtype)
        x = self.relax * residual
        if self.coarser is not None:
            left = self.from_neighbours(x)
            left += (1 - _DAMPING) * residual
            coarse = self.gather @ left
            if self.coarser.factors is not None or 2.5 * len(coarse) > len(x):
                correction = self.coarser.cycle(coarse)
            else:
                correction = np.zeros_like(coarse)
                self.coarser.descend(correction, coarse, 2, lambda error: False)
            x += correction.take(self.group)
        left = self.from_neighbours(x)
        left += residual
        left *= self.relax
        x *= 1 - _DAMPING
        x += left
        return x

    def descend(self, x: np.ndarray, residual: np.ndarray, steps: int, good: Callable[[np.ndarray], bool]) -> bool:
        """Flexible conjugate gradients, in place, until `good(estimated error)`."""
        previous = None
        for _ in range(steps):
            direction = self.cycle(residual)
            if good(direction):
                x += direction
                return True
            if previous is not None:
                direction -= previous[0] * (float(direction @ previous[1]) / previous[2])
            image = self.times(direction)
            energy = float(direction @ image)
            if not energy > 0:
                break
            length = float(direction @ residual) / energy
            x += length * direction
            residual -= length * image
            previous = direction, image, energy
        return False


def solve_system(
    graph: Graph, pulls: np.ndarray, guess: np.ndarray, tolerance: float, max_steps: int, tick: Callable[[], None]
) -> np.ndarray:
    """Solve for each row of `pulls`, until the estimated root-mean-square error is under `tolerance`."""
    top = Level(graph)
    if top.factors is not None:
        return top.factors.solve(np.asfortranarray(pulls.T)).T
    dtype = np.float32 if top.hold > _WEAKEST_FLOAT32_HOLD and tolerance >= 1e-4 else np.float64
    top.set_precision(dtype)

    def good(error: np.ndarray) -> bool:
        tick()
        return bool(error @ error < tolerance**2 * len(error) and np.abs(error).max() < 30 * tolerance)

    solution = guess.astype(dtype)
    for x, pull in zip(solution, pulls):
        if not top.descend(x, pull.astype(dtype) - top.times(x), max_steps, good):
            raise ConvergenceError(f"The random walker did not converge in {max_steps} steps. Lower beta or add seeds.")
    return solution


def _aggregate(graph: Graph, total: np.ndarray) -> tuple[int, np.ndarray]:
    """Group nodes by strong edges within a cell. A node left alone follows one neighbour that it leans on."""
    halves = graph.places >> 1
    cell = np.zeros(len(total), np.int32)
    for along in halves:
        cell = cell * (along.max() + 1) + along
    least = _STRONG * total

    def joins(first: np.ndarray, second: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return (cell.take(first) == cell.take(second)) & (weight >= np.maximum(least.take(first), least.take(second)))

    a, b, _ = graph.edges_where(joins)
    count, group = connected_components(sparse.csr_matrix((np.ones(len(a)), (a, b)), (len(total),) * 2), directed=False)
    alone = (np.bincount(group, minlength=count) == 1).take(group)
    leader = np.arange(count, dtype=np.int32)
    a, b, weight = graph.edges_where(lambda first, second, _: alone.take(first) | alone.take(second))
    own, other = np.concatenate([a, b]), np.concatenate([b, a])
    share = np.tile(weight, 2) / total[own]
    order = np.flatnonzero(alone[own] & (share > _STRONG))
    order = order[np.argsort(share[order], kind="stable")]
    leader[group[own[order]]] = group[other[order]]  # the strongest is written last
    following = sparse.csr_matrix((np.ones(count), leader, np.arange(count + 1)), (count, count))
    count, joined = connected_components(following, directed=False)
    return count, joined.take(group)


def _coarsen(graph: Graph, group: np.ndarray, gather: sparse.csc_matrix) -> Graph:
    a, b, weight = graph.edges_where(lambda first, second, _: group.take(first) != group.take(second))
    a, b = group.take(a), group.take(b)
    member = np.empty(gather.shape[0], np.intp)
    member[group] = np.arange(len(group))
    merged = sparse.csr_matrix((weight, (np.minimum(a, b), np.maximum(a, b))), (len(member),) * 2).tocoo()
    return Graph(merged.row, merged.col, merged.data, gather @ graph.leak, graph.places[:, member] >> 1)
