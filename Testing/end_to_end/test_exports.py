"""Each export is read back by another library, and compared in patient coordinates."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.core.patch import Patch
from LiverRandomWalkLib.core.result import Finding
from LiverRandomWalkLib.io.images import encode_image
from Testing.dicom_files import write_series
from Testing.helpers import reordered, run, saved, tilted, with_voxels

REASON = 'Check the dome: "ü" = 5 \\ 3.'


@pytest.fixture(scope="module", params=["plain", "flipped", "tilted", "gap", "uneven"])
def case(request, phantom, tmp_path_factory):
    """A series, its files, and a result on it that is for review."""
    folder = tmp_path_factory.mktemp(request.param)
    change = {"flipped": lambda v: reordered(v, (0, 2, 1), (-1, -1, 1)), "tilted": tilted}.get(
        request.param, lambda v: v
    )
    files = write_series(change(phantom.scan), folder)
    if request.param == "gap":
        files.pop(40).unlink()
    if request.param == "uneven":
        for path in files[1:50:2]:
            path.unlink()
    scan = lib.read(folder)
    return dataclasses.replace(
        lib.read_result(scan, phantom.labels), findings=(Finding(REASON, (1.0, 2.0, 3.0), True),)
    ), files


def test_stl(case, tmp_path):
    vtk = pytest.importorskip("vtk")
    result = case[0]
    lib.write(result, tmp_path / "liver.stl")
    reader, edges, mass = vtk.vtkSTLReader(), vtk.vtkFeatureEdges(), vtk.vtkMassProperties()
    reader.SetFileName(str(tmp_path / "liver.stl"))
    edges.FeatureEdgesOff()
    for step in (edges, mass):
        step.SetInputConnection(reader.GetOutputPort())
        step.Update()
    points = result.mask.grid.points(np.argwhere(result.mask.voxels))
    assert edges.GetOutput().GetNumberOfCells() == 0 and mass.GetVolume() / 1000 == pytest.approx(
        result.liver_ml, rel=0.01
    )
    assert (
        pytest.approx(np.array([points.min(axis=0), points.max(axis=0)]), abs=5)
        == np.reshape(reader.GetOutput().GetBounds(), (3, 2)).T
    )
    assert "review" in reader.GetHeader() and "SPACE=LPS" in reader.GetHeader()


def test_surfaces_face_outwards_and_close_at_the_scans_edge():
    pytest.importorskip("vtk")
    from LiverRandomWalkLib.imaging.mesh import surface_of

    grid = lib.Grid.upright((8, 60, 50), (10, 1, 1))
    mesh = surface_of(Patch(np.ones(grid.shape, bool), grid, grid.box))
    assert mesh.volume_ml == pytest.approx(240, rel=0.01)
    assert (((mesh.points - mesh.points.mean(axis=0)) * mesh.normals).sum(axis=1) > 0).all()


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".seg.nrrd", ".mha"])
def test_masks_carry_status_reasons_and_candidates(phantom, result, tmp_path, suffix):
    doubted = dataclasses.replace(result, findings=(Finding(REASON, (1.0, 2.0, 3.0)), Finding("Long. " * 30)))
    lib.write(doubted, tmp_path / f"a{suffix}")
    found = lib.read_result(phantom.scan, tmp_path / f"a{suffix}")
    assert found.summary() == doubted.summary() and np.array_equal(found.mask.voxels, result.mask.voxels)


def test_seg_without_highdicom_or_a_series_names_the_remedy(case, result, tmp_path, monkeypatch):
    with pytest.raises(lib.LiverRandomWalkError, match="Segment the DICOM"):
        lib.write(result, tmp_path / "a.dcm")
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(lib.LiverRandomWalkError, match="An RTSTRUCT needs neither"):
        lib.write(case[0], tmp_path / "a.dcm")


def test_the_report_is_whole_escaped_and_anonymous(case, phantom, tmp_path):
    result, files = case
    plane = lib.Plane((-50, 0, 0), (1, 0, 0))
    lib.write_report(
        files[0].parent,
        result,
        tmp_path / "r.html",
        case="<script>x</script>",
        planes=[plane],
        keep="left",
        reference=phantom.labels,
        patient=lib.Patient(170, 70),
    )
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    for text in (
        "&lt;script&gt;",
        "Check the dome: &quot;",
        f"{result.liver_ml:.0f} mL",
        "Vauthey",
        "Future liver remnant",
        "SLIVER07",
        "<svg",
        "not a medical device",
    ):
        assert text in page
    assert page.count("<img") == page.count('src="data:') >= 10
    assert not any(text in page for text in ("<script", "Secret", "http:", "https:", str(files[0].parent)))


def test_a_mask_of_another_scan_is_not_reported_as_sound(phantom, tmp_path, capsys):
    moved = with_voxels(phantom.labels, np.roll(phantom.labels.voxels, 60, axis=2))
    printed = run(capsys, "measure", saved(phantom.scan, tmp_path / "ct.nii"), saved(moved, tmp_path / "m.nii"))[1]
    assert printed["status"] == "review" and "belongs to this scan" in " ".join(printed["reasons"])


def test_a_mask_of_format_1_opens_whole():
    found = lib.read_result(lib.make_phantom((6, 4, 4)).scan, Path(__file__).parents[1] / "stored" / "mask-1.nii.gz")
    assert (found.method, found.status, found.reasons, found.notes) == ("fused", "review", ["Stored reason."], ())
    assert found.has_candidates and found.findings[0].point == (1, 2, 3)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nii", ".nrrd", ".seg.nrrd", ".mha"])
def test_each_image_has_the_reported_volume_in_itk(case, tmp_path, suffix):
    lib.write(case[0], tmp_path / f"a{suffix}")
    image = sitk.ReadImage(str(tmp_path / f"a{suffix}"))
    liver = sitk.GetArrayFromImage(image).reshape(*image.GetSize()[::-1], -1)[..., 0] > 0
    voxel_ml = abs(np.linalg.det(np.reshape(image.GetDirection(), (3, 3)))) * np.prod(image.GetSpacing()) / 1000
    assert liver.sum() * voxel_ml == pytest.approx(case[0].liver_ml, rel=0.001)


def test_slicerio_reads_the_layers_of_a_segmentation(result, tmp_path):
    slicerio = pytest.importorskip("slicerio")
    lib.write(result, tmp_path / "a.seg.nrrd")
    found = slicerio.read_segmentation(str(tmp_path / "a.seg.nrrd"))
    assert [segment["name"] for segment in found["segments"]] == ["Liver", "Lesion candidates"]
    assert np.array_equal(found["voxels"][0].T > 0, result.mask.voxels > 0)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_a_mask_with_600_lesions_reads_back(phantom, tmp_path, suffix):
    labels = (phantom.labels.voxels > 0).astype(np.uint8)
    spots = np.argwhere(labels[::3, ::4, ::4])[:600] * [3, 4, 4]
    labels[tuple(spots.T)] = 2
    written = lib.read_result(phantom.scan, with_voxels(phantom.labels, labels))
    lib.write(written, tmp_path / f"a{suffix}")
    lib.write(written, tmp_path / f"a{suffix}")
    assert (
        len(written.lesions) == 600
        and lib.read_result(phantom.scan, tmp_path / f"a{suffix}").lesions == written.lesions
    )


@pytest.mark.parametrize("dtype", ["u1", ">i2", "u2", "f4"])
def test_itk_reads_our_nrrd_with_its_values_geometry_and_text(tmp_path, dtype):
    affine = np.array([[0.3, 0, -0.7, 5], [0, 0.8, 0.1, -6], [2.5, 0, 0, 7], [0, 0, 0, 1]])
    voxels, text = np.arange(60).reshape(3, 4, 5).astype(dtype), 'a\\n "é" \\u00e9 :='
    (tmp_path / "a.nrrd").write_bytes(encode_image(lib.Grid(voxels.shape, affine), voxels, ".nrrd", {"Note": text}))
    image = sitk.ReadImage(tmp_path / "a.nrrd")
    assert np.array_equal(sitk.GetArrayFromImage(image), voxels) and image.GetMetaData("Note") == text
    assert image.TransformIndexToPhysicalPoint((4, 3, 2)) == pytest.approx((affine @ [2, 3, 4, 1])[:3])


def test_layers_that_are_cut_short_or_corrupt_are_refused(phantom, result, tmp_path):
    lib.write(result, tmp_path / "whole.seg.nrrd")
    content = (tmp_path / "whole.seg.nrrd").read_bytes()
    for damaged in (content[:-500], content[:-8] + bytes(8)):
        (tmp_path / "damaged.seg.nrrd").write_bytes(damaged)
        with pytest.raises(lib.InputError, match="damaged"):
            lib.read_result(phantom.scan, tmp_path / "damaged.seg.nrrd")
