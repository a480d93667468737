"""An image on its way into a file. It is made and packed a slice at a time, so it never lies in memory whole."""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np


class Slices:
    """Can be gone through once. Any layers lie on the last axis of each slice."""

    def __init__(self, planes: Iterable[np.ndarray]) -> None:
        rest = iter(planes)
        first = next(rest)
        self.dtype, self.layers = first.dtype.newbyteorder("="), 1 if first.ndim == 2 else first.shape[2]
        self._planes = itertools.chain([first], rest)

    def __iter__(self) -> Iterator[Any]:
        return (np.ascontiguousarray(plane, self.dtype) for plane in self._planes)

    def zipped(self, before: bytes = b"") -> bytes:
        """A gzip stream of these bytes and the voxels."""
        packer = zlib.compressobj(1, wbits=zlib.MAX_WBITS | 16)
        return b"".join([packer.compress(before), *map(packer.compress, self), packer.flush()])
