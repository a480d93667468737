"""NRRD a slice at a time, where ITK would need several copies of every layer: writing, and reading layers."""

from __future__ import annotations

import gzip
import math
import sys
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from ..core.grid import Grid
from . import itk
from .slices import Slices
from .text_headers import TextHeader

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


def is_packed_in_layers(header: TextHeader, path: Path) -> bool:
    """Whether it is a segmentation as Slicer and `encode` write one: bytes, with the layers side by side, zipped."""
    fields = header.fields
    is_plain = header.data_files == [path] and not header.doubts and not {"byteskip", "lineskip"} & set(fields)
    has_layers = "segment0_id" in fields and fields.get("kinds") == "list domain domain domain"
    is_zipped_bytes = fields.get("type") in ("unsigned char", "uint8") and fields.get("encoding") == "gzip"
    return is_plain and has_layers and is_zipped_bytes


def unpacked_slices(header: TextHeader, shape: tuple[int, ...]) -> Iterator[np.ndarray]:
    try:
        with header.data_files[0].open("rb") as file:
            file.seek(header.data_start)
            with gzip.open(file) as stream:
                for _ in range(shape[0]):
                    yield np.frombuffer(stream.read(math.prod(shape[1:])), np.uint8).reshape(shape[1:])
                stream.read(1)  # reaches the checksum
    except (EOFError, OSError, ValueError, zlib.error) as error:
        raise itk.damaged() from error
