"""The seeds as a segmentation that the user paints in, and the edits that it holds.

The automatic seeds and the user's strokes are separate segments, so a stroke on top of an automatic
seed of the same kind still counts. The node also stores the automatic seeds as they first were:
what is missing of them was erased, and that stays true under a later model.
"""

from __future__ import annotations

import base64
import functools
import zlib
from typing import Any

import numpy as np
import slicer

from LiverRandomWalkLib.core import structures
from LiverRandomWalkLib.core.errors import InputError
from LiverRandomWalkLib.core.grid import box_of, shape_of, start_of
from LiverRandomWalkLib.core.patch import Patch, union
from LiverRandomWalkLib.core.structures import ERASER, LESIONS, LIVER, NOT_LIVER, NOT_OTHER, Structure
from LiverRandomWalkLib.editing.edits import Edits
from LiverRandomWalkLib.walker.solve import INSIDE, OUTSIDE

from . import roles
from .frames import Frame
from .segments import LABELMAP, addSegment, labelmapOf, layers, segmentsIn, setLabelmap

ROLE = "Seeds"
#: The ID, brush, name and colour of the segments that are always there.
_STANDARD = {
    "Liver": (LIVER, "Liver", (255, 210, 0)),
    "Background": (NOT_LIVER, "Not liver", NOT_LIVER.colour),
    "Lesion": (LESIONS, "Lesion", (60, 220, 90)),
    **{f"Seeds.{own.key}": (own, own.name, own.colour) for own in (*structures.VEINS, structures.SPLEEN, NOT_OTHER)},
    "AutomaticLiver": (LIVER, "Automatic: liver", (235, 200, 120)),
    "AutomaticBackground": (NOT_LIVER, "Automatic: not liver", (120, 160, 210)),
}
_AUTOMATIC = {"AutomaticLiver": INSIDE, "AutomaticBackground": OUTSIDE}
#: The automatic seeds that were last used, by their stored text.
_unpacked: dict[str, np.ndarray] = {}


def setAutomatic(frame: Frame, automatic: Patch) -> bool:
    """Make the seeds node, or put other automatic seeds under its edits. False if it has these already."""
    node = roles.find(frame.volume, ROLE)
    packed = base64.b64encode(zlib.compress(np.ascontiguousarray(automatic.voxels).data, 2)).decode()
    stored = {"box": [[span.start, span.stop] for span in automatic.box], "voxels": packed}
    if roles.stored(node, "Automatic") == stored and set(_STANDARD) <= set(segmentsIn(node)):
        return False
    kept = edits(node, frame)
    if node is None:
        node = roles.create(frame.volume, ROLE, "vtkMRMLSegmentationNode", "seeds")
        node.GetDisplayNode().SetVisibility3D(False)
        node.SetDisplayVisibility(False)
    roles.store(node, "Automatic", stored)
    _remember(packed, automatic.voxels)
    roles.store(node, "Shape", frame.grid.shape)
    setEdits(node, frame, kept)
    return True


def setEdits(node: Any, frame: Frame, painted: Edits) -> None:
    """All segments share one labelmap: the automatic seeds, with these edits over them."""
    labels = _original(node, frame)
    if painted:
        labels = labels.on(union([labels.box, *map(box_of, painted.values())]))
    with slicer.util.NodeModify(node):
        roles.place(node, frame.volume)
        node.SetReferenceImageGeometryParameterFromVolumeNode(frame.volume)
        for segmentId, (_, name, colour) in _STANDARD.items():
            if node.GetSegmentation().GetSegment(segmentId) is None:
                look = Structure(segmentId, name, 0, colour)
                addSegment(node, segmentId, look, {LABELMAP: slicer.vtkOrientedImageData()})
        brushes = {key: brush for key, brush in _brushes(node).items() if key not in _AUTOMATIC}
        numbers = {**_AUTOMATIC, **{key: number for number, key in enumerate(brushes, len(_AUTOMATIC) + 1)}}
        for brush, indices in painted.items():
            number = next((numbers[key] for key in brushes if brushes[key] == brush), 0)  # the eraser has none
            labels.voxels[tuple((indices - start_of(labels.box)).T)] = number
        image = labelmapOf(labels, frame)
        for key, number in numbers.items():
            setLabelmap(node.GetSegmentation().GetSegment(key), image, number)
        image.Modified()
    for segmentId in _AUTOMATIC:
        node.GetDisplayNode().SetSegmentOpacity2DFill(segmentId, 0.4)
        node.GetDisplayNode().SetSegmentOpacity2DOutline(segmentId, 0.0)


