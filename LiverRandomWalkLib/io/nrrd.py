"""Writing NRRD. ITK reads it, but to write it would need three copies of every layer."""

from __future__ import annotations

import sys
from collections.abc import Mapping

import numpy as np

from ..core.grid import Grid
from .slices import Slices

_FLOAT_TYPES = {"float32": "float", "float64": "double"}


def encode(grid: Grid, slices: Slices, fields: Mapping[str, str]) -> bytes:
    """The file. No field may hold a line break."""

    def vector(values: np.ndarray) -> str:
        return f"({','.join(map(repr, values.tolist()))})"

    axes = [(str(grid.shape[axis]), vector(grid.affine[:3, axis]), "domain") for axis in (2, 1, 0)]
    if slices.layers > 1:
        axes.insert(0, (str(slices.layers), "none", "list"))
    sizes, directions, kinds = (" ".join(words) for words in zip(*axes))
    lines = [
        "NRRD0004",
        f"type: {_FLOAT_TYPES.get(slices.dtype.name, slices.dtype.name)}",
        f"dimension: {len(axes)}",
        "space: left-posterior-superior",
        f"sizes: {sizes}",
        f"space directions: {directions}",
        f"kinds: {kinds}",
        f"endian: {sys.byteorder}",
        "encoding: gzip",
        f"space origin: {vector(grid.affine[:3, 3])}",
        *(f"{name}:={text}".replace("\\", "\\\\") for name, text in fields.items()),
    ]
    return "\n".join([*lines, "\n"]).encode("utf-8", "replace") + slices.zipped()
