"""Voxels with their geometry."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .formats import File
from .grid import Box, Grid


@dataclass(frozen=True)
class SourceImage:
    """Where one slice of a DICOM series is stored, and how other DICOM objects refer to it."""

    file: File = field(compare=False)
    sop_class: str
    sop_instance: str
    frame: int | None  # from 0, in a multi-frame file


@dataclass(frozen=True)
class Series:
    """The DICOM series that a volume was read from."""

    number: str  # as --series takes it
    name: str
    images: tuple[SourceImage, ...] = field(repr=False)


@dataclass(frozen=True)
class Glimpse:
    """What a quick look finds of the liver in a series."""

    liver_ml: float = 0.0
    is_whole: bool = False
    liver_hu: float = 0.0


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

    def thinned(self, steps: Sequence[int]) -> Volume:
        """A view of every so many voxels along each axis of an evenly spaced grid."""
        voxels = self.voxels[tuple(slice(None, None, step) for step in steps)]
        return Volume(voxels, Grid(voxels.shape, self.grid.affine @ np.diag([*steps, 1])))

    def crop(self, box: Box) -> Volume:
        return Volume(self.voxels[box], self.grid.crop(box))
