"""The few facts of each DICOM image that place it in a series."""

from __future__ import annotations

import hashlib
import io
import struct
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pydicom
from pydicom.errors import BytesLengthException, InvalidDicomError

from ...core.formats import File
from ...core.progress import Progress, silent
from ...core.volume import SourceImage
from .descriptions import phase_of, processing_of

DAMAGED = "damaged or incomplete"
#: What pydicom and zipfile raise on a broken file.
PARSING_ERRORS = (
    *(InvalidDicomError, BytesLengthException, zipfile.BadZipFile, struct.error, zlib.error, OSError, EOFError),
    *(ValueError, TypeError, LookupError, NotImplementedError, AttributeError),
)
#: Attributes that tell apart two passes over the same anatomy within one series.
PASS_TAGS = (
    *("AcquisitionNumber", "TemporalPositionIdentifier", "TemporalPositionIndex", "StackID", "FrameAcquisitionNumber"),
    *("ConvolutionKernel", "SliceThickness", "AcquisitionTime"),
)
_PIXEL_DATA = pydicom.tag.Tag("PixelData")
#: It holds no geometry, and is the slowest of a frame's groups to parse.
_DERIVATION = pydicom.tag.Tag("DerivationImageSequence")
_UNDEFINED_LENGTH = 0xFFFFFFFF
_MAX_PACKED_FILE_BYTES = 1 << 32


@dataclass(frozen=True)
class Slice:
    image: SourceImage
    study: str  # a digest of study and patient, since anonymisers may blank or reuse the UID
    series: str
    series_number: int
    position: tuple[float, ...]
    orientation: tuple[float, ...]
    pixel_mm: tuple[float, ...]  # between rows, between columns
    size: tuple[int, int]
    rescale: tuple[float, float]  # slope and intercept
    phase: str  # a word from the description; the description itself may name the patient
    processing: str  # empty for an original image
    passes: tuple[str, ...]


class Frame:
    """The attributes of one frame, from its own functional groups, the shared ones or the header itself."""

    def __init__(self, header: pydicom.Dataset, index: int = 0) -> None:
        per_frame = header.get("PerFrameFunctionalGroupsSequence", [])
        groups = [per_frame[index]] if index < len(per_frame) else []
        groups += header.get("SharedFunctionalGroupsSequence", [])
        elements = (group[tag] for group in groups for tag in sorted(group.keys()) if tag != _DERIVATION)
        self._places = [element[0] for element in elements if element.VR == "SQ" and element.value]
        self._places.append(header)

    def get(self, name: str, default: Any = None) -> Any:
        values = (place.get(name) for place in self._places)
        return next((value for value in values if value is not None and value != ""), default)

    def numbers(self, name: str) -> tuple[float, ...]:
        return tuple(float(value) for value in self.get(name, ()))


@contextmanager
def opened(file: File) -> Iterator[IO[bytes]]:
    """A stream for pydicom, with its warnings off: they quote values, names among them."""
    with file.open("rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield stream if isinstance(file, Path) else io.BytesIO(stream.read(_MAX_PACKED_FILE_BYTES))


def read_slices(files: Sequence[File], progress: Progress = silent) -> tuple[list[Slice], Counter[str]]:
    """The CT slices among the files, and a count of the other DICOM files by kind."""
    slices: list[Slice] = []
    others: Counter[str] = Counter()
    for number, file in enumerate(files):
        progress("Reading headers", number / len(files))
        found = slices_in(file)
        if isinstance(found, list):
            slices += found
        elif found:
            others[found] += 1
    return slices, others


def slices_in(file: File) -> list[Slice] | str | None:
    """The CT slices of a file, or what kind of other DICOM file it is, or None if it is no DICOM image or object."""
    if not file.is_file():
        return DAMAGED
    try:
        with opened(file) as stream:
            start, file_bytes = stream.read(132), stream.seek(0, io.SEEK_END)
            if start[128:] != b"DICM" and start[:2] not in (b"\x02\x00", b"\x08\x00"):
                return DAMAGED if file.name.lower().endswith((".dcm", ".ima")) else None
            stream.seek(0)
            header = pydicom.dcmread(stream, defer_size=1 << 16, force=True)
            if "DirectoryRecordSequence" in header:
                return None
            return _other_kind(header, file_bytes) or _slices(header, file)
    except PARSING_ERRORS:
        return DAMAGED


def _other_kind(header: pydicom.Dataset, file_bytes: int) -> str:
    """Why the file holds no slices of a CT; empty if it does."""
    modality, sop_class = header.get("Modality"), header.get("SOPClassUID")
    if modality and modality != "CT":
        return f"{modality}, not CT"
    if sop_class and "CT Image" not in sop_class.name and not (modality and "ImagePositionPatient" in header):
        return "a screenshot or report"
    if "LOCALIZER" in (header.get("ImageType") or ""):
        return "a localizer"
    if int(header.get("SamplesPerPixel") or 1) != 1:
        return "in colour"
    pixels: Any = header._dict[_PIXEL_DATA]  # the public accessors would load the deferred pixels
    is_deflated = header.file_meta.get("TransferSyntaxUID") == pydicom.uid.DeflatedExplicitVRLittleEndian
    has_length = not is_deflated and pixels.length != _UNDEFINED_LENGTH
    return DAMAGED if has_length and pixels.value_tell + pixels.length > file_bytes else ""


def _slices(header: pydicom.Dataset, file: File) -> list[Slice] | str:
    count, placed_frames = int(header.get("NumberOfFrames") or 1), header.get("PerFrameFunctionalGroupsSequence")
    if count != len(placed_frames or [header]):
        return "multi-frame, without a position for each frame"
    identity = header.get("StudyInstanceUID") or str(file.parent), header.get("PatientID"), header.get("PatientName")
    slices = []
    for index in range(count):
        frame = Frame(header, index)
        position, orientation = frame.numbers("ImagePositionPatient"), frame.numbers("ImageOrientationPatient")
        pixel_mm = frame.numbers("PixelSpacing")
        if (len(position), len(orientation), len(pixel_mm)) != (3, 6, 2):
            return "without position, orientation or pixel spacing"
        sop_class, sop_instance = str(header.get("SOPClassUID", "")), str(header.get("SOPInstanceUID", ""))
        description, image_type = str(frame.get("SeriesDescription", "")), frame.get("ImageType", "")
        item = Slice(
            SourceImage(file, sop_class, sop_instance, index if placed_frames else None),
            study=hashlib.sha256(repr(identity).encode()).hexdigest()[:16],
            series=str(header.get("SeriesInstanceUID", "")),
            series_number=int(header.get("SeriesNumber") or 0),
            position=position,
            orientation=orientation,
            pixel_mm=pixel_mm,
            size=(int(header.Rows), int(header.Columns)),
            rescale=(float(frame.get("RescaleSlope", 1)), float(frame.get("RescaleIntercept", 0))),
            phase=phase_of(description),
            processing=processing_of(str(image_type), frame.get("RescaleType", "HU"), description),
            passes=tuple(str(frame.get(name, "")) for name in PASS_TAGS),
        )
        slices.append(item)
    return slices
