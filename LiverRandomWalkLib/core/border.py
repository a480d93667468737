"""Smooth surfaces that are bent by dragging points on them."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

Points = tuple[tuple[float, ...], ...]

#: Where the bumps of a shape lie on its chart. Stored shapes rely on these and on their width.
_SHEET_BUMPS = np.array([(u, v, 0) for u, v in itertools.product((-0.9, -0.3, 0.3, 0.9), repeat=2)])
_STEPS = np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if any(step)])
_SHELL_BUMPS = _STEPS / np.linalg.norm(_STEPS, axis=1, keepdims=True)
_BUMP_WIDTH = 0.45
#: How readily pins shift, tilt and bend a surface. One pin moves all of it, three turn it, and more bend it.
_SHIFT, _TILT, _BEND, _BEND_WIDTH = 1.0, 0.6, 0.15, 0.6
_SHEET_HANDLES = np.array([(0, 0, 0), (0.6, 0, 0), (-0.6, 0, 0), (0, 0.6, 0), (0, -0.6, 0)])
_SHELL_HANDLES = np.vstack([np.eye(3), -np.eye(3)])
_HANDLES_APART_MM = 12.0


@dataclass(frozen=True)
class Border:
    """A sheet or, if `is_closed`, a shell, which passes through its `pins`. All is in LPS millimetres.

    A sheet is a height above a plane, and a shell a distance from its origin. `axes` take an offset from
    the origin to the surface's chart, on which its extent is about 1; a sheet's third axis is its normal.
    """

    key: str
    is_closed: bool
    origin: tuple[float, ...]
    axes: Points
    shape: tuple[float, ...]  # the weights of `_basis`
    pins: Points = ()

    @classmethod
    def through(cls, key: str, points: np.ndarray, forwards: np.ndarray | None) -> Border:
        """The sheet that fits the points and faces `forwards`, or without that direction the shell."""
        origin = points.mean(axis=0)
        variances, directions = np.linalg.eigh(np.cov(points.T) + np.eye(3))
        axes = (directions / (2 * np.sqrt(variances))).T[::-1].copy()
        if forwards is not None:
            axes[2] = directions[:, 0] * np.copysign(1, directions[:, 0] @ forwards)
        border = cls(key, forwards is None, tuple(origin.round(1).tolist()), as_points(axes, 5), ())
        chart, heights = border._charted(points)
        basis = border._basis(chart)
        stiffness = 1e-3 * len(points) * np.diag(np.arange(basis.shape[1]) > 0)
        weights = np.linalg.solve(basis.T @ basis + stiffness, basis.T @ heights)
        return dataclasses.replace(border, shape=tuple(weights.round(1).tolist()))

    @classmethod
    def flat(cls, key: str, point: Sequence[float], normal: np.ndarray, reach_mm: float) -> Border:
        """The plane through a point, with this unit normal. Its handles lie within the reach."""
        across = np.linalg.svd(normal[None])[2][1:] / reach_mm
        return cls(
            key, False, tuple(point), as_points(np.vstack([across, normal]), 9), (0.0,) * (1 + len(_SHEET_BUMPS))
        )

    def pinned(self, pins: Sequence[Sequence[float]] | np.ndarray) -> Border:
        return dataclasses.replace(self, pins=as_points(pins))

    def depth_mm(self, points: np.ndarray) -> np.ndarray:
        """Positive in front of a sheet, and inside a shell."""
        chart, heights = self._charted(points)
        return self._height_mm(chart) - heights if self.is_closed else heights - self._height_mm(chart)

    def handles(self) -> np.ndarray:
        """Points to drag, spread over the surface and clear of its pins."""
        points = self.points_at(_SHELL_HANDLES if self.is_closed else _SHEET_HANDLES)
        distances_mm = np.linalg.norm(points[:, None] - np.reshape(self.pins, (-1, 3)), axis=2)
        return points[distances_mm.min(axis=1, initial=np.inf) > _HANDLES_APART_MM]

    def points_at(self, chart: np.ndarray) -> np.ndarray:
        """The surface at places on its chart: (u, v, 0) on a sheet, and unit vectors on a shell."""
        heights, offsets = self._height_mm(chart)[:, None], chart @ np.linalg.inv(self.axes).T
        if self.is_closed:
            return self.origin + heights * offsets / np.linalg.norm(offsets, axis=1, keepdims=True)
        return self.origin + offsets + heights * self.axes[2]

    def _charted(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        offsets = (points - self.origin).astype(np.float32)
        chart = offsets @ np.array(self.axes, np.float32).T
        if self.is_closed:
            return chart / (np.linalg.norm(chart, axis=1, keepdims=True) + 1e-9), np.linalg.norm(offsets, axis=1)
        return chart * np.array([1, 1, 0], np.float32), chart[:, 2]

    def _basis(self, chart: np.ndarray) -> np.ndarray:
        bumps = _gaussians(chart, _SHELL_BUMPS if self.is_closed else _SHEET_BUMPS, _BUMP_WIDTH)
        return np.column_stack([np.ones(len(chart), np.float32), bumps])

    def _height_mm(self, chart: np.ndarray) -> np.ndarray:
        heights = self._basis(chart) @ np.array(self.shape, np.float32) if any(self.shape) else np.zeros(len(chart))
        if self.pins:
            places, weights = self._pulls
            heights = heights + _kernel(chart, places) @ weights
        return heights

    @cached_property
    def _pulls(self) -> tuple[np.ndarray, np.ndarray]:
        """Where the pins lie on the chart, and the weights of the smoothest displacement that reaches them."""
        places, heights = self._charted(np.array(self.pins))
        slack = 1e-3 * np.eye(len(places))  # two pins above each other must not fold the surface
        return places, np.linalg.solve(_kernel(places, places) + slack, heights - self._basis(places) @ self.shape)


def as_points(rows: Sequence[Sequence[float]] | np.ndarray, digits: int = 1) -> Points:
    return tuple(tuple(row) for row in np.round(np.array(rows, float), digits).tolist())


def _gaussians(chart: np.ndarray, centres: np.ndarray, width: float) -> np.ndarray:
    chart, centres = chart.astype(np.float32), centres.astype(np.float32)
    exponents = chart @ (centres.T / np.float32(width**2))
    exponents -= np.einsum("ij,ij->i", chart, chart)[:, None] / np.float32(2 * width**2)
    exponents -= np.einsum("ij,ij->i", centres, centres) / np.float32(2 * width**2)
    return np.exp(np.maximum(exponents, -30, out=exponents), out=exponents)


def _kernel(chart: np.ndarray, places: np.ndarray) -> np.ndarray:
    return _SHIFT + _TILT * chart @ places.T + _BEND * _gaussians(chart, places, _BEND_WIDTH)
