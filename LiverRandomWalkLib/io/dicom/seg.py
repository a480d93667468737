"""Writing a DICOM Segmentation, through highdicom."""

from __future__ import annotations

from collections.abc import Sequence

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
from .headers import Frame
from .references import REQUIRED, image_reference, images_on, instance_references, item, source_header

_LEARNED = Code("123110", "DCM", "Artificial Intelligence")
_UNTRAINED = Code("123101", "DCM", "Neighborhood Analysis")
_CORRECTED = Code("123109", "DCM", "Manual Processing")
_SOURCE_IMAGE = Code("121322", "DCM", "Source image for image processing operation")
_SEGMENTATION = Code("113076", "DCM", "Segmentation")


def segmentation(result: Result, masks: Segmentation, study: Dataset) -> Dataset:
    """Binary segments. Their geometry comes from the slices' positions, and from none of the source's spacing tags."""
    assert result.series is not None
    grid, shifts = _untilted(masks)
    ordered, first = list(masks.values()), union(mask.box for mask in masks.values())[0].start
    # highdicom wants every segment on every frame in memory. So it lays out frames of one pixel, which are replaced.
    is_used = np.zeros((grid.shape[0], 1, 1, len(ordered)), np.uint8)
    for number, mask in enumerate(ordered):
        is_used[mask.box[0].start - first : mask.box[0].stop - first, 0, 0, number] = mask.voxels.any(axis=(1, 2))
    positions = grid.points(np.outer(np.arange(grid.shape[0]), [1, 0, 0]))
    series_uid = source_header(result.series).SeriesInstanceUID
    dataset = highdicom.seg.Segmentation(
        source_images=[_template(grid, study, series_uid, result.series.images[0])],
        pixel_array=is_used,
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
    derivations = [[_derivation(image, not masks.grid.is_sheared)] if image else [] for image in images]
    frames = []
    for number, groups in enumerate(dataset.PerFrameFunctionalGroupsSequence):
        frame = Frame(dataset, number)
        index = round(grid.indices(np.array([frame.numbers("ImagePositionPatient")]))[0, 0])
        mask = ordered[frame.get("ReferencedSegmentNumber") - 1]
        groups.DerivationImageSequence = derivations[index]
        frames.append((mask.voxels[first + index - mask.box[0].start], shifts[index] + start_of(mask.box)[1:]))
    dataset.Rows, dataset.Columns = grid.shape[1:]
    dataset.PixelData = _packed(frames, grid.shape[1:])
    return dataset


def _packed(frames: Sequence[tuple[np.ndarray, np.ndarray]], shape: tuple[int, ...]) -> bytes:
    """One bit a pixel, from the part of each frame that is drawn and its corner. Eight frames fill whole bytes."""
    parts = []
    for start in range(0, len(frames), 8):
        group = frames[start : start + 8]
        pixels = np.zeros((len(group), *shape), bool)
        for whole, (plane, (row, column)) in zip(pixels, group):
            whole[row : row + plane.shape[0], column : column + plane.shape[1]] = plane
        parts.append(np.packbits(pixels, bitorder="little").tobytes())
    return b"".join([*parts, bytes(sum(map(len, parts)) % 2)])


def _untilted(masks: Segmentation) -> tuple[Grid, np.ndarray]:
    """The grid of frames that are stacked along their normal, and how far each slice is moved on it.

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
    return Grid((grid.shape[0], *(shifts.max(axis=0) + grid.shape[1:]).tolist()), affine), shifts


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
        Rows=1,
        Columns=1,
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
