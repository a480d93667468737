"""Operations, lesions and sign-off, through Python and the command line."""

import csv
import dataclasses
import datetime
import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.analysis.planner import Planner
from LiverRandomWalkLib.checks.mask import check
from LiverRandomWalkLib.cli.main import main
from LiverRandomWalkLib.core.operations import OPERATIONS
from LiverRandomWalkLib.core.segmentation import Segmentation
from LiverRandomWalkLib.core.structures import LESIONS, LIVER, SEGMENTS, VEINS
from LiverRandomWalkLib.io.dicom.segments import segments_of
from LiverRandomWalkLib.io.segments import union_of
from LiverRandomWalkLib.phantom import HILUM, LEFT_LOBE, LESION, OUTLET
from Testing.dicom_files import write_series
from Testing.helpers import ball, run, saved, with_voxels

STORED = Path(__file__).parents[1] / "stored"
RIGHT = ("--remove", "right-hepatectomy")


@pytest.fixture(scope="module")
def found(phantom):
    return lib.segment(phantom.scan, structures="all")


@pytest.fixture(scope="module")
def files(phantom, found, tmp_path_factory):
    """The scan, its mask with one candidate on the right, and a mask of tumours on both sides."""
    folder, grid = tmp_path_factory.mktemp("case"), phantom.scan.grid
    lib.write(found, folder / "liver.seg.nrrd")
    tumours = ball(grid, LESION, 16) | ball(grid, LEFT_LOBE, 8)
    return (
        saved(phantom.scan, folder / "ct.nii"),
        folder / "liver.seg.nrrd",
        saved(with_voxels(phantom.scan, tumours.astype(np.uint8)), folder / "tumours.nii"),
    )


def measured(capsys, files, *arguments):
    return run(capsys, "measure", *files[:2], *arguments)[1]


def fates(printed):
    return [(lesion["number"], lesion["fate"]) for lesion in printed["resection"]["lesions"]]


def test_a_right_hepatectomy_leaves_the_left_liver_without_its_veins(phantom, found):
    plan = lib.Plan("right-hepatectomy", liver="normal")
    figures = lib.resect(phantom.scan, found, plan=plan, accept_lesions=True)
    left = np.any([found.image_of(segment.key).voxels for segment in SEGMENTS[:4]], axis=0)
    lost = np.any([found.image_of(own.key).voxels for own in (LESIONS, *VEINS)], axis=0)
    voxel_ml = phantom.scan.grid.voxel_ml
    assert figures.remnant_ml == pytest.approx(left.sum() * voxel_ml)
    assert figures.future_remnant_ml == pytest.approx((left & ~lost).sum() * voxel_ml)
    assert figures.future_remnant_ml < figures.remnant_ml - 2
    assert figures.status == "ok" and figures.minimum_percent == 20 and figures.lesions[0].fate == "removed"


@pytest.mark.parametrize(
    ("plan", "reason"),
    [
        (lib.Plan("left-hepatectomy"), "Lesion candidate 1 stays in the remnant."),
        (lib.Plan(planes=[lib.Plane(LESION, (1, 0, 0))], keep="left"), "Lesion candidate 1 is cut through."),
        (lib.Plan("extended-right-hepatectomy", liver="cirrhosis"), "under the usual 40 %"),
        (lib.Plan("1,4,5,8"), "falls into pieces"),
        (lib.Plan(planes=[lib.Plane(np.add(HILUM, (-22, 0, 0)), (1, 0, 0))], keep="right"), "portal inflow"),
        (lib.Plan(planes=[lib.Plane(np.add(OUTLET, (0, 0, -30)), (0, 0, 1))], keep="behind"), "hepatic vein"),
    ],
)
def test_a_plan_that_would_fail_is_review_and_says_why(phantom, found, plan, reason):
    figures = lib.resect(phantom.scan, found, plan=plan)
    assert figures.status == "review" and reason in " ".join(figures.reasons)


