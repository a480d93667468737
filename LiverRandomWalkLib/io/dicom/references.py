"""What an export repeats of its source series: the patient, the study and the images."""

from __future__ import annotations

from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.valuerep import DA, TM, validate_value

from ...core.errors import OutputError
from ...core.grid import Grid
from ...core.volume import Series, SourceImage
from .headers import PARSING_ERRORS, opened
from .stacks import JITTER_MM

_UIDS = ("StudyInstanceUID", "FrameOfReferenceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
#: An export must have these even if empty, and anonymisers often remove them.
REQUIRED = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyID", "StudyDate", "StudyTime"),
    *("AccessionNumber", "ReferringPhysicianName", "PositionReferenceIndicator"),
)
_OPTIONAL = (
    *("IssuerOfPatientID", "IssuerOfPatientIDQualifiersSequence", "OtherPatientIDsSequence", "PatientIdentityRemoved"),
    *("DeidentificationMethod", "DeidentificationMethodCodeSequence", "IssuerOfAccessionNumberSequence"),
    *("StudyDescription", "ProcedureCodeSequence", "PatientAge", "PatientSize", "PatientWeight"),
)


def item(**values: Any) -> Dataset:
    dataset = Dataset()
    for name, value in values.items():
        setattr(dataset, name, value)
    return dataset


def patient_and_study(series: Series) -> Dataset:
    """The source's attributes as Unicode text. A value that breaks the standard is left empty."""
    source = source_header(series)
    study = item(StudyInstanceUID=source.StudyInstanceUID, FrameOfReferenceUID=source.FrameOfReferenceUID)
    study.update(item(**dict.fromkeys(REQUIRED, "")))
    study.update(_valid_copy(source, (*REQUIRED, *_OPTIONAL)))
    if study.PatientSex not in ("M", "F", "O"):
        study.PatientSex = ""
    names_method = "DeidentificationMethod" in study or "DeidentificationMethodCodeSequence" in study
    if study.get("PatientIdentityRemoved") == "YES" and not names_method:
        study.DeidentificationMethod = "As in the source series"
    return study


def source_header(series: Series) -> Dataset:
    try:
        with opened(series.images[0].file) as stream:
            source = pydicom.dcmread(stream, stop_before_pixels=True, force=True)
    except PARSING_ERRORS as error:
        raise OutputError("The source series can no longer be read. Put it back where it was.") from error
    for name in _UIDS:
        if not source.get(name):
            raise OutputError(f"The source series has no {name}, so nothing can refer to it. Export to .seg.nrrd.")
    return source


def image_reference(image: SourceImage, with_frame: bool = True) -> Dataset:
    reference = item(ReferencedSOPClassUID=image.sop_class, ReferencedSOPInstanceUID=image.sop_instance)
    if with_frame and image.frame is not None:
        reference.ReferencedFrameNumber = image.frame + 1
    return reference


def instance_references(series: Series) -> list[Dataset]:
    by_instance = {image.sop_instance: image for image in series.images}
    return [image_reference(image, with_frame=False) for image in by_instance.values()]


def images_on(grid: Grid, scan_grid: Grid, series: Series) -> list[SourceImage | None]:
    """The source image in the plane of each slice of `grid`; None where a slice lies between two."""
    spine = np.outer(np.arange(grid.shape[0]), [1, 0, 0])
    points = grid.points(spine)
    nearest = np.rint(scan_grid.indices(points)[:, 0]).astype(int).clip(0, scan_grid.shape[0] - 1)
    off_plane_mm = np.abs((points - scan_grid.points(np.outer(nearest, [1, 0, 0]))) @ grid.slice_normal)
    return [series.images[k] if mm < 2 * JITTER_MM else None for k, mm in zip(nearest, off_plane_mm)]


def _valid_copy(source: Dataset, names: Any) -> Dataset:
    copy = Dataset()
    for name in names:
        try:
            element = source[name]
            if not element.is_empty:
                copy.add_new(element.tag, element.VR, _valid_value(element))
        except PARSING_ERRORS:
            continue
    return copy


def _valid_value(element: pydicom.DataElement) -> Any:
    if element.VR == "SQ":
        return [_valid_copy(entry, entry.dir()) for entry in element.value]
    texts = [str(value) for value in (element.value if element.VM > 1 else [element.value])]
    if element.VR in ("DA", "TM"):  # old scanners write separators
        texts = [texts[0].replace(".", "") if element.VR == "DA" else texts[0].replace(":", "")]
        (DA if element.VR == "DA" else TM)(texts[0])
    for text in texts:
        validate_value(element.VR, text, pydicom.config.RAISE)
    return texts if len(texts) > 1 else texts[0]
