"""NIfTI geometry. SimpleITK decodes and encodes the voxels.

ITK refuses a skewed sform, fills a cut-off file with zeros, and takes the voxels of `a.nii.gz` from
an `a.nii` beside it. So it is handed a private, checked copy without geometry, and the geometry is
taken from the header here.
"""

from __future__ import annotations

import gzip
import json
import math
import shutil
import struct
import tempfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..core.errors import InputError
from ..core.grid import Grid
from ..core.volume import Volume
from . import itk
from .limits import check_grid, check_shape
from .records import DESCRIPTION, SIGNATURE

_FIELDS = {
    "sizeof_hdr": ("i4", 0),
    "dim": ("8i2", 40),
    "bitpix": ("i2", 72),
    "pixdim": ("8f4", 76),
    "vox_offset": ("f4", 108),
    "scl_slope": ("f4", 112),
    "scl_inter": ("f4", 116),
    "xyzt_units": ("u1", 123),
    "descrip": ("S80", 148),
    "qform_code": ("i2", 252),
    "sform_code": ("i2", 254),
    "quatern": ("3f4", 256),
    "qoffset": ("3f4", 268),
    "srow": ("(3,4)f4", 280),
    "magic": ("S4", 344),
}
_HEADER = np.dtype(_FIELDS)  # type: ignore[call-overload]
_GEOMETRY = ("pixdim", "xyzt_units", "qform_code", "sform_code", "quatern", "qoffset", "srow")
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}
_RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
_ARRAY_ORDER = [2, 1, 0, 3]
_VOXELS_START = 352  # without extensions
_COMMENT_CODE = 6
_FIELDS_START = f'{{"{DESCRIPTION}": "{SIGNATURE}'.encode()
_CHUNK = 1 << 20
_SLAB_VOXELS = 1 << 22


def read(path: Path) -> tuple[Volume, dict[str, str]]:
    """The volume, and the fields that `write` stored with it."""
    with path.open("rb") as stream:
        zipped = stream.read(2) == b"\x1f\x8b"
    with tempfile.TemporaryDirectory() as folder, gzip.open(path) if zipped else path.open("rb") as source:
        try:
            header = _header(bytearray(source.read(_HEADER.itemsize)))
            grid, notes, doubts = _geometry(header)
            extensions = source.read(max(int(header["vox_offset"]), _VOXELS_START) - _HEADER.itemsize)
            fields = {DESCRIPTION: header["descrip"].item().decode("latin-1")}
            if extensions[12:].startswith(_FIELDS_START):
                fields = json.JSONDecoder().raw_decode(extensions[12:].decode("latin-1"))[0]
            header["vox_offset"] = _VOXELS_START
            header["qform_code"] = header["sform_code"] = 0
            header["pixdim"] = 1
            header["dim"][0] = 3
            if header["scl_slope"] == 0 or not np.isfinite(header["scl_slope"]):
                header["scl_slope"], header["scl_inter"] = 1, 0
            copy = Path(folder, "voxels.nii")
            with copy.open("wb") as target:
                target.write(header.data)
                target.write(bytes(_VOXELS_START - _HEADER.itemsize))
                missing = math.prod(grid.shape) * int(header["bitpix"]) // 8
                while missing > 0 and (chunk := source.read(min(missing, _CHUNK))):
                    missing -= target.write(chunk)
            source.read(_CHUNK)  # reaches gzip's checksum
        except (EOFError, zlib.error, gzip.BadGzipFile, ValueError, OverflowError) as error:
            raise itk.damaged() from error
        if missing > 0:
            raise itk.damaged()
        return Volume(_decode(copy, grid.shape), grid, notes, doubts), fields


