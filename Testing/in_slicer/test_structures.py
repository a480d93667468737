import numpy as np
import pytest
import slicer

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.core.structures import HEPATIC_VEINS, LIVER, PORTAL_VEIN, SEGMENTS
from LiverRandomWalkLib.phantom import HEPATIC_TIPS, OUTLET

from .adapter import application
from .adapter.rendering import ThreeDView
from .driver import add_volume


def right_ml(user):
    return user.logic.borders.figures()["right_liver"]["ml"]


def assert_fills_the_liver(user):
    assert np.array_equal(sum(user.mask(own.segment_id).voxels for own in SEGMENTS), user.mask().voxels)


def test_one_click_shows_the_liver_first_and_then_everything(user, phantom):
    add_volume(phantom.scan)
    user.settle()
    user.click(user.panel.main.segment, settle=False)
    user.settle(lambda: user.logic.resultNode is not None)
    assert user.logic.resultNode.GetSegmentation().GetNumberOfSegments() == 1 and user.worker.busy
    user.settle()
    expected = lib.segment(phantom.scan, structures="all")
    assert user.logic.summary()["structures_ml"] == expected.summary()["structures_ml"]
    assert all(text in user.panel.main.status.text for text in ("Lesion candidates: 1", "VIII", "Spleen", "estimate"))
    view = ThreeDView()
    red, green, blue = np.moveaxis(view.look_at(user.logic.resultNode)[..., :3].astype(int), -1, 0)
    view.close()
    assert np.sum((red > green + 50) & (blue > green + 50)) > 300  # the portal vein, through the liver


def test_a_dragged_handle_moves_the_volumes_at_once_and_the_segments_when_let_go(clicked, tmp_path):
    section, logic = clicked.open(clicked.panel.segments), clicked.logic
    clicked.click(section.checked)
    assert logic.summary()["segments_checked"] and "estimate" not in section.figures.text
    node, before, text = logic.borders.show("right_left"), right_ml(clicked), section.figures.text
    node.InvokeEvent(node.PointStartInteractionEvent)
    node.SetNthControlPointPosition(0, *(np.array(node.GetNthControlPointPosition(0)) + (-12, 0, 0)))
    clicked.settle()
    previewed = right_ml(clicked)
    assert previewed > before + 50 and section.figures.text != text and not logic.summary()["pins"]
    node.InvokeEvent(node.PointEndInteractionEvent)
    clicked.settle()
    assert right_ml(clicked) == pytest.approx(previewed, rel=0.01) and not logic.borders.isBehind()
    assert len(logic.summary()["pins"]) == 1 and not section.checked.checked
    assert_fills_the_liver(clicked)

    moved, summary = right_ml(clicked), logic.summary()
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear(0)
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    clicked.settle()
    assert logic.summary() == summary and right_ml(clicked) == pytest.approx(moved)
    clicked.click(section.reset)
    assert right_ml(clicked) == pytest.approx(before, rel=1e-3) and not logic.summary()["pins"]
    assert_fills_the_liver(clicked)


def test_strokes_edit_veins_and_liver_and_saved_edits_repeat_them(clicked, phantom, tmp_path):
    clicked.logic.acceptSegments()
    dab = np.mean([OUTLET, HEPATIC_TIPS[0]], axis=0)
    before = clicked.logic.summary()["structures_ml"]
    clicked.paint("Seeds.portal_vein", dab, 2.5)
    clicked.paint("Background", (-125, 0, 0))
    after = clicked.logic.summary()
    assert after["structures_ml"][PORTAL_VEIN.key] > before[PORTAL_VEIN.key] + 1 and after["segments_checked"]
    assert not clicked.mask(HEPATIC_VEINS.segment_id).voxels[clicked.box_at(dab, 6)].any()
    assert_fills_the_liver(clicked)
    application.file_answers.append(str(tmp_path / "edits"))
    clicked.click(clicked.panel.correct.save)
    repeated = lib.segment(phantom.scan, seeds=tmp_path / "edits.nii.gz", structures="all")
    assert repeated.summary()["structures_ml"] == after["structures_ml"]


def test_structures_can_be_switched_off_and_segments_coloured(clicked):
    display = clicked.logic.resultNode.GetDisplayNode()
    clicked.click(clicked.open(clicked.panel.segments).colours)
    assert display.GetSegmentVisibility3D(SEGMENTS[0].segment_id) and not display.GetSegmentVisibility3D(
        LIVER.segment_id
    )
    clicked.click(clicked.open(clicked.panel.settings).groups["segments"])
    clicked.click(clicked.panel.main.segment)
    assert "segment_1" not in clicked.logic.summary()["structures_ml"] and clicked.logic.summary()["lesions"]
    assert display.GetSegmentVisibility3D(LIVER.segment_id) and not clicked.panel.segments.border.enabled
