"""A small residual U-Net, run as numpy matrix products.

Each level halves the resolution, and the last layer brings it back to that of the input.
Every layer is a matrix `NAME.weight`, laid out as (output, z, y, x, input) or,
for the layers that double the resolution, (z, y, x, output; input), and a vector `NAME.bias`.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, Callable, Union

import numpy as np

from ..core.grid import Box
from ..core.progress import Progress, silent
from ..core.threads import in_parallel
from .convolution import convolved, windows_of
from .description import NetDescription

#: Applies the layer of a given kind and name, with so many output channels, to a tensor.
Layer = Callable[[str, str, int, Any], Any]
#: Those after the first may be broadcast to its shape.
Images = Union[np.ndarray, Sequence[np.ndarray]]
#: The logit where a net did not run.
BEYOND = -12.0
_CORNERS = tuple(itertools.product((0, 1), repeat=3))
_CHUNK = 4096


def topology(description: NetDescription, x: Any, layer: Layer, relu: Callable[[Any], Any]) -> Any:
    """The wiring of the net, shared by numpy and PyTorch."""

    def residual(name: str, width: int, x: Any) -> Any:
        y = layer("conv", f"{name}b", width, relu(layer("conv", f"{name}a", width, x)))
        y += x
        return relu(y)

    skips = []
    for level, width in enumerate(description.widths):
        x = residual(f"encode{level}", width, relu(layer("down", f"down{level}", width, x)))
        skips.append(x)
    skips.pop()
    for level in reversed(range(len(skips))):
        x = layer("up", f"up{level}", description.widths[level], x)
        x += skips.pop()
        x = residual(f"decode{level}", description.widths[level], x)
    return layer("up", "head", len(description.outputs), x)


def scaled(hu: np.ndarray, description: NetDescription) -> np.ndarray:
    """Hounsfield units as a net takes them: its window runs from -2 to 2."""
    low, high = description.window_hu
    values = np.clip(hu, low, high).astype(np.float32, copy=False)
    values -= (low + high) / 2
    values /= (high - low) / 4
    return values


def whole_cells(description: NetDescription, box: Box) -> Box:
    """The box grown evenly until the net needs no padding."""
    extras = [(span.start - span.stop) % 2 ** len(description.widths) for span in box]
    return tuple(slice(span.start - extra // 2, span.stop + extra - extra // 2) for span, extra in zip(box, extras))


def run(
    description: NetDescription,
    weights: Mapping[str, np.ndarray],
    inputs: Images,
    region: np.ndarray | None = None,
    progress: Progress = silent,
) -> dict[str, np.ndarray]:
    """The logit of each output, by name. `inputs` has an image for each input, and is padded with -2, or air.

    A net whose description allows it runs only in the cells that hold some of the `region`. Its layers are zero
    elsewhere, and its logits `BEYOND`.
    """
    shape, stride = inputs[0].shape, 2 ** len(description.widths)
    inner = tuple(slice(-n % stride // 2, -n % stride // 2 + n) for n in shape)

    def padded(image: np.ndarray | bool, fill: np.generic) -> np.ndarray:
        whole = np.full([n + -n % stride for n in shape], fill)
        whole[inner] = image
        return whole

    is_in_region = region is not None and description.runs_in_region
    levels = [_Level(padded(np.asarray(region), np.False_) if is_in_region else padded(True, np.True_))]
    for _ in description.widths[1:]:
        levels.append(_Level(levels[-1].active))
    done: list[str] = []

    def layer(kind: str, name: str, width: int, x: np.ndarray) -> np.ndarray:
        progress("Running the net", 2 * len(done) / len(weights))
        done.append(kind)
        depth = done.count("down") - done.count("up") - 1
        weight, bias = (weights[f"{name}.{part}"].astype(np.float32) for part in ("weight", "bias"))
        if kind == "conv":
            return convolved(x, levels[depth].windows, weight, bias)
        if kind == "down":
            return _product(x, levels[depth].children(levels[depth - 1]) if depth else None, weight, bias)
        children = _product(x, None, weight, np.tile(bias, 8)).reshape(-1, width)
        return children if name == "head" else children.take(levels[depth].places_in(levels[depth + 1]), axis=0)

    voxels = levels[0].finer_indices
    cells = np.zeros((len(voxels) + 1, 8, len(inputs)), np.float32)

    def fill(channel: int) -> None:
        cells[:-1, :, channel] = padded(inputs[channel], np.float32(-2)).take(voxels)

    in_parallel(fill, range(len(inputs)))
    found = topology(description, cells.reshape(len(cells), -1), layer, lambda x: np.maximum(x, 0, out=x))

    def image_of(values: np.ndarray) -> np.ndarray:
        whole = np.full([2 * n for n in levels[0].rows.shape], BEYOND, np.float32)
        whole.put(voxels, values[: voxels.size])
        return whole[inner]

    return dict(zip(description.outputs, in_parallel(image_of, found.T)))


class _Level:
    """The cells of one resolution that are worked out. A layer has a row for each, then one of zeros for the rest."""

    def __init__(self, finer: np.ndarray) -> None:
        self.active = functools.reduce(np.logical_or, (finer[z::2, y::2, x::2] for z, y, x in _CORNERS))
        self.count = int(np.count_nonzero(self.active))
        self.rows = np.full(self.active.shape, self.count, np.int32)
        self.rows[self.active] = np.arange(self.count)

    @functools.cached_property
    def windows(self) -> list[np.ndarray]:
        return windows_of(self.rows, self.count)

    @functools.cached_property
    def finer_indices(self) -> np.ndarray:
        """The flat indices, on the grid of twice the resolution, of the eight cells in each."""
        shape = [2 * n for n in self.active.shape]
        first = np.ravel_multi_index([2 * index for index in np.nonzero(self.active)], shape)
        return np.add.outer(first, np.ravel_multi_index(tuple(zip(*_CORNERS)), shape))

    def children(self, finer: _Level) -> np.ndarray:
        """The rows of the eight finer cells in each."""
        return finer.rows.take(self.finer_indices)

    def places_in(self, coarser: _Level) -> np.ndarray:
        """For each row, its place among the children of all the coarser cells."""
        places = np.empty(self.count + 1, np.intp)
        places[coarser.children(self).ravel()] = np.arange(8 * coarser.count)
        places[-1] = 8 * coarser.count
        return places


def _product(x: np.ndarray, rows: np.ndarray | None, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Each row of `x`, or the rows that each line of `rows` names side by side, times the weights."""
    count = len(x) - 1 if rows is None else len(rows)
    y = np.empty((count + 1, len(weight)), np.float32)

    def work_out(start: int) -> None:
        chunk = slice(start, min(start + _CHUNK, count))
        taken = x[chunk] if rows is None else x.take(rows[chunk], axis=0).reshape(-1, weight.shape[1])
        np.matmul(taken, weight.T, out=y[chunk])
        y[chunk] += bias

    in_parallel(work_out, range(0, count, _CHUNK))
    y[-1] = 0
    return y
