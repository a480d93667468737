"""A result as a segmentation node, with its record stored on it."""

from __future__ import annotations

import dataclasses
import zlib
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Callable

import numpy as np
import slicer

from LiverRandomWalkLib.case.results import joined_with, result_of
from LiverRandomWalkLib.core.patch import Patch
from LiverRandomWalkLib.core.result import Record, Result
from LiverRandomWalkLib.core.structures import CANDIDATES_NAME, LESIONS, LIVER, SEGMENTS, SPLEEN, Structure
from LiverRandomWalkLib.imaging.mesh import Mesh
from LiverRandomWalkLib.io.segments import Reading, read_segments
from LiverRandomWalkLib.landmarks.overview import Overview

from . import roles
from .frames import Frame
from .segments import LABELMAP, SURFACE, addSegment, described, labelmapOf, segmentsIn, setLabelmap
from .surfaces import polyDataOf

#: The current result, and the mask of a corrected batch row, which strokes are laid over.
RESULT, CORRECTION = "Result", "Correction"


class Snapshot:
    """One state of a result node, hand edits included. Each part is worked out when it is first asked for."""

    def __init__(self, node: Any, frame: Frame, overview: Callable[[], Overview]) -> None:
        self.node, self.frame, self._overview = node, frame, overview
        self._segments, self._stored = described(node, frame), storedRecord(node)
        self._checked: Result | None = None

    @cached_property
    def checksum(self) -> dict[str, list[int]]:
        return _checksum({segmentId: segment.mask() for segmentId, segment in self._segments.items()})

    @property
    def isEditedByHand(self) -> bool:
        return self.checksum != roles.stored(self.node, "Checksum")

    @property
    def needsCheck(self) -> bool:
        """Whether the stored record no longer holds, and `result` would have to run the net."""
        return self._checked is None and not self._isAsStored

    @property
    def _isAsStored(self) -> bool:
        isResized = abs(roles.stored(self.node, "VoxelMl") / self.frame.grid.voxel_ml - 1) > 1e-4
        return not (isResized or self.isEditedByHand)

    def reading(self) -> Reading:
        reading = read_segments(list(self._segments.values()), record=self._stored)
        record = dataclasses.replace(self._stored, approval=None) if self._isApprovedAsEdited else self._stored
        return dataclasses.replace(reading, record=record, is_changed=self.isEditedByHand)

    def setChecked(self, result: Result) -> None:
        """Take the result of `reading`."""
        approval = self._stored.approval if self._isApprovedAsEdited else result.approval
        self._checked = dataclasses.replace(result, approval=approval)

    @property
    def _isApprovedAsEdited(self) -> bool:
        return self.isEditedByHand and roles.stored(self.node, "Approved") == self.checksum

    @cached_property
    def result(self) -> Result:
        if self.needsCheck:
            self.setChecked(result_of(self._overview(), self.reading()))
        if self._checked is not None:
            return self._checked
        result = joined_with(self._stored, self.reading().masks, self._overview().scan)
        return dataclasses.replace(result, notes=self._stored.notes)

    @property
    def record(self) -> Record:
        return self._stored if self._isAsStored else self.result