def test_a_wedge_removes_the_tumour_that_a_hepatectomy_leaves(capsys, files):
    arguments = ("--tumour-mask", files[2], *RIGHT, "--liver", "normal")
    alone = measured(capsys, files, *arguments)
    assert alone["status"] == "review" and "Lesion 2 stays in the remnant." in alone["reasons"]
    both = measured(capsys, files, *arguments, "--wedge", "2:10")
    assert fates(both) == [(1, "removed"), (2, "removed")] and both["status"] == "ok", both["reasons"]
    assert both["resection"]["lesions"][1]["margin_mm"] == pytest.approx(10, abs=1.5)
    assert 15 < alone["resection"]["remnant_ml"] - both["resection"]["remnant_ml"] < 60
    assert "no lesion 7" in measured(capsys, files, "--wedge", "7")["reasons"][0]


def test_a_donor_needs_no_lesions_confirmed_and_a_graft_large_enough(capsys, files):
    graft = ("--remove", "left-lateral-sectionectomy", "--liver", "donor")
    assert "No lesions have been marked" in measured(capsys, files, *graft, "--reject-lesions", "1")["reasons"][0]
    child = measured(capsys, files, *graft, "--no-lesions", "--recipient-weight", "10")
    assert child["status"] == "ok" and child["no_lesions"] and child["lesions"] == []
    assert child["resection"]["graft_percent"] == pytest.approx(child["resection"]["graft_ml"] / 100)
    assert "graft is" in measured(capsys, files, *graft, "--no-lesions", "--recipient-weight", "90")["reasons"][0]
    assert measured(capsys, files, "--tumour-mask", files[2], "--no-lesions")["status"] == "failed"


def test_a_remnant_near_its_minimum_needs_checked_segments(capsys, files):
    plan = (*RIGHT, "--liver", "normal", "--height", "200", "--weight", "110")
    estimated, checked = measured(capsys, files, *plan), measured(capsys, files, *plan, "--accept-segments")
    assert 20 < checked["resection"]["standardised_percent"] < 25 and checked["status"] == "ok"
    assert estimated["status"] == "review" and "estimated segments" in estimated["reasons"][0]


def test_a_mask_of_the_liver_alone_gets_the_segments_that_a_plan_needs(phantom, found):
    plan = lib.Plan("right-hepatectomy")
    expected = lib.resect(phantom.scan, found, plan=plan).remnant_percent
    assert lib.resect(
        phantom.scan, with_voxels(phantom.scan, phantom.labels.voxels.clip(0, 1)), plan=plan
    ).remnant_percent == pytest.approx(expected, abs=3)


@pytest.mark.parametrize(
    ("centre", "radius_mm", "cause"), [((103, 40, 5), 15, "outside the liver"), (LESION, 110, "Tumour mask")]
)
def test_a_tumour_mask_of_something_else_is_refused(capsys, files, phantom, tmp_path, centre, radius_mm, cause):
    wrong = with_voxels(phantom.scan, ball(phantom.scan.grid, centre, radius_mm).astype(np.uint8))
    printed = measured(capsys, files, "--tumour-mask", saved(wrong, tmp_path / "wrong.nii"))
    assert printed["status"] == "failed" and cause in printed["reasons"][0]


def test_a_plans_file_repeats_it_and_meets_no_other_lesion(capsys, files, found, tmp_path):
    bent = lib.Plane((30, 0, 0), (1, 0, 0), [(40, -50, 30)])
    plan = lib.Plan("6,7", {1: 5}, [bent], "behind", "chemotherapy")
    lib.write_plan(plan, tmp_path / "plan.json", found.lesions)
    expected = json.loads(json.dumps(lib.resect(*files[:2], plan=plan).summary()))
    assert measured(capsys, files, "--plan", tmp_path / "plan.json")["resection"] == expected
    assert measured(capsys, files, "--plan", STORED / "plan-1.json")["resection"] == expected
    moved = [dataclasses.replace(found.lesions[0], point=LEFT_LOBE)]
    lib.write_plan(plan, tmp_path / "other.json", moved)
    assert "lies elsewhere" in measured(capsys, files, "--plan", tmp_path / "other.json")["reasons"][0]
    (tmp_path / "cut.json").write_text((tmp_path / "plan.json").read_text()[:80])
    assert "damaged" in measured(capsys, files, "--plan", tmp_path / "cut.json")["reasons"][0]


