"""Reading label images, from this program or any other."""

from __future__ import annotations

import dataclasses
import math
import re
from pathlib import Path
from typing import Union

import numpy as np
import SimpleITK as sitk

from ..core.errors import InputError
from ..core.grid import Grid
from ..core.labels import Label
from ..core.result import Result
from ..core.structures import meaning_of
from ..core.volume import Volume
from ..preprocess.morphology import bounds
from . import itk
from .images import Scan, as_volume, files_of, read_with_fields
from .records import DESCRIPTION, SIGNATURE

Mask = Union[Scan, Result]


def read_mask(mask: Mask, label: str | int | None = None) -> Volume:
    """A mask as 1 for liver and 2 for lesion.

    `label` lists the values or segment names that make up the liver, with commas between. Without
    it, a mask whose meaning is not plain is refused.
    """
    return read_mask_with_fields(mask, label)[0]


def read_mask_with_fields(mask: Mask, label: str | int | None = None) -> tuple[Volume, dict[str, str]]:
    fields: dict[str, str] = {}
    if isinstance(mask, Result):
        volume, fields = mask.mask or mask.cropped(), {DESCRIPTION: SIGNATURE}  # the latter raises
    elif isinstance(mask, (Volume, sitk.Image)):
        volume = as_volume(mask)
    else:
        volume, fields = read_with_fields(Path(mask).expanduser())
        volume = dataclasses.replace(volume, sources=tuple(files_of(mask)))
    wanted = [] if label is None else [word.strip() for word in str(label).split(",")]
    layers = volume.voxels.reshape(*volume.grid.shape, -1)
    labels = np.zeros(volume.grid.shape, np.uint8)
    if "Segment0_ID" in fields:
        for layer, value, meaning in _segments(fields, wanted):
            labels[layers[..., layer] == value] = meaning
    elif layers.shape[3] > 1:
        raise InputError(f"The mask has {layers.shape[3]} layers and no segment names. Save it as a 3D label image.")
    else:
        box = bounds(layers[..., 0])
        part = whole_numbers(layers[..., 0][box])
        for value, meaning in _values(part, wanted, fields.get(DESCRIPTION, "").startswith(SIGNATURE)).items():
            labels[box][part == value] = meaning
    return dataclasses.replace(volume, voxels=labels), fields


def read_seeds(seeds: Scan | np.ndarray, grid: Grid) -> Volume:
    """A seed image. A bare array is taken to lie on `grid`."""
    if isinstance(seeds, np.ndarray):
        if seeds.shape != grid.shape:
            raise InputError(f"The seed array has shape {seeds.shape}, and the scan {grid.shape}.")
        volume = Volume(seeds, grid)
    elif isinstance(seeds, (Volume, sitk.Image)):
        volume = itk.volume_of(seeds) if isinstance(seeds, sitk.Image) else seeds
    else:
        volume, fields = read_with_fields(Path(seeds).expanduser())
        if "Segment0_ID" in fields:
            raise InputError(
                "The seeds are a Slicer segmentation, whose values are arbitrary. Use 'Save edits' in the panel."
            )
    itk.check_components(math.prod(volume.voxels.shape[3:]))
    return Volume(whole_numbers(volume.voxels), volume.grid)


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


def _segments(fields: dict[str, str], wanted: list[str]) -> list[tuple[int, int, Label]]:
    """Layer, value and meaning of the liver's segments in a Slicer segmentation, lesions last."""
    count = sum(bool(re.fullmatch(r"Segment\d+_ID", key)) for key in fields)
    names = [fields.get(f"Segment{i}_Name", "") for i in range(count)]
    chosen = []
    for i, name in enumerate(names):
        layer, value = int(fields.get(f"Segment{i}_Layer", i)), int(fields.get(f"Segment{i}_LabelValue", 1))
        meaning = meaning_of(name)
        if wanted:
            named = name.lower() in map(str.lower, wanted) or str(value) in wanted
            meaning = (meaning or Label.LIVER) if named else Label.BACKGROUND
        elif count == 1:
            meaning = Label.LIVER
        if meaning:
            chosen.append((layer, value, meaning))
    if not chosen or not (wanted or any(meaning == Label.LIVER for _, _, meaning in chosen)):
        raise InputError(f"No segment is named as the liver. Choose with a --label option among: {', '.join(names)}.")
    return sorted(chosen, key=lambda segment: segment[2])
