"""Finding the DICOM images in a folder, and the few facts of each that place it in a series."""

from __future__ import annotations

import hashlib
import re
import struct
import warnings
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydicom
from pydicom.errors import InvalidDicomError

from ..core.progress import Progress, silent

DAMAGED = "damaged or incomplete"
_PIXEL_DATA = pydicom.tag.Tag("PixelData")
_UNDEFINED_LENGTH = 0xFFFFFFFF
_PHASES = {
    "unenhanced": r"native?|non.?con|pre.?con|unenh|w/?o\b|without|plain",
    "arterial": r"arter|\bart\b",
    "late": r"delay|\blate\b|equil",
    "portal": r"portal|veno|\bpvp?\b",
}
#: Attributes that tell apart two passes over the same anatomy within one series.
PASS_TAGS = (
    "AcquisitionNumber",
    "TemporalPositionIdentifier",
    "ConvolutionKernel",
    "SliceThickness",
    "AcquisitionTime",
)


@dataclass(frozen=True)
class Slice:
    path: Path
    study: str  # a digest of study and patient, since anonymisers may blank or reuse the UID
    series: str
    series_number: int
    instance_number: int
    position: tuple[float, ...]
    orientation: tuple[float, ...]
    pixel_mm: tuple[float, ...]  # between rows, between columns
    size: tuple[int, int]
    phase: str  # a word from the description; the description itself may name the patient
    passes: tuple[str, ...]
    syntax: str


def read_slices(paths: list[Path], progress: Progress = silent) -> tuple[list[Slice], Counter[str]]:
    """The CT slices among the files, and a count of the other DICOM files by kind."""
    slices: list[Slice] = []
    others: Counter[str] = Counter()
    for number, path in enumerate(paths):
        progress("Reading headers", number / len(paths))
        found = read_slice(path)
        if isinstance(found, Slice):
            slices.append(found)
        elif found:
            others[found] += 1
    return slices, others


def read_slice(path: Path) -> Slice | str | None:
    """A CT slice, or what kind of other DICOM file it is, or None if it is no DICOM file."""
    try:
        with path.open("rb") as stream, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # pydicom's warnings quote the values, names among them
            start = stream.read(132)
            if start[128:] != b"DICM" and start[:2] not in (b"\x02\x00", b"\x08\x00"):
                return DAMAGED if path.suffix.lower() in (".dcm", ".ima") else None
            stream.seek(0)
            return _describe(pydicom.dcmread(stream, defer_size=256, force=True), path)
    except (
        InvalidDicomError,
        OSError,
        EOFError,
        ValueError,
        TypeError,
        KeyError,
        NotImplementedError,
        AttributeError,
        pydicom.errors.BytesLengthException,
        struct.error,
        zlib.error,
    ):
        return DAMAGED


def _describe(header: pydicom.Dataset, path: Path) -> Slice | str | None:
    if "DirectoryRecordSequence" in header:
        return None
    modality = str(header.Modality)
    if modality != "CT":
        return f"{modality}, not CT"
    if int(header.get("NumberOfFrames") or 1) > 1 or "SharedFunctionalGroupsSequence" in header:
        return "enhanced multi-frame CT, which is unsupported: export it as single slices or NRRD"
    kind = header.get("SOPClassUID")
    if kind and kind != pydicom.uid.CTImageStorage and "ImagePositionPatient" not in header:
        return "a screenshot or report"
    if "LOCALIZER" in header.get("ImageType", ""):
        return "a localizer"
    if int(header.get("SamplesPerPixel") or 1) != 1:
        return "in colour"
    pixels: Any = header._dict[_PIXEL_DATA]  # the public accessors would load the deferred pixels
    syntax = header.file_meta.get("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian)
    stored = syntax != pydicom.uid.DeflatedExplicitVRLittleEndian and pixels.length != _UNDEFINED_LENGTH
    if stored and pixels.value_tell + pixels.length > path.stat().st_size:
        return DAMAGED
    geometry = [header.get(name) or () for name in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")]
    position, orientation, pixel_mm = (tuple(float(value) for value in values) for values in geometry)
    if (len(position), len(orientation), len(pixel_mm)) != (3, 6, 2):
        return "without position, orientation or pixel spacing"
    description = str(header.get("SeriesDescription", "")).lower().replace("_", " ")
    return Slice(
        path,
        study=hashlib.sha256(
            repr((header.get("StudyInstanceUID") or path.parent, header.get("PatientID"))).encode()
        ).hexdigest()[:16],
        series=str(header.get("SeriesInstanceUID", "")),
        series_number=int(header.get("SeriesNumber") or 0),
        instance_number=int(header.get("InstanceNumber") or 0),
        position=position,
        orientation=orientation,
        pixel_mm=pixel_mm,
        size=(int(header.Rows), int(header.Columns)),
        phase=next((name for name, pattern in _PHASES.items() if re.search(pattern, description)), ""),
        passes=tuple(str(header.get(name) or "") for name in PASS_TAGS),
        syntax=syntax.name,
    )
