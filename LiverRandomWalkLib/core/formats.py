"""File types by name. Nothing heavy is imported, so the command line can check its arguments at once."""

from __future__ import annotations

import os
import zipfile
from pathlib import Path
from typing import Union

from .errors import OutputError

PathLike = Union[str, "os.PathLike[str]"]
#: A file on disk or inside a zip.
File = Union[Path, zipfile.Path]

IMAGE_FORMATS = {
    **dict.fromkeys((".nii.gz", ".nii", ".hdr", ".hdr.gz"), "Nifti"),
    **dict.fromkeys((".nrrd", ".seg.nrrd", ".nhdr"), "Nrrd"),
    **dict.fromkeys((".mha", ".mhd"), "Meta"),
}
_DOUBLE_SUFFIXES = (".nii.gz", ".hdr.gz", ".img.gz", ".seg.nrrd")
MASK_SUFFIXES = (".nii.gz", ".nii", ".seg.nrrd", ".nrrd", ".mha")
OUTPUT_SUFFIXES = (*MASK_SUFFIXES, ".stl", ".dcm")
DICOM_FORMATS = ("seg", "rtstruct")


def suffix_of(path: PathLike) -> str:
    """The lower-case extension, with both parts of `.nii.gz` and `.seg.nrrd`."""
    name = Path(path).name.lower()
    return next((both for both in _DOUBLE_SUFFIXES if name.endswith(both)), Path(name).suffix)


def check_format(path: PathLike, format: str | None = None) -> None:
    if suffix_of(path) not in OUTPUT_SUFFIXES:
        raise OutputError(f"The output's name must end in one of: {', '.join(OUTPUT_SUFFIXES)}.")
    if format is not None and (suffix_of(path) != ".dcm" or format not in DICOM_FORMATS):
        raise OutputError(f"A format ({' or '.join(DICOM_FORMATS)}) goes with an output that ends in .dcm.")


def check_page_name(path: PathLike) -> None:
    if suffix_of(path) not in (".html", ".htm"):
        raise OutputError("The report's name must end in .html.")


def image_format(path: PathLike) -> str | None:
    """ITK's name for the file's format, if it is one that can be read."""
    return IMAGE_FORMATS.get(suffix_of(path))
