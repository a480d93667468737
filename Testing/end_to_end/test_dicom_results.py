"""SEG and RTSTRUCT, checked by tools that we did not write, and read back as masks."""

import dataclasses
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.case.export import check_export
from LiverRandomWalkLib.imaging.resample import nearest
from LiverRandomWalkLib.io.dicom.contours import filled, outlines
from Testing.dicom_files import PATIENT, rewrite, write_enhanced, write_series
from Testing.helpers import ball, reordered, run, saved, tilted, with_voxels

KINDS = {
    "plain": {},
    "flipped": {},
    "tilted": {},
    "uneven": {},
    "gapped": {},
    "enhanced": {},
    "overlapping": {"SliceThickness": 6},
    "stale spacing": {"SpacingBetweenSlices": 6},
    "negative spacing": {"SpacingBetweenSlices": -3, "SliceThickness": 1},
}


def tool(name, *arguments):
    """Run an independent tool, or skip the test without it."""
    found = shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)
    if found is None:
        pytest.skip(f"{name} is not installed")
    return subprocess.run([found, *map(str, arguments)], capture_output=True, text=True, errors="replace")


def assert_valid(path):
    assert not [line for line in tool("dciodvfy", path).stderr.splitlines() if line.startswith("Error")]


def written(result, folder, kind):
    if kind == "seg":
        pytest.importorskip("highdicom")
    lib.write(result, folder / f"{kind}.dcm", format=kind)
    return folder / f"{kind}.dcm"


@pytest.fixture(scope="module")
def labels(phantom):
    """The phantom's labels, with a hole of 110 mL that has an island in it."""
    voxels, grid = phantom.labels.voxels.copy(), phantom.labels.grid
    voxels[ball(grid, (-100, -35, 5), 30) & ~ball(grid, (-100, -35, 5), 8) & (voxels == 1)] = 0
    return lib.Volume(voxels, grid)


@pytest.fixture(scope="module", params=KINDS)
def case(request, phantom, labels, tmp_path_factory):
    """A series' folder, and a result on it."""
    kind, folder = request.param, tmp_path_factory.mktemp("series")
    scan = {"flipped": lambda v: reordered(v, (0, 2, 1), (-1, -1, 1)), "tilted": tilted}.get(kind, lambda v: v)(
        phantom.scan
    )
    files = [write_enhanced(scan, folder)] if kind == "enhanced" else write_series(scan, folder, **KINDS[kind])
    for path in {"gapped": files[48:51], "uneven": files[1:50:2]}.get(kind, []):
        path.unlink()
    return folder, lib.read_result(lib.read(folder), labels)


def assert_lies_as_reported(path, result, tolerance):
    image = sitk.ReadImage(str(path))
    indices = np.argwhere(sitk.GetArrayFromImage(image))
    assert len(indices) * np.prod(image.GetSpacing()) / 1000 == pytest.approx(result.liver_ml, rel=tolerance)
    own = np.argwhere(result.mask.voxels)
    centre = np.average(result.mask.grid.points(own), axis=0, weights=result.mask.grid.widths(0)[own[:, 0]])
    assert image.TransformContinuousIndexToPhysicalPoint(indices.mean(axis=0)[::-1].tolist()) == pytest.approx(
        centre, abs=1
    )


def test_dcmqi_reads_the_seg_at_its_volume_and_place(case, tmp_path):
    path = written(case[1], tmp_path, "seg")
    assert tool("segimage2itkimage", "--inputDICOM", path, "--outputDirectory", tmp_path).returncode == 0
    assert_lies_as_reported(tmp_path / "1.nrrd", case[1], 0.005)
    assert_valid(path)


def test_plastimatch_reads_the_rtstruct_at_its_volume_and_place(case, tmp_path):
    path = written(case[1], tmp_path, "rtstruct")
    tool("plastimatch", "convert", "--input", path, "--output-prefix", tmp_path / "p", "--prefix-format", "nrrd")
    assert_lies_as_reported(tmp_path / "p" / "Liver.nrrd", case[1], 0.02)
    assert_valid(path)


@pytest.mark.parametrize("kind", ["seg", "rtstruct"])
def test_both_read_back_as_a_mask_and_as_a_reference(case, tmp_path, kind):
    folder, result = case
    path = written(result, tmp_path, kind)
    found = lib.read_result(lib.read(folder), path)
    assert np.array_equal(found.mask.voxels, result.mask.voxels)
    assert lib.evaluate(result, path).dice > 0.98 and lib.evaluate(path, path).result_ml == pytest.approx(
        result.liver_ml, rel=0.005
    )


