"""Ordinary files and scans that have broken other tools."""

import struct

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.transform import Rotation

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.core.patch import bounds
from LiverRandomWalkLib.imaging.resample import nearest, resample
from LiverRandomWalkLib.io.itk import image_of
from Testing.helpers import AXIS_ORDERS, dice, reordered, saved, with_voxels

ALL = slice(None)
GEOMETRY = slice(252, 328)


def patched(path, **fields):
    offsets = {
        "dim": (40, "<8h"),
        "scale": (112, "<2f"),
        "qform_code": (252, "<h"),
        "sform_code": (254, "<h"),
        "srow_x": (280, "<4f"),
    }
    content = bytearray(path.read_bytes())
    for name, change in fields.items():
        offset, form = offsets[name]
        struct.pack_into(form, content, offset, *change(struct.unpack_from(form, content, offset)))
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"srow_x": lambda r: (r[0], 0.001 * r[0], *r[2:]), "qform_code": lambda _: [0]}, "skew"),
        ({"srow_x": lambda r: (*r[:3], r[3] + 20)}, "sform was used"),
    ],
)
def test_odd_transforms_are_noted_and_written_back(ct, clean, segmenting, tmp_path, fields, said):
    path = patched(saved(ct, tmp_path / "a.nii"), **fields)
    outcome = segmenting(path, output=tmp_path / "b.nii")
    assert outcome.status == "ok" and said in outcome.said and dice(outcome.voxels, clean.mask.voxels) > 0.99
    assert outcome.path.read_bytes()[GEOMETRY] == path.read_bytes()[GEOMETRY]


def test_a_header_without_orientation_is_for_review(ct, clean, segmenting, tmp_path):
    outcome = segmenting(patched(saved(ct, tmp_path / "a.nii"), qform_code=lambda _: [0], sform_code=lambda _: [0]))
    assert (
        outcome.status == "review"
        and "no orientation" in outcome.said
        and dice(outcome.voxels, clean.mask.voxels) > 0.99
    )


def test_one_frame_is_read_and_several_are_refused(ct, clean, segmenting, tmp_path):
    segmenting(patched(saved(ct, tmp_path / "a.nii"), dim=lambda d: (4, *d[1:]))).assert_same(clean)
    for suffix in (".nii", ".nrrd", ".mha"):
        sitk.WriteImage(sitk.JoinSeries([image_of(ct.voxels, ct.grid)] * 2), str(tmp_path / f"two{suffix}"))
        assert "2 frames" in segmenting(tmp_path / f"two{suffix}").said


@pytest.mark.parametrize(("stored", "scale"), [(lambda v: 2 * (v + 1024), (0.5, -1024)), (lambda v: v, (0, 77))])
def test_scaling_is_applied_exactly_once(ct, clean, segmenting, tmp_path, stored, scale):
    outcome = segmenting(patched(saved(with_voxels(ct, stored(ct.voxels)), tmp_path / "a.nii"), scale=lambda _: scale))
    outcome.assert_same(clean)
    assert outcome.voxels.dtype == np.uint8


def padded(ct, value):
    y, x = np.ogrid[-1 : 1 : ct.grid.shape[1] * 1j, -1 : 1 : ct.grid.shape[2] * 1j]
    return np.where((x * x + y * y > 1) & (ct.voxels < -900), value, ct.voxels)


@pytest.mark.parametrize(
    "stored",
    [lambda ct: (ct.voxels + 1024).astype(np.uint16), lambda ct: padded(ct, -3024) + 1024, lambda ct: ct.voxels - 1024],
)
def test_an_offset_is_removed_and_stated(ct, clean, segmenting, tmp_path, stored):
    outcome = segmenting(saved(with_voxels(ct, stored(ct)), tmp_path / "a.nii"))
    outcome.assert_same(clean, "review")
    assert "1024" in outcome.said


@pytest.mark.parametrize("value", [-3024, -32768, np.nan])
def test_padding_changes_nothing(ct, clean, value):
    result = lib.segment(with_voxels(ct, padded(ct, value)))
    assert result.status == "ok" and np.array_equal(result.mask.voxels, clean.mask.voxels)


def as_mr(v):
    return np.where(v < -500, 0, np.interp(v, [-200, 300], [0, 800])) * np.linspace(0.7, 1.3, v.shape[2])


