"""Reading one series of a DICOM folder into a volume, each slice at its true position."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..core.errors import InputError
from ..core.grid import Grid
from ..core.progress import Progress, part, silent
from ..core.volume import Series, Volume
from . import itk
from .dicom_headers import DAMAGED, Slice, read_slice, read_slices
from .dicom_series import MIN_SLICES, Stack, choose, listing, stacks_of
from .folders import files_in
from .limits import check_grid

_JITTER_MM = 0.1


def read(path: Path, wanted: str | None = None, progress: Progress = silent, files: Sequence[Path] = ()) -> Volume:
    path = path.absolute()
    if path.is_dir():
        paths = list(files) or files_in(path)
    else:
        given = read_slice(path)
        if given is None:
            raise InputError("The file is not NIfTI, NRRD, MetaImage or DICOM. Unpack or convert it first.")
        if isinstance(given, str):
            raise InputError(f"The DICOM file is {given}.")
        paths, wanted = sorted(filter(Path.is_file, path.parent.iterdir())), wanted or given.series
    slices, others = read_slices(paths, part(progress, 0, 0.4))
    stacks = stacks_of(slices)
    if not stacks:
        found = f" Its DICOM files: {_counts(others)}." if others else ""
        raise InputError(f"The folder holds no DICOM CT series of {MIN_SLICES} slices or more.{found}")
    stack = choose(stacks, wanted)
    others += Counter({"outside any stack of slices": len(slices) - sum(len(s.slices) for s in stacks)})
    notes, doubts = [], []
    if len(stacks) > 1:
        rest = listing(other for other in stacks if other is not stack)
        notes.append(f"Series {stack} was used. --series chooses another: {rest}.")
    if others:
        notes.append(f"Files set aside: {_counts(others)}.")
    if others[DAMAGED]:
        doubts.append(
            f"{others[DAMAGED]} DICOM file(s) are damaged or incomplete and were left out. Copy the study again."
        )
    if len(stack.slices) > len(stack.places):
        notes.append(f"{len(stack.slices) - len(stack.places)} identical copies of slices were dropped.")
    grid = _grid(stack)
    check_grid(grid)
    if grid.slice_coordinates is not None:
        notes.append("The slices are unevenly spaced; each was used at its true position.")
    series = Series(str(stack), tuple(place[0].path for place in stack.places))
    return Volume(
        _voxels(stack, part(progress, 0.4, 1)),
        grid,
        tuple(notes),
        tuple(doubts),
        series,
        tuple(item.path for item in slices),
    )


def _counts(others: Counter[str]) -> str:
    return "; ".join(f"{count} {kind}" for kind, count in sorted(others.items()))


def _grid(stack: Stack) -> Grid:
    first = stack.slices[0]
    offsets = np.array([place[0].position for place in stack.places]) - first.position
    step = offsets[-1] / (len(offsets) - 1)  # not along the normal if the gantry was tilted
    coordinates = offsets @ stack.normal / (step @ stack.normal)
    if np.abs(offsets - np.outer(coordinates, step)).max() > max(first.pixel_mm):
        raise InputError(f"The slices of series {stack} shift sideways from one to the next. Export one acquisition.")
    if np.abs(np.cross(offsets[-1], stack.normal)).max() < _JITTER_MM:
        step = stack.normal * (step @ stack.normal)
    affine = np.eye(4)
    down, across = np.array(first.orientation[3:]), np.array(first.orientation[:3])
    affine[:3] = np.column_stack([step, down * first.pixel_mm[0], across * first.pixel_mm[1], first.position])
    even = np.abs(coordinates - np.arange(len(offsets))).max() * np.linalg.norm(step) < _JITTER_MM
    return Grid((len(offsets), *first.size), affine, None if even else coordinates)


def _voxels(stack: Stack, progress: Progress) -> np.ndarray:
    voxels = np.empty((len(stack.places), *stack.slices[0].size), np.int16)
    for index, (item, *copies) in enumerate(stack.places):
        progress("Reading slices", index / len(voxels))
        pixels = _pixels(item)
        if not all(np.array_equal(pixels, _pixels(copy)) for copy in copies):
            raise InputError(
                f"Series {stack} has different images at the same position, and nothing tells its phases apart. "
                "Export one phase."
            )
        voxels[index] = pixels
        if pixels.dtype != voxels.dtype and not np.array_equal(voxels[index], pixels):
            voxels = voxels.astype(np.float32, copy=False)  # rescaled to fractions, or beyond 16 bits
            voxels[index] = pixels
    return voxels


def _pixels(item: Slice) -> np.ndarray:
    """One slice, with its own rescale slope and intercept applied."""
    try:
        with itk.opened(item.path, "GDCM") as reader:
            return itk.voxels_of(reader.Execute()).reshape(item.size)
    except (InputError, ValueError) as error:
        raise InputError(
            f"The pixels of a slice cannot be decoded (transfer syntax: {item.syntax}). Export the series uncompressed."
        ) from error
