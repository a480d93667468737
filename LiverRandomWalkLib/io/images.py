"""Reading and encoding NIfTI, NRRD and MetaImage files."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError, OutputError
from ..core.formats import PathLike, image_format, suffix_of
from ..core.grid import Grid
from ..core.volume import Volume
from . import itk, nifti, nrrd
from .atomic import Output, blank_seal, scratch_folder, sealed
from .limits import check_grid
from .records import SIGNATURE
from .slices import Slices
from .text_headers import TextHeader

#: No CT packs to less than this share of its size. A NRRD that does is counted before ITK sets memory aside for it.
_SUSPECT_PACKING = 0.05


def read_image(path: Path) -> tuple[Volume, dict[str, str]]:
    """An image file and the text fields of its header. Layers of a NRRD come on a fourth axis."""
    check_exists(path)
    format_name = image_format(path)
    if format_name is None:
        raise InputError("The file is not NIfTI, NRRD, MetaImage or DICOM. Save it as one of them.")
    with _explained():
        volume, fields = nifti.read(path) if format_name == "Nifti" else _read_with_itk(path, format_name)
    return dataclasses.replace(volume, sources=tuple(files_of(path))), fields


def encode_image(
    grid: Grid, planes: Iterable[np.ndarray], suffix: str, fields: Mapping[str, str], corrected: bool = False
) -> bytes:
    """The sealed file of these evenly spaced slices, with the fields in its header."""
    slices, seal = Slices(planes), blank_seal(corrected)
    if suffix in (".nii", ".nii.gz"):
        return sealed(nifti.encode(grid, slices, fields, seal, zipped=suffix == ".nii.gz"))
    lines = {name: " ".join(text.split()) for name, text in {**fields, SIGNATURE: seal}.items()}
    return sealed(_encode_meta_image(grid, slices, lines) if suffix == ".mha" else nrrd.encode(grid, slices, lines))


def _encode_meta_image(grid: Grid, slices: Slices, fields: Mapping[str, str]) -> bytes:
    import SimpleITK as sitk

    voxels = np.fromiter(slices, (slices.dtype, grid.shape[1:]), grid.shape[0])
    image = itk.image_of(voxels, grid)
    for name, text in fields.items():
        image.SetMetaData(name, text)
    try:
        with scratch_folder() as folder:
            path = folder / "image.mha"
            sitk.WriteImage(image, itk.path_for_itk(path), useCompression=True, compressionLevel=1)
            TextHeader.of(path).check_whole(voxels.nbytes)  # ITK does not notice a full disk
            return path.read_bytes()
    except (RuntimeError, OSError, InputError) as error:
        raise OutputError("The output cannot be written: there is no room in the temporary folder.") from error


def write_image(
    volume: Volume, path: PathLike, inputs: Iterable[PathLike] = (), overwrite: bool = False, corrected: bool = False
) -> None:
    Output(path, inputs, overwrite).write(encode_image(volume.grid, volume.voxels, suffix_of(path), {}, corrected))


def files_of(path: Path) -> list[Path]:
    """The file itself and, if it is a header, the files of its voxels."""
    if image_format(path) == "Nifti":
        return [path, nifti.voxel_file(path)]
    with suppress(OSError):  # reading it will tell what is wrong
        if image_format(path):
            return [path, *TextHeader.of(path).data_files]
    return [path]


def header_of(path: Path) -> Path:
    """The path itself or, for the `.img` of a pair, its `.hdr`."""
    suffix = suffix_of(path)
    header = path.parent / f"{path.name[: -len(suffix)]}.hdr"
    return header if suffix in (".img", ".img.gz") and header.exists() else path


def check_exists(path: Path) -> None:
    try:
        path.stat()
    except FileNotFoundError as error:
        raise InputError("The input does not exist. Check its name and folder.") from error
    except OSError as error:
        raise InputError(f"The input cannot be read: {error.strerror}.") from error


def read_layers(path: Path) -> tuple[Grid, Iterator[np.ndarray], dict[str, str]] | None:
    """The grid, slices and fields of a Slicer segmentation with several layers; None for any other file.

    ITK would hold every layer twice.
    """
    if image_format(path) != "Nrrd" or not path.is_file():
        return None
    with _explained():
        header = TextHeader.of(path)
        if not nrrd.is_packed_in_layers(header, path):
            return None
        with itk.opened(path, "Nrrd") as reader:
            grid, fields = _described(reader, header)
            return grid, nrrd.unpacked_slices(header, (*grid.shape, reader.GetNumberOfComponents())), fields


def _read_with_itk(path: Path, format_name: str) -> tuple[Volume, dict[str, str]]:
    import SimpleITK as sitk

    header = TextHeader.of(path)
    stored_bytes = header.stored_bytes()
    with itk.opened(path, format_name) as reader:
        grid, fields = _described(reader, header)
        value_bytes = sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
        expected_bytes = math.prod(grid.shape) * reader.GetNumberOfComponents() * value_bytes
        # ITK reads cut-off and corrupt MetaImage data without an error.
        if format_name == "Meta" or stored_bytes < _SUSPECT_PACKING * expected_bytes:
            header.check_whole(expected_bytes)
        voxels = itk.voxels_of(reader.Execute()).reshape(*grid.shape, -1)
    return Volume(voxels[..., 0] if voxels.shape[3] == 1 else voxels, grid, doubts=header.doubts), fields


def _described(reader: Any, header: TextHeader) -> tuple[Grid, dict[str, str]]:
    grid = header.in_millimetres(itk.grid_of(reader))
    check_grid(grid)
    return grid, {name: reader.GetMetaData(name) for name in reader.GetMetaDataKeys()}


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.") from error
