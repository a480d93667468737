"""Reading label images, from this program or any other."""

from __future__ import annotations

import dataclasses
import math
from typing import Union

import numpy as np
import SimpleITK as sitk

from ..core.errors import InputError
from ..core.formats import PathLike, image_format
from ..core.grid import Grid, box_of
from ..core.labels import Label
from ..core.result import Result
from ..core.structures import meaning_of
from ..core.volume import Volume
from ..preprocess.morphology import bounds
from ..preprocess.resample import nearest
from . import itk
from .images import check_exists, header_of, read_image
from .limits import check_grid
from .paths import resolved
from .records import DESCRIPTION, SIGNATURE
from .segmentations import NamedSegment, segments_in

Scan = Union[Volume, PathLike, sitk.Image]
Mask = Union[Scan, Result]


def read_mask(mask: Mask, label: str | int | None = None, like: Grid | None = None) -> Volume:
    """A mask as 1 for liver and 2 for lesion.

    `label` lists the values or segment names that make up the liver, with commas between. Without
    it, a mask whose meaning is not plain is refused. Contours are filled on the pixels of `like`.
    """
    return read_mask_with_fields(mask, label, like)[0]


def read_mask_with_fields(mask: Mask, label: str | int | None, like: Grid | None) -> tuple[Volume, dict[str, str]]:
    wanted = [] if label is None else [word.strip() for word in str(label).split(",")]
    if is_dicom(mask):
        from .dicom.segments import read_segments

        path = resolved(mask)  # type: ignore[arg-type]
        check_exists(path)
        if path.is_dir():
            raise InputError("The mask is a folder. Give one file: a label image, a SEG or an RTSTRUCT.")
        return dataclasses.replace(_merged(read_segments(path, like), wanted), sources=(path,)), {}
    if isinstance(mask, Result):
        volume, fields = mask.mask or mask.cropped(), {DESCRIPTION: SIGNATURE}  # the latter raises
    else:
        volume, fields = _image(mask)
    if segments := segments_in(volume, fields):
        return dataclasses.replace(volume, voxels=_merged(segments, wanted).voxels), fields
    if volume.voxels.ndim > 3:
        raise InputError("The mask has several layers and no segment names. Save it as a 3D label image.")
    labels, box = np.zeros(volume.grid.shape, np.uint8), bounds(volume.voxels)
    part = whole_numbers(volume.voxels[box])
    for value, meaning in _values(part, wanted, fields.get(DESCRIPTION, "").startswith(SIGNATURE)).items():
        labels[box][part == value] = meaning
    return dataclasses.replace(volume, voxels=labels), fields


def is_dicom(mask: Mask) -> bool:
    """DICOM files go by any name, so this is every file that is not named as an image."""
    return not isinstance(mask, (Result, Volume, sitk.Image)) and not image_format(header_of(resolved(mask)))


def read_seeds(seeds: Scan | np.ndarray, grid: Grid) -> Volume:
    """A seed image. A bare array is taken to lie on `grid`."""
    if isinstance(seeds, np.ndarray):
        if seeds.shape != grid.shape:
            raise InputError(f"The seed array has shape {seeds.shape}, and the scan {grid.shape}.")
        seeds = Volume(seeds, grid)
    volume, fields = (seeds, {}) if isinstance(seeds, Volume) else _image(seeds)
    if "Segment0_ID" in fields:
        raise InputError(
            "The seeds are a Slicer segmentation, whose values are arbitrary. Use 'Save edits' in the panel."
        )
    itk.check_components(math.prod(volume.voxels.shape[3:]))
    return dataclasses.replace(volume, voxels=whole_numbers(volume.voxels))


def _image(image: Scan) -> tuple[Volume, dict[str, str]]:
    if isinstance(image, Volume):
        check_grid(image.grid)
        return image, {}
    return (itk.volume_of(image), {}) if isinstance(image, sitk.Image) else read_image(header_of(resolved(image)))


def whole_numbers(voxels: np.ndarray) -> np.ndarray:
    """Labels as integers. Converters store them as floats, sometimes a rounding error away."""
    if voxels.dtype.kind != "f":
        return voxels.view(np.uint8) if voxels.dtype == bool else voxels
    voxels = np.nan_to_num(voxels)
    rounded = np.rint(voxels)
    if np.abs(voxels - rounded).max(initial=0) > 0.01:
        raise InputError("The image holds fractions, not labels. Threshold it, or resample it with nearest neighbours.")
    return rounded.astype(np.int32)


def _values(voxels: np.ndarray, wanted: list[str], is_ours: bool) -> dict[int, Label]:
    low, high = int(voxels.min(initial=0)), int(voxels.max(initial=0))
    if low < 0:
        raise InputError("The image has negative values, so it is a scan and not a mask. Check the order of the files.")
    present = (
        [v for v in range(1, high + 1) if (voxels == v).any()] if high < 4 else np.unique(voxels[voxels > 0]).tolist()
    )
    listed = ", ".join(map(str, present[:12])) + (" and more" if len(present) > 12 else "")
    if wanted:
        if not all(word.isdecimal() for word in wanted) or not {int(word) for word in wanted} & set(present):
            raise InputError(f"The mask has no label {', '.join(wanted)}. It has: {listed}.")
        return {int(word): Label.LIVER for word in wanted}
    if is_ours or present == [1, 2]:
        return {1: Label.LIVER, 2: Label.LESION}
    if len(present) > 1:
        raise InputError(f"The mask has several labels ({listed}). Say which are the liver with a --label option.")
    return dict.fromkeys(present, Label.LIVER)


def _merged(segments: list[NamedSegment], wanted: list[str]) -> Volume:
    """The liver's segments as labels, on the grid of the first, extended to hold the others."""
    chosen = []
    for segment in segments:
        meaning = meaning_of(segment.name)
        if wanted:
            named = segment.name.lower() in map(str.lower, wanted) or str(segment.value) in wanted
            meaning = (meaning or Label.LIVER) if named else Label.BACKGROUND
        elif len(segments) == 1:
            meaning = Label.LIVER
        if meaning and (mask := segment.mask()) is not None:
            chosen.append((meaning, mask))
    if not chosen or not (wanted or any(meaning == Label.LIVER for meaning, _ in chosen)):
        names = ", ".join(segment.name for segment in segments)
        raise InputError(f"No segment is named as the liver. Choose with a --label option among: {names}.")
    chosen.sort(key=lambda pair: pair[0])
    grid = chosen[0][1].grid
    if not all(mask.grid.matches(grid) for _, mask in chosen):
        corners = np.vstack([mask.grid.corners(0) for _, mask in chosen])
        grid = grid.extended(box_of(np.rint(grid.indices(corners)).astype(int)))
    labels = np.zeros(grid.shape, np.uint8)
    for meaning, mask in chosen:
        labels[nearest(mask, grid).voxels] = meaning
    return Volume(labels, grid)
