"""Reading one series of a DICOM study into a volume, each slice at its true position."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Callable

import numpy as np

from ...core.errors import InputError
from ...core.formats import File
from ...core.progress import Progress, silent, subtask
from ...core.volume import Glimpse, Series, Volume
from ..limits import check_grid
from ..paths import contents_of, is_hidden, is_zip
from .choice import choose
from .descriptions import UNFIT
from .headers import DAMAGED, Slice, read_slices, slices_in
from .pixels import stored_values
from .stacks import MIN_SLICES, Stack, listing, stacks_of

#: A look at a series reads only so many slices that they lie about this far apart.
_GLIMPSE_STEP_MM = 5.0


def read_study(
    path: Path, wanted: str | None, look: Callable[[Volume], Glimpse], progress: Progress, names: Sequence[str] = ()
) -> Volume:
    """The best or the wanted series of a folder, a zip or a disc's DICOMDIR; or the series of one DICOM file.

    `look` finds the liver in a candidate. `names` limits a folder or zip to those files.
    """
    files, wanted = _files(path, wanted, names)
    slices, others = read_slices(files, subtask(progress, 0, 0.3))
    stacks = stacks_of(slices)
    if not stacks:
        raise InputError(_why_no_series(slices, others))

    def look_at(stack: Stack) -> Glimpse:
        try:
            return look(_volume(stack.thinned(_GLIMPSE_STEP_MM), silent))
        except InputError:
            return Glimpse()

    stack, reason = choose(stacks, wanted, look_at, subtask(progress, 0.3, 0.5))
    others += Counter({"outside any stack of slices": len(slices) - sum(len(s.slices) for s in stacks)})
    volume = _volume(stack, subtask(progress, 0.5, 1))
    notes, doubts = [], []
    if len(stacks) > 1:
        rest = listing(other for other in stacks if other is not stack)
        notes.append(f"Series {stack} was used: {reason}. --series chooses another: {rest}.")
    if others:
        notes.append(f"Files set aside: {_counts(others)}.")
    if len(stack.slices) > len(stack.places):
        notes.append(f"{len(stack.slices) - len(stack.places)} identical copies of slices were dropped.")
    if volume.grid.slice_coordinates is not None:
        notes.append("The slices are unevenly spaced; each was used at its true position.")
    if others[DAMAGED]:
        doubts.append(f"{others[DAMAGED]} DICOM file(s) are {DAMAGED} and were left out. Copy the study again.")
    if stack.slices[0].processing in UNFIT:
        doubts.append(f"The series is {stack.slices[0].processing}, so figures may be off. Use the original slices.")
    series = Series(stack.name, str(stack), tuple(place[0].image for place in stack.places))
    sources = {path, *(item.image.file for item in slices if isinstance(item.image.file, Path))}
    return Volume(volume.voxels, volume.grid, tuple(notes), tuple(doubts), series, tuple(sources))


def _files(path: Path, wanted: str | None, names: Sequence[str]) -> tuple[list[File], str | None]:
    if path.name.upper() == "DICOMDIR" and path.is_file():
        path = path.parent  # the index of a disc, whose images lie below it
    if path.is_dir() and names:
        return [path / name for name in names], wanted
    if path.is_dir() or is_zip(path):
        contents = contents_of(path)
        return [contents[name] for name in names or contents], wanted
    given = slices_in(path)
    if given is None:
        raise InputError("The file is not NIfTI, NRRD, MetaImage, DICOM or a zip. Unpack or convert it first.")
    if isinstance(given, str):
        raise InputError(f"The DICOM file is {given}.")
    beside = [file for file in path.parent.iterdir() if file.is_file() and not is_hidden(file.name)]
    return [*sorted({path, *beside})], wanted or given[0].series


def _why_no_series(slices: list[Slice], others: Counter[str]) -> str:
    if len(slices) >= MIN_SLICES and len({(item.study, item.series) for item in slices}) > len(slices) / MIN_SLICES:
        return (
            f"The {len(slices)} CT slices have different series or study UIDs, so nothing shows that they belong "
            "together. An anonymiser may have given each file new ones: run it again with consistent UIDs."
        )
    found = f" The DICOM files: {_counts(others)}." if others else " If it is an image file in a zip, unpack it."
    return f"There is no DICOM CT series of {MIN_SLICES} slices or more.{found}"


def _counts(others: Counter[str]) -> str:
    return "; ".join(f"{count} {kind}" for kind, count in sorted(others.items()))


def _volume(stack: Stack, progress: Progress) -> Volume:
    grid = stack.grid()
    check_grid(grid)
    frames_of = lru_cache(maxsize=2)(stored_values)  # a multi-frame file is decoded once

    def values_of(item: Slice) -> np.ndarray:
        stored, (slope, intercept) = frames_of(item.image.file)[item.image.frame or 0], item.rescale
        return stored.astype(np.float32) * slope + intercept

    voxels = np.empty(grid.shape, np.int16)
    for index, (item, *copies) in enumerate(stack.places):
        progress("Reading slices", index / len(voxels))
        values = values_of(item)
        if not all(np.array_equal(values, values_of(copy)) for copy in copies):
            raise InputError(
                f"Series {stack} has different images at the same position, and nothing tells its phases apart. "
                "Export one phase."
            )
        voxels[index] = values
        if not np.array_equal(voxels[index], values):
            voxels = voxels.astype(np.float32, copy=False)  # rescaled to fractions, or beyond 16 bits
            voxels[index] = values
    return Volume(voxels, grid)
