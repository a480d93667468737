"""A mask gets the same checks and the same meaning, wherever it comes from."""

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.core import structures
from LiverRandomWalkLib.io.images import encode_image
from LiverRandomWalkLib.phantom import SPLEEN
from Testing.dicom_files import write_series
from Testing.helpers import ball, dice, run, saved, with_voxels

PLANE = [lib.Plane((-50, 0, 0), (1, 0, 0))]


def supplied(phantom, voxels):
    return lib.read_result(phantom.scan, with_voxels(phantom.labels, voxels.astype(np.uint8)))


def segmentation_file(path, grid, *segments):
    """Each segment is a name, a mask, and perhaps a SNOMED CT code, in a layer of its own."""
    header = {}
    for index, (name, _, *code) in enumerate(segments):
        entry = f"TerminologyEntry:List~SCT^1^a~SCT^{code[0] if code else '85756007'}^b~^^~List~^^~^^|"
        fields = {"ID": f"Segment_{index}", "Name": name, "Layer": index, "LabelValue": 1, "Tags": entry}
        header.update({f"Segment{index}_{key}": str(value) for key, value in fields.items()})
    layers = np.stack([segment[1] for segment in segments], axis=-1).astype(np.uint8)
    path.write_bytes(encode_image(grid, layers, ".seg.nrrd", header, False))
    return path


def test_a_true_mask_from_another_tool_is_ok(phantom):
    result = supplied(phantom, phantom.labels.voxels)
    assert (result.status, result.method) == ("ok", "supplied mask") and not result.has_candidates


@pytest.mark.parametrize("fault", ["cut", "a tenth missing", "kidney", "shifted", "swapped"])
def test_a_wrong_mask_is_for_review(phantom, fault):
    labels, grid = phantom.labels.voxels, phantom.labels.grid
    columns = np.arange(grid.shape[2])
    wrong = {
        "cut": labels * (columns < np.quantile(np.nonzero(labels)[2], 0.15)),
        "a tenth missing": labels * (columns < np.quantile(np.nonzero(labels)[2], 0.9)),
        "kidney": ball(grid, (68, 48, -68), 27),
        "shifted": np.roll(labels, 5, axis=0),
        "swapped": np.array([0, 2, 1])[labels],
    }
    assert supplied(phantom, wrong[fault]).status == "review"


def test_spacing_in_centimetres_is_for_review(phantom):
    grid = lib.Grid(phantom.scan.grid.shape, np.diag([0.1, 0.1, 0.1, 1]) @ phantom.scan.grid.affine)
    result = lib.read_result(lib.Volume(phantom.scan.voxels, grid), lib.Volume(phantom.labels.voxels, grid))
    assert "Check the voxel spacing" in " ".join(result.reasons)


def test_a_supplied_liver_that_the_field_of_view_cuts_has_no_ratios(phantom):
    seen = np.broadcast_to(ball(phantom.scan.grid, (0, 0, 0), 122).any(axis=0), phantom.scan.grid.shape)
    scan = with_voxels(phantom.scan, np.where(seen, phantom.scan.voxels, np.int16(-2000)))
    cut = lib.resect(scan, with_voxels(phantom.labels, phantom.labels.voxels * seen), PLANE, "left")
    assert cut.lower_bound and cut.measured_percent is None


def test_a_mask_of_another_phase_is_for_review(data, tmp_path):
    folder = data / "unlabelled" / "hcctace_007"
    lib.write(lib.segment(folder / "portal.nii.gz"), tmp_path / "portal.nii.gz")
    assert lib.read_result(folder / "portal.nii.gz", tmp_path / "portal.nii.gz").status == "ok"
    unenhanced = folder / "unenhanced.nii.gz"
    assert "belongs to this scan" in " ".join(lib.read_result(unenhanced, tmp_path / "portal.nii.gz").reasons)


@pytest.mark.parametrize("top", [None, 60])
def test_the_same_voxels_get_the_same_checks_from_segment_and_from_another_tool(phantom, top):
    scan = phantom.scan.crop((slice(0, top), slice(None), slice(None)))
    own = lib.segment(scan)
    other = lib.read_result(scan, own.mask)
    assert other.findings == tuple(finding for finding in own.findings if not finding.lasting)
    assert (other.cut_off, other.liver_ml) == (top is not None, own.liver_ml)


@pytest.mark.parametrize("name", ["Liver_PRV05", "Retrohepatic IVC", "Liver minus tumor", "Gastric tumor"])
def test_a_name_that_only_resembles_changes_no_figure(phantom, tmp_path, name):
    liver, lesion = phantom.labels.voxels > 0, phantom.labels.voxels == 2
    other = {"Liver_PRV05": ndimage.binary_dilation(liver, iterations=2), "Liver minus tumor": liver & ~lesion}.get(
        name, ball(phantom.labels.grid, (62, -18, 0), 15)
    )
    segments = ("Liver", liver), (name, other), ("Hepatocellular carcinoma", lesion)
    path = segmentation_file(tmp_path / "m.seg.nrrd", phantom.labels.grid, *segments)
    result = lib.read_result(phantom.scan, path)
    assert np.array_equal(result.mask.voxels, phantom.labels.voxels)
    assert "Labels used: 'Liver' as liver, 'Hepatocellular carcinoma' as lesions." in result.notes


