"""A small residual U-Net, run as numpy matrix products.

Each level halves the resolution, and the last layer brings it back to that of the input.
Every layer is a matrix `NAME.weight`, laid out as (output, z, y, x, input) or,
for the layers that double the resolution, (z, y, x, output; input), and a vector `NAME.bias`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Callable, Union

import numpy as np

from ..core.progress import Progress, silent
from .description import NetDescription

#: Applies the layer of a given kind and name, with so many output channels, to a tensor.
Layer = Callable[[str, str, int, Any], Any]
#: Those after the first may be broadcast to its shape.
Images = Union[np.ndarray, Sequence[np.ndarray]]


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
    return ((np.clip(hu, low, high) - (low + high) / 2) / ((high - low) / 4)).astype(np.float32)


def run(
    description: NetDescription, weights: Mapping[str, np.ndarray], inputs: Images, progress: Progress = silent
) -> dict[str, np.ndarray]:
    """The logit of each output, by name. `inputs` has an image for each input, and is padded with -2, or air."""
    shape, stride = inputs[0].shape, 2 ** len(description.widths)
    inner = tuple(slice(-n % stride // 2, -n % stride // 2 + n) for n in shape)
    done: list[str] = []

    def layer(kind: str, name: str, width: int, x: np.ndarray) -> np.ndarray:
        progress("Running the net", 2 * len(done) / len(weights))
        done.append(name)
        y = _KINDS[kind](x, weights[f"{name}.weight"].astype(np.float32))
        y += weights[f"{name}.bias"].astype(np.float32)
        return y

    def padded() -> np.ndarray:
        x = np.full([*(n + -n % stride for n in shape), len(inputs)], -2, np.float32)
        for channel, image in enumerate(inputs):
            x[inner][..., channel] = image
        return x

    logits = topology(description, padded(), layer, lambda x: np.maximum(x, 0, out=x))
    return dict(zip(description.outputs, np.ascontiguousarray(np.moveaxis(logits[inner], -1, 0))))


def _conv(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """3 x 3 x 3 convolution. A few slices at a time are unfolded in plane, which stays in cache."""
    depth, height, width, channels = x.shape
    count = len(weight)
    by_slice = weight.reshape(count, 3, -1).transpose(2, 1, 0).reshape(-1, 3 * count)
    step = min(depth, max(1, 2048 // (height * width)))
    padded = np.zeros((step, height + 2, width + 2, channels), np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(1, 2)).transpose(0, 1, 2, 4, 5, 3)
    unfolded = np.empty(windows.shape, np.float32)
    products = np.empty((step, height, width, 3, count), np.float32)
    y = np.zeros((depth + 2, height, width, count), np.float32)
    for start in range(0, depth, step):
        n = min(step, depth - start)
        padded[:n, 1:-1, 1:-1] = x[start : start + n]
        unfolded[:n] = windows[:n]
        np.matmul(unfolded[:n].reshape(-1, 9 * channels), by_slice, out=products[:n].reshape(-1, 3 * count))
        for tap in range(3):
            y[start + 2 - tap : start + 2 - tap + n] += products[:n, :, :, tap]
    return y[1:-1]


def _down(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    depth, height, width = (n // 2 for n in x.shape[:3])
    cells = x.reshape(depth, 2, height, 2, width, -1).transpose(0, 2, 4, 1, 3, 5)
    y = np.empty((depth, height * width, len(weight)), np.float32)
    for own, out in zip(cells, y):  # a slice at a time, which stays in cache
        np.matmul(own.reshape(height * width, -1), weight.T, out=out)
    return y.reshape(depth, height, width, -1)


def _up(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    depth, height, width, channels = x.shape
    cells = (x.reshape(-1, channels) @ weight.T).reshape(depth, height, width, 2, 2, -1)
    return cells.transpose(0, 3, 1, 4, 2, 5).reshape(2 * depth, 2 * height, 2 * width, -1)


_KINDS = {"conv": _conv, "down": _down, "up": _up}