@pytest.mark.parametrize(
    "stored",
    [
        lambda v: ((v.clip(-160, 240) + 160) * (255 / 400)).astype(np.uint8),
        lambda v: (v.clip(-160, 240) + 160) / 400,
        lambda v: (v - v.mean()) / v.std(),
        lambda v: v / 1000,
        lambda v: ((v.clip(-160, 240) + 160) * (255 / 400) - 128).astype(np.int8),
        lambda v: (v > 0).astype(np.uint8),
        lambda v: 2 * (v + 1024),
        np.zeros_like,
        as_mr,
        lambda v: 2 * as_mr(v),
    ],
)
def test_values_that_are_not_hounsfield_units_fail(ct, segmenting, tmp_path, stored):
    scan = with_voxels(ct, stored(ct.voxels))
    outcome = segmenting(saved(scan, tmp_path / "a.nrrd"))
    assert outcome.status == lib.segment(scan).status == "failed" and "Hounsfield" in outcome.said


@pytest.mark.parametrize("order", AXIS_ORDERS[5::7])
def test_any_axis_order_gives_the_same_mask_on_its_own_grid(ct, clean, order):
    scan = reordered(ct, *order)
    mask = lib.segment(image_of(scan.voxels, scan.grid)).mask
    assert mask.grid.matches(scan.grid) and dice(nearest(mask, ct.grid).voxels, clean.mask.voxels) > 0.9999


def test_an_oblique_scan():
    """Both scans are sampled from one fine phantom. Turning a coarse scan would blur it, and blur shrinks a liver."""
    fine = lib.make_phantom((1.3, 1.3, 1.3)).scan

    def segmented_at(angles):
        grid = lib.Grid.upright((100, 170, 185), (3.0, 2.0, 2.2))
        grid.affine[:3, :3] = Rotation.from_euler("zx", angles, degrees=True).as_matrix() @ grid.affine[:3, :3]
        grid.affine[:3, 3] = fine.grid.corners().mean(axis=0) - grid.affine[:3, :3] @ (np.array(grid.shape) - 1) / 2
        to_fine = np.linalg.inv(fine.grid.affine) @ grid.affine
        voxels = ndimage.affine_transform(fine.voxels, to_fine, output_shape=grid.shape, order=1, cval=-1000)
        return lib.segment(lib.Volume(voxels, grid))

    upright, oblique = segmented_at([0, 0]), segmented_at([25, 6])
    assert lib.evaluate(oblique, upright).dice > 0.97
    assert oblique.liver_ml == pytest.approx(upright.liver_ml, rel=0.01)


@pytest.mark.parametrize(
    ("axes", "said"),
    [((0,), "head and feet"), ((1,), "front and back"), ((2,), "left and right"), ((1, 2), "left and right")],
)
def test_a_wrong_orientation_is_named(ct, axes, said):
    result = lib.segment(with_voxels(ct, np.flip(ct.voxels, axes)))
    assert result.status != "ok" and said in " ".join(result.reasons)


@pytest.mark.parametrize("factor", [0.1, 0.6, 1.5])
def test_a_wrong_voxel_size_is_never_ok(ct, factor):
    assert (
        lib.segment(lib.Volume(ct.voxels, lib.Grid(ct.grid.shape, ct.grid.affine @ np.diag([factor] * 3 + [1])))).status
        != "ok"
    )


def test_non_ascii_paths(ct, clean, segmenting, tmp_path, monkeypatch):
    folder = tmp_path / "Jürgen 肝脏"
    path = saved(ct, folder / "肝.nii.gz")
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    segmenting(path, output=folder / "ü.nrrd").assert_same(clean)
    assert len(list(folder.iterdir())) == 2


def test_a_long_scan_shows_progress_and_can_be_cancelled(ct, clean):
    below = ct.voxels[:3]
    voxels = np.concatenate([*[below[::-1], below] * 40, ct.voxels])
    scan, shares = (
        lib.Volume(voxels, ct.grid.extended((slice(-240, len(ct.voxels)), *(slice(0, n) for n in ct.grid.shape[1:])))),
        [],
    )
    assert lib.evaluate(lib.segment(scan, progress=lambda stage, done: shares.append(done)), clean).dice > 0.98
    assert shares == sorted(shares) and len(shares) > 20 and shares[-1] == 1

    def cancel(stage, done):
        if done > 0.3:
            raise lib.Cancelled

    with pytest.raises(lib.Cancelled):
        lib.segment(scan, progress=cancel)


@pytest.mark.parametrize("side", ["above", "below"])
@pytest.mark.parametrize("name", ["msd03_048", "msd03_016"])
def test_no_liver_in_view_fails(data, segmenting, tmp_path, name, side):
    scan, liver = (lib.read(data / "train" / name / f"{kind}.nii.gz") for kind in ("ct", "labels"))
    box, gap = bounds(liver.voxels)[0], round(30 / scan.grid.spacing_mm[0])
    part = scan.crop((slice(box.stop + gap, None) if side == "above" else slice(0, box.start - gap), ALL, ALL))
    outcome = segmenting(saved(part, tmp_path / "a.nii"))
    assert outcome.status == "failed" and "No liver" in outcome.said


