"""Reading masks, from this program or any other."""

from __future__ import annotations

import dataclasses
import functools
import gc
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Union

import numpy as np

from ..core.errors import InputError, about
from ..core.formats import PathLike, image_format, suffix_of
from ..core.grid import Grid
from ..core.patch import Patch
from ..core.result import Result
from ..core.segmentation import Segmentation
from ..core.structures import LESIONS, LIVER, STRUCTURES, identify, structure_of_label
from ..core.volume import Volume
from ..imaging.resample import mask_on
from . import itk, records
from .images import check_exists, files_of, header_of, read_image, read_layers
from .limits import check_grid, check_same_geometry
from .paths import resolved
from .seg_nrrd import segments_in
from .segments import Label, Reading, Segment, read_segments, union_of

if TYPE_CHECKING:
    import SimpleITK as sitk

Scan = Union[Volume, PathLike, "sitk.Image"]
Mask = Union[Scan, Result]
#: A label image has no room for structures that overlap, so they go in files beside it. This is for a user's own.
OTHERS_FILE = "structures"


def read_mask(
    mask: Mask, liver_label: Label = None, lesion_label: Label = None, like: Grid | None = None, whole: bool = True
) -> Reading:
    """The structures in a mask. One whose meaning is not plain needs labels. Contours are filled on `like`.

    Unless it is read `whole`, the files beside it are left alone.
    """
    if isinstance(mask, Result):
        if not mask.segmentation:
            raise InputError(f"The segmentation failed, so there is no mask. {' '.join(mask.reasons)}")
        reading = Reading(mask.segmentation, mask, notes=mask.notes, sources=mask.sources)
        return dataclasses.replace(reading, scan_checksum=mask.scan_checksum)
    segments, fields, sources, doubts = _segments_of(mask, like, liver_label is None and lesion_label is None)
    reading = read_segments(segments, liver_label, lesion_label, records.record_in(fields))
    if is_dicom(mask):
        del segments
        gc.collect()  # pydicom's objects refer to each other, and those of a fine scan take half a gigabyte
    reading = dataclasses.replace(reading, sources=sources, doubts=doubts + reading.doubts)
    reading = records.with_stored_state(reading, fields)
    is_label_file = sources and not is_dicom(mask) and "Segment0_ID" not in fields
    return _with_files_beside(reading, sources[0], fields) if whole and is_label_file else reading


def read_tumours(mask: Scan, label: Label, like: Grid) -> tuple[Patch, tuple[Path, ...]]:
    """The tumours in a mask of their own, and its files. Each value is one, unless the label names some."""
    segments, _, sources, _ = _segments_of(mask, like, must_be_plain=False)
    if label is None:
        kept = (None, LESIONS)
        chosen = [own for own in segments if own.name.isdecimal() or identify(own.name, own.code, own.region) in kept]
    else:
        chosen = [segment for segment in segments if segment.is_among(label)]
    if not chosen and (segments or label is not None):
        raise InputError(f"None of its segments is a tumour. It has: {', '.join(own.name for own in segments)}.")
    return union_of(chosen) if chosen else Patch.zeros(like), sources


def _segments_of(
    mask: Scan, like: Grid | None, must_be_plain: bool
) -> tuple[list[Segment], dict[str, str], tuple[Path, ...], tuple[str, ...]]:
    """A mask's segments, the fields of its header, its files, and doubts about them."""
    if is_dicom(mask):
        from .dicom.segments import segments_of

        path = resolved(mask)  # type: ignore[arg-type]
        check_exists(path)
        return *segments_of(path, like), (path,), ()
    if isinstance(mask, (str, os.PathLike)) and (layers := read_layers(resolved(mask))):
        return segments_in(*layers), layers[2], (resolved(mask),), ()
    image, fields = label_image(mask)
    if "Segment0_ID" in fields:
        return segments_in(image.grid, image.voxels, fields), fields, image.sources, image.doubts
    return _values(image, records.is_ours(fields), must_be_plain), fields, image.sources, image.doubts


def is_dicom(mask: Mask) -> bool:
    """DICOM files go by any name, so this is every file that is not named as an image."""
    return isinstance(mask, (str, os.PathLike)) and not image_format(header_of(resolved(mask)))


def beside(path: Path, name: str) -> Path:
    """`liver.nii.gz` and "veins" give `liver_veins.nii.gz`."""
    length = len(suffix_of(path))
    return path.with_name(f"{path.name[:-length]}_{name}{path.name[-length:]}")