@pytest.mark.parametrize("kind", ["seg", "rtstruct"])
def test_each_plane_refers_to_the_image_that_it_lies_in(case, tmp_path, kind):
    folder, result = case
    heights, normal, export = {}, result.mask.grid.slice_normal, pydicom.dcmread(written(result, tmp_path, kind))
    for file in map(pydicom.dcmread, folder.iterdir()):
        frames = [group.PlanePositionSequence[0] for group in file.get("PerFrameFunctionalGroupsSequence", [])]
        for number, frame in enumerate(frames, 1) if frames else [(None, file)]:
            heights[file.SOPInstanceUID, number] = np.dot(frame.ImagePositionPatient, normal)
    if kind == "seg":
        planes = [
            (group.PlanePositionSequence[0].ImagePositionPatient, derived.SourceImageSequence[0])
            for group in export.PerFrameFunctionalGroupsSequence
            for derived in group.DerivationImageSequence
        ]
    else:
        contours = export.ROIContourSequence[0].ContourSequence
        planes = [(c.ContourData[:3], image) for c in contours for image in c.get("ContourImageSequence", [])]
    assert len(planes) > 30
    for point, image in planes:
        height = heights[image.ReferencedSOPInstanceUID, image.get("ReferencedFrameNumber")]
        assert np.dot(point, normal) == pytest.approx(height, abs=0.01)


def test_slices_that_fit_no_even_step_get_a_seg_and_no_rtstruct(phantom, labels, tmp_path):
    files = write_series(phantom.scan, tmp_path / "ct")
    for index, path in enumerate(files[45:], 45):
        rewrite(path, ImagePositionPatient=[-180, -130, round(-135 + 3 * 45 + 4.3 * (index - 45), 3)])
    scan = lib.read(tmp_path / "ct")
    result = lib.read_result(scan, lib.Volume(labels.voxels, scan.grid))
    with pytest.raises(lib.OutputError, match="RTSTRUCT cannot hold"):
        written(result, tmp_path, "rtstruct")
    tool("segimage2itkimage", "--inputDICOM", written(result, tmp_path, "seg"), "--outputDirectory", tmp_path)
    assert_lies_as_reported(tmp_path / "1.nrrd", result, 0.005)


def test_keyholes_give_back_any_mask_under_either_filling_rule():
    draw = pytest.importorskip("skimage.draw")
    for share in (0.1, 0.3, 0.5):
        mask = np.random.default_rng(0).random((30, 40)) > share
        polygons = outlines(mask)
        assert np.array_equal(np.any([draw.polygon2mask(mask.shape, polygon) for polygon in polygons], axis=0), mask)
        assert np.array_equal(filled(polygons, mask.shape), mask)


def test_nested_contours_are_read_as_a_hole():
    square = np.array([[0.5, 0.5], [0.5, 8.5], [8.5, 8.5], [8.5, 0.5]])
    assert filled([square, square / 2 + 2], (10, 10)).sum() == 64 - 16


@pytest.fixture
def small(tmp_path):
    phantom = lib.make_phantom((6, 4, 4))

    def result_with(**attributes):
        files = write_series(phantom.scan, tmp_path / "ct", **attributes)
        orientation = ["1", "0.000001", "0", "-0.000001", "1", "0"]
        rewrite(files[20], ImageOrientationPatient=orientation)
        return lib.read_result(lib.read(tmp_path / "ct"), phantom.labels)

    return result_with


def coded(meaning):
    entry = pydicom.Dataset()
    entry.CodeValue, entry.CodingSchemeDesignator, entry.CodeMeaning = "1", "99LOCAL", meaning
    return [entry]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["seg", "rtstruct"])
@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        (
            {"SpecificCharacterSet": ["", "ISO 2022 IR 87"], "PatientName": "Yamada^Tarou=山田^太郎"},
            {"PatientName": "Yamada^Tarou=山田^太郎"},
        ),
        ({"SpecificCharacterSet": ""}, {"PatientName": PATIENT}),
        (
            {"PatientBirthDate": "00000000", "PatientSex": "U", "StudyDate": "2026.01.31"},
            {"PatientBirthDate": "", "StudyDate": "20260131"},
        ),
        (
            {"ProcedureCodeSequence": coded("Oberbauch, nüchtern")},
            {"ProcedureCodeSequence": coded("Oberbauch, nüchtern")},
        ),
        (
            {"IssuerOfPatientID": "A", "PatientIdentityRemoved": "YES"},
            {"IssuerOfPatientID": "A", "PatientIdentityRemoved": "YES"},
        ),
    ],
)
def test_odd_text_and_demographics_give_a_valid_file_with_names_intact(small, tmp_path, kind, attributes, expected):
    path = written(small(**attributes), tmp_path, kind)
    export = pydicom.dcmread(path)
    export.decode()
    assert {name: export.get(name) for name in expected} == expected
    assert_valid(path)


@pytest.mark.parametrize("kind", ["seg", "rtstruct"])
def test_provenance_is_true(small, tmp_path, kind):
    def provenance(result):
        (tmp_path / f"{kind}.dcm").unlink(missing_ok=True)
        export = pydicom.dcmread(written(result, tmp_path, kind))
        if kind == "rtstruct":
            return export.StructureSetROISequence[0].ROIGenerationAlgorithm
        segment = export.SegmentSequence[0]
        assert ("Artificial" in str(segment)) == (segment.SegmentAlgorithmType == "AUTOMATIC")
        return segment.SegmentAlgorithmType

    supplied, scan = small(), lib.read(tmp_path / "ct")
    automatic, seeds = lib.segment(scan), np.zeros(scan.grid.shape, np.uint8)
    seeds[20, 30, 20] = 2
    lib.write(automatic, tmp_path / "a.nrrd")
    image = sitk.ReadImage(str(tmp_path / "a.nrrd"))
    image[20, 30, 20] = 0
    sitk.WriteImage(image, str(tmp_path / "edited.nrrd"))
    lib.write(lib.read_result(scan, tmp_path / "edited.nrrd"), tmp_path / "passed on.nii")
    results = [automatic, lib.segment(scan, seeds=seeds), lib.read_result(scan, tmp_path / "passed on.nii"), supplied]
    assert list(map(provenance, results)) == ["AUTOMATIC", "SEMIAUTOMATIC", "SEMIAUTOMATIC", "MANUAL"]


