"""Typed values between Slicer and its child process: JSON, with the arrays in a file that the reader removes.

A value is made of JSON's own types, arrays, slices, paths and this package's dataclasses. Nothing is pickled.
"""

from __future__ import annotations

import dataclasses
import importlib
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

_PACKAGE = __name__.partition(".")[0]


def pack(value: Any, path: str) -> dict[str, Any]:
    """The JSON part of a value. Its arrays go to a file at `path`."""
    arrays: list[np.ndarray] = []
    packed = _encoded(value, arrays)
    if arrays:
        with open(path, "wb") as stream:
            for array in arrays:
                np.save(stream, np.ascontiguousarray(array), allow_pickle=False)
    return {"value": packed, "file": path, "arrays": len(arrays)}


def unpack(packed: dict[str, Any]) -> Any:
    arrays = []
    if packed["arrays"]:
        with open(packed["file"], "rb") as stream:
            arrays = [np.load(stream, allow_pickle=False) for _ in range(packed["arrays"])]
        os.remove(packed["file"])
    return _decoded(packed["value"], arrays)


def _encoded(value: Any, arrays: list[np.ndarray]) -> Any:
    """A scalar as it is; anything else as its kind and its contents."""
    if isinstance(value, np.ndarray) and value.dtype == bool:
        arrays.append(np.packbits(value))
        return ["mask", [len(arrays) - 1, value.shape]]
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return ["array", len(arrays) - 1]
    if isinstance(value, os.PathLike):
        return ["path", os.fspath(value)]
    kind = f"{type(value).__module__}.{type(value).__name__}"
    if dataclasses.is_dataclass(value):
        contents = [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif isinstance(value, dict):
        contents = list(value.items())
    elif isinstance(value, (list, tuple)):
        contents = list(value)
    elif isinstance(value, slice):
        contents = [value.start, value.stop]
    else:
        return value.item() if isinstance(value, np.generic) else value
    return [kind, [_encoded(entry, arrays) for entry in contents]]


def _decoded(value: Any, arrays: list[np.ndarray]) -> Any:
    if not isinstance(value, list):
        return value
    kind, contents = value
    if kind == "mask":
        number, shape = contents
        return np.unpackbits(arrays[number], count=math.prod(shape)).view(bool).reshape(shape)
    if kind in ("array", "path"):
        return arrays[contents] if kind == "array" else Path(contents)
    module, _, name = kind.rpartition(".")
    if not module.startswith(f"{_PACKAGE}.") and name not in ("dict", "list", "tuple", "slice"):
        raise TypeError(f"A message cannot hold a {kind}.")
    cls, entries = getattr(importlib.import_module(module), name), [_decoded(entry, arrays) for entry in contents]
    return cls(entries) if issubclass(cls, (dict, list, tuple)) else cls(*entries)