def test_a_plan_exports_as_remnant_resected_part_and_each_lesion(capsys, files, phantom, tmp_path):
    arguments = ["--tumour-mask", files[2], *RIGHT, "--wedge", "2:10"]
    figures = measured(capsys, files, *arguments)["resection"]
    assert main([*map(str, ["export", *files[:2], *arguments, "-o", tmp_path / "plan.seg.nrrd"])]) == 0
    image = sitk.ReadImage(str(tmp_path / "plan.seg.nrrd"))
    layers, volumes_ml = sitk.GetArrayFromImage(image), {}
    for key in (key[: -len("_Name")] for key in image.GetMetaDataKeys() if key.endswith("_Name")):
        layer, value = (int(image.GetMetaData(f"{key}_{name}")) for name in ("Layer", "LabelValue"))
        volumes_ml[image.GetMetaData(f"{key}_Name")] = np.sum(layers[..., layer] == value) * phantom.scan.grid.voxel_ml
    assert volumes_ml["Remnant"] == pytest.approx(figures["remnant_ml"])
    assert volumes_ml["Resected part"] == pytest.approx(figures["resected_ml"])
    assert (volumes_ml["Lesion 1"], volumes_ml["Lesion 2"]) == pytest.approx((17.2, 2.1), rel=0.1)
    again = run(capsys, "measure", files[0], tmp_path / "plan.seg.nrrd", *RIGHT, "--wedge", "2:10")[1]
    assert again["resection"] == figures


@pytest.mark.parametrize(
    ("name", "kind"), [("a.nii.gz", None), ("a.stl", None), ("a.dcm", "seg"), ("a.dcm", "rtstruct")]
)
def test_every_format_holds_the_parts_of_a_plan(phantom, found, tmp_path, name, kind):
    pytest.importorskip("highdicom" if kind == "seg" else "vtkmodules" if name == "a.stl" else "numpy")
    write_series(phantom.scan, tmp_path / "dicom")
    result, plan = lib.read_result(tmp_path / "dicom", found), lib.Plan("right-hepatectomy")
    lib.write(result, tmp_path / name, format=kind, plan=plan)
    remnant_ml = lib.resect(phantom.scan, found, plan=plan).remnant_ml
    if kind:
        (remnant,) = (own for own in segments_of(tmp_path / name, phantom.scan.grid)[0] if own.name == "Remnant")
        assert union_of([remnant]).volume_ml == pytest.approx(remnant_ml, rel=0.02)
    elif name == "a.stl":
        assert {"a_remnant.stl", "a_resected.stl", "a_lesion_1.stl"} <= {path.name for path in tmp_path.iterdir()}
    else:
        parts = lib.read(tmp_path / "a_plan.nii.gz")
        assert parts.grid.volume_ml(parts.voxels == 1) == pytest.approx(remnant_ml)
    if name != "a.stl":
        assert lib.read_result(tmp_path / "dicom", tmp_path / name).liver_ml == pytest.approx(found.liver_ml, rel=0.02)


def test_an_approval_is_stored_and_any_change_voids_it(capsys, files, phantom, tmp_path):
    signed, scan = tmp_path / "signed.nii.gz", files[0]
    assert main([*map(str, ["export", *files[:2], "--approved-by", "Reviewer A", "-o", signed])]) == 0
    approval = run(capsys, "measure", scan, signed)[1]["approval"]
    assert (approval["reviewer"], approval["date"]) == ("Reviewer A", datetime.date.today().isoformat())
    for change in (["--accept-lesions"], ["--reject-lesions", "1"], ["--accept-segments"], ["--tumour-mask", files[2]]):
        assert run(capsys, "measure", scan, signed, *change)[1]["approval"] is None
    image = sitk.ReadImage(str(signed))
    image[image.TransformPhysicalPointToIndex(LEFT_LOBE)] = 0
    sitk.WriteImage(image, str(signed))
    assert run(capsys, "measure", scan, signed)[1]["approval"] is None


