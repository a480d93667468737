"""Writing a DICOM Segmentation, through highdicom."""

from __future__ import annotations

import highdicom
import numpy as np
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import CTImageStorage
from pydicom.valuerep import format_number_as_ds

from ... import __version__
from ...core.grid import Grid, start_of
from ...core.patch import union
from ...core.result import AUTOMATIC, MANUAL, Result
from ...core.segmentation import Segmentation
from ...core.structures import Structure
from ...core.volume import SourceImage
from .references import REQUIRED, image_reference, images_on, instance_references, item, source_header

_LEARNED = Code("123110", "DCM", "Artificial Intelligence")
_UNTRAINED = Code("123101", "DCM", "Neighborhood Analysis")
_CORRECTED = Code("123109", "DCM", "Manual Processing")
_SOURCE_IMAGE = Code("121322", "DCM", "Source image for image processing operation")
_SEGMENTATION = Code("113076", "DCM", "Segmentation")


def segmentation(result: Result, masks: Segmentation, study: Dataset) -> Dataset:
    """Binary segments. Their geometry comes from the slices' positions, and from none of the source's spacing tags."""
    assert result.series is not None
    grid, frames = _untilted(masks)
    positions = grid.points(np.outer(np.arange(len(frames)), [1, 0, 0]))
    series_uid = source_header(result.series).SeriesInstanceUID
    dataset = highdicom.seg.Segmentation(
        source_images=[_template(grid, study, series_uid, result.series.images[0])],
        pixel_array=frames,
        plane_positions=[highdicom.PlanePositionSequence("PATIENT", point.round(5).tolist()) for point in positions],
        segmentation_type="BINARY",
        segment_descriptions=[_description(n, structure, result) for n, structure in enumerate(masks, 1)],
        series_instance_uid=highdicom.UID(),
        series_number=900,
        sop_instance_uid=highdicom.UID(),
        instance_number=1,
        manufacturer="LiverRandomWalk",
        manufacturer_model_name=result.method,
        software_versions=[__version__, result.model_version or "no model"],
        device_serial_number="0",
        content_label="LIVER",
    )
    dataset.ContentCreatorName = ""
    dataset.pop("SourceImageSequence", None)
    instances = instance_references(result.series)
    dataset.ReferencedSeriesSequence = [item(SeriesInstanceUID=series_uid, ReferencedInstanceSequence=instances)]
    images = images_on(grid, result.segmentation.grid, result.series)
    for groups in dataset.PerFrameFunctionalGroupsSequence:
        position = np.array([groups.PlanePositionSequence[0].ImagePositionPatient], float)
        image = images[round(grid.indices(position)[0, 0])]
        groups.DerivationImageSequence = [_derivation(image, not masks.grid.is_sheared)] if image else []
    return dataset


def _untilted(masks: Segmentation) -> tuple[Grid, np.ndarray]:
    """Frames stacked along their normal, with segments on the last axis.

    Readers ignore a gantry tilt, and would misplace the liver by centimetres. So each tilted slice is
    moved within its plane, by whole pixels.
    """
    box = (union(mask.box for mask in masks.values())[0], *masks.grid.box[1:])
    grid = masks.grid.crop(box)
    affine = grid.affine.copy()
    affine[:3, 0] = grid.slice_normal * (grid.slice_normal @ affine[:3, 0])
    shift_per_slice = np.linalg.solve(affine[:3, :3], grid.affine[:3, 0])[1:]
    shifts = np.rint(np.outer(np.arange(grid.shape[0]), shift_per_slice)).astype(int)
    affine[:3, 3] += affine[:3, 1:3] @ shifts.min(axis=0)
    shifts -= shifts.min(axis=0)
    # Only the masks' own boxes are written to, so the system never has to provide most of this memory.
    frames = np.zeros((len(masks), grid.shape[0], *(shifts.max(axis=0) + grid.shape[1:])), np.uint8)
    for own, mask in zip(frames, masks.values()):
        for index, plane in enumerate(mask.voxels, mask.box[0].start - box[0].start):
            row, column = shifts[index] + start_of(mask.box)[1:]
            own[index, row : row + plane.shape[0], column : column + plane.shape[1]] = plane
    return Grid(frames.shape[1:], affine), np.moveaxis(frames, 0, -1)


def _template(grid: Grid, study: Dataset, series_uid: str, image: SourceImage) -> Dataset:
    """The header that highdicom copies the geometry from. The real one may break the standard, or be wrong."""

    def decimals(values: np.ndarray) -> list[str]:
        return [format_number_as_ds(round(float(value), 8)) for value in values]

    directions, (step_mm,) = grid.affine[:3, :3] / grid.spacing_mm, decimals(grid.spacing_mm[:1])
    return item(
        **dict.fromkeys(REQUIRED, ""),
        StudyInstanceUID=study.StudyInstanceUID,
        FrameOfReferenceUID=study.FrameOfReferenceUID,
        SeriesInstanceUID=series_uid,
        SOPClassUID=CTImageStorage,
        SOPInstanceUID=image.sop_instance,
        Rows=grid.shape[1],
        Columns=grid.shape[2],
        ImagePositionPatient=decimals(grid.affine[:3, 3]),
        ImageOrientationPatient=decimals(np.concatenate([directions[:, 2], directions[:, 1]])),
        PixelSpacing=decimals(grid.spacing_mm[1:]),
        SliceThickness=step_mm,
        SpacingBetweenSlices=step_mm,
    )


def _description(number: int, structure: Structure, result: Result) -> Dataset:
    def coded(code: tuple[str, str]) -> Code:
        return Code(code[0], "SCT", code[1])

    family = _CORRECTED
    if result.provenance == AUTOMATIC:
        family = _LEARNED if result.model_version else _UNTRAINED
    algorithm = highdicom.AlgorithmIdentificationSequence(f"LiverRandomWalk {result.method}", family, __version__)
    description = highdicom.seg.SegmentDescription(
        segment_number=number,
        segment_label=result.name_of(structure),
        segmented_property_category=coded(structure.category),
        segmented_property_type=coded(structure.code),
        algorithm_type=result.provenance,
        algorithm_identification=None if result.provenance == MANUAL else algorithm,
        anatomic_regions=[coded(structure.part_of.code)] if structure.part_of else None,
        display_color=highdicom.color.CIELabColor.from_rgb(*structure.colour),
    )
    description.SegmentDescription = result.verdict[:1024]
    return description


def _derivation(image: SourceImage, on_its_pixels: bool) -> Dataset:
    source = image_reference(image)
    source.PurposeOfReferenceCodeSequence = [highdicom.sr.CodedConcept.from_code(_SOURCE_IMAGE)]
    source.SpatialLocationsPreserved = "YES" if on_its_pixels else "NO"
    derivation = highdicom.sr.CodedConcept.from_code(_SEGMENTATION)
    return item(DerivationCodeSequence=[derivation], SourceImageSequence=[source])