def test_the_seg_has_codes_colours_and_the_status(small, tmp_path):
    result = dataclasses.replace(small(), findings=(lib.core.result.Finding('Check "ü" \\ 3.'),))
    path = written(result, tmp_path, "seg")
    liver = pydicom.dcmread(path).SegmentSequence[0]
    assert liver.SegmentedPropertyCategoryCodeSequence[0].CodeValue == "91723000"
    assert liver.SegmentedPropertyTypeCodeSequence[0].CodeValue == "10200004"
    assert liver.SegmentDescription == 'Status: review. Check "ü" \\ 3.'
    tool("segimage2itkimage", "--inputDICOM", path, "--outputDirectory", tmp_path)
    colour = json.loads((tmp_path / "meta.json").read_text())["segmentAttributes"][0][0]["recommendedDisplayRGBValue"]
    assert colour == pytest.approx([221, 130, 101], abs=5)  # highdicom and dcmqi differ on the white of CIELab


def test_other_tools_seg_and_rtstruct_are_read(phantom, labels, tmp_path, capsys):
    write_series(phantom.scan, tmp_path / "ct", StudyDate="20260101", StudyTime="1200", StudyID="1", PatientSex="O")
    liver = with_voxels(labels, (labels.voxels > 0).astype(np.uint8))
    liver.voxels[45:48] = 0  # the files leave these slices out
    mask = saved(liver, tmp_path / "masks" / "Liver.nrrd")
    code = '{"CodeValue": "10200004", "CodingSchemeDesignator": "SCT", "CodeMeaning": "Liver"}'
    (tmp_path / "meta.json").write_text(
        '{"SeriesNumber": "3", "InstanceNumber": "1", "SeriesDescription": "a", "segmentAttributes": [[{"labelID": 1, '
        f'"SegmentAlgorithmType": "MANUAL", "SegmentedPropertyCategoryCodeSequence": {code}, '
        f'"SegmentedPropertyTypeCodeSequence": {code}}}]]}}'
    )
    arguments = (
        "--inputImageList",
        mask,
        "--inputDICOMDirectory",
        tmp_path / "ct",
        "--inputMetadata",
        tmp_path / "meta.json",
    )
    tool("itkimage2segimage", *arguments, "--outputDICOM", tmp_path / "seg.dcm")
    arguments = "--input-prefix", mask.parent, "--referenced-ct", tmp_path / "ct", "--output-dicom", tmp_path / "rt"
    tool("plastimatch", "convert", *arguments)
    for path in (tmp_path / "seg.dcm", *(tmp_path / "rt").iterdir()):
        assert run(capsys, "evaluate", mask, path)[1]["dice"] > 0.995
        found = nearest(lib.read_result(phantom.scan, path).mask, liver.grid).voxels
        assert not found[45:48].any()


@pytest.mark.parametrize("kind", ["seg", "rtstruct"])
def test_a_series_of_many_slices_is_exported_and_replaced(tmp_path, kind):
    phantom = lib.make_phantom((0.6, 5, 5))
    write_series(phantom.scan, tmp_path / "dicom")
    result = lib.read_result(tmp_path / "dicom", phantom.labels)
    path = written(result, tmp_path, kind)
    assert written(result, tmp_path, kind) == path
    assert lib.evaluate(path, phantom.labels).dice > 0.99


def test_seg_frames_that_do_not_fill_whole_bytes_are_read_by_pydicom_and_by_us(phantom, labels, tmp_path):
    odd = (slice(None), slice(0, 173), slice(0, 221))
    write_series(phantom.scan.crop(odd), tmp_path / "dicom")
    result = lib.read_result(lib.read(tmp_path / "dicom"), labels.crop(odd))
    path = written(result, tmp_path, "seg")
    liver = result.mask.voxels[result.mask.voxels.any(axis=(1, 2))] > 0
    frames = pydicom.dcmread(path).pixel_array[: len(liver)] > 0
    assert np.array_equal(frames, liver) or np.array_equal(frames[::-1], liver)
    assert lib.evaluate(path, result).dice == 1


def test_an_old_highdicom_is_refused_before_the_work(tmp_path, monkeypatch):
    pytest.importorskip("highdicom")
    monkeypatch.setattr("importlib.metadata.version", lambda name: "0.26.1")
    with pytest.raises(lib.LiverRandomWalkError, match=r"highdicom 0\.27"):
        check_export(tmp_path / "a.dcm", object())
