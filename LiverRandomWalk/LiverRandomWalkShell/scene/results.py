"""The result as a segmentation node, with its status stored on it."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import slicer

from LiverRandomWalkLib.core.errors import InputError
from LiverRandomWalkLib.core.grid import NOWHERE, Box, box_of, shape_of
from LiverRandomWalkLib.core.labels import Label, segments_of
from LiverRandomWalkLib.core.mesh import Mesh
from LiverRandomWalkLib.core.result import Result
from LiverRandomWalkLib.core.structures import Structure, meaning_of, structure_of
from LiverRandomWalkLib.core.volume import Volume
from LiverRandomWalkLib.preprocess.morphology import bounds, nested, union, within
from LiverRandomWalkLib.preprocess.resample import nearest

from . import roles
from .frames import Frame
from .segments import LABELMAP, SURFACE, addSegment, labelmapOf, layers, onVolume, segmentIds, setLabelmap
from .surfaces import polyDataOf

ROLE = "Result"
_ID = "Label_"
LIVER_ID, LESION_ID = f"{_ID}{Label.LIVER:d}", f"{_ID}{Label.LESION:d}"


def write(
    frame: Frame,
    result: Result,
    labels: np.ndarray,
    box: Box,
    meshes: Mapping[int, Mesh],
    others: Mapping[int, Structure],
) -> Any:
    """Update the volume's result. One that was edited by hand is set aside first, not overwritten."""
    node = roles.find(frame.volume, ROLE)
    if node is not None and editedByHand(node, frame):
        roles.release(node, "(edited by hand)")
    node = roles.ensure(frame.volume, ROLE, "vtkMRMLSegmentationNode", "liver")
    segmentation, masks = node.GetSegmentation(), segments_of(labels)
    parts, surfaces = {}, {label: polyDataOf(mesh, frame) for label, mesh in meshes.items()}
    with slicer.util.NodeModify(node):
        roles.place(node, frame.volume)
        node.SetReferenceImageGeometryParameterFromVolumeNode(frame.volume)
        for segmentId in set(segmentIds(node)) - {f"{_ID}{label}" for label in masks}:
            segmentation.RemoveSegment(segmentId)
        for label, mask in masks.items():
            segmentId, structure = f"{_ID}{label}", others.get(label) or structure_of(label)
            used = bounds(mask)
            parts[segmentId] = mask[used], nested(used, box)
            image = labelmapOf(*parts[segmentId], frame)
            if segmentation.GetSegment(segmentId) is None:
                surface = {SURFACE: surfaces[label]} if label in surfaces else {}
                addSegment(node, segmentId, structure, {LABELMAP: image, **surface})
            setLabelmap(segmentation.GetSegment(segmentId), image)
        # Tells the views and the storage of the new labelmaps, and drops the old surfaces.
        segmentation.GetSegment(LIVER_ID).GetRepresentation(LABELMAP).Modified()
        for label in surfaces:
            segmentation.GetSegment(f"{_ID}{label}").AddRepresentation(SURFACE, surfaces[label])
        node.CreateClosedSurfaceRepresentation()  # converts only what came without a mesh
        roles.store(node, "Checksum", _checksum(parts))
        roles.store(node, "VoxelMl", frame.grid.voxel_ml)
        describe(node, result)
    display = node.GetDisplayNode()
    display.SetPreferredDisplayRepresentationName3D(SURFACE)
    display.SetSegmentOpacity3D(LIVER_ID, 0.4 if Label.LESION in masks else 1.0)
    display.SetSegmentOpacity2DFill(LIVER_ID, 0.35)
    return node


def describe(node: Any, result: Result) -> None:
    roles.store(node, "Summary", result.summary())
    lesions = node.GetSegmentation().GetSegment(LESION_ID)
    if lesions is not None and lesions.GetName() in [structure_of(Label.LESION, flag).name for flag in (True, False)]:
        lesions.SetName(structure_of(Label.LESION, result.has_candidates).name)


def storedResult(node: Any) -> Result:
    """What was said of the result when it was written; it has no mask."""
    return Result.from_summary(roles.stored(node, "Summary"))


def editedByHand(node: Any, frame: Frame) -> bool:
    return _checksum(_parts(node, frame)) != roles.stored(node, "Checksum")


def labelsOf(node: Any, frame: Frame) -> tuple[np.ndarray, Box]:
    """The node as it is now, as result labels on a box. A segment added by hand counts if it is named as a lesion."""
    meanings = {}
    parts = _parts(node, frame)
    for segmentId in parts:
        number = segmentId[len(_ID) :]
        byName = meaning_of(node.GetSegmentation().GetSegment(segmentId).GetName()) == Label.LESION
        meanings[segmentId] = int(number) if segmentId.startswith(_ID) and number.isdecimal() else Label.LESION * byName
    box = union([NOWHERE, *(part for _, part in parts.values())])
    labels = np.zeros(shape_of(box), np.uint8)
    for segmentId in sorted(
        filter(meanings.get, parts), key=lambda key: (meanings[key] <= Label.LESION, meanings[key])
    ):
        mask, part = parts[segmentId]
        if mask.size:
            np.copyto(labels[within(part, box)], np.uint8(meanings[segmentId]), where=mask)
    return labels, box


def referenceOf(node: Any, frame: Frame, segmentId: str = "") -> Volume:
    """A reference on its own grid: one segment, or else those named as liver and lesions."""
    names = {key: node.GetSegmentation().GetSegment(key).GetName() for key in segmentIds(node)}
    chosen = [segmentId] if segmentId else [key for key in names if len(names) == 1 or meaning_of(names[key])]
    found = [
        Volume(np.isin(layer.voxels, [v for v in ids if ids[v] in chosen]), layer.grid)
        for layer, ids in layers(node, frame)
        if set(chosen) & set(ids.values())
    ]
    if not found or not (segmentId or len(names) == 1 or any(meaning_of(names[key]) == Label.LIVER for key in chosen)):
        raise InputError("The reference has no painted segment that is named as the liver. Choose its segment.")
    grid = found[0].grid
    ends = np.rint(grid.indices(np.vstack([frame.grid.corners(0), *(item.grid.corners(0) for item in found)]))).astype(
        int
    )
    whole = grid.extended(box_of(ends))
    return Volume(np.logical_or.reduce([nearest(item, whole).voxels for item in found]), whole)


def _parts(node: Any, frame: Frame) -> dict[str, tuple[np.ndarray, Box]]:
    parts: dict[str, tuple[np.ndarray, Box]] = dict.fromkeys(segmentIds(node), (np.zeros((0, 0, 0), bool), NOWHERE))
    for layer, ids in layers(node, frame):
        voxels, box = onVolume(layer, frame)
        for value, segmentId in ids.items():
            mask = voxels == value
            used = bounds(mask)
            parts[segmentId] = mask[used], nested(used, box)
    return parts


def _checksum(parts: Mapping[str, tuple[np.ndarray, Box]]) -> dict[str, list[int]]:
    return {
        segmentId: [
            zlib.crc32(np.packbits(mask).data),
            *(int(end) for part in box for end in (part.start, part.stop) if mask.size),
        ]
        for segmentId, (mask, box) in parts.items()
    }
