"""Volumes to and from SimpleITK. It is imported on first use: it takes 90 MB, and NIfTI files do not need it."""

from __future__ import annotations

import locale
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.errors import InputError
from ..core.grid import Grid
from ..core.volume import Volume
from .limits import check_grid, check_shape

if TYPE_CHECKING:
    import SimpleITK as sitk


class _Buffer:
    """Lends an image's memory to numpy, and keeps the image alive for as long as the array."""

    def __init__(self, image: sitk.Image) -> None:
        import SimpleITK as sitk

        self.image = image
        self.__array_interface__ = sitk.GetArrayViewFromImage(image).__array_interface__


def path_for_itk(path: Path) -> str:
    """ITK hands UTF-8 to the C runtime, which on Windows reads it in the legacy code page unless told otherwise."""
    if any(0xD800 <= ord(letter) <= 0xDFFF for letter in str(path)):
        raise InputError("The path holds bytes that are not UTF-8, which ITK cannot open. Rename the file or folder.")
    if sys.platform == "win32" and not str(path).isascii():
        locale.setlocale(locale.LC_CTYPE, ".UTF8")
    return str(path)


def voxels_of(image: sitk.Image) -> np.ndarray:
    """A read-only array on the image's own memory."""
    return np.asarray(_Buffer(image))


def grid_of(source: Any) -> Grid:
    """The grid of an image, or of a reader that has read a header."""
    size = source.GetSize()
    check_shape(size[::-1])
    direction = np.reshape(source.GetDirection(), (len(size), len(size)))[:3, :3]
    affine = np.eye(4)
    affine[:3, :3] = (direction * source.GetSpacing()[:3])[:, ::-1]
    affine[:3, 3] = source.GetOrigin()[:3]
    return Grid(tuple(size[2::-1]), affine)


def volume_of(image: sitk.Image) -> Volume:
    import SimpleITK as sitk

    if not isinstance(image, sitk.Image):
        raise InputError(f"A {type(image).__name__} has no geometry. Give a path, a Volume or a SimpleITK image.")
    grid = grid_of(image)
    check_grid(grid)
    check_components(image.GetNumberOfComponentsPerPixel())
    return Volume(voxels_of(sitk.Image(image)).reshape(grid.shape), grid)  # ITK copies if the caller writes


def check_components(count: int) -> None:
    if count != 1:
        raise InputError(f"The image has {count} colours or frames in each voxel. Save one of them as a 3D file.")


def image_of(voxels: np.ndarray, grid: Grid | None = None) -> sitk.Image:
    """An image of a 3D array, or of one with layers on a fourth axis. ITK has no uneven slices."""
    import SimpleITK as sitk

    image = sitk.GetImageFromArray(voxels, isVector=voxels.ndim == 4)
    if grid is not None:
        image.SetSpacing(grid.spacing_mm[::-1].tolist())
        image.SetDirection((grid.affine[:3, :3] / grid.spacing_mm)[:, ::-1].ravel().tolist())
        image.SetOrigin(grid.affine[:3, 3].tolist())
    return image


@contextmanager
def opened(path: Path, format_name: str) -> Iterator[sitk.ImageFileReader]:
    """A reader that has read the header. ITK's failures become `InputError`."""
    import SimpleITK as sitk

    reader = sitk.ImageFileReader()
    reader.SetImageIO(f"{format_name}ImageIO")
    reader.SetFileName(path_for_itk(path))
    try:
        reader.ReadImageInformation()
        yield reader
    except RuntimeError as error:
        raise damaged() from error


def damaged() -> InputError:
    return InputError("The file is damaged, incomplete or not what its name says. Copy or export it again.")
