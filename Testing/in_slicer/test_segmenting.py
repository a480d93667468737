import types

import numpy as np
import pytest
import slicer
import vtk
from PySide6 import QtWidgets

import LiverRandomWalkLib as lib
from Testing.helpers import dice, with_voxels

from .adapter.rendering import SliceView, ThreeDView
from .driver import add_volume, module, segment_mask


def test_first_sight(loaded):
    assert loaded.panel.main.volume.currentNode().GetName() == "CT"
    assert loaded.panel.main.segment.enabled and not loaded.panel.main.cancel.visible
    assert all(section.box.collapsed for section in loaded.panel.sections[1:])
    for kind in (
        QtWidgets.QPushButton,
        QtWidgets.QCheckBox,
        QtWidgets.QComboBox,
        QtWidgets.QDoubleSpinBox,
        QtWidgets.QListWidget,
    ):
        assert all(
            control.toolTip() or (kind is QtWidgets.QComboBox and control.parent().toolTip())
            for control in loaded.window.findChildren(kind)
        )


def test_module_describes_itself():
    parent = types.SimpleNamespace()
    module.LiverRandomWalk(parent)
    assert "not a medical device" in parent.helpText and not parent.icon.isNull()


def test_one_click_gives_the_librarys_result_in_the_views(loaded, result):
    slices, solid = SliceView(), ThreeDView()
    loaded.click(loaded.panel.main.segment)
    assert np.array_equal(loaded.mask().voxels, result.mask.voxels > 0)
    assert f"{result.liver_ml:.0f} mL" in loaded.panel.main.status.text
    tag = vtk.reference("")
    loaded.logic.resultNode.GetSegmentation().GetSegment("Label_1").GetTag("TerminologyEntry", tag)
    assert "~SCT^123037004^Anatomical Structure~SCT^10200004^Liver~" in str(tag)
    for pixels in (slices.pixels(), solid.look_at(loaded.logic.resultNode)):
        assert np.mean(pixels[..., 0].astype(int) - pixels[..., 2] > 12) > 0.08
    slices.close()
    solid.close()


def test_self_test_passes(user):
    module.LiverRandomWalkTest().runTest()
    assert slicer.util.getNode("Phantom liver") is not None


def test_cancel_stops_at_once_and_the_next_run_works(loaded):
    loaded.click(loaded.panel.main.segment, settle=False)
    loaded.click(loaded.panel.main.cancel)
    assert loaded.logic.resultNode is None and loaded.panel.main.segment.enabled
    loaded.click(loaded.panel.main.segment)
    assert loaded.logic.summary()["status"] == "ok"


def test_a_crash_is_told_and_loses_no_seeds(segmented):
    segmented.paint("Background", (-120, 0, 0))
    edits, before = segmented.logic.files.edits().voxels, segmented.mask().voxels
    segmented.click(segmented.panel.main.segment, settle=False)
    segmented.worker._process.kill()
    segmented.settle()
    assert "stopped unexpectedly" in segmented.panel.main.status.text
    segmented.click(segmented.panel.main.segment)
    assert np.array_equal(segmented.logic.files.edits().voxels, edits) and np.array_equal(
        segmented.mask().voxels, before
    )


@pytest.mark.parametrize("upset", ["close", "delete", "switch", "modify"])
def test_upsetting_the_scene_during_a_run_leaves_no_result(loaded, phantom, upset):
    volume = loaded.logic.volume
    loaded.settle(lambda: loaded.worker._running is None)
    loaded.click(loaded.panel.main.segment, settle=False)
    if upset == "close":
        slicer.mrmlScene.Clear(0)
    elif upset == "delete":
        slicer.mrmlScene.RemoveNode(volume)
    elif upset == "switch":
        loaded.panel.main.volume._raw.choose(add_volume(phantom.scan, "Other"))
    else:
        slicer.util.arrayFromVolume(volume)[:] += 1
        slicer.util.arrayFromVolumeModified(volume)
    loaded.settle(lambda: loaded.worker._running is None)
    loaded.settle()
    assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")


def test_a_result_edited_by_hand_is_measured_anew_and_never_overwritten(segmented, result):
    node, volume = segmented.logic.resultNode, segmented.logic.volume
    cut = segmented.mask().voxels
    cut[:, :, :30] = False
    slicer.util.updateSegmentBinaryLabelmapFromArray(cut.astype(np.uint8), node, "Label_1", volume)
    segmented.settle()
    assert f"{result.mask.grid.volume_ml(cut):.0f} mL" in segmented.panel.main.status.text
    segmented.click(segmented.panel.main.segment)
    assert np.array_equal(segment_mask(node, volume), cut) and "edited by hand" in node.GetName()
    assert np.array_equal(segmented.mask().voxels, result.mask.voxels > 0)


