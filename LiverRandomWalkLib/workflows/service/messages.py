"""What passes between a parent and the service: JSON values, and arrays in a file that the reader removes."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.grid import Box, Grid
from ...core.mesh import Mesh
from ...core.volume import Volume


@dataclasses.dataclass
class Message:
    values: dict[str, Any] = dataclasses.field(default_factory=dict)
    arrays: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)

    def save(self, path: str) -> dict[str, Any]:
        """The JSON part, with the name of the file that holds the rest."""
        if not self.arrays:
            return {"values": self.values}
        with open(path, "wb") as stream:
            for array in self.arrays.values():
                np.save(stream, np.ascontiguousarray(array), allow_pickle=False)
        return {"values": self.values, "file": path, "names": list(self.arrays)}

    @classmethod
    def load(cls, saved: Mapping[str, Any]) -> Message:
        if "file" not in saved:
            return cls(saved["values"])
        with open(saved["file"], "rb") as stream:
            arrays = {name: np.load(stream, allow_pickle=False) for name in saved["names"]}
        os.remove(saved["file"])
        return cls(saved["values"], arrays)

    def put_volume(self, name: str, volume: Volume) -> None:
        self.arrays[name], self.values[f"{name}_affine"] = volume.voxels, volume.grid.affine.tolist()

    def volume(self, name: str) -> Volume:
        return Volume(self.arrays[name], Grid(self.arrays[name].shape, np.array(self.values[f"{name}_affine"])))

    def put_part(self, name: str, voxels: np.ndarray, box: Box) -> None:
        self.arrays[name], self.values[f"{name}_box"] = voxels, [[part.start, part.stop] for part in box]

    def part(self, name: str) -> tuple[np.ndarray, Box]:
        return self.arrays[name], tuple(slice(*ends) for ends in self.values[f"{name}_box"])

    def put_mesh(self, name: str, mesh: Mesh) -> None:
        self.arrays.update({f"{name}_{field}": array for field, array in vars(mesh).items()})

    def mesh(self, name: str) -> Mesh:
        return Mesh(*(self.arrays[f"{name}_{field.name}"] for field in dataclasses.fields(Mesh)))
