"""Texture features in windows of several sizes and planes, from coarser and coarser copies of a scan."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...core.patch import bounds
from ...core.threads import in_parallel
from ...core.volume import Volume
from ...imaging.resample import resample
from .features import KINDS, texture_features

AXIAL, CORONAL, SAGITTAL = range(3)


class Window(NamedTuple):
    pixel_mm: float
    pixels: int  # a side
    plane: int  # the axis that its slices are stacked along


class Pyramid:
    """The grey values of a scan on an upright grid. Each coarser level is made when it is first needed."""

    def __init__(self, grey: Volume) -> None:
        self.grey = grey
        self._levels: dict[float, Volume] = {}

    def level(self, pixel_mm: float) -> Volume:
        if pixel_mm not in self._levels:
            grid = self.grey.grid.covering(np.maximum(self.grey.grid.spacing_mm, pixel_mm))
            self._levels[pixel_mm] = resample(self.grey, grid, outside=float(self.grey.voxels.min()))
        return self._levels[pixel_mm]

    def features(self, window: Window, points: np.ndarray) -> np.ndarray:
        """A row for each of n x 3 patient positions."""
        return self.projected([window], points, np.eye(len(KINDS), dtype=np.float32))

    def projected(self, windows: Sequence[Window], points: np.ndarray, projection: np.ndarray) -> np.ndarray:
        """The `features` of one window after the other, times a matrix.

        Each level is multiplied before it is interpolated, which is far less work.
        """
        total = np.zeros((len(points), projection.shape[1]), np.float32)
        matrices = dict(zip(windows, np.split(projection, len(windows))))
        for pixel_mm in dict.fromkeys(window.pixel_mm for window in windows):
            level = self.level(pixel_mm)
            needed, interpolation = _interpolation(level.grid.indices(points), level.grid.shape)
            values = np.zeros((interpolation.shape[1], projection.shape[1]), np.float32)
            for window in (window for window in windows if window.pixel_mm == pixel_mm):
                _add_window(values, level.voxels, needed, window, matrices[window])
            total += interpolation @ values
        return total


def _add_window(values: np.ndarray, grey: np.ndarray, needed: np.ndarray, window: Window, matrix: np.ndarray) -> None:
    """`values` has a row for each needed voxel."""
    rows = np.zeros(needed.shape, np.int32)
    rows[needed] = np.arange(len(values))
    grey, needed, rows = (np.moveaxis(image, window.plane, 0) for image in (grey, needed, rows))

    def add_slice(k: int) -> None:
        box = bounds(needed[k], window.pixels // 2 + 1)
        at = needed[k][box]
        values[rows[k][box][at]] += texture_features(grey[k][box], window.pixels, at).T @ matrix

    in_parallel(add_slice, np.flatnonzero(needed.any(axis=(1, 2))).tolist())


def _interpolation(indices: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, sparse.csr_matrix]:
    """The voxels around fractional indices, and the matrix that interpolates linearly from those voxels to them."""
    indices = indices.round(3).clip(0, np.array(shape) - 1).T
    fractions = (indices % 1).astype(np.float32)
    strides = shape[1] * shape[2], shape[2], 1
    sides = [
        [(stride * np.floor(own).astype(np.int32), 1 - part), (stride * np.ceil(own).astype(np.int32), part)]
        for own, part, stride in zip(indices, fractions, strides)
    ]
    corners = list(itertools.product(*(pair if pair[1][1].any() else pair[:1] for pair in sides)))
    voxels = np.column_stack([z[0] + y[0] + x[0] for z, y, x in corners]).ravel()
    weights = np.column_stack([z[1] * y[1] * x[1] for z, y, x in corners]).ravel()
    needed = np.zeros(shape, bool)
    needed.ravel()[voxels] = True
    columns, starts = np.cumsum(needed, dtype=np.int32)[voxels] - 1, np.arange(0, len(voxels) + 1, len(corners))
    return needed, sparse.csr_matrix((weights, columns, starts), (indices.shape[1], np.count_nonzero(needed)))