def write(volume: Volume, path: Path, fields: Mapping[str, str]) -> None:
    """Write with the input's own transforms if it came from NIfTI, and the fields in a comment extension."""
    grid = volume.grid
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "voxels.nii")
        sitk.WriteImage(itk.image_of(volume.voxels, None if grid.is_sheared else grid), itk.path_for_itk(plain))
        zipped = path.name.lower().endswith(".gz")
        with plain.open("rb") as source, path.open("wb") as file:
            header = _header(bytearray(source.read(_HEADER.itemsize)))
            header["descrip"] = fields.get(DESCRIPTION, "").encode("ascii", "replace")[:79]
            source.seek(int(header["vox_offset"]))
            text = json.dumps(fields).encode()
            size = -(-(len(text) + 8) // 16) * 16
            extension = struct.pack(f"=4b2i{size - 8}s", 1, 0, 0, 0, size, _COMMENT_CODE, text) if fields else bytes(4)
            header["vox_offset"] = _HEADER.itemsize + len(extension)
            if grid.header is not None:
                _copy_geometry(_header(bytearray(grid.header)), header)
            elif grid.is_sheared:
                header["qform_code"], header["sform_code"] = 0, 1
                header["srow"] = (_RAS_TO_LPS @ grid.affine)[:3, _ARRAY_ORDER]
                header["pixdim"][1:4] = grid.spacing_mm[::-1]
            with gzip.GzipFile("", "wb", 1, file, mtime=0) if zipped else file as target:
                target.write(bytes(header.data) + extension)
                shutil.copyfileobj(source, target, _CHUNK)


def _header(raw: bytearray) -> np.ndarray:
    """The fields of a header, as a view that writes through to `raw`."""
    if raw[4:7] == b"n+2":
        raise InputError("The file is NIfTI-2, which SimpleITK does not read. Save it as NIfTI-1 or NRRD.")
    if raw[344:347] != b"n+1":
        raise itk.damaged()
    order = "<" if raw[0] else ">"
    return np.frombuffer(raw, _HEADER.newbyteorder(order)).reshape(())


def _copy_geometry(source: np.ndarray, target: np.ndarray) -> None:
    for name in _GEOMETRY:
        target[name] = source[name]


def _geometry(header: np.ndarray) -> tuple[Grid, tuple[str, ...], tuple[str, ...]]:
    shape = tuple(int(n) for n in header["dim"][1 : 1 + header["dim"][0]][::-1])
    check_shape(shape)
    kept = np.zeros((), _HEADER)  # geometry alone: the free-text fields may name the patient
    _copy_geometry(header, kept)
    kept["sizeof_hdr"], kept["magic"] = _HEADER.itemsize, b"n+1"

    def grid_from(ras: np.ndarray) -> Grid:
        mm = np.vstack([ras * _MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0), [0, 0, 0, 1]])
        return Grid(shape[-3:], (_RAS_TO_LPS @ mm)[:, _ARRAY_ORDER], header=bytes(kept.data))

    by_sform, by_qform = grid_from(header["srow"].astype(float)), grid_from(_qform(header))
    grid = by_sform if header["sform_code"] > 0 else by_qform
    check_grid(grid)
    notes, doubts = [], []
    if header["sform_code"] <= 0 and header["qform_code"] <= 0:
        doubts.append("The header gives no orientation, so the axes were taken as LPS. Check left, right and spacing.")
    elif header["sform_code"] > 0 and header["qform_code"] > 0:
        if abs(by_qform.voxel_ml / by_sform.voxel_ml - 1) > 0.01 and not grid.is_sheared:
            doubts.append(
                "The header's sform and qform give different voxel sizes; the sform was used. Check the spacing."
            )
        elif np.abs(by_qform.corners() - by_sform.corners()).max() > 0.5:
            notes.append("The header's sform and qform disagree; the sform was used.")
    return grid, tuple(notes), tuple(doubts)


def _qform(header: np.ndarray) -> np.ndarray:
    """The 3 x 4 matrix of nifti1.h's method 2; without a qform, LPS axes as ITK takes them."""
    steps = np.abs(header["pixdim"][1:4].astype(float))
    if header["qform_code"] <= 0:
        return (_RAS_TO_LPS @ np.diag([*steps, 1]))[:3]
    b, c, d = header["quatern"].astype(float)
    rest = 1 - b * b - c * c - d * d
    cross = np.array([[0, -d, c], [d, 0, -b], [-c, b, 0]])
    rotation = np.eye(3) + 2 * (math.sqrt(rest) if rest > 1e-7 else 0) * cross + 2 * cross @ cross
    steps[2] *= -1 if header["pixdim"][0] < 0 else 1
    return np.column_stack([rotation * steps, header["qoffset"]])


def _decode(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    """Read slab by slab: ITK holds up to three copies of what it reads."""
    step = max(1, _SLAB_VOXELS // (shape[1] * shape[2]))
    with itk.opened(path, "Nifti") as reader:
        itk.check_components(reader.GetNumberOfComponents())
        for start in range(0, shape[0], step):
            reader.SetExtractIndex([0, 0, start])
            reader.SetExtractSize([shape[2], shape[1], min(step, shape[0] - start)])
            slab = itk.voxels_of(reader.Execute())
            if start == 0:
                voxels = np.empty(shape, np.float32 if slab.dtype.kind == "f" else slab.dtype)
            voxels[start : start + step] = slab
    return voxels
