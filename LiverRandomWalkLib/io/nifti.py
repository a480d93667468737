"""NIfTI-1 and Analyze files.

Slicer bundles no NIfTI library but ITK, which refuses a skewed sform, fills a cut-off file with
zeros, and takes the voxels of `a.nii.gz` from an `a.nii` beside it. So numpy reads them.
"""

from __future__ import annotations

import gzip
import json
import math
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.formats import suffix_of
from ..core.grid import Grid
from ..core.volume import Volume
from . import itk
from .limits import check_grid, check_shape
from .records import BRIEF, DESCRIPTION, SIGNATURE, brief
from .slices import Slices
from .text_headers import NO_ORIENTATION

_FIELDS = {
    "sizeof_hdr": ("i4", 0),
    "dim": ("8i2", 40),
    "datatype": ("i2", 70),
    "bitpix": ("i2", 72),
    "pixdim": ("8f4", 76),
    "vox_offset": ("f4", 108),
    "scl_slope": ("f4", 112),
    "scl_inter": ("f4", 116),
    "xyzt_units": ("u1", 123),
    "descrip": ("S80", 148),
    "aux_file": ("S24", 228),
    "qform_code": ("i2", 252),
    "sform_code": ("i2", 254),
    "quatern": ("3f4", 256),
    "qoffset": ("3f4", 268),
    "srow": ("(3,4)f4", 280),
    "magic": ("S4", 344),
}
_HEADER = np.dtype(_FIELDS)  # type: ignore[call-overload]
_GEOMETRY = ("pixdim", "xyzt_units", "qform_code", "sform_code", "quatern", "qoffset", "srow")
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"}
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}
_RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
_ARRAY_ORDER = [2, 1, 0, 3]
_VOXELS_START = 352  # without extensions
_COMMENT_CODE = 6
_FIELDS_START = f'{{"{DESCRIPTION}": "{SIGNATURE}'.encode()
_GZIP_WITH_COMMENT = b"\x1f\x8b\x08\x10\0\0\0\0\0\xff"


def read(path: Path) -> tuple[Volume, dict[str, str]]:
    """The volume, and the fields that `encode` stored with it."""
    if not voxel_file(path).exists():
        raise InputError("The header's .img file is not beside it. Keep them together.")
    try:
        with _opened(path) as source:
            header = _header(bytearray(source.read(_HEADER.itemsize)))
            grid, notes, doubts = _geometry(header)
            start = max(int(header["vox_offset"]), _VOXELS_START if voxel_file(path) == path else 0)
            extensions = source.read(max(start - _HEADER.itemsize, 0))
        fields = {DESCRIPTION: header["descrip"].item().decode("latin-1")}
        fields[BRIEF] = header["aux_file"].item().decode("latin-1")
        if extensions[12:].startswith(_FIELDS_START):
            fields = json.JSONDecoder().raw_decode(extensions[12:].decode("latin-1"))[0]
        with _opened(voxel_file(path)) as source:
            source.seek(start)
            return Volume(_voxels(source, header, grid.shape), grid, notes, doubts), fields
    except (EOFError, zlib.error, gzip.BadGzipFile, ValueError, OverflowError) as error:
        raise itk.damaged() from error


def voxel_file(path: Path) -> Path:
    """The file itself or, for a `.hdr`, its `.img`."""
    if not suffix_of(path).startswith(".hdr"):
        return path
    stem = path.name[: -len(suffix_of(path))]
    candidates = [path.with_name(stem + suffix) for suffix in (".img", ".img.gz", ".IMG")]
    return next(filter(Path.exists, candidates), candidates[0])