def test_a_code_counts_before_a_name(phantom, tmp_path):
    liver, spleen = phantom.labels.voxels > 0, ball(phantom.labels.grid, SPLEEN, 20)
    segments = ("Liver", spleen, "78961009"), ("Organ A", liver, "10200004")
    path = segmentation_file(tmp_path / "m.seg.nrrd", phantom.labels.grid, *segments)
    assert dice(lib.read_result(phantom.scan, path).mask.voxels, liver) == 1


def test_an_unknown_segment_in_the_liver_is_asked_about(phantom, tmp_path):
    segments = ("Liver", phantom.labels.voxels > 0), ("GTV", phantom.labels.voxels == 2)
    path = segmentation_file(tmp_path / "m.seg.nrrd", phantom.labels.grid, *segments)
    assert "'GTV' lies in the liver and was not counted" in " ".join(lib.read_result(phantom.scan, path).reasons)
    named = lib.read_result(phantom.scan, path, lesion_label="GTV")
    assert named.status == "ok" and np.array_equal(named.mask.voxels, phantom.labels.voxels)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_saving_with_itk_makes_nothing_doubtful_certain(phantom, result, tmp_path, suffix):
    lib.write(result.with_finding("A doubt of the method's."), tmp_path / f"a{suffix}")
    sitk.WriteImage(sitk.ReadImage(str(tmp_path / f"a{suffix}")), str(tmp_path / f"b{suffix}"))
    found = lib.read_result(phantom.scan, tmp_path / f"b{suffix}")
    assert found.status == "review" and found.has_candidates


def test_a_shifted_mask_is_checked_anew(phantom, result, tmp_path):
    lib.write(result, tmp_path / "a.nrrd")
    image = sitk.ReadImage(str(tmp_path / "a.nrrd"))
    image.SetOrigin(np.add(image.GetOrigin(), (0, 0, 15)).tolist())
    sitk.WriteImage(image, str(tmp_path / "b.nrrd"))
    found = lib.read_result(phantom.scan, tmp_path / "b.nrrd")
    assert found.status == "review" and found.hand_edited


def test_a_reference_that_lost_its_geometry_is_refused(phantom, result):
    with pytest.raises(lib.InputError, match=r"geometry|spacing"):
        lib.evaluate(result, lib.Volume(phantom.labels.voxels, lib.Grid.upright(phantom.labels.grid.shape, (1, 1, 1))))


@pytest.fixture
def made_up(phantom):
    """A structure that is known by its row in the table alone, and a result in which it was painted."""
    row = structures.Structure("widget", "Widget organ", 77, (9, 200, 90), ("1234567", "Widget"), structures.ANATOMY)
    structures.STRUCTURES.append(row)
    seeds = 77 * (ball(phantom.scan.grid, SPLEEN, 4) | ball(phantom.scan.grid, (-100, 45, -10), 2))
    yield row, seeds.astype(np.uint8)
    structures.STRUCTURES.remove(row)


@pytest.mark.parametrize("name", ["m.nii.gz", "m.nrrd", "m.mha", "m.seg.nrrd", "seg.dcm", "rtstruct.dcm"])
def test_a_made_up_structure_is_painted_measured_saved_and_read_back(phantom, result, made_up, tmp_path, name):
    if name == "seg.dcm":
        pytest.importorskip("highdicom")
    row, seeds = made_up
    write_series(phantom.scan, tmp_path / "dicom")
    scan = lib.read(tmp_path / "dicom")
    painted = lib.segment(scan, seeds=seeds)
    assert painted.liver_ml == pytest.approx(result.liver_ml) and painted.summary()["structures_ml"]["widget"] > 100
    assert ("Widget organ", f"{painted.structures_ml[row]:.1f} mL") in lib.volumetry(scan, painted).rows()
    lib.write(painted, tmp_path / name, format="rtstruct" if name == "rtstruct.dcm" else None)
    found = lib.read_result(scan, tmp_path / name)
    assert found.structures_ml == pytest.approx(painted.structures_ml) and found.liver_ml == pytest.approx(
        painted.liver_ml
    )


def test_a_made_up_structure_is_in_the_report_the_surfaces_and_the_command_line(phantom, made_up, tmp_path, capsys):
    pytest.importorskip("vtk")
    ct, seeds = (
        saved(phantom.scan, tmp_path / "ct.nii"),
        saved(with_voxels(phantom.scan, made_up[1]), tmp_path / "s.nii"),
    )
    assert run(capsys, "segment", ct, "--seeds", seeds, "-o", tmp_path / "m.nii")[1]["structures_ml"]["widget"] > 100
    lib.write_report(ct, tmp_path / "m.nii", tmp_path / "r.html")
    lib.write(lib.read_result(ct, tmp_path / "m.nii"), tmp_path / "m.stl")
    assert "Widget organ" in (tmp_path / "r.html").read_text(encoding="utf-8") and (tmp_path / "m_widget.stl").exists()
