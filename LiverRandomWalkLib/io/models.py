"""Model files and checkpoints: a zip of plain arrays, and a JSON record with the format version."""

from __future__ import annotations

import functools
import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.formats import PathLike
from ..networks.description import NetDescription
from .atomic import Output, blank_seal, sealed
from .paths import resolved

FORMAT = 4
_SHIPPED = Path(__file__).parents[1] / "models"


@dataclass(frozen=True)
class Model:
    """Arrays named `part/name`, a record that describes them, and a digest of the file as its version."""

    arrays: Mapping[str, np.ndarray]
    record: Mapping[str, Any]
    version: str = ""

    def part(self, name: str) -> dict[str, np.ndarray]:
        return {key[len(name) + 1 :]: value for key, value in self.arrays.items() if key.startswith(f"{name}/")}


def save_model(
    output: Output, kind: str, parts: Mapping[str, Mapping[str, np.ndarray]], record: Mapping[str, Any]
) -> None:
    arrays: dict[str, Any] = {f"{part}/{name}": array for part in parts for name, array in parts[part].items()}
    text = json.dumps({"format": FORMAT, "kind": kind, **record})
    content = io.BytesIO()
    np.savez(content, record=np.frombuffer(text.encode(), np.uint8), **arrays)
    with zipfile.ZipFile(content, "a") as archive:
        archive.comment = blank_seal().encode()
    output.write(sealed(content.getvalue()))


def load_model(path: PathLike | None, kind: str) -> Model:
    """Read a model of the given kind; without a path, the one in the package."""
    return _shipped(kind) if path is None else _read(resolved(path), kind)


@functools.cache
def _shipped(kind: str) -> Model:
    return _read(_SHIPPED / f"{kind}.npz", kind)


def _read(path: Path, kind: str) -> Model:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"The model file cannot be read: {error.strerror}.") from error
    try:
        arrays = dict(np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False))
        record = json.loads(arrays.pop("record").tobytes())
        newer, found = record["format"] > FORMAT, record["kind"]
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, NotImplementedError) as error:
        raise InputError("The model file is damaged, or is not a model. Copy or train it again.") from error
    if newer:
        raise InputError(f"The model file has format {record['format']}, newer than {FORMAT}. Update LiverRandomWalk.")
    if found != kind:
        raise InputError(f"The file is a model of kind '{found}', not '{kind}'. Choose the method that it is for.")
    return Model(arrays, record, hashlib.sha256(content).hexdigest()[:10])


def load_net(kind: str) -> tuple[NetDescription, dict[str, np.ndarray]]:
    """The description and weights of a shipped model that is one net."""
    model = load_model(None, kind)
    return NetDescription(**model.record["description"]), model.part("net")
