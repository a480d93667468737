"""Reading scans, and writing images on their grids."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Union

import numpy as np
import SimpleITK as sitk

from ..core.errors import InputError
from ..core.formats import PathLike, image_format
from ..core.progress import Progress, silent
from ..core.volume import Volume
from . import detached, itk, nifti
from .limits import check_grid

Scan = Union[Volume, PathLike, sitk.Image]


def read(
    path: PathLike, series: str | None = None, progress: Progress = silent, *, files: Sequence[Path] = ()
) -> Volume:
    """Read a NIfTI, NRRD or MetaImage file, or one series from a DICOM folder.

    Raises `InputError` for what cannot be read. One DICOM file stands for its series, and
    `files` limits a folder to those files.
    """
    path = Path(path).expanduser()
    if image_format(path) and not path.is_dir():
        if series is not None:
            raise InputError("A series can be chosen only in a DICOM folder.")
        volume = read_with_fields(path)[0]
        itk.check_components(1 if volume.voxels.ndim == 3 else volume.voxels.shape[3])
    else:
        from . import dicom

        _check_exists(path)
        volume = dicom.read(path, series, progress, files)
    skew = ("The slices are skewed or tilted; volumes and distances allow for it.",) if volume.grid.is_sheared else ()
    return dataclasses.replace(
        volume, notes=volume.notes + skew, sources=volume.sources or tuple(files_of(path.absolute()))
    )


def as_volume(scan: Scan, series: str | None = None, progress: Progress = silent) -> Volume:
    if isinstance(scan, Volume):
        check_grid(scan.grid)
        return scan
    return itk.volume_of(scan) if isinstance(scan, sitk.Image) else read(scan, series, progress)


def read_with_fields(path: Path) -> tuple[Volume, dict[str, str]]:
    """An image file and the text fields of its header. Layers of a NRRD come on a fourth axis."""
    _check_exists(path)
    name = image_format(path)
    try:
        if name == "Nifti":
            return nifti.read(path)
        if name is None:
            raise InputError("The file is not NIfTI, NRRD or MetaImage. Save it as one of them.")
        with itk.opened(path, name) as reader:
            grid = itk.grid_of(reader)
            if name == "Meta":
                itk.check_components(reader.GetNumberOfComponents())
                detached.check_metaimage(path, reader)
            fields = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
            voxels = itk.voxels_of(reader.Execute()).reshape(*grid.shape, -1)
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.") from error
    return Volume(voxels[..., 0] if voxels.shape[3] == 1 else voxels, grid), fields


def write_image(volume: Volume, path: Path, fields: Mapping[str, str]) -> None:
    """Write an evenly spaced volume. The fields go in its header."""
    name = image_format(path)
    if name == "Nifti":
        nifti.write(volume, path, fields)
        return
    image = itk.image_of(np.ascontiguousarray(volume.voxels), volume.grid)
    for key, text in fields.items():
        image.SetMetaData(key, " ".join(text.split()))
    sitk.WriteImage(image, itk.path_for_itk(path), useCompression=True, compressionLevel=1, imageIO=f"{name}ImageIO")


def files_of(path: PathLike) -> list[Path]:
    """The file itself and, if it is a header, the file of its voxels."""
    path = Path(path).expanduser()
    with suppress(OSError):  # reading it will tell what is wrong
        if image_format(path) in ("Nrrd", "Meta"):
            return [path, detached.data_file(path)[0]]
    return [path]


def _check_exists(path: Path) -> None:
    if not path.exists():
        raise InputError("The input does not exist. Check its name and folder.")
