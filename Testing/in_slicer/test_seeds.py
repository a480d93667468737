from pathlib import Path

import numpy as np
import slicer

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.phantom import LEFT_LOBE, LESION, SPLEEN
from Testing.helpers import ball, dice

from .adapter import application
from .driver import add_volume, segment_mask

EDGE = (-125, 0, 0)


def test_the_automatic_seeds_are_shown_and_are_no_edits(segmented, result):
    segmented.open(segmented.panel.correct)
    seeds, volume = segmented.logic.seedsNode, segmented.logic.volume
    assert seeds.GetDisplayVisibility() and segmented.editor.shortcuts
    assert dice(segment_mask(seeds, volume, "AutomaticLiver"), result.mask.voxels) > 0.85
    assert not segmented.logic.files.edits().voxels.any()
    segmented.widget.exit()
    assert not segmented.editor.shortcuts


def test_the_result_follows_strokes_undo_and_reset(segmented):
    before = segmented.mask().voxels
    segmented.paint("Background", EDGE)
    after = segmented.mask().voxels
    assert not after[segmented.box_at(EDGE)].any() and segmented.logic.summary()["seeds_edited"]
    segmented.editor.undo()
    segmented.settle()
    assert np.array_equal(segmented.mask().voxels, before)
    segmented.paint("Background", EDGE)
    segmented.click(segmented.panel.correct.reset)
    assert np.array_equal(segmented.mask().voxels, before)
    segmented.editor.undo()
    segmented.settle()
    assert np.array_equal(segmented.mask().voxels, after)


def test_a_stroke_on_an_automatic_seed_of_its_kind_counts(segmented):
    segmented.paint("Liver", (-110, 0, 0))
    assert (segmented.logic.files.edits().voxels[segmented.box_at((-110, 0, 0))] == 1).all()


def test_erasing_has_an_effect(segmented):
    before = segmented.mask().voxels
    segmented.paint("Liver", LEFT_LOBE, 35, erase=True)
    assert set(np.unique(segmented.logic.files.edits().voxels)) == {0, 255}
    assert not np.array_equal(segmented.mask().voxels, before)


def test_the_order_of_strokes_does_not_matter_and_saved_edits_repeat_it(segmented, phantom, tmp_path):
    strokes = [("Background", EDGE), ("Liver", (-112, 0, 8)), ("Lesion", LESION)]
    masks = []
    for order in (strokes, strokes[::-1]):
        segmented.logic.resetSeeds()
        for stroke in order:
            segmented.paint(*stroke)
        masks.append(segmented.mask().voxels)
    assert np.array_equal(*masks)
    application.file_answers.append(str(tmp_path / "edits"))
    segmented.click(segmented.panel.correct.save)
    assert dice(lib.segment(phantom.scan, seeds=tmp_path / "edits.nii.gz").mask.voxels, masks[0]) > 0.9999


def test_an_added_segment_is_another_label(segmented, phantom):
    segmented.open(segmented.panel.correct)
    segment_id = segmented.logic.seedsNode.GetSegmentation().AddEmptySegment("", "Graft")
    segmented.paint(segment_id, SPLEEN)
    assert segmented.logic.resultNode.GetSegmentation().GetSegment("Label_4").GetName() == "Graft"
    spleen = segmented.mask("Label_4").voxels
    assert spleen[ball(phantom.scan.grid, SPLEEN, 10)].all() and not (spleen & (phantom.labels.voxels > 0)).any()


def test_strokes_survive_a_change_of_method(segmented):
    segmented.paint("Background", EDGE)
    edits = segmented.logic.files.edits().voxels
    segmented.logic.configure(method="anatomy")
    segmented.click(segmented.panel.main.segment)
    assert (
        np.array_equal(segmented.logic.files.edits().voxels, edits)
        and not segmented.mask().voxels[segmented.box_at(EDGE)].any()
    )


def test_without_following_the_panel_says_that_the_result_is_behind(segmented):
    segmented.click(segmented.open(segmented.panel.correct).follow)
    segmented.paint("Background", EDGE)
    assert "seeds have changed" in segmented.panel.main.status.text
    segmented.click(segmented.panel.correct.update)
    assert "seeds have changed" not in segmented.panel.main.status.text


def test_painted_seeds_alone_give_a_result(user, phantom):
    add_volume(phantom.scan.crop((slice(0, 14), slice(None), slice(None))))
    user.settle()
    user.click(user.panel.main.segment)
    assert user.logic.summary()["status"] == "failed"
    user.paint("Liver", (68, 62, -100))
    summary = user.logic.summary()
    assert summary["status"] == "review" and summary["liver_ml"] > 3
    assert "painted seeds alone" in " ".join(summary["reasons"])


def test_a_saved_scene_opens_whole_and_editing_goes_on(segmented, phantom, tmp_path):
    logic = segmented.logic
    logic.configure(lesions=True, height_cm=170, weight_kg=70, case='A; 5% "x" <b>')
    segmented.click(segmented.panel.main.segment)
    segmented.paint("Background", EDGE)
    segmented.paint("Liver", LEFT_LOBE, 8, erase=True)
    logic.addPlane()
    before = logic.files.edits().voxels, logic.summary(), logic.resection()
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear(0)
    segmented.settle()
    assert logic.summary() is None
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    segmented.settle()
    assert np.array_equal(logic.files.edits().voxels, before[0]) and logic.summary() == before[1]
    assert logic.workspace.setting("lesions") and logic.workspace.setting("case") == 'A; 5% "x" <b>'
    assert abs(logic.resection().standardised_percent - before[2].standardised_percent) < 0.01
    segmented.paint("Liver", (-50, -45, -45))
    assert (
        dice(segmented.mask().voxels, lib.segment(phantom.scan, seeds=logic.files.edits(), lesions=True).mask.voxels)
        > 0.9999
    )
    assert len(slicer.util.getNodesByClass("vtkMRMLSegmentationNode")) == 2


def test_a_scene_of_format_1_opens_whole(user):
    assert slicer.mrmlScene.ReadFromMRB(str(Path(__file__).parents[1] / "stored" / "scene-1.mrb"), True)
    user.settle()
    logic = user.logic
    assert set(np.unique(logic.files.edits().voxels)) == {0, 2, 255} and logic.summary()["seeds_edited"]
    assert (
        logic.workspace.setting("lesions")
        and logic.workspace.setting("height_cm") == 170
        and len(logic.planning.planes()) == 1
    )
    before = user.mask().voxels
    logic.update()
    assert dice(user.mask().voxels, before) > 0.97 and len(slicer.util.getNodesByClass("vtkMRMLSegmentationNode")) == 2
