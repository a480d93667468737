"""What a user meets in the application: layouts, the DICOM loader, other modules, Reload and saved scenes."""

import re
import types
from pathlib import Path
from urllib.request import url2pathname

import numpy as np
import pytest
import slicer
import vtk
from vtk.util import numpy_support

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.core import structures
from LiverRandomWalkLib.phantom import LEFT_LOBE, SPLEEN
from Testing.helpers import dice, saved

from .adapter import application
from .adapter.rendering import SliceView
from .driver import User, add_volume, module

from LiverRandomWalkShell import worker  # isort: skip
from LiverRandomWalkShell.scene import roles  # isort: skip


def test_after_compare_the_map_and_the_plot_are_both_in_view(segmented):
    layout = slicer.vtkMRMLLayoutLogic()
    layout.SetMRMLScene(slicer.mrmlScene)
    layout.GetLayoutNode().SetViewArrangement(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
    segmented.click(segmented.open(segmented.panel.compare).compare)
    shown = {view.GetClassName(): view for view in layout.GetViewNodes()}
    layout.SetMRMLScene(None)
    assert {"vtkMRMLViewNode", "vtkMRMLPlotViewNode"} <= set(shown)
    assert shown["vtkMRMLPlotViewNode"].GetPlotChartNodeID() == roles.find(segmented.logic.volume, "Chart").GetID()


def test_the_childs_arguments_hold_no_path(segmented):
    process = segmented.worker._process._raw
    assert all(re.fullmatch(r"[\w.-]+", argument, re.ASCII) for argument in process.arguments())
    assert Path(process.workingDirectory(), "LiverRandomWalkLib").is_dir()


def test_a_child_that_dies_at_start_says_why(loaded, monkeypatch):
    loaded.worker.close()
    monkeypatch.setattr(worker, "_ARGUMENTS", ["-m", "a_missing_module"])
    loaded.click(loaded.panel.main.segment)
    assert "could not start" in loaded.panel.main.status.text and "a_missing_module" in loaded.panel.main.status.text


def regularised(scan, kept):
    """These slices as Slicer's DICOM loader gives them: evenly spaced, under a grid transform to their true places."""
    affine = scan.grid.affine @ np.diag([(kept[-1] - kept[0]) / (len(kept) - 1), 1, 1, 1])
    volume = add_volume(lib.Volume(scan.voxels[kept], lib.Grid((len(kept), *scan.grid.shape[1:]), affine)))
    bounds, field = [0.0] * 6, vtk.vtkImageData()
    volume.GetRASBounds(bounds)
    field.SetDimensions(2, 2, len(kept))
    field.SetOrigin(bounds[0], bounds[2], affine[2, 3])
    field.SetSpacing(bounds[1] - bounds[0], bounds[3] - bounds[2], affine[2, 0])
    field.AllocateScalars(vtk.VTK_DOUBLE, 3)
    shifts = numpy_support.vtk_to_numpy(field.GetPointData().GetScalars()).reshape(len(kept), 4, 3)
    shifts[...] = 0
    shifts[..., 2] = (np.array(kept) * scan.grid.affine[2, 0] - np.arange(len(kept)) * affine[2, 0])[:, None]
    warp, node = slicer.vtkOrientedGridTransform(), slicer.mrmlScene.AddNewNodeByClass("vtkMRMLGridTransformNode")
    warp.SetDisplacementGridData(field)
    node.SetAndObserveTransformToParent(warp)
    volume.SetAndObserveTransformNodeID(node.GetID())
    return volume


@pytest.mark.parametrize("left_out", [[], list(range(1, 44, 2))])
def test_a_ct_from_the_dicom_database_has_its_true_volume(user, phantom, result, left_out):
    regularised(phantom.scan, [k for k in range(len(phantom.scan.voxels)) if k not in left_out])
    user.settle()
    user.click(user.panel.main.segment)
    assert user.logic.summary()["liver_ml"] == pytest.approx(result.liver_ml, rel=0.01), user.panel.main.status.text
    before_ml = user.logic.volumetry().total_ml
    user.paint("Background", (-125, 0, 0), 12)
    assert 0.9 * before_ml < user.logic.volumetry().total_ml < 0.998 * before_ml
    assert not user.logic.summary()["hand_edited"]


def test_the_model_field_can_be_emptied(loaded, tmp_path):
    field = loaded.open(loaded.panel.settings).model
    field.currentPath = str(tmp_path / "missing.npz")
    loaded.click(loaded.panel.main.segment)
    assert "model file cannot be read" in loaded.panel.main.status.text
    field.currentPath = ""
    loaded.click(loaded.panel.main.segment)
    assert loaded.logic.summary()["status"] == "ok"


def test_a_hidden_panel_leaves_the_scene_alone(segmented):
    segmented.open(segmented.panel.correct)
    segmented.widget.exit()
    node, own = segmented.logic.resultNode, slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    node.SetAndObserveTransformNodeID(own.GetID())
    node.GetDisplayNode().SetVisibility3D(False)
    segmented.editor.stroke("Background", segmented.box_at((-125, 0, 0)))
    assert not segmented.panel._timer.isActive()
    segmented.settle()
    assert not segmented.worker.busy and not roles.stored(node, "Summary")["seeds_edited"]
    segmented.widget.enter()
    assert node.GetTransformNodeID() == own.GetID() and not node.GetDisplayNode().GetVisibility3D()


def test_after_reload_the_editor_is_attached(segmented):
    segmented.widget.exit()
    reloaded = User(reloaded=True)
    reloaded.paint("Background", (-125, 0, 0))
    assert reloaded.editor.shortcuts and reloaded.logic.summary()["seeds_edited"]
    reloaded.close()


def test_a_refresh_keeps_a_number_that_is_being_typed(segmented):
    field = segmented.open(segmented.panel.resection).height._raw.lineEdit()
    field.setText("17 cm")
    segmented.panel.refresh()
    assert field.text() == "17 cm"


def test_a_scene_opens_with_its_saved_ct(segmented, phantom, tmp_path):
    add_volume(phantom.scan, "Later")
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    segmented.settle()
    assert segmented.logic.volume.GetName() == segmented.panel.main.volume.currentNode().GetName() == "CT"


def test_the_key_i_turns_on_no_hidden_mask(segmented):
    segmented.open(segmented.panel.correct)
    segmented.editor.pressI()
    assert segmented.editor.shortcuts and not segmented.editor.node.GetSourceVolumeIntensityMask()


def test_the_probability_image_is_no_ct_and_gives_the_foreground_back(segmented, phantom):
    slices, own = SliceView(), add_volume(phantom.scan, "Arterial")
    view = slices.logic.GetSliceCompositeNode()
    view.SetForegroundVolumeID(own.GetID())
    view.SetForegroundOpacity(0.3)
    box = segmented.open(segmented.panel.explain).boxes["Probability"]
    segmented.click(box)
    assert view.GetForegroundVolumeID() != own.GetID() and len(segmented.panel.main.volume._raw.nodes) == 3
    segmented.click(box)
    segmented.click(segmented.panel.main.segment)
    assert (view.GetForegroundVolumeID(), view.GetForegroundOpacity()) == (own.GetID(), 0.3)
    slices.close()


def test_every_section_fits_a_narrow_panel(segmented):
    segmented.logic.configure(height_cm=170, weight_kg=70, recipient_kg=70)
    segmented.logic.addPlane()
    for section in segmented.panel.sections[1:]:
        segmented.open(section)
    assert segmented.window.minimumSizeHint().width() <= 400


def test_the_results_lie_in_one_folder_under_the_study(loaded):
    tree, volume = slicer.mrmlScene.GetSubjectHierarchyNode(), loaded.logic.volume
    study = tree.CreateStudyItem(tree.CreateSubjectItem(tree.GetSceneItemID(), "Patient"), "Study")
    tree.CreateItem(study, volume)
    loaded.logic.segment()
    loaded.logic.compare()
    loaded.logic.addPlane()
    (folder,) = {tree.GetItemParent(tree.GetItemByDataNode(node)) for node in roles.owned(volume)}
    assert tree.GetItemParent(folder) == study and len(roles.owned(volume)) >= 8


def test_the_phantom_is_sample_data_and_the_help_leads_to_manual_and_licence(user):
    parent = types.SimpleNamespace()
    module.LiverRandomWalk(parent)
    slicer.app._raw.startupCompleted.emit()
    assert user.logic.segment(application.SampleDataLogic.sources["LiverPhantom"](None)) is not None
    links = re.findall(r'href="file://(.*?)"', parent.helpText + parent.acknowledgementText)
    assert [Path(url2pathname(link)).is_file() for link in links] == [True, True]


def test_a_result_edited_by_hand_gets_the_checks_of_any_mask(segmented, phantom, monkeypatch):
    cut = segmented.mask().voxels
    cut[:, :, 45:] = False
    node, volume = segmented.logic.resultNode, segmented.logic.volume
    slicer.util.updateSegmentBinaryLabelmapFromArray(cut.astype(np.uint8), node, "Label_1", volume)
    monkeypatch.setattr("LiverRandomWalkShell.scene.results.result_of", None)  # it must not run on Slicer's thread
    segmented.panel.refresh()
    assert "follow in a moment" in segmented.panel.main.status.text and not segmented.panel.export.box.enabled
    segmented.settle()
    assert segmented.panel.export.box.enabled
    supplied = lib.read_result(phantom.scan, lib.Volume(cut.astype(np.uint8), phantom.scan.grid))
    assert supplied.reasons and segmented.logic.summary()["reasons"] == supplied.reasons
    assert "review" in segmented.panel.main.status.text


def test_a_made_up_structure_is_painted_by_its_name(segmented, monkeypatch, tmp_path):
    row = structures.Structure("widget", "Widget organ", 77, (9, 200, 90), ("1234567", "Widget"), structures.ANATOMY)
    structures.STRUCTURES.append(row)
    try:
        segmented.open(segmented.panel.correct)
        segmented.paint(segmented.logic.seedsNode.GetSegmentation().AddEmptySegment("", "widget organ"), SPLEEN)
        assert segmented.logic.summary()["structures_ml"]["widget"] > 100
        assert "Widget organ" in segmented.panel.main.status.text
        segmented.logic.export(str(tmp_path / "m.seg.nrrd"))
        assert b"SCT^1234567^Widget" in (tmp_path / "m.seg.nrrd").read_bytes()
    finally:
        structures.STRUCTURES.remove(row)


def test_a_corrected_row_opens_under_its_id_and_segmenting_keeps_the_correction(user, phantom, tmp_path):
    saved(phantom.scan, tmp_path / "a.nii")
    (tmp_path / "t.csv").write_text("id,path,height,weight\nP7,a.nii,170,70\n")
    (row,) = user.logic.batch(str(tmp_path / "t.csv"), str(tmp_path / "out"))
    corrected = lib.read(row["mask"])
    corrected.voxels[:, :, 90:] = 0
    saved(corrected, Path(row["mask"]))
    (row,) = user.logic.batch(str(tmp_path / "t.csv"), str(tmp_path / "out"))
    assert user.logic.openRow(row).GetName() == user.logic.workspace.setting("case") == "P7"
    user.settle()
    user.click(user.panel.main.segment)
    assert np.array_equal(user.mask().voxels, corrected.voxels > 0)
    user.paint("Background", (-125, 0, 0))
    assert not user.mask().voxels[:, :, 90:].any() and 0.9 < dice(user.mask().voxels, corrected.voxels) < 1
    user.click(user.panel.correct.drop)
    assert user.mask().voxels[:, :, 90:].any()


def test_a_stroke_rewrites_only_what_it_changes_even_in_shared_labelmaps(clicked):
    def labelmap(key):
        return clicked.logic.resultNode.GetSegmentation().GetSegment(key).GetRepresentation("Binary labelmap")

    spleen = labelmap("Label_304")
    clicked.paint("Background", LEFT_LOBE)
    assert labelmap("Label_304") is spleen
    clicked.logic.resultNode.GetSegmentation().CollapseBinaryLabelmaps(False)  # as saving a scene does
    clicked.logic.resetSeeds()
    assert not clicked.logic.summary()["hand_edited"]
    assert clicked.logic.resultNode.GetSegmentation().GetNumberOfLayers() == 14


def test_a_plane_keeps_a_tilt_of_half_a_degree(segmented):
    segmented.logic.addPlane(lib.Plane((-50, 0, 0), (0.009, 0, 1)))
    assert segmented.logic.planning.planes()[0].normal == pytest.approx((0.009, 0, 1), abs=1e-4)


def test_a_scan_of_64_bit_integers_is_shown_whole(user, phantom):
    from LiverRandomWalkShell.scene.views import addScan

    manager = slicer.app.layoutManager()._raw
    resets = manager.sliceResets
    volume = addScan(lib.Volume(phantom.scan.voxels.astype(np.int64), phantom.scan.grid), "CT")
    assert manager.sliceResets == resets + 1
    assert np.array_equal(slicer.util.arrayFromVolume(volume), phantom.scan.voxels)


@pytest.mark.parametrize("typed", ["liver", "liver.nrrd", "liver.seg.nrrd"])
def test_a_file_name_gets_its_double_extension_once(user, tmp_path, typed):
    from LiverRandomWalkShell.panels.controls import askFile

    application.file_answers.append(str(tmp_path / typed))
    assert askFile("Export", {".seg.nrrd": "Segmentation"}) == str(tmp_path / "liver.seg.nrrd")


def test_one_scans_outlines_never_show_on_another(segmented, phantom):
    first, outlines = segmented.logic.volume, segmented.logic.resultNode
    other = segmented.logic.segment(add_volume(phantom.scan, "Other"))
    assert other.GetDisplayVisibility() and not outlines.GetDisplayVisibility()
    segmented.settle()
    segmented.panel.main.volume.setCurrentNode(first)
    segmented.panel.main.onChosen()
    assert outlines.GetDisplayVisibility() and not other.GetDisplayVisibility()
    assert not segmented.logic.seedsNode.GetDisplayVisibility()