def fits(node: Any, frame: Frame) -> bool:
    """False once the volume has been cropped or resampled."""
    return tuple(roles.stored(node, "Shape")) == frame.grid.shape


def edits(node: Any, frame: Frame) -> Edits:
    """All that differs from the automatic seeds."""
    if node is None:
        return {}
    original, current, brushOf = _original(node, frame), list(layers(node, frame)), _brushes(node)
    box = union([original.box, *(layer.box for layer, _ in current)])

    def onBox(patch: Patch) -> np.ndarray:
        return patch.voxels if patch.box == box else patch.on(box).voxels

    # Most layers number the automatic segments as they were made, so only the voxels that differ are looked at.
    asMade = [all(ids.get(number) == key for key, number in _AUTOMATIC.items()) for _, ids in current]
    changes = [onBox(layer) != (onBox(original) if isAsMade else 0) for (layer, _), isAsMade in zip(current, asMade)]
    if not any(asMade):
        changes.append(onBox(original) > 0)
    indices = Patch(functools.reduce(np.logical_or, changes), frame.grid, box).indices()
    before, brushes = original.values_at(indices), [*brushOf.values(), ERASER]
    chosen = np.where(np.isin(before, (INSIDE, OUTSIDE)), len(brushes) - 1, -1)  # erased, unless a segment is there
    segments = [(key, layer.values_at(indices) == value) for layer, ids in current for value, key in ids.items()]
    for key, isThere in sorted(segments, key=lambda segment: segment[0] not in _AUTOMATIC):
        chosen[isThere] = np.where(before[isThere] == _AUTOMATIC.get(key, -1), -1, list(brushOf).index(key))
    numbers = {brush: [number for number, other in enumerate(brushes) if other == brush] for brush in brushes}
    found = {brush: indices[np.isin(chosen, numbers[brush])] for brush in brushes}
    return {brush: own for brush, own in found.items() if len(own)}


def _brushes(node: Any) -> dict[str, Structure]:
    """What each segment paints. An added one is the structure that it is named as, or else one of the user's own."""
    stored, segments = roles.stored(node, "Others") or {}, segmentsIn(node)
    labels, brushes = dict(stored), {key: _STANDARD[key][0] for key in segments if key in _STANDARD}
    if roles.upgrade(node):  # format 1 noted every added segment but those that it took for lesions
        labels = {**{key: LESIONS.label for key in segments if key not in _STANDARD}, **labels}
    for key, segment in ((key, segments[key]) for key in segments if key not in _STANDARD):
        named = structures.identify(segment.GetName())
        named = None if named in structures.SEGMENTS else named  # those follow their borders, and are not painted
        if named is None and key not in labels:
            free = set(structures.OTHER_LABELS) - {*labels.values(), *(known.label for known in structures.STRUCTURES)}
            if not free:
                raise InputError("There are too many seed segments. Reset the seeds.")
            labels[key] = min(free)
        colour = tuple(round(255 * channel) for channel in segment.GetColor())
        brushes[key] = named or structures.structure_of_label(labels[key], segment.GetName(), colour)
    if labels != stored:
        roles.store(node, "Others", labels)
    return brushes


def _original(node: Any, frame: Frame) -> Patch:
    stored = roles.stored(node, "Automatic")
    box = tuple(slice(*ends) for ends in stored["box"])
    packed = stored["voxels"]
    if packed not in _unpacked:
        _remember(packed, np.frombuffer(zlib.decompress(base64.b64decode(packed)), np.uint8))
    return Patch(_unpacked[packed].reshape(shape_of(box)), frame.grid, box)


def _remember(packed: str, voxels: np.ndarray) -> None:
    _unpacked.clear()
    _unpacked[packed] = voxels