def test_the_report_leads_with_the_decision(files, phantom, tmp_path):
    write_series(phantom.scan, tmp_path / "dicom", StudyDate="20260314")
    arguments = ["report", tmp_path / "dicom", files[1], "--tumour-mask", files[2], *RIGHT, "-o", tmp_path / "a.html"]

    def page(*more):
        assert main([*map(str, [*arguments, *more])]) == 0
        return (tmp_path / "a.html").read_text(encoding="utf-8")

    text = page("--height", "170", "--weight", "70", "--approved-by", "<b>A</b>", "--study-date")
    order = ("Lesion 2 stays", "Right hepatectomy", "Future liver remnant", "<img", "VIII</t")
    assert [text.index(words) for words in order] == sorted(text.index(words) for words in order)
    assert all(words in text for words in ("170 cm", "70 kg", "&lt;b&gt;A&lt;/b&gt;", "2026-03-14"))
    assert "2026-03-14" not in page() and "Secret" not in text


def test_a_plan_other_than_the_approved_one_is_not_shown_as_approved(phantom, found, tmp_path):
    plan = lib.Plan("right-hepatectomy")
    signed = found.approved_by("Reviewer A", plan.checksum)
    for name, shown in (("same", plan), ("other", lib.Plan("left-hepatectomy"))):
        lib.write_report(phantom.scan, signed, tmp_path / f"{name}.html", plan=shown)
    same, other = ((tmp_path / f"{name}.html").read_text(encoding="utf-8") for name in ("same", "other"))
    assert "This plan was not." in other and "Approved by" not in other and "Approved by Reviewer A" in same


def test_a_batch_approves_only_masks_that_could_be_seen_and_lists_who_did(phantom, tmp_path):
    saved(phantom.scan, tmp_path / "in" / "a.nii")
    command = ["batch", str(tmp_path / "in"), "-o", str(tmp_path / "out"), "--structures", "spleen"]
    approving = [*command, "--approve", "a.nii", "--approved-by", "=A"]
    assert main(approving) == 1 and not list(tmp_path.rglob("*.nii.gz"))
    (row,) = lib.batch(tmp_path / "in", tmp_path / "out", structures="spleen")
    assert not row["approved_by"] and main([*command, "--approve", "b.nii", "--approved-by", "A"]) == 1
    assert main(approving) == 0
    with open(tmp_path / "out" / "results.csv", encoding="utf-8-sig", newline="") as table:
        (listed,) = csv.DictReader(table)
    assert (listed["approved_by"], listed["approved_on"]) == ("'=A", datetime.date.today().isoformat())
    assert (listed["status"], listed["corrected"], float(listed["spleen_ml"])) == ("ok", "False", row["spleen_ml"])
    saved(with_voxels(phantom.scan, phantom.scan.voxels[:, ::-1]), tmp_path / "in" / "a.nii")
    with pytest.raises(lib.InputError, match="has changed"):
        lib.batch(tmp_path / "in", tmp_path / "out", approvals={"a.nii": "B"})


def test_the_named_operations_raise_no_false_alarm_on_a_real_liver(data):
    scan = lib.read(data / "test" / "ircad_17" / "ct.nii.gz")
    planner = Planner(lib.segment(scan, structures="all"))
    assert [planner.outcome(lib.Plan(operation)).doubts for operation in OPERATIONS] == [()] * len(OPERATIONS)


def test_a_plane_is_checked_against_the_veins_of_the_scan_if_the_mask_has_none(phantom, found, result):
    across_the_hilum = lib.Plane(np.add(HILUM, (-25, 0, 0)), (1, 0, 0))
    drawn, alone = (lib.resect(phantom.scan, mask, [across_the_hilum], "right") for mask in (found, result))
    assert any("portal inflow" in reason for reason in drawn.reasons)
    assert any("portal inflow" in reason for reason in alone.reasons) and not alone.veins_left_out
    assert alone.future_remnant_ml == pytest.approx(alone.remnant_ml)


def test_segments_that_nearly_fill_the_liver_have_their_proportions_checked(phantom, found):
    masks = {own: mask for own, mask in found.segmentation.items() if own not in SEGMENTS}
    almost_all = masks[LIVER].like(masks[LIVER].voxels.copy())
    almost_all.voxels[tuple(np.argwhere(almost_all.voxels)[::200].T)] = False
    findings = check(phantom.scan, Segmentation({**masks, SEGMENTS[7]: almost_all}), with_net=False).findings
    assert any("right liver is 100 %" in finding.text for finding in findings)
