"""Pointing the views at things. Without a main window these do what they can."""

from __future__ import annotations

from typing import Any

import slicer

from LiverRandomWalkLib.core.volume import Volume

from . import roles
from .frames import RAS_TO_LPS, SWAP, Frame, apply

_EARLIER_FOREGROUND = "LiverRandomWalk.Foreground."


def addScan(scan: Volume, name: str) -> Any:
    """A volume node in the abdominal window, shown in the slice views. Slicer takes no 64-bit integers."""
    name = slicer.mrmlScene.GenerateUniqueName(name)
    volume = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", name)
    volume.CreateDefaultDisplayNodes()
    volume.GetDisplayNode().SetAutoWindowLevel(False)  # before the voxels come, or Slicer makes their histogram
    volume.GetDisplayNode().SetWindowLevel(400, 40)
    volume.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(RAS_TO_LPS @ scan.grid.affine @ SWAP))
    slicer.util.updateVolumeFromArray(volume, scan.voxels if scan.voxels.itemsize < 8 else scan.voxels.astype("f4"))
    centreOn(Frame(volume), scan.grid.corners().mean(axis=0))
    if slicer.app.layoutManager():
        slicer.util.resetSliceViews()
    return volume


def jumpTo(frame: Frame, point: Any) -> None:
    """Centre every slice view on a point of the library's frame."""
    for node in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        node.JumpSliceByCentering(*apply(frame.toWorld, point).tolist())


def showVolume(volume: Any) -> None:
    """Put it in the slice views. The outlines of other volumes would pass for its own, so they are hidden meanwhile."""
    for view in _sliceViews():
        view.SetBackgroundVolumeID(volume.GetID())
    own = roles.owned(volume)
    for node in (node for node in roles.ours() if node.IsA("vtkMRMLDisplayableNode")):
        if node in own and roles.stored(node, "Hidden"):
            roles.store(node, "Hidden", False)
            node.SetDisplayVisibility(True)
        elif node.IsA("vtkMRMLVolumeNode") and node not in own:
            showOverlay(node, False)
        elif node not in own and node.GetDisplayVisibility():
            roles.store(node, "Hidden", True)
            node.SetDisplayVisibility(False)


def centreOn(frame: Frame, point: Any) -> None:
    """Show the volume in the slice views, at this point, and centre the 3D views."""
    showVolume(frame.volume)
    jumpTo(frame, point)
    manager = slicer.app.layoutManager()
    for index in range(manager.threeDViewCount if manager else 0):
        manager.threeDWidget(index).threeDView().resetFocalPoint()


def showOverlay(image: Any, visible: bool) -> None:
    """Lay an image over the slices, or give them back the foreground that they had before."""
    for view in _sliceViews():
        role, isShown = _EARLIER_FOREGROUND + view.GetLayoutName(), view.GetForegroundVolumeID() == image.GetID()
        if visible and not isShown:
            image.SetNodeReferenceID(role, view.GetForegroundVolumeID())
            image.SetAttribute(role, str(view.GetForegroundOpacity()))
            view.SetForegroundVolumeID(image.GetID())
            view.SetForegroundOpacity(0.5)
        elif isShown and not visible:
            view.SetForegroundVolumeID(image.GetNodeReferenceID(role))
            view.SetForegroundOpacity(float(image.GetAttribute(role) or 0))


def isOverlay(image: Any) -> bool:
    return any(view.GetForegroundVolumeID() == image.GetID() for view in _sliceViews())


def showChart(chart: Any) -> None:
    """Slicer would put the plot in place of the 3D view. This layout has both."""
    layout = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")
    if layout is not None:
        layout.SetViewArrangement(layout.SlicerLayoutConventionalPlotView)
    slicer.modules.plots.logic().ShowChartInLayout(chart)


def _sliceViews() -> list[Any]:
    return slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
