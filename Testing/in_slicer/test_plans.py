import csv
import datetime

import numpy as np
import pytest
import slicer
from PySide6 import QtWidgets

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.core.structures import REMNANT, RESECTED, SEGMENTS
from LiverRandomWalkLib.phantom import LEFT_LOBE
from Testing.helpers import saved

from .driver import add_volume, segment_mask

from LiverRandomWalkShell.scene import plans, roles  # isort: skip


def tinted(user, structure):
    return segment_mask(roles.find(user.logic.volume, plans.SLICES), user.logic.volume, structure.segment_id)


def fates(user):
    return {own.number: own.fate for own in user.logic.resection().lesions}


def test_three_clicks_give_a_right_hepatectomy_with_fates_and_colours(user, phantom):
    panel = user.panel
    add_volume(phantom.scan)
    user.settle()
    assert not any(section.box.visible for section in (panel.correct, panel.volumes, panel.resection, panel.export))
    user.click(panel.main.segment)
    user.click(user.open(panel.resection).operations["right-hepatectomy"])
    expected = lib.resect(phantom.scan, lib.segment(phantom.scan, structures="all"), plan=lib.Plan("right-hepatectomy"))
    assert f"{expected.future_remnant_ml:.0f} mL" in panel.resection.figures.text
    assert str(expected.lesions[0]) in panel.resection.figures.text
    right = np.any([user.mask(segment.segment_id).voxels for segment in SEGMENTS[4:]], axis=0)
    assert np.array_equal(tinted(user, RESECTED), right) and np.array_equal(
        tinted(user, REMNANT), user.mask().voxels & ~right
    )
    user.click(panel.resection.segments[3])
    assert (
        panel.resection.operations["extended-right-hepatectomy"].checked and tinted(user, RESECTED).sum() > right.sum()
    )
    for section in panel.sections[1:]:
        section.box.collapsed = False
    user.settle()
    user.click(panel.resection.addPlane)
    assert user.window.minimumSizeHint().width() < 400
    for _ in range(5):  # each pass lays out one level of the panel
        user.window.resize(395, user.window.heightForWidth(395))
        user.settle()
    labels = [label for label in user.window.findChildren(QtWidgets.QLabel) if label.isVisible()]
    assert [label.text() for label in labels if label.height() < label.heightForWidth(label.width())] == []


def test_undo_covers_plans_and_lesions_and_the_scene_keeps_them(clicked, tmp_path):
    logic, panel = clicked.logic, clicked.panel
    clicked.paint("Lesion", LEFT_LOBE, 6)
    section = clicked.open(panel.resection)
    clicked.click(section.operations["right-hepatectomy"])
    assert fates(clicked) == {1: "removed", 2: "stays"} and "Lesion 2 stays" in section.figures.text
    clicked.follow(section.figures, "add:2")
    clicked.follow(panel.lesions.table, "accept:1")
    planned = logic.resection()
    assert fates(clicked) == {1: "removed", 2: "removed"} and not planned.lesions[0].candidate
    clicked.follow(panel.lesions.table, "reject:1")
    assert fates(clicked) == {2: "removed"}
    clicked.click(section.undo)
    assert logic.resection() == planned
    clicked.click(section.undo)
    assert logic.resection().lesions[0].candidate
    clicked.click(section.undo)
    assert fates(clicked)[2] == "stays"
    clicked.click(section.redo)
    clicked.click(section.redo)
    assert logic.resection() == planned

    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear(0)
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    clicked.settle()
    assert logic.resection().rows() == planned.rows() and fates(clicked) == {1: "removed", 2: "removed"}


