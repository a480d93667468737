"""The nodes that this module makes. Each refers to its volume and names its role, so scenes need no index."""

from __future__ import annotations

import base64
import json
from typing import Any

import numpy as np
import slicer

from LiverRandomWalkLib.core.errors import InputError

from .frames import Frame, matrixOf

FORMAT = 2
_PREFIX = "LiverRandomWalk."
ROLE, _VOLUME, _FORMAT = f"{_PREFIX}Role", f"{_PREFIX}Volume", f"{_PREFIX}Format"
_TRANSFORM, _FOLDER = f"{_PREFIX}Transform", f"{_PREFIX}Folder"


def ours() -> list[Any]:
    scene = slicer.mrmlScene
    return [node for n in range(scene.GetNumberOfNodes()) if (node := scene.GetNthNode(n)).GetAttribute(ROLE)]


def owned(volume: Any) -> list[Any]:
    return [node for node in ours() if node.GetNodeReferenceID(_VOLUME) == volume.GetID()]


def findAll(volume: Any, role: str) -> list[Any]:
    found = [node for node in owned(volume) if node.GetAttribute(ROLE) == role] if volume is not None else []
    if any(int(node.GetAttribute(_FORMAT)) > FORMAT for node in found):
        raise InputError("This scene was saved by a newer LiverRandomWalk. Update the extension.")
    return found


def find(volume: Any, role: str) -> Any:
    return next(iter(findAll(volume, role)), None)


def create(volume: Any, role: str, className: str, title: str, hidden: bool = False) -> Any:
    """A new node in the volume's folder or, if `hidden`, in no list at all."""
    node = slicer.mrmlScene.CreateNodeByClass(className)
    node.UnRegister(None)  # Python holds it from here on
    node.SetName(slicer.mrmlScene.GenerateUniqueName(f"{volume.GetName()} {title}"))
    node.SetHideFromEditors(hidden)
    node.SetAttribute(_FORMAT, str(FORMAT))
    slicer.mrmlScene.AddNode(node)
    if node.IsA("vtkMRMLTransformableNode"):
        place(node, volume)
    if node.IsA("vtkMRMLDisplayableNode"):
        node.CreateDefaultDisplayNodes()
    if not hidden:
        hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
        hierarchy.CreateItem(_folder(hierarchy, volume), node)
    node.SetNodeReferenceID(_VOLUME, volume.GetID())
    node.SetAttribute(ROLE, role)
    return node


def ensure(volume: Any, role: str, className: str, title: str) -> Any:
    return find(volume, role) or create(volume, role, className, title)


def upgrade(node: Any) -> bool:
    """Mark a node as of today's format. True if it was of format 1."""
    isOld = node.GetAttribute(_FORMAT) == "1"
    if isOld:
        node.SetAttribute(_FORMAT, str(FORMAT))
    return isOld


def followVolume(frame: Frame) -> None:
    """Give the volume's nodes its transform, if it was put under another since they were made.

    Nodes that the user put under a transform of their own stay there. So do all if the volume was
    hardened, which has moved its own voxels instead.
    """
    for node in (node for node in owned(frame.volume) if stored(node, "IjkToRas")):
        isBehind = node.GetTransformNodeID() == node.GetNodeReferenceID(_TRANSFORM) != frame.volume.GetTransformNodeID()
        if isBehind and np.allclose(stored(node, "IjkToRas"), frame.ijkToRas, atol=1e-3):
            place(node, frame.volume)


def place(node: Any, volume: Any) -> None:
    """Ready a node for contents in the volume's own coordinates."""
    store(node, "IjkToRas", matrixOf(volume.GetIJKToRASMatrix).tolist())
    node.SetNodeReferenceID(_TRANSFORM, volume.GetTransformNodeID())
    node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())


def release(node: Any, suffix: str) -> None:
    """Leave the node, if there is one, to the user: hidden, renamed, and never written to again."""
    if node is not None:
        node.RemoveAttribute(ROLE)
        node.SetName(slicer.mrmlScene.GenerateUniqueName(f"{node.GetName()} {suffix}"))
        node.SetDisplayVisibility(False)


def remove(volume: Any, *roles: str) -> None:
    for role in roles:
        for node in findAll(volume, role):
            slicer.mrmlScene.RemoveNode(node)


def removeWithVolume(volume: Any) -> None:
    """The volume, its nodes and their folder."""
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    folder = _folder(hierarchy, volume)
    for node in (*owned(volume), volume):
        slicer.mrmlScene.RemoveNode(node)
    if not hierarchy.GetNumberOfItemChildren(folder):
        hierarchy.RemoveItem(folder)


def store(node: Any, name: str, value: Any) -> None:
    """As base64, since the scene file does not keep every character of an attribute."""
    node.SetAttribute(_PREFIX + name, base64.b64encode(json.dumps(value).encode()).decode())


def stored(node: Any, name: str) -> Any:
    text = node.GetAttribute(_PREFIX + name) if node is not None else None
    return json.loads(base64.b64decode(text)) if text else None


def _folder(hierarchy: Any, volume: Any) -> int:
    """The folder of the volume's nodes, which lies beside it: in its study, if it has one."""
    for item in filter(None, map(hierarchy.GetItemByDataNode, owned(volume))):
        if hierarchy.GetItemAttribute(hierarchy.GetItemParent(item), _FOLDER):
            return hierarchy.GetItemParent(item)
    item = hierarchy.GetItemByDataNode(volume) or hierarchy.CreateItem(hierarchy.GetSceneItemID(), volume)
    folder = hierarchy.CreateFolderItem(hierarchy.GetItemParent(item), f"{volume.GetName()} liver results")
    hierarchy.SetItemAttribute(folder, _FOLDER, "1")
    return folder
