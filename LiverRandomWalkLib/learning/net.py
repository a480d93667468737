"""The context net: a small residual U-Net, run as numpy matrix products.

It takes Hounsfield units at 3 mm, works at 6 to 48 mm, and gives logits at 3 mm: whole liver,
lesion and, within the liver, whether the anatomy is mirrored along z, y or x. Only the last of
those three is reliable; lung and spine tell the others.

Every layer is a matrix `NAME.weight`, laid out as (output, z, y, x, input) or,
for the layers that double the resolution, (z, y, x, output; input), and a vector `NAME.bias`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Callable

import numpy as np

from ..core.progress import Progress, silent

SPACING_MM = (3.0, 3.0, 3.0)
WIDTHS = (32, 48, 64, 80)
LIVER, LESION, MIRRORED = 0, 1, slice(2, 5)  # the outputs
OUTPUTS = 5
#: Many training scans hold no true values beyond this window.
WINDOW_HU = (-160.0, 240.0)
_STRIDE = 2 ** len(WIDTHS)

#: Applies the layer of a given kind and name, with so many output channels, to a tensor.
Layer = Callable[[str, str, int, Any], Any]


def topology(x: Any, layer: Layer, relu: Callable[[Any], Any]) -> Any:
    """The wiring of the net, shared by numpy and PyTorch."""

    def residual(name: str, width: int, x: Any) -> Any:
        y = layer("conv", f"{name}b", width, relu(layer("conv", f"{name}a", width, x)))
        y += x
        return relu(y)

    skips = []
    for level, width in enumerate(WIDTHS):
        x = residual(f"encode{level}", width, relu(layer("down", f"down{level}", width, x)))
        skips.append(x)
    skips.pop()
    for level in reversed(range(len(skips))):
        x = layer("up", f"up{level}", WIDTHS[level], x)
        x += skips.pop()
        x = residual(f"decode{level}", WIDTHS[level], x)
    return layer("up", "head", OUTPUTS, x)


def scale_input(hu: np.ndarray) -> np.ndarray:
    """Hounsfield units as the net takes them."""
    return ((np.clip(hu, *WINDOW_HU) - 40) / 100).astype(np.float32)


def run(weights: Mapping[str, np.ndarray], hu: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """Logits of shape (OUTPUTS, *hu.shape) for an upright scan at `SPACING_MM`."""
    pads = [(-n % _STRIDE // 2, -n % _STRIDE - -n % _STRIDE // 2) for n in hu.shape]
    padded = scale_input(np.pad(hu, pads, constant_values=WINDOW_HU[0]))
    done: list[str] = []

    def layer(kind: str, name: str, width: int, x: np.ndarray) -> np.ndarray:
        progress("Finding the liver", 2 * len(done) / len(weights))
        done.append(name)
        y = _KINDS[kind](x, weights[f"{name}.weight"].astype(np.float32))
        y += weights[f"{name}.bias"].astype(np.float32)
        return y

    logits = topology(padded[..., None], layer, lambda x: np.maximum(x, 0, out=x))
    inner = tuple(slice(before, before + n) for (before, _), n in zip(pads, hu.shape))
    return np.ascontiguousarray(np.moveaxis(logits[inner], -1, 0))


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
    return (cells.reshape(depth * height * width, -1) @ weight.T).reshape(depth, height, width, -1)


def _up(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    depth, height, width, channels = x.shape
    cells = (x.reshape(-1, channels) @ weight.T).reshape(depth, height, width, 2, 2, -1)
    return cells.transpose(0, 3, 1, 4, 2, 5).reshape(2 * depth, 2 * height, 2 * width, -1)


_KINDS = {"conv": _conv, "down": _down, "up": _up}