def test_values_that_are_not_hounsfield_units_fail_with_the_reason(user, phantom):
    add_volume(with_voxels(phantom.scan, (phantom.scan.voxels.clip(-160, 240) + 160) / 400))
    user.settle()
    user.click(user.panel.main.segment)
    assert "Hounsfield" in user.panel.main.status.text and user.logic.resultNode is None


def test_a_reason_jumps_to_its_place(user, phantom):
    slices = SliceView()
    scan = phantom.scan.crop((slice(40, None), slice(None), slice(None)))
    user.logic.segment(add_volume(scan))
    user.settle()
    assert "cut off at the bottom" in user.panel.main.status.text
    user.panel.main.status._raw.linkActivated.emit("0")
    assert slices.node.GetSliceToRAS().GetElement(2, 3) == pytest.approx(scan.grid.affine[2, 3], abs=0.1)
    slices.close()


@pytest.mark.parametrize("method", ["texture", "anatomy"])
def test_the_papers_methods_run_from_the_panel(loaded, phantom, method):
    loaded.open(loaded.panel.settings).method._raw.setCurrentText(method)
    loaded.click(loaded.panel.main.segment)
    assert loaded.logic.summary()["method"] == method and dice(loaded.mask().voxels, phantom.labels.voxels) > 0.8


def transform_of(matrix):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(node, np.array(matrix, float))
    return node


@pytest.mark.parametrize("scale", [1.0, 1.1])
def test_parent_transforms_are_honoured(loaded, result, scale):
    volume = loaded.logic.volume
    turn = [[0, -scale, 0, 8], [scale, 0, 0, -30], [0, 0, scale, 12], [0, 0, 0, 1]]
    volume.SetAndObserveTransformNodeID(transform_of(turn).GetID())
    loaded.click(loaded.panel.main.segment)
    assert dice(loaded.mask().voxels, result.mask.voxels) > 0.98
    assert loaded.logic.summary()["liver_ml"] == pytest.approx(result.liver_ml * scale**3, rel=0.02)
    loaded.paint("Background", (-120 * scale, 0, 0))
    assert not loaded.mask().voxels[loaded.box_at((-120 * scale, 0, 0))].any()


def test_nodes_follow_a_later_transform_and_its_hardening(segmented):
    segmented.paint("Background", (-120, 0, 0))
    volume, edits, before = segmented.logic.volume, segmented.logic.files.edits().voxels, segmented.mask().voxels
    volume.SetAndObserveTransformNodeID(
        transform_of([[1, 0, 0, 25], [0, 1, 0, 0], [0, 0, 1, -9], [0, 0, 0, 1]]).GetID()
    )
    segmented.settle()
    assert np.array_equal(segmented.mask().voxels, before)
    volume.HardenTransform()
    segmented.click(segmented.panel.main.segment)
    assert np.array_equal(segmented.logic.files.edits().voxels, edits) and dice(segmented.mask().voxels, before) > 0.999


def test_a_warping_transform_is_refused(loaded):
    warp, node = vtk.vtkThinPlateSplineTransform(), slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    source, target = vtk.vtkPoints(), vtk.vtkPoints()
    for point in [(0, 0, 0), *(150 * np.eye(3)), *(-150 * np.eye(3))]:
        source.InsertNextPoint(*point)
        target.InsertNextPoint(*(point if any(point) else (9, 4, 0)))
    warp.SetSourceLandmarks(source)
    warp.SetTargetLandmarks(target)
    warp.SetBasisToR()
    node.SetAndObserveTransformToParent(warp)
    loaded.logic.volume.SetAndObserveTransformNodeID(node.GetID())
    with pytest.raises(lib.InputError, match="Harden"):
        loaded.logic.segment()


def test_the_liver_is_found_ahead_of_the_click_and_nothing_shows_until_then(user, phantom):
    volume = add_volume(phantom.scan)
    user.settle(lambda: user.logic.volume is volume and user.worker.scanKey and user.worker._running is None)
    assert user.logic.resultNode is None and user.logic.summary() is None and user.panel.main.segment.enabled
    stages = []
    user.logic.workspace.listeners.append(lambda: stages.append(user.worker.stage))
    assert user.logic.segment() is not None
    assert stages and not {"Finding body, dome and ribs", "Running the net"} & set(stages)