@pytest.mark.parametrize(("axis", "sign", "side"), [(0, 1, "top"), (0, -1, "bottom"), (2, -1, "right")])
def test_a_cut_off_liver_reaches_the_border_and_names_the_side(ct, clean, axis, sign, side):
    span = bounds(clean.mask.voxels)[axis]
    cut = (span.stop - span.start) // (3 if axis == 0 else 8)
    box = tuple(
        (slice(0, span.stop - cut) if sign > 0 else slice(span.start + cut, None)) if a == axis else ALL
        for a in range(3)
    )
    result = lib.segment(ct.crop(box))
    assert result.status == "review" and result.cut_off and f"cut off at the {side}" in " ".join(result.reasons)
    edges = (mask.take(-1 if sign > 0 else 0, axis) for mask in (result.mask.voxels, clean.mask.voxels[box]))
    assert dice(*edges) > 0.85


def test_a_liver_cut_by_the_round_field_of_view_is_a_lower_bound(ct, clean):
    y, x = np.indices(ct.grid.shape[1:]) - np.array(ct.grid.shape[1:])[:, None, None] / 2
    radius = np.quantile(np.hypot(x, y)[clean.mask.voxels.any(axis=0)], 0.9)
    assert lib.segment(with_voxels(ct, np.where(np.hypot(x, y) > radius, -2048, ct.voxels))).cut_off


def test_blank_slices_from_an_interrupted_copy_are_for_review(ct, clean):
    voxels = ct.voxels.copy()
    voxels[bounds(clean.mask.voxels)[0].stop - 10 :] = 0
    assert "blank" in " ".join(lib.segment(with_voxels(ct, voxels)).reasons)


def test_without_contrast_it_is_close(ct, clean):
    result = lib.segment(
        with_voxels(ct, np.interp(ct.voxels, [-1024, 45, 60, 250, 300, 3000], [-1024, 45, 45, 60, 300, 3000]))
    )
    assert lib.evaluate(result, clean).dice > 0.94


def test_a_scan_that_ends_at_the_dome_is_for_review(ct, clean):
    result = lib.segment(ct.crop((slice(0, bounds(clean.mask.voxels)[0].stop), ALL, ALL)))
    assert result.status == "review" and "dome" in " ".join(result.reasons) and lib.evaluate(result, clean).dice > 0.98


def test_thick_slices_are_for_review(ct):
    assert "10 mm apart" in " ".join(lib.segment(resample(ct, ct.grid.covering((10, 2, 2)), outside=-1000)).reasons)


def test_a_real_liver_in_ascites_is_for_review_with_a_place_to_look(data):
    result = lib.segment(data / "unlabelled" / "hcctace_008" / "portal.nii.gz")
    assert any("uncertain" in finding.text and finding.point for finding in result.findings)


def test_an_effusion_stays_out_and_the_missing_dome_is_for_review(ct, clean):
    from LiverRandomWalkLib.landmarks.overview import find_landmarks

    marks = find_landmarks(ct)
    inside = nearest(lib.Volume(marks.body, marks.grid), ct.grid).voxels & (ct.voxels < -150)
    inside[: bounds(clean.mask.voxels)[0].stop - round(70 / ct.grid.spacing_mm[0])] = False
    result = lib.segment(with_voxels(ct, np.where(inside, 10, ct.voxels)))
    assert result.status == "review" and "dome" in " ".join(result.reasons)
    assert ct.grid.volume_ml(inside & (result.mask.voxels > 0)) < 25


@pytest.mark.parametrize("window", [(-100, 200), (-125, 275), (-135, 215), (-100, 400), (-200, 400)])
def test_any_soft_tissue_window_gives_the_same_liver(ct, clean, window):
    result = lib.segment(with_voxels(ct, ct.voxels.clip(*window)))
    assert result.status == "ok", result.reasons
    assert dice(result.mask.voxels, clean.mask.voxels) >= 0.985


@pytest.mark.parametrize(("value", "side"), [(-1024, "bottom"), (-1000, "top"), (0, "bottom")])
def test_a_liver_cut_by_padding_is_a_lower_bound(ct, clean, value, side):
    span, voxels = bounds(clean.mask.voxels)[0], ct.voxels.copy()
    third = (span.stop - span.start) // 3
    voxels[slice(0, span.start + third) if side == "bottom" else slice(span.stop - third, None)] = value
    result = lib.segment(with_voxels(ct, voxels))
    assert result.cut_off and f"cut off at the {side}" in " ".join(result.reasons)
