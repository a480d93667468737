"""Pointing the views at things. Without a main window these do what they can."""

from __future__ import annotations

from typing import Any

import slicer

from .frames import Frame, apply


def jumpTo(frame: Frame, point: Any) -> None:
    """Centre every slice view on a point of the library's frame."""
    for node in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        node.JumpSliceByCentering(*apply(frame.toWorld, point).tolist())


def centre3D() -> None:
    manager = slicer.app.layoutManager()
    for index in range(manager.threeDViewCount if manager else 0):
        manager.threeDWidget(index).threeDView().resetFocalPoint()


def showInSlices(volume: Any, overlay: Any = None) -> None:
    for node in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
        node.SetBackgroundVolumeID(volume.GetID())
        node.SetForegroundVolumeID(overlay.GetID() if overlay else None)
        if overlay:
            node.SetForegroundOpacity(0.5)
