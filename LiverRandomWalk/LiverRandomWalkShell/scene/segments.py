"""Segments as patches of a volume's array. Slicer's own helpers copy the whole volume for each one."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from LiverRandomWalkLib.core.grid import Grid, box_of
from LiverRandomWalkLib.core.patch import Patch
from LiverRandomWalkLib.core.structures import Structure
from LiverRandomWalkLib.core.volume import Volume
from LiverRandomWalkLib.imaging.resample import aligned, mask_on
from LiverRandomWalkLib.io.segments import Segment

from .frames import RAS_TO_LPS, SWAP, Frame, matrixOf, toWorld

LABELMAP, SURFACE = "Binary labelmap", "Closed surface"


def segmentsIn(node: Any) -> dict[str, Any]:
    segmentation = node.GetSegmentation()
    ids = (segmentation.GetNthSegmentID(n) for n in range(segmentation.GetNumberOfSegments()))
    return {segmentId: segmentation.GetSegment(segmentId) for segmentId in ids}


def stamp(node: Any) -> tuple[object, ...]:
    """A value that changes when the node, or any segment's voxels or name, do."""
    images = {key: segment.GetRepresentation(LABELMAP) for key, segment in segmentsIn(node).items()}
    names = [segment.GetName() for segment in segmentsIn(node).values()]
    return node, names, [(key, image and image.GetMTime()) for key, image in images.items()]


def addSegment(node: Any, segmentId: str, structure: Structure, representations: Mapping[str, Any]) -> None:
    """Slicer converts a new segment to whatever representations it lacks, so give all that are at hand."""
    segment = slicer.vtkSegment()
    segment.SetName(structure.name)
    segment.SetColor(*structure.rgb)
    segment.SetTag("TerminologyEntry", structure.terminology)
    for name, data in representations.items():
        if data is not None:
            segment.AddRepresentation(name, data)
    node.GetSegmentation().AddSegment(segment, segmentId)


def described(node: Any, frame: Frame, onScan: bool = True) -> dict[str, Segment]:
    """Each segment as the library reads those of a file: on the scan's grid, or else on the node's own."""
    masks = {}
    for layer, ids in layers(node, frame, onScan):
        masks.update({key: functools.cache(functools.partial(layer.where, value)) for value, key in ids.items()})
    found = {}
    for key, segment in segmentsIn(node).items():
        tag, mask = vtk.reference(""), masks.get(key, functools.partial(Patch.zeros, frame.grid))
        segment.GetTag("TerminologyEntry", tag)
        found[key] = Segment.in_slicer(key, segment.GetName(), segment.GetLabelValue(), str(tag), mask)
    return found


def layers(node: Any, frame: Frame, onScan: bool = True) -> Iterator[tuple[Patch, dict[int, str]]]:
    """Each labelmap, if possible as a view of its memory, with the segment of each value."""
    if not node.GetSegmentation().ContainsRepresentation(LABELMAP):
        node.CreateBinaryLabelmapRepresentation()
    shared: dict[Any, dict[int, str]] = {}
    for segmentId, segment in segmentsIn(node).items():
        shared.setdefault(segment.GetRepresentation(LABELMAP), {})[segment.GetLabelValue()] = segmentId
    isLocal = frame.isRegularised and node.GetTransformNodeID() == frame.volume.GetTransformNodeID()
    for image, ids in shared.items():
        if image is None or image.IsEmpty() or image.GetPointData().GetScalars() is None:
            continue
        voxels = numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])
        toFrame = RAS_TO_LPS if isLocal else frame.fromWorld @ toWorld(node)
        affine = toFrame @ matrixOf(image.GetImageToWorldMatrix) @ SWAP
        affine[:3, 3] += affine[:3, :3] @ image.GetExtent()[4::-2]
        layer, grid = Volume(voxels, Grid(voxels.shape, affine)), frame.grid
        if not (onScan or isLocal):
            corners = np.vstack([grid.corners(0), layer.grid.corners(0)])
            grid = layer.grid.extended(box_of(np.rint(layer.grid.indices(corners)).astype(int)))
        target = frame.localGrid if isLocal else grid
        patch = aligned(layer, target) or mask_on(Patch.of(layer), target)
        yield Patch(patch.voxels, grid, patch.box), ids


def labelmapOf(patch: Patch, frame: Frame) -> Any:
    image = slicer.vtkOrientedImageData()
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(frame.ijkToRas))
    if patch.voxels.size:
        image.SetExtent(*(end for span in reversed(patch.box) for end in (span.start, span.stop - 1)))
        image.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
        numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(patch.voxels.shape)[...] = patch.voxels
    return image


def setLabelmap(segment: Any, image: Any, value: int = 1) -> None:
    segment.SetLabelValue(value)
    segment.AddRepresentation(LABELMAP, image)