def test_a_bent_cut_follows_its_handles_and_its_file_repeats_it(clicked, phantom, tmp_path):
    logic, section = clicked.logic, clicked.open(clicked.panel.resection)
    clicked.click(section.addPlane)
    flat = logic.resection()
    assert flat.sides == ("left", "right") and "behind" not in section.figures.text
    clicked.click(section.bend)
    assert logic.resection().remnant_ml == pytest.approx(flat.remnant_ml, rel=0.01)
    handles = plans.handlesOf(logic.volume, logic.planning.planeNodes[0])
    handles.InvokeEvent(handles.PointStartInteractionEvent)
    handles.SetNthControlPointPosition(0, *np.add(handles.GetNthControlPointPosition(0), (20, 0, 0)))
    handles.InvokeEvent(handles.PointEndInteractionEvent)
    clicked.settle()
    bent = logic.resection()
    assert bent.remnant_ml > flat.remnant_ml + 30 and "bent" in section.figures.text
    logic.savePlan(str(tmp_path / "plan.json"))
    logic.export(str(tmp_path / "liver.seg.nrrd"))
    repeated = lib.resect(phantom.scan, tmp_path / "liver.seg.nrrd", plan=tmp_path / "plan.json")
    assert repeated.remnant_ml == pytest.approx(bent.remnant_ml, abs=0.5) and repeated.reasons == bent.reasons
    clicked.click(section.clear)
    assert not logic.planning.planeNodes and roles.find(logic.volume, plans.SHEET) is None
    logic.loadPlan(str(tmp_path / "plan.json"))
    assert logic.resection().remnant_ml == pytest.approx(bent.remnant_ml, abs=0.5)


def test_no_lesions_is_a_state_and_a_stroke_voids_an_approval(clicked):
    logic, panel = clicked.logic, clicked.panel
    clicked.click(clicked.open(panel.lesions).none)
    assert logic.summary()["no_lesions"] and logic.summary()["lesions"] == [] and logic.volumetry().lesion_ml == 0
    section = clicked.open(panel.approval)
    assert not section.approve.enabled
    section.reviewer.text = "Reviewer A"
    clicked.click(section.approve)
    assert "Approved by Reviewer A" in panel.main.status.text
    logic.configure(remove="2,3")
    clicked.settle()
    assert "but not this plan" in panel.main.status.text
    clicked.paint("Background", (-125, 0, 0))
    assert logic.summary()["approval"] is None and "Reviewer A" not in panel.main.status.text


def test_one_click_approves_saves_and_opens_the_next_row(loaded, phantom, tmp_path):
    user, logic, panel = loaded, loaded.logic, loaded.panel
    for name, step in (("a", 0), ("b", 1)):
        saved(lib.Volume(phantom.scan.voxels + step, phantom.scan.grid), tmp_path / f"{name}.nii")
    (tmp_path / "cases.csv").write_text("id,input,height_cm,weight_kg\nP1,a.nii,170,70\nP2,b.nii,160,55\n")
    section = user.open(panel.batch)
    section.source.currentPath, section.output.currentPath = str(tmp_path / "cases.csv"), str(tmp_path / "out")
    user.click(section.start)
    user.click(section.open)
    assert (logic.volume.GetName(), panel.resection.height.value) == ("P1", 170) and panel.correct.editor.visible
    assert panel.batch.rows[panel.batch.list.currentRow]["id"] == "P1"
    automatic_ml = logic.summary()["liver_ml"]
    user.paint("Background", (-125, 0, 0), 8)
    corrected_ml = logic.summary()["liver_ml"]
    assert corrected_ml < automatic_ml - 1
    panel.approval.reviewer.text = "Reviewer A"
    user.click(panel.approval.approve)
    assert (logic.volume.GetName(), logic.workspace.patient().weight_kg) == ("P2", 55)
    assert not slicer.mrmlScene.GetFirstNodeByName("P1")
    user.click(panel.approval.approve)
    with open(tmp_path / "out" / "results.csv", encoding="utf-8-sig", newline="") as table:
        rows = list(csv.DictReader(table))
    assert [(row["approved_by"], row["approved_on"]) for row in rows] == [
        ("Reviewer A", str(datetime.date.today()))
    ] * 2
    assert float(rows[0]["liver_ml"]) == pytest.approx(corrected_ml, abs=0.1)

    logic.openRow(next(row for row in logic.review.rows if row["id"] == "P1"))
    user.paint("Background", (-60, 60, 0))
    assert logic.summary()["liver_ml"] <= corrected_ml and logic.summary()["approval"] is None
    assert not user.mask().voxels[user.box_at((-125, 0, 0), 8)].any()
