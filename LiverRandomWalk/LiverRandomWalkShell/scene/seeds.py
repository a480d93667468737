"""The seeds as a segmentation that the user paints in, and the edits that it holds.

The automatic seeds and the user's strokes are separate segments, so a stroke on top of an automatic
seed of the same kind still counts. The node also stores the automatic seeds as they first were:
what is missing of them was erased, and that stays true under a later model.
"""

from __future__ import annotations

import base64
import zlib
from functools import lru_cache
from typing import Any

import numpy as np
import slicer

from LiverRandomWalkLib.core.errors import InputError
from LiverRandomWalkLib.core.grid import Box, box_of, start_of
from LiverRandomWalkLib.core.labels import Label, Seed
from LiverRandomWalkLib.core.structures import Structure, meaning_of
from LiverRandomWalkLib.preprocess.morphology import moved, union

from . import roles
from .frames import Frame
from .segments import LABELMAP, addSegment, labelmapOf, layers, onVolume, segmentIds, setLabelmap

ROLE = "Seeds"
#: ID, seed value and look of the segments that are always there; the automatic ones come last.
STANDARD = {
    "Liver": (Seed.LIVER, Structure("Liver", (255, 210, 0))),
    "Background": (Seed.BACKGROUND, Structure("Not liver", (0, 170, 255))),
    "Lesion": (Seed.LESION, Structure("Lesion", (60, 220, 90))),
    "AutomaticLiver": (Seed.LIVER, Structure("Automatic: liver", (235, 200, 120))),
    "AutomaticBackground": (Seed.BACKGROUND, Structure("Automatic: not liver", (120, 160, 210))),
}
AUTOMATIC = ("AutomaticLiver", "AutomaticBackground")
NO_EDITS = np.zeros((0, 3), int), np.zeros(0, np.uint8)


def setAutomatic(frame: Frame, automatic: np.ndarray, box: Box) -> bool:
    """Make the seeds node, or put other automatic seeds under its edits. False if it has these already."""
    node = roles.find(frame.volume, ROLE)
    packed = base64.b64encode(zlib.compress(np.ascontiguousarray(automatic).data, 2)).decode()
    record = {"box": [[part.start, part.stop] for part in box], "voxels": packed}
    if roles.stored(node, "Automatic") == record:
        return False
    kept = edits(node, frame) if node is not None else NO_EDITS
    if node is None:
        node = roles.create(frame.volume, ROLE, "vtkMRMLSegmentationNode", "seeds")
        node.GetDisplayNode().SetVisibility3D(False)
        node.SetDisplayVisibility(False)
    roles.store(node, "Automatic", record)
    roles.store(node, "Shape", frame.grid.shape)
    _fill(node, frame, *kept)
    return True


def reset(node: Any, frame: Frame) -> None:
    """Back to the automatic seeds alone."""
    _fill(node, frame, *NO_EDITS)


def _fill(node: Any, frame: Frame, indices: np.ndarray, values: np.ndarray) -> None:
    """All segments share one labelmap: the automatic seeds, with these edits over them."""
    segmentation = node.GetSegmentation()
    automatic, automaticBox = _original(node)
    box = union([automaticBox, box_of(indices)])
    voxels = moved(automatic, automaticBox, box)
    with slicer.util.NodeModify(node):
        roles.place(node, frame.volume)
        node.SetReferenceImageGeometryParameterFromVolumeNode(frame.volume)
        for segmentId, (_, structure) in STANDARD.items():
            if segmentation.GetSegment(segmentId) is None:
                addSegment(node, segmentId, structure, {LABELMAP: slicer.vtkOrientedImageData()})
        seedOf = seedValues(node)
        numbers = {key: int(STANDARD[key][0]) for key in AUTOMATIC}
        numbers.update({key: number for number, key in enumerate((key for key in seedOf if key not in AUTOMATIC), 3)})
        numberOfSeed = np.zeros(256, np.uint8)
        for key in reversed(seedOf):
            if key not in AUTOMATIC:
                numberOfSeed[seedOf[key]] = numbers[key]
        voxels[tuple((indices - start_of(box)).T)] = numberOfSeed[values]
        image = labelmapOf(voxels, box, frame)
        for key, number in numbers.items():
            setLabelmap(segmentation.GetSegment(key), image, number)
        image.Modified()
    for segmentId in AUTOMATIC:
        node.GetDisplayNode().SetSegmentOpacity2DFill(segmentId, 0.4)
        node.GetDisplayNode().SetSegmentOpacity2DOutline(segmentId, 0.0)


def fits(node: Any, frame: Frame) -> bool:
    """False once the volume has been cropped or resampled."""
    return tuple(roles.stored(node, "Shape")) == frame.grid.shape


def seedValues(node: Any) -> dict[str, int]:
    """The seed value of each segment. An added one is a lesion by its name, or else a structure of its own."""
    known = roles.stored(node, "Others") or {}
    values = {}
    for segmentId in segmentIds(node):
        if segmentId in STANDARD:
            values[segmentId] = int(STANDARD[segmentId][0])
        elif meaning_of(node.GetSegmentation().GetSegment(segmentId).GetName()) == Label.LESION:
            values[segmentId] = int(Seed.LESION)
        else:
            if segmentId not in known:
                known[segmentId] = Seed.FIRST_OTHER + len(known)
                if known[segmentId] >= Seed.ERASED:
                    raise InputError("There are too many seed segments. Reset the seeds.")
                roles.store(node, "Others", known)
            values[segmentId] = known[segmentId]
    return values


def edits(node: Any, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """The array indices and seed values of all that differs from the automatic seeds."""
    original, originalBox = _original(node)
    values = seedValues(node)
    found = [(*onVolume(layer, frame), ids) for layer, ids in layers(node, frame)]
    box = union([originalBox, *(part for _, part, _ in found)])
    original = original if box == originalBox else moved(original, originalBox, box)
    # Most layers number the automatic segments as they were made, so only the voxels that differ are looked at.
    current = [(voxels if part == box else moved(voxels, part, box), ids) for voxels, part, ids in found]
    suspect = np.zeros(original.shape, bool)
    asMade = [all(ids.get(STANDARD[name][0]) == name for name in AUTOMATIC) for _, ids in current]
    for (voxels, _), same in zip(current, asMade):
        suspect |= voxels != (original if same else 0)
    flat = np.flatnonzero(suspect if any(asMade) else suspect | (original != 0))
    before = original.ravel()[flat]
    painted, automatic = np.zeros((2, len(flat)), np.uint8)
    indices = np.unravel_index(flat, original.shape) if len(flat) else (flat,) * 3
    for voxels, ids in current:
        here = voxels[indices]
        for labelValue, segmentId in ids.items():
            (automatic if segmentId in AUTOMATIC else painted)[here == labelValue] = values[segmentId]
    changed = np.where(automatic > 0, automatic, np.uint8(Seed.ERASED)) * (automatic != before)
    seeds = np.where(painted > 0, painted, changed)
    return np.column_stack(indices)[seeds > 0] + start_of(box), seeds[seeds > 0]


def _original(node: Any) -> tuple[np.ndarray, Box]:
    saved = roles.stored(node, "Automatic")
    return _unpacked(saved["voxels"]).reshape([stop - start for start, stop in saved["box"]]), tuple(
        slice(*ends) for ends in saved["box"]
    )


@lru_cache(maxsize=1)
def _unpacked(text: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8)
