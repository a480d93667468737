"""What SEG and RTSTRUCT share: the source images, the segments and the status."""

from __future__ import annotations

import warnings
from pathlib import Path

import pydicom

from ..core.errors import OutputError
from ..core.labels import segments_of
from ..core.result import Result
from ..core.structures import structure_of

#: An export must repeat these, and anonymisers often remove them instead of emptying them.
STUDY_ATTRIBUTES = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyID",
    "StudyDate",
    "StudyTime",
    "AccessionNumber",
    "ReferringPhysicianName",
)
_REFERENCES = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID", "FrameOfReferenceUID")


def write_dicom(result: Result, path: Path, kind: str) -> None:
    assert result.mask is not None and result.mask.series is not None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the libraries' warnings quote the patient's name
        sources = [_source(file) for file in result.mask.series.files]
        segments = [
            (structure_of(label, result.has_candidates), mask)
            for label, mask in segments_of(result.cropped().voxels).items()
        ]
        if kind == "rtstruct":
            from .rtstruct import structure_set

            dataset = structure_set(result, sources, segments, STUDY_ATTRIBUTES)
        else:
            from .seg import segmentation

            try:
                dataset = segmentation(result, sources, segments)
            except (ValueError, AttributeError) as error:
                raise OutputError(
                    "The source series breaks the DICOM standard, so highdicom refuses it. Export an RTSTRUCT instead."
                ) from error
        dataset.SpecificCharacterSet = "ISO_IR 192"
        dataset.SeriesDescription = f"Liver, {result.status} (LiverRandomWalk, research only)"
        dataset.save_as(path)


def _source(file: Path) -> pydicom.Dataset:
    source = pydicom.dcmread(file, stop_before_pixels=True, force=True)
    missing = [name for name in _REFERENCES if not source.get(name)]
    if missing:
        raise OutputError(
            f"The source series has no {missing[0]}, so nothing can refer to it. Export to .seg.nrrd instead."
        )
    for name in STUDY_ATTRIBUTES:
        setattr(source, name, str(source.get(name) or ""))
    return source
