"""Writing a DICOM RT Structure Set, through pydicom."""

from __future__ import annotations

import datetime

import numpy as np
from pydicom import Dataset, FileDataset
from pydicom.dataelem import RawDataElement
from pydicom.dataset import FileMetaDataset
from pydicom.tag import Tag
from pydicom.uid import PYDICOM_IMPLEMENTATION_UID, ImplicitVRLittleEndian, RTStructureSetStorage, generate_uid

from ... import __version__
from ...core.errors import OutputError
from ...core.grid import start_of
from ...core.patch import Patch, union
from ...core.result import Result
from ...core.segmentation import Segmentation
from ...core.structures import Code, Structure
from ...core.volume import SourceImage
from .contours import outlines
from .references import image_reference, images_on, instance_references, item, source_header

_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"
_CONTOUR_DATA = Tag("ContourData")


def structure_set(result: Result, masks: Segmentation, study: Dataset) -> Dataset:
    """Closed contours on evenly spaced planes. Readers would leave a missing slice empty, so it gets some too."""
    assert result.series is not None
    images = images_on(masks.grid, result.segmentation.grid, result.series)
    used = union(mask.box for mask in result.segmentation.values())[0]
    if not set(result.series.images[used]) <= set(images):
        raise OutputError(
            "The slices are so unevenly spaced that an RTSTRUCT cannot hold the volume: its readers assume even "
            "slices. Export a SEG instead."
        )
    uid, now = generate_uid(), datetime.datetime.now()
    meta = FileMetaDataset()
    # Explicit VR has no room for a contour of over 64 kB.
    meta.TransferSyntaxUID = ImplicitVRLittleEndian
    meta.MediaStorageSOPClassUID, meta.MediaStorageSOPInstanceUID = RTStructureSetStorage, uid
    dataset = FileDataset("", {}, preamble=bytes(128), file_meta=meta)
    meta.ImplementationClassUID = PYDICOM_IMPLEMENTATION_UID
    meta.FileMetaInformationVersion, meta.FileMetaInformationGroupLength = b"\0\1", 0
    series_uid = source_header(result.series).SeriesInstanceUID
    series = item(SeriesInstanceUID=series_uid, ContourImageSequence=instance_references(result.series))
    referenced_study = item(ReferencedSOPClassUID=_STUDY_CLASS, ReferencedSOPInstanceUID=study.StudyInstanceUID)
    referenced_study.RTReferencedSeriesSequence = [series]
    dataset.update(
        item(
            SOPClassUID=RTStructureSetStorage,
            SOPInstanceUID=uid,
            Modality="RTSTRUCT",
            SeriesInstanceUID=generate_uid(),
            SeriesNumber=901,
            InstanceNumber=1,
            OperatorsName="",
            Manufacturer="LiverRandomWalk",
            ManufacturerModelName=result.method,
            SoftwareVersions=[__version__, result.model_version or "no model"],
            StructureSetLabel=f"Liver {result.status}",
            StructureSetDescription=result.verdict[:1024],
            StructureSetDate=now.strftime("%Y%m%d"),
            StructureSetTime=now.strftime("%H%M%S"),
            ApprovalStatus="UNAPPROVED",
            ReferencedFrameOfReferenceSequence=[
                item(FrameOfReferenceUID=study.FrameOfReferenceUID, RTReferencedStudySequence=[referenced_study])
            ],
        )
    )
    dataset.StructureSetROISequence, dataset.ROIContourSequence, dataset.RTROIObservationsSequence = [], [], []
    for number, (structure, mask) in enumerate(masks.items(), 1):
        region = item(ROINumber=number, ROIName=result.name_of(structure), ROIGenerationAlgorithm=result.provenance)
        region.ReferencedFrameOfReferenceUID = study.FrameOfReferenceUID
        drawing = item(ReferencedROINumber=number, ROIDisplayColor=list(structure.colour))
        drawing.ContourSequence = _contours(mask, images)
        dataset.StructureSetROISequence.append(region)
        dataset.ROIContourSequence.append(drawing)
        dataset.RTROIObservationsSequence.append(_observation(number, structure))
    return dataset


def _observation(number: int, structure: Structure) -> Dataset:
    def coded(code: Code) -> list[Dataset]:
        return [item(CodeValue=code[0], CodingSchemeDesignator="SCT", CodeMeaning=code[1])]

    observation = item(ObservationNumber=number, ReferencedROINumber=number, ROIInterpreter="")
    observation.RTROIIdentificationCodeSequence = coded(structure.code)
    observation.RTROIInterpretedType = "" if structure.part_of else "ORGAN"
    if structure.part_of:
        observation.AnatomicRegionSequence = coded(structure.part_of.code)
    return observation


def _contours(mask: Patch, images: list[SourceImage | None]) -> list[Dataset]:
    contours = []
    for index in np.flatnonzero(mask.voxels.any(axis=(1, 2))):
        image = images[mask.box[0].start + index]
        for polygon in outlines(mask.voxels[index]):
            points = mask.grid.points(np.insert(polygon, 0, index, axis=1) + start_of(mask.box))
            contour = item(ContourGeometricType="CLOSED_PLANAR", NumberOfContourPoints=len(points))
            if image is not None:
                contour.ContourImageSequence = [image_reference(image)]
            text = "\\".join(map("{:.3f}".format, points.ravel().tolist())).encode()
            text += b" " * (len(text) % 2)
            contour[_CONTOUR_DATA] = RawDataElement(_CONTOUR_DATA, "DS", len(text), text, 0, True, True)
            contours.append(contour)
    return contours
