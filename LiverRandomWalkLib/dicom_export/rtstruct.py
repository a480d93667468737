"""DICOM RT Structure Set, through pydicom."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydicom import Dataset, FileDataset
from pydicom.dataelem import RawDataElement
from pydicom.dataset import FileMetaDataset
from pydicom.tag import Tag
from pydicom.uid import PYDICOM_IMPLEMENTATION_UID, ImplicitVRLittleEndian, RTStructureSetStorage, generate_uid

from .. import __version__
from ..core.result import Result
from ..core.structures import Structure
from .contours import outlines

_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"
_CONTOUR_DATA = Tag("ContourData")


def structure_set(
    result: Result, sources: list[Dataset], segments: list[tuple[Structure, np.ndarray]], copied: Sequence[str]
) -> Dataset:
    """One closed planar contour for each outline in each source image. The masks lie on the result's box."""
    first, uid, now = sources[0], generate_uid(), datetime.datetime.now()
    meta = FileMetaDataset()
    # Explicit VR has no room for a contour of over 64 kB.
    meta.TransferSyntaxUID = ImplicitVRLittleEndian
    meta.MediaStorageSOPClassUID, meta.MediaStorageSOPInstanceUID = RTStructureSetStorage, uid
    dataset = FileDataset("", {}, preamble=bytes(128), file_meta=meta)
    meta.ImplementationClassUID = PYDICOM_IMPLEMENTATION_UID
    meta.FileMetaInformationVersion, meta.FileMetaInformationGroupLength = b"\0\1", 0
    series = _item(
        SeriesInstanceUID=first.SeriesInstanceUID, ContourImageSequence=[_image(source) for source in sources]
    )
    study = _item(
        ReferencedSOPClassUID=_STUDY_CLASS,
        ReferencedSOPInstanceUID=first.StudyInstanceUID,
        RTReferencedSeriesSequence=[series],
    )
    numbered = list(enumerate(segments, 1))
    dataset.update(
        _item(
            **{name: first.get(name) for name in (*copied, "StudyInstanceUID", "FrameOfReferenceUID")},
            SOPClassUID=RTStructureSetStorage,
            SOPInstanceUID=uid,
            Modality="RTSTRUCT",
            SeriesInstanceUID=generate_uid(),
            SeriesNumber=901,
            InstanceNumber=1,
            OperatorsName="",
            PositionReferenceIndicator="",
            Manufacturer="LiverRandomWalk",
            ManufacturerModelName=result.method,
            SoftwareVersions=[__version__, result.model_version or "no model"],
            StructureSetLabel=f"Liver {result.status}",
            StructureSetDescription=result.verdict[:1024],
            StructureSetDate=now.strftime("%Y%m%d"),
            StructureSetTime=now.strftime("%H%M%S"),
            ApprovalStatus="UNAPPROVED",
            ReferencedFrameOfReferenceSequence=[
                _item(FrameOfReferenceUID=first.FrameOfReferenceUID, RTReferencedStudySequence=[study])
            ],
            StructureSetROISequence=[
                _item(
                    ROINumber=number,
                    ReferencedFrameOfReferenceUID=first.FrameOfReferenceUID,
                    ROIName=structure.name,
                    ROIGenerationAlgorithm="SEMIAUTOMATIC" if result.seeds_edited else "AUTOMATIC",
                )
                for number, (structure, _) in numbered
            ],
            ROIContourSequence=[
                _item(
                    ReferencedROINumber=number,
                    ROIDisplayColor=list(structure.colour),
                    ContourSequence=_contours(result, sources, mask),
                )
                for number, (structure, mask) in numbered
            ],
            RTROIObservationsSequence=[
                _item(
                    ObservationNumber=number,
                    ReferencedROINumber=number,
                    RTROIInterpretedType="" if structure.region else "ORGAN",
                    ROIInterpreter="",
                )
                for number, (structure, _) in numbered
            ],
        )
    )
    return dataset


def _item(**values: Any) -> Dataset:
    item = Dataset()
    for name, value in values.items():
        setattr(item, name, value)
    return item


def _image(source: Dataset) -> Dataset:
    return _item(ReferencedSOPClassUID=source.SOPClassUID, ReferencedSOPInstanceUID=source.SOPInstanceUID)


def _contours(result: Result, sources: list[Dataset], mask: np.ndarray) -> list[Dataset]:
    """Points start from each image's own position, so they lie in its plane whatever the grid rounded."""
    assert result.mask is not None
    contours = []
    for source, plane in zip(sources[result.box[0]], mask):
        for polygon in outlines(plane) if plane.any() else ():
            pixels = polygon + [part.start for part in result.box[1:]]
            points = np.array(source.ImagePositionPatient, float) + pixels @ result.mask.grid.affine[:3, 1:3].T
            contour = _item(
                ContourImageSequence=[_image(source)],
                ContourGeometricType="CLOSED_PLANAR",
                NumberOfContourPoints=len(points),
            )
            text = "\\".join(map("{:.3f}".format, points.ravel().tolist())).encode()
            text += b" " * (len(text) % 2)
            contour[_CONTOUR_DATA] = RawDataElement(_CONTOUR_DATA, "DS", len(text), text, 0, True, True)
            contours.append(contour)
    return contours
