"""Segments, veins, vena cava and spleen: found, corrected, measured and stored."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.case.session import Session
from LiverRandomWalkLib.cli.main import main
from LiverRandomWalkLib.core.options import Options
from LiverRandomWalkLib.core.structures import (
    HEPATIC_VEINS,
    LESIONS,
    LIVER,
    NOT_LIVER,
    NOT_OTHER,
    PORTAL_VEIN,
    SEGMENTS,
    SPLEEN,
    VEINS,
    VENA_CAVA,
)
from LiverRandomWalkLib.phantom import HEPATIC_TIPS, HILUM, OUTLET, PORTAL_TIPS
from Testing.dicom_files import write_series
from Testing.helpers import AXIS_ORDERS, ball, dice, reordered, run, saved, whole, with_voxels

KEYS = {*(f"segment_{n}" for n in range(1, 9)), "portal_vein", "hepatic_veins", "vena_cava", "spleen"}


@pytest.fixture(scope="module")
def session(phantom):
    return Session(phantom.scan, Options(structures="all"))


@pytest.fixture(scope="module")
def found(session):
    return session.result()


def along(start, tip, share):
    return np.add(start, share * np.subtract(tip, start))


def after(session, *strokes, pins=None):
    return session.result({brush: np.argwhere(ball(session.scan.grid, at, 3)) for brush, at in strokes}, pins=pins)


def assert_divided(result):
    masks = [whole(result, segment) for segment in SEGMENTS]
    assert np.array_equal(np.sum(masks, axis=0), whole(result, LIVER))
    assert [ndimage.label(mask)[1] for mask in masks] == [1] * 8


def repainted(phantom, levels):
    """The phantom with these structures at other levels. The key None stands for the aorta."""
    voxels, grid = phantom.scan.voxels.copy(), phantom.scan.grid
    aorta = np.broadcast_to(ball(grid, (14, 22, 0), 11).any(axis=0), grid.shape)
    for structure, hu in levels.items():
        mask = aorta if structure is None else whole(phantom.structures, structure)
        voxels[mask] = np.random.default_rng(0).normal(hu, 9, mask.sum())
    return with_voxels(phantom.scan, voxels)


def test_the_structures_of_the_phantom_are_found_and_leave_the_liver_as_it_is(phantom, found, result):
    assert found.status == "ok" and set(found.summary()["structures_ml"]) == KEYS
    assert np.array_equal(found.mask.voxels, result.mask.voxels) and not result.structures_ml
    for structure, least in {SPLEEN: 0.9, VENA_CAVA: 0.7, PORTAL_VEIN: 0.65, HEPATIC_VEINS: 0.65}.items():
        assert dice(whole(found, structure), whole(phantom.structures, structure)) > least, structure.name
    assert np.mean([dice(whole(found, own), whole(phantom.structures, own)) for own in SEGMENTS]) > 0.6
    assert_divided(found)


def test_each_tree_is_connected_to_its_root(found):
    corners = np.ones((3, 3, 3))
    assert ndimage.label(whole(found, PORTAL_VEIN), corners)[1] == 1
    assert (whole(found, PORTAL_VEIN) & ball(found.mask.grid, HILUM, 3)).any()
    assert ndimage.label(whole(found, HEPATIC_VEINS) | whole(found, VENA_CAVA), corners)[1] == 1


def test_only_what_is_asked_for_is_found_in_any_axis_order(phantom, found):
    other = lib.segment(reordered(phantom.scan, *AXIS_ORDERS[29]), structures=["segments", "spleen"])
    assert other.lesions is None and set(other.structures_ml) == {SPLEEN, *SEGMENTS}
    assert all(ml == pytest.approx(found.structures_ml[own], abs=1) for own, ml in other.structures_ml.items())
    with pytest.raises(lib.InputError, match="no structure 'kidney'"):
        lib.segment(phantom.scan, structures="veins,kidney")


@pytest.mark.parametrize(("liver_hu", "grade"), [(30, "at least moderate"), (44, "likely"), (60, "no sign")])
def test_an_unenhanced_scan_has_a_fat_grade_and_no_veins(phantom, liver_hu, grade):
    scan = repainted(phantom, {LIVER: liver_hu, SPLEEN: 50, None: 42, **dict.fromkeys(VEINS, 42)})
    result = lib.segment(scan, structures="veins,spleen")
    volumes = lib.volumetry(scan, result)
    assert volumes.fat.startswith(grade) and volumes.liver_minus_spleen_hu == pytest.approx(liver_hu - 50, abs=1.5)
    assert not {PORTAL_VEIN, HEPATIC_VEINS} & set(result.segmentation) and "unenhanced" in " ".join(result.notes)


def test_an_arterial_scan_has_segments_but_no_veins_and_no_grade(phantom, found):
    scan = repainted(phantom, {LIVER: 38, SPLEEN: 60, None: 330, PORTAL_VEIN: 150})
    result = lib.segment(scan, structures="all")
    assert PORTAL_VEIN not in result.segmentation and "arterial phase" in " ".join(result.notes)
    shares = [lib.volumetry(*case).parts["right_liver"]["percent"] for case in ((scan, result), (phantom.scan, found))]
    assert lib.volumetry(scan, result).fat is None and abs(shares[0] - shares[1]) < 3


def test_a_tree_that_does_not_show_is_not_drawn(phantom, tmp_path):
    near = ndimage.binary_dilation(whole(phantom.structures, HEPATIC_VEINS)) & whole(phantom.structures, LIVER)
    scan = with_voxels(phantom.scan, np.where(near, repainted(phantom, {LIVER: 108}).voxels, phantom.scan.voxels))
    lib.write(lib.segment(scan, structures="veins"), tmp_path / "m.nrrd")
    result = lib.read_result(scan, tmp_path / "m.nrrd")
    assert set(result.structures_ml) == {PORTAL_VEIN, VENA_CAVA} and "hepatic veins are not" in " ".join(result.notes)


def test_thick_slices_have_no_veins():
    result = lib.segment(lib.make_phantom((10, 2, 2)).scan, structures="veins")
    assert PORTAL_VEIN not in result.segmentation and "slices 10 mm apart" in " ".join(result.notes)


def test_a_cut_off_spleen_is_a_lower_bound(phantom):
    scan = phantom.scan.crop((slice(None), slice(None), slice(0, 133)))
    assert dict(lib.volumetry(scan, lib.segment(scan, structures="spleen")).rows())["Spleen"].startswith("at least")


def test_a_dab_removes_a_branch_or_moves_it_to_the_other_tree(session, found):
    dab, grid = along(OUTLET, HEPATIC_TIPS[0], 0.5), found.mask.grid
    branch = whole(found, HEPATIC_VEINS) & (ball(grid, along(OUTLET, HEPATIC_TIPS[0], 0.7), 9) | ball(grid, dab, 6))
    rest = whole(found, HEPATIC_VEINS) & ball(grid, along(OUTLET, HEPATIC_TIPS[1], 0.6), 15)
    removed, moved = after(session, (NOT_OTHER, dab)), after(session, (PORTAL_VEIN, dab))
    for edited in (removed, moved):
        assert not whole(edited, HEPATIC_VEINS)[branch].any() and whole(edited, HEPATIC_VEINS)[rest].all()
        assert edited.liver_ml == found.liver_ml
    assert not whole(removed, PORTAL_VEIN)[branch].any() and whole(moved, PORTAL_VEIN)[branch].mean() > 0.95


def test_a_dab_adds_a_missed_branch(phantom, tmp_path):
    true = whole(phantom.structures, PORTAL_VEIN) & ball(phantom.scan.grid, along(HILUM, PORTAL_TIPS[1], 0.6), 16)
    seeds = np.where(ball(phantom.scan.grid, along(HILUM, PORTAL_TIPS[1], 0.6), 2), PORTAL_VEIN.label, 0)
    path = saved(with_voxels(phantom.scan, seeds.astype(np.uint16)), tmp_path / "seeds.nii")
    added = lib.segment(phantom.scan, seeds=path)
    assert whole(added, PORTAL_VEIN)[true].mean() > 0.7 and added.structures_ml[PORTAL_VEIN] < 15


def test_a_stroke_on_the_liver_leaves_the_veins_and_the_spleen(session, found):
    edited = after(session, (LIVER, along(HILUM, PORTAL_TIPS[0], 0.4)), (NOT_LIVER, (-28, 14, -40)))
    assert all(np.array_equal(whole(edited, own), whole(found, own)) for own in (*VEINS, SPLEEN))


def test_a_dab_trims_the_spleen(session, found):
    edited = after(session, (NOT_OTHER, (105, 40, 42)))
    assert 0.5 < found.structures_ml[SPLEEN] - edited.structures_ml[SPLEEN] < 60


def test_segments_follow_an_edit_of_the_liver(session, found):
    edited = after(session, (NOT_LIVER, (-125, 0, 0)), (LIVER, (-58, -45, -22)))
    before, now = whole(found, LIVER), whole(edited, LIVER)
    assert (now & ~before).any() and (before & ~now).any()
    assert_divided(edited)
    assert after(session).summary() == found.summary()


def test_three_pins_put_the_border_through_the_middle_hepatic_vein(session, found):
    pins = [along(OUTLET, HEPATIC_TIPS[1], share) for share in (0.3, 0.9)] + [(-58, -45, -25)]
    edited = after(session, pins={"right_left": pins})
    near_vein = ball(found.mask.grid, along(OUTLET, HEPATIC_TIPS[1], 0.6), 10)
    assert 0.35 < sum(whole(edited, own) for own in SEGMENTS[4:])[near_vein].mean() < 0.65
    assert edited.provenance == "SEMIAUTOMATIC" and found.provenance == "AUTOMATIC"
    far = after(session, pins={"right_left": [(-20, -60, 20)]})
    assert far.structures_ml[SEGMENTS[3]] < found.structures_ml[SEGMENTS[3]] / 2


def test_a_supplied_mask_gets_segments_and_keeps_its_voxels(phantom, tmp_path, capsys):
    ct, mask = saved(phantom.scan, tmp_path / "ct.nii"), saved(phantom.labels, tmp_path / "m.nii")
    assert_divided(result := lib.read_result(ct, mask, structures="all"))
    assert np.array_equal(result.mask.voxels, phantom.labels.voxels) and not result.has_candidates
    for checked in ([], ["--accept-segments"]):
        printed = run(capsys, "measure", ct, mask, "--structures", "segments", *checked)[1]
        assert ("estimate" in " ".join(printed["notes"])) != bool(checked) and printed["volumetry"]["parts"]


def test_a_resected_liver_is_flagged(phantom):
    remnant = sum(whole(phantom.structures, own) for own in SEGMENTS[:4]).astype(np.uint8)
    result = lib.read_result(phantom.scan, with_voxels(phantom.scan, remnant), structures="segments")
    assert "not that of a whole liver" in " ".join(result.reasons)


def test_the_figures_are_those_of_the_masks(phantom, found):
    volumes, ml = lib.volumetry(phantom.scan, found, accept_lesions=True), phantom.scan.grid.volume_ml
    lost = np.any([whole(found, own) for own in (LESIONS, *VEINS)], axis=0)
    for key, numbers in {"segment_8": [8], "right_posterior": [6, 7], "left_liver": [2, 3, 4]}.items():
        part = np.any([whole(found, SEGMENTS[number - 1]) for number in numbers], axis=0)
        expected = {"ml": ml(part), "percent": 100 * ml(part) / found.liver_ml, "functional_ml": ml(part & ~lost)}
        assert volumes.parts[key] == pytest.approx(expected)
    assert volumes.lesion_percent == pytest.approx(100 * ml(whole(found, LESIONS)) / found.liver_ml)
    assert (volumes.parenchyma_hu, volumes.spleen_hu) == pytest.approx((108, 125), abs=1) and volumes.fat is None
    shared = [np.sum(whole(found, LESIONS) & whole(found, own)) for own in SEGMENTS]
    assert found.lesions[0].segments[0] == 1 + np.argmax(shared)


@pytest.mark.parametrize("name", ["m.nii.gz", "m.mha", "m.seg.nrrd", "seg.dcm", "rtstruct.dcm"])
def test_every_structure_is_saved_and_read_back(phantom, session, tmp_path, name):
    if name == "seg.dcm":
        pytest.importorskip("highdicom")
    write_series(phantom.scan, tmp_path / "dicom")
    scan = lib.read(tmp_path / "dicom")
    result = after(session, pins={"5_8": [(-90, -30, -4)]}).with_segments_checked()
    result = lib.read_result(scan, result)
    lib.write(result, tmp_path / name, format="rtstruct" if name == "rtstruct.dcm" else None)
    back = lib.read_result(scan, tmp_path / name)
    assert back.borders == result.borders and back.segments_checked and not back.hand_edited
    assert all(np.array_equal(whole(back, own), whole(result, own)) for own in result.segmentation)


def test_label_images_lie_beside_the_mask_and_go_with_it(phantom, found, result, tmp_path):
    lib.write(found, tmp_path / "liver.nii.gz")
    images = {path.name: sitk.GetArrayFromImage(sitk.ReadImage(str(path))) for path in tmp_path.iterdir()}
    highest = {"liver.nii.gz": 2, "liver_segments.nii.gz": 8, "liver_veins.nii.gz": 3, "liver_spleen.nii.gz": 1}
    assert {name: voxels.max() for name, voxels in images.items()} == highest
    assert np.array_equal(images["liver_veins.nii.gz"] == 2, whole(found, HEPATIC_VEINS))
    assert np.array_equal(images["liver_segments.nii.gz"] == 7, found.image_of("segment_7").voxels)
    (tmp_path / "liver_veins.nii.gz").unlink()
    back = lib.read_result(phantom.scan, tmp_path / "liver.nii.gz")
    assert "_veins is not beside" in " ".join(back.notes) and not back.hand_edited and SPLEEN in back.segmentation
    lib.write(result, tmp_path / "liver.nii.gz")
    assert [path.name for path in tmp_path.iterdir()] == ["liver.nii.gz"]


def test_segments_follow_a_liver_that_another_editor_changed(phantom, found, tmp_path):
    lib.write(found.with_segments_checked(), tmp_path / "liver.nii")
    edited = np.where(ball(found.mask.grid, (-58, -45, -27), 8), 1, found.mask.voxels)
    saved(
        with_voxels(found.mask, (edited * ~ball(found.mask.grid, (-135, 0, 0), 12)).astype("u1")),
        tmp_path / "liver.nii",
    )
    back = lib.read_result(phantom.scan, tmp_path / "liver.nii")
    assert np.array_equal(sum(whole(back, own) for own in SEGMENTS), whole(back, LIVER)) and not back.segments_checked


def test_the_report_and_the_surfaces_hold_them(phantom, found, tmp_path):
    pytest.importorskip("vtk")
    lib.write_report(phantom.scan, found, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("Right posterior section", "an estimate", "Portal vein", "not graded"))
    lib.write(found, tmp_path / "m.stl")
    assert {path.stem for path in tmp_path.glob("*.stl")} == {"m", "m_lesions", *(f"m_{key}" for key in KEYS)}


def test_a_batch_has_their_columns_and_keeps_corrected_segments(phantom, found, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(phantom.scan, Path("a.nii"))

    def row(case):
        Path("t.csv").write_text(f"path,id\na.nii,{case}\n")
        assert main(["batch", "t.csv", "-o", "out", "--structures", "all"]) == 0
        with open("out/results.csv", encoding="utf-8") as stream:
            return next(csv.DictReader(stream))

    first = row("P1")
    assert float(first["spleen_ml"]) == pytest.approx(found.structures_ml[SPLEEN], abs=0.1)
    assert (first["corrected"], first["segments_checked"]) == ("False", "False") and row("P1") == first
    path = Path("out", first["output"].replace(".nii", "_segments.nii"))
    labels = lib.read(path)
    upper = np.arange(len(labels.voxels))[:, None, None] > 40
    saved(with_voxels(labels, np.where((labels.voxels == 4) & upper, np.uint8(8), labels.voxels)), path)
    renamed = row("P2")
    assert renamed["corrected"] == "True" and float(renamed["right_liver_percent"]) > float(
        first["right_liver_percent"]
    )
    assert {path.name[:2] for path in Path("out/masks").iterdir()} == {"P2"}


def test_results_of_format_2_open_whole(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored" / "structures-2.zip", tmp_path)
    for name in ("liver.nii.gz", "liver.seg.nrrd"):
        result = lib.read_result(lib.make_phantom((4, 3, 3)).scan, tmp_path / name)
        assert set(result.summary()["structures_ml"]) == KEYS and result.segments_checked and not result.hand_edited
        (border,) = (border for border in result.borders if border.pins)
        right, left = (
            np.vstack([result.segmentation[s].points() for s in side]) for side in (SEGMENTS[4:], SEGMENTS[1:4])
        )
        assert np.mean(border.depth_mm(right) < 0) > 0.99 and np.mean(border.depth_mm(left) > 0) > 0.99


@pytest.mark.parametrize(("structure", "least"), [(SPLEEN, 0.9), (VENA_CAVA, 0.75)])
def test_accuracy_on_a_scan_that_was_left_out(data, structure, least):
    folder = data / "train" / "amos_0018"
    result = lib.segment(folder / "ct.nii.gz", structures="veins,spleen")
    slices = result.segmentation[LIVER].box[0] if structure == VENA_CAVA else slice(None)
    assert dice(whole(result, structure)[slices], lib.read(folder / f"{structure.key}.nii.gz").voxels[slices]) > least


def test_segments_and_trees_on_the_test_scan(data):
    folder = data / "test" / "ircad_17"
    result = lib.segment(folder / "ct.nii.gz", structures="all")
    assert_divided(result)
    segments = lib.read(folder / "segments.nii.gz").voxels
    assert np.mean([dice(whole(result, own), segments == n) for n, own in enumerate(SEGMENTS, 1)]) > 0.8
    for name, own, other in (("portal_vein", *VEINS[:2]), ("venous_system", *VEINS[1::-1])):
        true = lib.read(folder / f"{name}.nii.gz").voxels > 0
        assert whole(result, own)[true].sum() > 9 * whole(result, other)[true].sum()
