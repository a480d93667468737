"""Writing a result in the format that its file name asks for."""

from __future__ import annotations

import numpy as np

from ..core.errors import OutputError
from ..core.extras import require
from ..core.formats import PathLike, check_format, suffix_of
from ..core.labels import liver_of, segments_of
from ..core.result import Result
from ..core.volume import Volume
from ..io import records
from ..io.atomic import Output
from ..io.images import encode_image
from ..io.segmentations import encode_segmentation
from ..preprocess.morphology import grown
from ..preprocess.shapes import on_even_slices


def check_export(path: PathLike, scan: Volume, format: str | None = None) -> None:
    """Raise now what `encode` would raise after the work."""
    check_format(path, format)
    if suffix_of(path) == ".stl":
        require("mesh", "STL export", "vtkmodules")
    if suffix_of(path) == ".dcm":
        if scan.series is None:
            raise OutputError(
                "A DICOM export must refer to its source series. Segment the DICOM folder, not a converted file."
            )
        if format != "rtstruct":
            remedy = "In Slicer before 5.12, run slicer.util.pip_install('highdicom'), or export an RTSTRUCT instead."
            require("dicom", "DICOM SEG export", "highdicom", remedy=remedy)


def write(result: Result, path: PathLike, *, format: str | None = None, overwrite: bool = False) -> None:
    """Save a result, whole or not at all. For `.dcm`, `format` is "seg" (the default) or "rtstruct".

    Without `overwrite`, only this program's own, unchanged output is replaced. An input never is.
    """
    if result.mask is None:
        raise OutputError(f"The segmentation failed, so there is nothing to write. {' '.join(result.reasons)}")
    output = Output(path, result.mask.sources, overwrite)
    output.check(result.is_corrected)
    check_export(path, result.mask, format)
    output.write(encode(result, suffix_of(path), format))


def encode(result: Result, suffix: str, format: str | None = None) -> bytes:
    """The content of a result's file."""
    if suffix == ".stl":
        from ..io.stl import encode_stl
        from ..preprocess.surface import surface_of

        return encode_stl(surface_of(liver_of(result.cropped())), records.description_of(result), result.is_corrected)
    labels = _on_even_slices(result)
    if suffix == ".dcm":
        from ..io.dicom.export import encode_dicom
        from ..preprocess.morphology import bounds

        used_slices = grown(bounds(labels.voxels), 1, labels.grid.shape)[0]
        return encode_dicom(result, labels.crop((used_slices, slice(None), slice(None))), format or "seg")
    fields = records.fields_of(result, labels.voxels)
    if suffix == ".seg.nrrd":
        return encode_segmentation(labels, fields, result.has_candidates, result.is_corrected)
    return encode_image(labels, suffix, fields, result.is_corrected)


def _on_even_slices(result: Result) -> Volume:
    mask = result.mask
    assert mask is not None
    if mask.grid.slice_coordinates is None:
        return mask
    labels = np.zeros(mask.grid.evenly_spaced().shape, np.uint8)
    for label, segment in segments_of(mask.voxels).items():
        labels[on_even_slices(Volume(segment, mask.grid)).voxels] = label
    return Volume(labels, mask.grid.evenly_spaced())
