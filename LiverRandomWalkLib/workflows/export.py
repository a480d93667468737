"""Writing a result in the format that its file name asks for."""

from __future__ import annotations

from ..core.errors import OutputError
from ..core.extras import require
from ..core.formats import PathLike, check_format, suffix_of
from ..core.labels import liver_of
from ..core.result import Result
from ..core.volume import Volume
from ..io import records
from ..io.atomic import check_output, replacing
from ..io.images import write_image
from ..io.segmentations import write_segmentation
from ..preprocess.resample import nearest


def check_export(path: PathLike, scan: Volume, format: str | None = None) -> None:
    """Raise now what `write` would raise after the work."""
    check_format(path, format)
    check_output(path, scan.sources)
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


def write(result: Result, path: PathLike, *, format: str | None = None) -> None:
    """Save a result, whole or not at all. For `.dcm`, `format` is "seg" (the default) or "rtstruct"."""
    mask = result.mask
    if mask is None:
        raise OutputError(f"The segmentation failed, so there is nothing to write. {' '.join(result.reasons)}")
    check_export(path, mask, format)
    suffix = suffix_of(path)
    with replacing(path) as partial:
        if suffix == ".dcm":
            from ..dicom_export.write import write_dicom

            write_dicom(result, partial, format or "seg")
        elif suffix == ".stl":
            from ..io.stl import write_stl
            from ..preprocess.surface import surface_of

            write_stl(surface_of(liver_of(result.cropped())), partial, records.description_of(result))
        else:
            even = nearest(mask, mask.grid.evenly_spaced())
            fields = records.fields_of(result, even.voxels)
            if suffix == ".seg.nrrd":
                write_segmentation(even, partial, fields, result.has_candidates)
            else:
                write_image(even, partial, fields)
