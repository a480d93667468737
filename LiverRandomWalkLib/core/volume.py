"""Voxels with their geometry."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .grid import Box, Grid


@dataclass(frozen=True)
class Series:
    """The DICOM series that a volume was read from: a description, and the file of each slice."""

    name: str
    files: tuple[Path, ...] = field(repr=False)


@dataclass(frozen=True, eq=False)
class Volume:
    """A scan or a label image. Stages return new volumes and never write to their input.

    `notes` say how a file was understood; `doubts` are what a person should check about it, and
    put any result made from it under review. `sources` are the files that no output may replace.
    """

    voxels: np.ndarray
    grid: Grid
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    series: Series | None = None
    sources: tuple[Path, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if self.voxels.shape[:3] != self.grid.shape:
            raise ValueError(f"Voxels of shape {self.voxels.shape} do not fit a grid of {self.grid.shape}.")

    def crop(self, box: Box) -> Volume:
        return Volume(self.voxels[box], self.grid.crop(box))