def encode(grid: Grid, slices: Slices, fields: Mapping[str, str], comment: str, zipped: bool) -> bytes:
    """The file, under the input's own transforms if it came from NIfTI. `comment` stays readable even if zipped."""
    text = json.dumps(fields).encode() + (b"" if zipped else comment.encode())
    size = -(-(len(text) + 8) // 16) * 16
    extension = struct.pack(f"=4b2i{size - 8}s", 1, 0, 0, 0, size, _COMMENT_CODE, text)
    header = np.zeros((), _HEADER)
    header["sizeof_hdr"], header["magic"], header["scl_slope"] = _HEADER.itemsize, b"n+1", 1
    header["dim"] = 3, *grid.shape[::-1], 1, 1, 1, 1
    header["datatype"] = next(code for code, name in _TYPES.items() if slices.dtype == name)
    header["bitpix"], header["vox_offset"] = 8 * slices.dtype.itemsize, _HEADER.itemsize + len(extension)
    header["descrip"] = fields.get(DESCRIPTION, "").encode("ascii", "replace")[:79]
    header["aux_file"] = brief(fields.get(DESCRIPTION, "")).encode("ascii", "replace")[:23]
    if grid.header is None:
        _set_geometry(header, grid)
    else:
        _copy_geometry(_header(bytearray(grid.header)), header)
    if not zipped:
        return b"".join([header.data, extension, *slices])
    packed = slices.zipped(header.tobytes() + extension)
    return _GZIP_WITH_COMMENT + comment.encode() + b"\0" + packed[len(_GZIP_WITH_COMMENT) :]


def _opened(path: Path) -> Any:
    with path.open("rb") as stream:
        zipped = stream.read(2) == b"\x1f\x8b"
    return gzip.open(path) if zipped else path.open("rb")


def _header(raw: bytearray) -> np.ndarray:
    if raw[4:7] in (b"n+2", b"ni2"):
        raise InputError("The file is NIfTI-2, which is not supported. Save it as NIfTI-1 or NRRD.")
    header = np.frombuffer(raw, _HEADER.newbyteorder("<" if any(raw[:1]) else ">")).reshape(())
    if header["sizeof_hdr"] != _HEADER.itemsize:
        raise itk.damaged()
    if header["magic"] not in (b"n+1", b"ni1"):  # Analyze keeps other things in these fields
        header["qform_code"] = header["sform_code"] = header["xyzt_units"] = 0
    return header


def _voxels(source: Any, header: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Read slice by slice, so that a file that is shorter than it says costs no memory."""
    if int(header["datatype"]) not in _TYPES:
        raise InputError("The image has colours or complex numbers in its voxels. Save the CT's own values.")
    stored = np.dtype(_TYPES[int(header["datatype"])]).newbyteorder(header.dtype["datatype"].byteorder)
    slope, intercept = float(header["scl_slope"]), float(np.nan_to_num(header["scl_inter"]))
    is_scaled = math.isfinite(slope) and slope != 0 and (slope, intercept) != (1, 0)
    voxels = np.empty(shape, np.float32 if is_scaled or stored.kind == "f" else stored.newbyteorder("="))
    for plane in voxels:
        values = np.frombuffer(source.read(plane.size * stored.itemsize), stored).reshape(plane.shape)
        plane[...] = values * slope + intercept if is_scaled else values
    source.read(1 << 20)  # reaches gzip's checksum
    return voxels


def _set_geometry(header: np.ndarray, grid: Grid) -> None:
    """The sform is exact. The qform, which ITK takes for a tilted scan, is the nearest with the same voxel volume."""
    header["srow"] = ras = (_RAS_TO_LPS @ grid.affine)[:3, _ARRAY_ORDER]
    rotation, triangle = np.linalg.qr(ras[:, :3])
    rotation *= np.sign(np.diag(triangle))
    handedness = np.sign(np.linalg.det(rotation))
    rotation[:, 2] *= handedness
    # The quaternion is the leading eigenvector of Davenport's matrix.
    axis, trace = (rotation - rotation.T)[[2, 0, 1], [1, 2, 0]], np.trace(rotation)
    davenport = np.block([[trace, axis], [axis[:, None], rotation + rotation.T - trace * np.eye(3)]])
    quaternion = np.linalg.eigh(davenport)[1][:, -1]
    header["quatern"], header["qoffset"] = math.copysign(1, quaternion[0]) * quaternion[1:], ras[:, 3]
    header["pixdim"][:4] = handedness, *np.abs(np.diag(triangle))
    header["qform_code"], header["sform_code"], header["xyzt_units"] = 1, 1, 2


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
        doubts.append(NO_ORIENTATION)
    elif header["sform_code"] > 0 and header["qform_code"] > 0 and not grid.is_sheared:  # a qform cannot shear
        if abs(by_qform.voxel_ml / by_sform.voxel_ml - 1) > 0.01:
            doubts.append("The sform and qform give different voxel sizes; the sform was used. Check the spacing.")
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
