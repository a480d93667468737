"""Segments as boxes of a volume's array. Slicer's own helpers copy the whole volume for each one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from LiverRandomWalkLib.core.grid import NOWHERE, Box, Grid
from LiverRandomWalkLib.core.structures import Structure
from LiverRandomWalkLib.core.volume import Volume
from LiverRandomWalkLib.preprocess.morphology import grown, within
from LiverRandomWalkLib.preprocess.resample import nearest

from .frames import SWAP, Frame, matrixOf, toWorld

LABELMAP, SURFACE = "Binary labelmap", "Closed surface"


def segmentIds(node: Any) -> list[str]:
    segmentation = node.GetSegmentation()
    return [segmentation.GetNthSegmentID(n) for n in range(segmentation.GetNumberOfSegments())]


def stamp(node: Any) -> list[tuple[str, str, int]]:
    """Changes when any segment's voxels or name do."""
    found = [(key, node.GetSegmentation().GetSegment(key)) for key in segmentIds(node)]
    return [
        (key, item.GetName(), image.GetMTime() if (image := item.GetRepresentation(LABELMAP)) else 0)
        for key, item in found
    ]


def addSegment(node: Any, segmentId: str, structure: Structure, representations: Mapping[str, Any]) -> None:
    """Slicer converts a new segment to whatever representations it lacks, so give all that are at hand."""
    segment = slicer.vtkSegment()
    segment.SetName(structure.name)
    segment.SetColor(*structure.rgb)
    segment.SetTag("TerminologyEntry", structure.terminology)
    for name, data in representations.items():
        segment.AddRepresentation(name, data)
    node.GetSegmentation().AddSegment(segment, segmentId)


def layers(node: Any, frame: Frame) -> Iterator[tuple[Volume, dict[int, str]]]:
    """Each labelmap in the library's frame, as a view of its memory, with the segment of each value."""
    segmentation = node.GetSegmentation()
    if not segmentation.ContainsRepresentation(LABELMAP):
        node.CreateBinaryLabelmapRepresentation()
    shared: dict[Any, dict[int, str]] = {}
    for segmentId in segmentIds(node):
        segment = segmentation.GetSegment(segmentId)
        shared.setdefault(segment.GetRepresentation(LABELMAP), {})[segment.GetLabelValue()] = segmentId
    for image, ids in shared.items():
        if image is None or image.IsEmpty() or image.GetPointData().GetScalars() is None:
            continue
        voxels = numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])
        affine = frame.fromWorld @ toWorld(node) @ matrixOf(image.GetImageToWorldMatrix) @ SWAP
        affine[:3, 3] += affine[:3, :3] @ image.GetExtent()[4::-2]
        yield Volume(voxels, Grid(voxels.shape, affine)), ids


def onVolume(layer: Volume, frame: Frame) -> tuple[np.ndarray, Box]:
    """A layer on a box of the volume's array; without a copy if their voxels coincide."""
    start = np.rint(frame.grid.indices(layer.grid.affine[None, :3, 3])[0]).astype(int)
    whole = tuple(slice(int(a), int(a) + n) for a, n in zip(start, layer.grid.shape))
    box = frame.grid.box_around(layer.grid.corners())
    if any(part.start == part.stop for part in box):
        return np.zeros((0, 0, 0), np.uint8), NOWHERE
    if frame.grid.extended(whole).matches(layer.grid):
        box = grown(whole, 0, frame.grid.shape)
        return layer.voxels[within(box, whole)], box
    return nearest(layer, frame.grid.crop(box)).voxels, box


def labelmapOf(voxels: np.ndarray, box: Box, frame: Frame) -> Any:
    image = slicer.vtkOrientedImageData()
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(frame.ijkToRas))
    if voxels.size:
        image.SetExtent(*(end for part in reversed(box) for end in (part.start, part.stop - 1)))
        image.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
        numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(voxels.shape)[...] = voxels
    return image


def setLabelmap(segment: Any, image: Any, value: int = 1) -> None:
    segment.SetLabelValue(value)
    segment.AddRepresentation(LABELMAP, image)