def write(frame: Frame, result: Result, surfaces: Mapping[Structure, Mesh], role: str = RESULT) -> Any:
    """Make or update the volume's node of that role. Slicer makes the surfaces that are not given."""
    title = "liver" if role == RESULT else "saved correction"
    node = roles.ensure(frame.volume, role, "vtkMRMLSegmentationNode", title)
    segmentation, masks = node.GetSegmentation(), {s.segment_id: mask for s, mask in result.segmentation.items()}
    checksum, earlier = _checksum(masks), roles.stored(node, "Checksum") or {}
    if role != RESULT or not np.allclose(roles.stored(node, "IjkToRas"), frame.ijkToRas):
        earlier = {}
    added = [structure for structure in result.segmentation if segmentation.GetSegment(structure.segment_id) is None]
    unchanged = {key for key in _withOwnLabelmap(node) if earlier.get(key) == checksum.get(key)}
    with slicer.util.NodeModify(node):
        roles.place(node, frame.volume)
        node.SetReferenceImageGeometryParameterFromVolumeNode(frame.volume)
        for segmentId in set(segmentsIn(node)) - set(masks):
            segmentation.RemoveSegment(segmentId)
        polyData = {key: segment.GetRepresentation(SURFACE) for key, segment in segmentsIn(node).items()}
        for structure, mask in result.segmentation.items():
            key = structure.segment_id
            if key in unchanged:
                continue
            image, polyData[key] = labelmapOf(mask, frame), None
            if structure in surfaces:
                polyData[key] = polyDataOf(surfaces[structure], frame)
            if structure in added:
                addSegment(node, key, structure, {LABELMAP: image, SURFACE: polyData[key]})
            setLabelmap(segmentation.GetSegment(key), image)
        # Tells the views and the storage of the new labelmaps, and drops the old surfaces.
        segmentation.GetSegment(LIVER.segment_id).GetRepresentation(LABELMAP).Modified()
        for key in (key for key in polyData if polyData[key] is not None):
            segmentation.GetSegment(key).AddRepresentation(SURFACE, polyData[key])
        if role == RESULT:
            node.CreateClosedSurfaceRepresentation()
        roles.store(node, "Checksum", checksum)
        roles.store(node, "VoxelMl", frame.grid.voxel_ml)
        storeRecord(node, result)
    _style(node.GetDisplayNode(), list(result.segmentation), added)
    node.GetDisplayNode().SetVisibility3D(role == RESULT)
    return node


def _withOwnLabelmap(node: Any) -> set[str]:
    """Saving a scene packs segments into shared labelmaps, which would keep the old voxels of their neighbours."""
    images = {key: segment.GetRepresentation(LABELMAP) for key, segment in segmentsIn(node).items()}
    uses = Counter(images.values())
    return {key for key, image in images.items() if uses[image] == 1}


def _style(display: Any, structures: list[Structure], added: list[Structure]) -> None:
    """Veins and lesions show through the liver. In the slices, segments are tinted and leave the veins in view."""
    display.SetPreferredDisplayRepresentationName3D(SURFACE)
    display.SetSegmentOpacity3D(LIVER.segment_id, 0.3 if len(structures) > 1 else 1.0)
    display.SetSegmentOpacity2DFill(LIVER.segment_id, 0.0 if set(structures) & set(SEGMENTS) else 0.35)
    showsSegments = not display.GetSegmentVisibility3D(LIVER.segment_id)
    if showsSegments and not set(structures) & set(SEGMENTS):
        display.SetSegmentVisibility3D(LIVER.segment_id, True)
    for structure in set(added) & {SPLEEN, *SEGMENTS}:
        display.SetSegmentOpacity2DFill(structure.segment_id, 0.25)
        display.SetSegmentOpacity3D(structure.segment_id, 0.5 if structure == SPLEEN else 0.85)
        display.SetSegmentVisibility3D(structure.segment_id, structure == SPLEEN or showsSegments)


def storeRecord(node: Any, record: Record) -> None:
    roles.store(node, "Summary", record.summary())
    lesions = node.GetSegmentation().GetSegment(LESIONS.segment_id)
    if lesions is not None and lesions.GetName() in (LESIONS.name, CANDIDATES_NAME):
        lesions.SetName(record.name_of(LESIONS))


def storeApproval(snapshot: Snapshot, record: Record) -> None:
    roles.store(snapshot.node, "Approved", snapshot.checksum)
    storeRecord(snapshot.node, record)


def storedRecord(node: Any) -> Record:
    return Record.from_summary(roles.stored(node, "Summary"))


def referenceOf(node: Any, frame: Frame, segmentId: str = "") -> Patch:
    """A reference on its own grid: one segment, or else the liver among them."""
    segments = described(node, frame, onScan=False)
    return segments[segmentId].mask() if segmentId else read_segments(list(segments.values())).masks[LIVER]


def _checksum(masks: Mapping[str, Patch]) -> dict[str, list[int]]:
    checksum = {}
    for segmentId, mask in masks.items():
        ends = [int(end) for span in mask.box for end in (span.start, span.stop)] if mask.voxels.size else []
        checksum[segmentId] = [zlib.crc32(np.packbits(mask.voxels).data), *ends]
    return checksum
