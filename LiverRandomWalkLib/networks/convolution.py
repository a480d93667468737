"""A 3 x 3 x 3 convolution over part of a grid, by Winograd's minimal filtering (Lavin and Gray 2016).

A tile of 4 x 4 x 4 cells then takes 216 products for each pair of channels, where the plain sum takes 1728.
"""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.threads import in_parallel

_TILE, _WINDOW = 4, 6
#: So many tiles stay in the processor's cache.
_TILES_AT_ONCE = 64
#: The points at which the polynomials are multiplied, beside infinity. These keep float32's rounding small.
_POINTS = (0, 1, -1, 2, -0.5)


def _values_at_the_points(coefficients: int) -> np.ndarray:
    return np.vstack([np.vander(_POINTS, coefficients, increasing=True), np.eye(coefficients)[-1]]).astype(np.float32)


_OF_WINDOW = np.linalg.inv(_values_at_the_points(_WINDOW).astype(float)).T.astype(np.float32, order="C")
_OF_KERNEL = _values_at_the_points(3)
_TO_TILE = _values_at_the_points(_TILE).T.copy()


def windows_of(rows: np.ndarray, empty_row: int) -> list[np.ndarray]:
    """The rows of the 6 x 6 x 6 cells around each tile that is not empty, in batches, with the tile on the last axis.

    `rows` gives each cell of the grid its row in the layers.
    """
    padded = np.pad(rows, [(1, 1 + -n % _TILE) for n in rows.shape], constant_values=empty_row)
    windows = sliding_window_view(padded, (_WINDOW,) * 3)[::_TILE, ::_TILE, ::_TILE]
    used = windows[windows[..., 1:-1, 1:-1, 1:-1].min(axis=(3, 4, 5)) < empty_row]
    batches = (used[start : start + _TILES_AT_ONCE] for start in range(0, len(used), _TILES_AT_ONCE))
    return [np.moveaxis(batch, 0, -1).copy() for batch in batches]


def convolved(x: np.ndarray, windows: list[np.ndarray], weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """`x` and the result have a row of channels for each cell, and last the empty row, of zeros."""
    inputs, outputs = x.shape[1], len(weight)
    kernels = _along_three_axes(_OF_KERNEL, weight.T.copy()).reshape(-1, inputs, outputs)
    y = np.empty((len(x), outputs), np.float32)

    def work_out(batch: np.ndarray) -> None:
        values = _along_three_axes(_OF_WINDOW, x.take(batch, axis=0, mode="clip"))
        tiles = _along_three_axes(_TO_TILE, values.reshape(len(kernels), -1, inputs) @ kernels).reshape(-1, outputs)
        tiles += bias
        _whole_rows(y).put(batch[1:-1, 1:-1, 1:-1], _whole_rows(tiles))

    in_parallel(work_out, windows)
    y[-1] = 0
    return y


def _along_three_axes(matrix: np.ndarray, array: np.ndarray) -> np.ndarray:
    """Apply the matrix along z, y and x, which come first in the array's memory."""
    new, old = matrix.shape
    for axis in range(3):
        array = matrix @ array.reshape(new**axis, old, -1)
    return array


def _whole_rows(matrix: np.ndarray) -> np.ndarray:
    """A view with each row as one item, which numpy moves three times as fast."""
    return matrix.view(f"V{matrix[0].nbytes}")