def names_beside() -> list[str]:
    """The names of all files that can go beside a label image."""
    return [OTHERS_FILE, *dict.fromkeys(structure.file[0] for structure in STRUCTURES if structure.file)]


def label_image(image: Scan) -> tuple[Volume, dict[str, str]]:
    """An image in any form, with the fields of its header."""
    if isinstance(image, Volume):
        check_grid(image.grid)
        return image, {}
    if isinstance(image, (str, os.PathLike)):
        return read_image(header_of(resolved(image)))
    return itk.volume_of(image), {name: image.GetMetaData(name) for name in image.GetMetaDataKeys()}


def label_values(image: Volume) -> tuple[Patch, list[int]]:
    """The used part of a label image as integers, and the values in it. Converters store labels as floats."""
    if image.voxels.ndim > 3:
        raise InputError("The image has several layers and no segment names. Save it as a 3D label image.")
    labels = Patch.of(image).trimmed()
    if labels.voxels.dtype.kind == "f":
        stored = np.nan_to_num(labels.voxels)
        labels = labels.like(np.rint(stored).astype(np.int32))
        if np.abs(stored - labels.voxels).max(initial=0) > 0.01:
            raise InputError("The image holds fractions, not labels. Threshold it, or resample by nearest neighbours.")
    if labels.voxels.min(initial=0) < 0:
        raise InputError("The image has negative values, so it is a scan and not a mask. Check the order of the files.")
    highest = int(labels.voxels.max(initial=0))
    if highest < 10:  # quicker than sorting
        return labels, [value for value in range(1, highest + 1) if (labels.voxels == value).any()]
    return labels, np.unique(labels.voxels[labels.voxels > 0]).tolist()


def _values(image: Volume, is_ours: bool, must_be_plain: bool) -> list[Segment]:
    """Each value of a label image as a segment. Liver and lesion are 1 and 2, if there is no other value."""
    labels, values = label_values(image)
    is_ours = is_ours or (must_be_plain and values == [LIVER.label, LESIONS.label])
    if must_be_plain and not is_ours and len(values) > 1:
        listed = ", ".join(map(str, values[:12]))
        raise InputError(f"The mask has several labels ({listed}). Say which are the liver with a label option.")

    values = sorted({*values, LIVER.label}) if must_be_plain and (is_ours or not values) else values
    return [Segment(str(v), v, functools.partial(labels.where, v), own_label=v if is_ours else 0) for v in values]


def _with_files_beside(reading: Reading, path: Path, fields: dict[str, str]) -> Reading:
    """A mask with its record names its files. For any other mask, those that are there count."""
    names = [name for name in names_beside() if beside(path, name).is_file()]
    if records.has_record(fields):
        names = json.loads(fields.get(records.BESIDE, "[]"))
    elif OTHERS_FILE in names and not records.is_ours(fields):
        names.remove(OTHERS_FILE)
    masks, sources, notes, fingerprint = dict(reading.masks), reading.sources, reading.notes, reading.fingerprint
    recorded = {structure.label: structure for structure in (reading.record.structures_ml if reading.record else ())}
    for name in names:
        held = {
            structure.file[1]: structure for structure in STRUCTURES if structure.file and structure.file[0] == name
        }
        if not beside(path, name).is_file():
            notes += (f"The file that ends in _{name} is not beside the mask, so its structures are missing.",)
            absent = {structure.key for structure in held.values()}
            fingerprint = fingerprint and {key: own for key, own in fingerprint.items() if key not in absent}
            continue
        with about(f"The file that ends in _{name}"):
            labels, values = label_values(read_image(beside(path, name))[0])
            check_same_geometry(labels.grid, reading.masks.grid)
            if held and not set(values) <= set(held):
                raise InputError(f"It has values beyond 1 to {len(held)}. If it is not this mask's, rename it.")
        for value in values:
            structure = held.get(value) or recorded.get(value) or structure_of_label(value)
            masks[structure] = mask_on(labels.where(value), reading.masks.grid)
        sources += tuple(files_of(beside(path, name)))
    changes = {"sources": sources, "notes": notes, "fingerprint": fingerprint}
    return dataclasses.replace(reading, masks=Segmentation.of(reading.masks.grid, masks), **changes)  # type: ignore[arg-type]
