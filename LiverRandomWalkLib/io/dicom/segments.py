"""Reading the segments of a DICOM Segmentation or RT Structure Set, from this program or another."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset

from ...core.errors import InputError
from ...core.grid import Grid
from ...core.patch import Patch
from ...core.segmentation import joined
from ...core.structures import LESIONS, LIVER, PLAN_LABELS, REMNANT, RESECTED
from ..limits import check_grid, check_shape
from ..records import SIGNATURE, record_in
from ..segments import Segment
from .contours import filled
from .export import PRIVATE_GROUP, RECORD_ELEMENT
from .headers import PARSING_ERRORS, Frame, opened
from .stacks import JITTER_MM, grid_through

#: Contours are filled on pixels of this size when no grid is given for them.
_PIXEL_MM = 0.5
_ANYWHERE = Grid.upright((2, 2, 2), (1, 1, 1))  # for an empty segment


def segments_of(path: Path, like: Grid | None) -> tuple[list[Segment], dict[str, str]]:
    """The file's segments, and the fields of its record. Contours are filled on the pixels of `like`."""
    if path.is_dir():
        raise InputError("The mask is a folder. Give one file: a label image, a SEG or an RTSTRUCT.")
    with _parsing(), opened(path) as stream:
        dataset = pydicom.dcmread(stream, force=True)
        if dataset.get("Modality") == "SEG":
            frames = _frames_by_segment(dataset)
            segments = [_segment(dataset, frames, entry, like) for entry in dataset.SegmentSequence]
        elif dataset.get("Modality") == "RTSTRUCT":
            segments = [_region(dataset, entry, like) for entry in dataset.StructureSetROISequence]
        else:
            raise InputError("The file is no label image, DICOM SEG or RTSTRUCT. Check the order of the files.")
        try:
            fields = json.loads(dataset.get_private_item(PRIVATE_GROUP, RECORD_ELEMENT, SIGNATURE).value)
        except KeyError:
            return segments, {}
    record = record_in(fields)
    labels = {record.name_of(s): s.label for s in (LIVER, LESIONS, *record.structures_ml)} if record else {}
    plan = re.compile(rf"{REMNANT.name}|{RESECTED.name}|Lesion \d+")
    labels = {own.name: PLAN_LABELS for own in segments if record and plan.fullmatch(own.name)} | labels
    return [replace(segment, own_label=labels.get(segment.name, 0)) for segment in segments], fields


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except (*PARSING_ERRORS, RuntimeError) as error:
        raise InputError("The DICOM file is damaged, or is packed in a way that cannot be decoded here.") from error


def _code(entry: Dataset, name: str) -> str:
    return str(entry[name][0].get("CodeValue", "")) if entry.get(name) else ""


def _frames_by_segment(dataset: Dataset) -> dict[int, dict[int, Frame]]:
    """The frames of each segment, by their index. In a label map, every frame is of every segment."""
    frames = {index: Frame(dataset, index) for index in range(int(dataset.get("NumberOfFrames") or 1))}
    if dataset.SegmentationType == "LABELMAP":
        return defaultdict(lambda: frames)
    by_segment: dict[int, dict[int, Frame]] = defaultdict(dict)
    for index, frame in frames.items():
        by_segment[frame.get("ReferencedSegmentNumber")][index] = frame
    return by_segment


def _segment(dataset: Dataset, frames: dict[int, dict[int, Frame]], entry: Dataset, like: Grid | None) -> Segment:
    number = int(entry.SegmentNumber)
    code, region = _code(entry, "SegmentedPropertyTypeCodeSequence"), _code(entry, "AnatomicRegionSequence")
    mask = partial(_frames_mask, dataset, frames[number], number, like)
    return Segment(str(entry.SegmentLabel), number, mask, code, region)


def _region(dataset: Dataset, entry: Dataset, like: Grid | None) -> Segment:
    def own(name: str) -> list[Dataset]:
        return [found for found in dataset.get(name, []) if found.ReferencedROINumber == entry.ROINumber]

    contours = [contour for found in own("ROIContourSequence") for contour in found.get("ContourSequence", [])]
    observation = next(iter(own("RTROIObservationsSequence")), Dataset())
    code, region = _code(observation, "RTROIIdentificationCodeSequence"), _code(observation, "AnatomicRegionSequence")
    name = str(entry.get("ROIName") or "")
    return Segment(name, int(entry.ROINumber), partial(_contours_mask, contours, like), code, region)


@_parsing()
def _frames_mask(dataset: Dataset, frames: dict[int, Frame], number: int, like: Grid | None) -> Patch:
    if not frames:
        return Patch.zeros(like or _ANYWHERE)
    check_shape((len(frames) + 1, dataset.Rows, dataset.Columns))
    first = next(iter(frames.values()))
    orientation = first.numbers("ImageOrientationPatient")
    normal = np.cross(orientation[:3], orientation[3:])
    positions = np.array([frame.numbers("ImagePositionPatient") for frame in frames.values()])
    thickness_mm = abs(float(first.get("SpacingBetweenSlices") or first.get("SliceThickness", 1)))
    heights = _slice_heights(positions @ normal, normal, like, thickness_mm)
    low, high = positions[np.argmin(positions @ normal)], positions[np.argmax(positions @ normal)]
    rise = (high - low) / ((high - low) @ normal) if (high - low) @ normal > JITTER_MM else normal
    origins = low + np.outer(heights - low @ normal, rise)
    grid = grid_through(origins, orientation, first.numbers("PixelSpacing"), (dataset.Rows, dataset.Columns))
    check_grid(grid)
    places = grid.indices(positions)
    if np.abs(places[:, 1:]).max() > 0.5:
        raise InputError("The frames of the SEG are shifted against each other. Export it as a label image.")
    level = int(dataset.get("MaximumFractionalValue") or 1) / 2

    def drawn(index: int, k: int) -> Patch:
        pixels = _pixels(dataset, index)[None]
        inside = pixels == number if dataset.SegmentationType == "LABELMAP" else pixels > level
        return Patch(inside, grid, (slice(k, k + 1), *grid.box[1:])).trimmed()

    return joined(*(drawn(index, round(place[0])) for index, place in zip(frames, places)))


