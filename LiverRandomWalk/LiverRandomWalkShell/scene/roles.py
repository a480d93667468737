"""The nodes that this module makes. Each refers to its volume and names its role, so scenes need no index."""

from __future__ import annotations

import base64
import json
from typing import Any

import numpy as np
import slicer

from LiverRandomWalkLib.core.errors import InputError

from .frames import Frame, matrixOf

FORMAT = 1
_PREFIX = "LiverRandomWalk."
ROLE, _VOLUME, _FORMAT = _PREFIX + "Role", _PREFIX + "Volume", _PREFIX + "Format"


def owned(volume: Any) -> list[Any]:
    scene = slicer.mrmlScene
    nodes = (scene.GetNthNode(n) for n in range(scene.GetNumberOfNodes()))
    return [node for node in nodes if node.GetAttribute(ROLE) and node.GetNodeReferenceID(_VOLUME) == volume.GetID()]


def findAll(volume: Any, role: str) -> list[Any]:
    found = [node for node in owned(volume) if node.GetAttribute(ROLE) == role] if volume is not None else []
    if any(int(node.GetAttribute(_FORMAT)) > FORMAT for node in found):
        raise InputError("This scene was saved by a newer LiverRandomWalk. Update the extension.")
    return found


def find(volume: Any, role: str) -> Any:
    return next(iter(findAll(volume, role)), None)


def create(volume: Any, role: str, className: str, title: str) -> Any:
    scene = slicer.mrmlScene
    node = scene.AddNewNodeByClass(className, scene.GenerateUniqueName(f"{volume.GetName()} {title}"))
    if node.IsA("vtkMRMLTransformableNode"):
        place(node, volume)
    if node.IsA("vtkMRMLDisplayableNode"):
        node.CreateDefaultDisplayNodes()
    node.SetNodeReferenceID(_VOLUME, volume.GetID())
    node.SetAttribute(_FORMAT, str(FORMAT))
    node.SetAttribute(ROLE, role)
    return node


def ensure(volume: Any, role: str, className: str, title: str) -> Any:
    return find(volume, role) or create(volume, role, className, title)


def followVolume(frame: Frame) -> None:
    """Give the volume's nodes its transform, if it was put under another since they were made.

    A volume that was hardened has moved its own voxels instead; its nodes then stay where they are.
    """
    for node in owned(frame.volume):
        made = stored(node, "IjkToRas")
        if (
            made
            and node.GetTransformNodeID() != frame.volume.GetTransformNodeID()
            and np.allclose(made, frame.ijkToRas, atol=1e-3)
        ):
            node.SetAndObserveTransformNodeID(frame.volume.GetTransformNodeID())


def place(node: Any, volume: Any) -> None:
    """Ready a node for contents in the volume's own coordinates."""
    store(node, "IjkToRas", matrixOf(volume.GetIJKToRASMatrix).tolist())
    node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())


def release(node: Any, suffix: str) -> None:
    """Leave the node to the user: hidden, renamed, and never written to again."""
    node.RemoveAttribute(ROLE)
    node.SetName(slicer.mrmlScene.GenerateUniqueName(f"{node.GetName()} {suffix}"))
    node.SetDisplayVisibility(False)


def remove(volume: Any, *roles: str) -> None:
    for role in roles:
        for node in findAll(volume, role):
            slicer.mrmlScene.RemoveNode(node)


def store(node: Any, name: str, value: Any) -> None:
    """As base64, since the scene file does not keep every character of an attribute."""
    node.SetAttribute(_PREFIX + name, base64.b64encode(json.dumps(value).encode()).decode())


def stored(node: Any, name: str) -> Any:
    text = node.GetAttribute(_PREFIX + name) if node is not None else None
    return json.loads(base64.b64decode(text)) if text else None