def _pixels(dataset: Dataset, index: int) -> np.ndarray:
    """One frame. pydicom would unpack the bits of all of them, which for a fine scan takes gigabytes."""
    shape, size = (dataset.Rows, dataset.Columns), dataset.Rows * dataset.Columns
    if dataset.BitsAllocated != 1 or dataset.file_meta.TransferSyntaxUID.is_compressed:
        check_shape((int(dataset.get("NumberOfFrames") or 1) + 1, *shape))
        return dataset.pixel_array.reshape(-1, *shape)[index]
    start, skipped = divmod(index * size, 8)
    packed = np.frombuffer(dataset.PixelData[start : start + size // 8 + 2], np.uint8)
    return np.unpackbits(packed, bitorder="little")[skipped : skipped + size].reshape(shape)


@_parsing()
def _contours_mask(contours: list[Dataset], like: Grid | None) -> Patch:
    closed = [contour for contour in contours if contour.ContourGeometricType.startswith("CLOSED")]
    polygons = [points for points in map(_points, closed) if len(points) > 2]
    if not polygons:
        return Patch.zeros(like or _ANYWHERE)
    normal = np.linalg.eigh(sum(np.cov(points.T) for points in polygons))[1][:, 0]
    if max(np.ptp(points @ normal) for points in polygons) > 5 * JITTER_MM:
        raise InputError("The contours do not lie in parallel planes. Export them as a label image.")
    lattice = _lattice(normal, like)
    normal = lattice.slice_normal
    heights = _slice_heights(np.array([points.mean(axis=0) @ normal for points in polygons]), normal, like, 1.0)
    origin, rise = lattice.affine[:3, 3], lattice.affine[:3, 0] / (lattice.affine[:3, 0] @ normal)
    orientation = (lattice.affine[:3, 1:3] / lattice.spacing_mm[1:]).T[::-1].ravel()
    grid = grid_through(origin + np.outer(heights - origin @ normal, rise), orientation, lattice.spacing_mm[1:], (1, 1))
    indices = grid.indices(np.vstack(polygons))
    in_plane = [slice(int(low) - 2, int(high) + 3) for low, high in zip(indices.min(axis=0), indices.max(axis=0))][1:]
    grid = grid.extended((slice(0, len(heights)), *in_plane))
    check_grid(grid)
    by_slice = defaultdict(list)
    for points in polygons:
        indices = grid.indices(points)
        by_slice[round(indices[:, 0].mean())].append(indices[:, 1:])
    mask = np.zeros(grid.shape, bool)
    for index, outlines in by_slice.items():
        mask[index] = filled(outlines, grid.shape[1:])
    return Patch(mask, grid, grid.box)


def _points(contour: Dataset) -> np.ndarray:
    """pydicom would make an object of every number."""
    return np.array(contour.get_item("ContourData").value.strip(b"\0 ").split(b"\\"), float).reshape(-1, 3)


def _lattice(normal: np.ndarray, like: Grid | None) -> Grid:
    """A grid whose slices have this normal: `like`, with its axes reordered, or else a fine one."""
    for axes in ([0, 1, 2, 3], [1, 0, 2, 3], [2, 0, 1, 3]) if like is not None else ():
        assert like is not None
        lattice = Grid((1, 1, 1), like.affine[:, axes])
        if abs(lattice.slice_normal @ normal) > 1 - 1e-6:
            return lattice
    affine = np.eye(4)
    affine[:3, :3] = np.linalg.qr(np.column_stack([normal, np.eye(3)]))[0] * _PIXEL_MM
    return Grid((1, 1, 1), affine)


def _slice_heights(heights: np.ndarray, normal: np.ndarray, like: Grid | None, thickness_mm: float) -> np.ndarray:
    """The heights of the drawn slices, with empty ones around each run of them.

    Files leave empty slices out, and their spacing tags are often stale. So a step is taken to skip
    empty slices if it is wider than the steps beside it, and the scan, if given, has a slice there.
    """
    heights = np.sort(heights)
    heights = heights[np.diff(heights, prepend=-np.inf) > JITTER_MM]
    steps, scanned = np.diff(heights), None
    if like is not None and abs(like.slice_normal @ normal) > 1 - 1e-6:
        scanned = like.points(np.outer(np.arange(like.shape[0]), [1, 0, 0])) @ normal
        thickness_mm = np.sort(np.abs(scanned - heights[0]))[1]
    finest = steps.min() if len(steps) else thickness_mm
    if scanned is not None and len(steps) < 3:  # too few slices to tell their own step
        finest = min(finest, thickness_mm)
    empty = [heights[0] - finest, heights[-1] + finest]
    for index, step in enumerate(steps):
        beside = np.delete(steps[max(index - 1, 0) : index + 2], min(index, 1))
        is_wide = step > 1.5 * finest and not (np.abs(beside - step) < JITTER_MM).any()
        if is_wide and (scanned is None or (np.abs(scanned - heights[index] - step / 2) < step / 2 - JITTER_MM).any()):
            empty += np.linspace(heights[index], heights[index + 1], round(step / finest) + 1)[1:-1].tolist()
    return np.sort([*heights, *empty])
