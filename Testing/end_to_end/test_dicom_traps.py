"""DICOM folders as they come out of a PACS."""

import shutil
import zipfile

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.fileset import FileSet
from pydicom.uid import generate_uid

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.core.patch import bounds
from LiverRandomWalkLib.io.dicom.descriptions import phase_of
from Testing.dicom_files import rewrite, write_enhanced, write_series
from Testing.helpers import AXIS_ORDERS, reordered, tilted, with_voxels


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "study"


@pytest.fixture
def files(ct, folder):
    return write_series(ct, folder)


@pytest.fixture
def middle(clean):
    span = bounds(clean.mask.voxels)[0]
    return (span.start + span.stop) // 2


def assert_reads_as(folder, ct, said="", series=None):
    scan = lib.read(folder, series)
    assert np.array_equal(scan.voxels, ct.voxels) and scan.grid.matches(ct.grid) and not scan.doubts
    assert said in " ".join(scan.notes)


def test_a_messy_folder_gives_the_same_mask_and_says_what_was_set_aside(ct, clean, files, folder, segmenting):
    rng = np.random.default_rng(0)
    for path in files[20:25]:
        rewrite(path, folder / f"copy of {path.name}", SOPInstanceUID=generate_uid())
    rewrite(files[0], folder / "!first", ImageOrientationPatient=[1, 0, 0, 0, 0, -1], SOPInstanceUID=generate_uid())
    for path, number in zip(files, rng.permutation(len(files))):
        position = [
            f"{x:.4f}" for x in np.array(pydicom.dcmread(path).ImagePositionPatient) + [0, 0, rng.uniform(-0.01, 0.01)]
        ]
        if path not in files[20:25]:
            rewrite(path, InstanceNumber=int(number), ImagePositionPatient=position)
        path.rename(folder / f"IM{number}")
    (folder / "notes.txt").write_text("hello")
    (folder / "._IM0").write_bytes(b"\0\5\26\7")
    outcome = segmenting(folder)
    outcome.assert_same(clean)
    assert "5 identical copies" in outcome.said and "1 outside any stack" in outcome.said


def test_the_real_series_is_read_as_simpleitk_reads_it(data):
    folder = data / "dicom" / "crlm_1004"
    scan, image = lib.read(folder), sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
    assert np.array_equal(scan.voxels, sitk.GetArrayFromImage(image))
    assert scan.grid.points(np.array([[30, 20, 10]]))[0] == pytest.approx(
        image.TransformIndexToPhysicalPoint((10, 20, 30)), abs=1e-3
    )
    assert np.array_equal(lib.read(folder / "1-07.dcm").voxels, scan.voxels)


@pytest.mark.parametrize("order", AXIS_ORDERS[3::11])
def test_prone_feet_first_and_reformatted_series_lie_in_place(ct, folder, order):
    from LiverRandomWalkLib.imaging.resample import nearest

    small = ct.crop((slice(0, 9), slice(40, 60), slice(30, 45)))
    write_series(reordered(small, *order), folder)
    assert np.array_equal(nearest(lib.read(folder), small.grid).voxels, small.voxels)


def test_gantry_tilt_is_honoured(ct, clean, folder, segmenting):
    write_series(tilted(ct), folder)
    outcome = segmenting(folder)
    assert outcome.printed["liver_ml"] == pytest.approx(clean.liver_ml, rel=0.02) and outcome.dice(clean) > 0.97
    assert outcome.status == "ok" and "tilted" in outcome.said


@pytest.mark.parametrize("count", [1, 6, 14])
def test_missing_slices_are_bridged_or_fail(ct, clean, files, folder, middle, segmenting, count):
    for path in files[middle : middle + count]:
        path.unlink()
    outcome = segmenting(folder)
    assert f"gap of {(count + 1) * ct.grid.spacing_mm[0]:.1f} mm" in outcome.said
    assert outcome.status == ("failed" if count == 14 else "review")
    assert count == 14 or (outcome.dice(clean) > 0.97 and lib.read(outcome.path).grid.matches(ct.grid))


def test_a_change_of_spacing_is_noted_and_keeps_the_volume(clean, files, folder, middle, segmenting):
    for path in files[1:middle:2]:
        path.unlink()
    outcome = segmenting(folder)
    assert outcome.status == "ok" and "unevenly" in outcome.said and outcome.dice(clean) > 0.97
    assert outcome.printed["liver_ml"] == pytest.approx(clean.liver_ml, rel=0.02)


@pytest.mark.parametrize("kept", [0, 100, 700, -300])
def test_a_cut_off_file_is_left_out_with_a_doubt(files, folder, middle, kept):
    files[middle].write_bytes(files[middle].read_bytes()[:kept])
    scan = lib.read(folder)
    assert len(scan.voxels) == len(files) - 1 and "damaged" in scan.doubts[0]


@pytest.mark.parametrize("shift", [0, 0.5])
def test_two_phases_in_one_series_are_split(ct, files, folder, shift):
    later = lib.Volume(
        ct.voxels + 40 * (ct.voxels > 0).astype(np.int16),
        ct.grid.extended((slice(0, len(files)), *(slice(0, n) for n in ct.grid.shape[1:]))),
    )
    later.grid.affine[:3, 3] += shift * ct.grid.affine[:3, 0]
    write_series(later, folder, "b", SeriesInstanceUID=pydicom.dcmread(files[0]).SeriesInstanceUID, AcquisitionNumber=2)
    assert_reads_as(folder, later, "Series 2.2")
    assert_reads_as(folder, ct, "Series 2.1", series="2.1")


def test_two_phases_that_nothing_tells_apart_are_refused(ct, files, folder):
    write_series(
        with_voxels(ct, ct.voxels + 1), folder, "b", SeriesInstanceUID=pydicom.dcmread(files[0]).SeriesInstanceUID
    )
    with pytest.raises(lib.InputError, match="different images at the same position"):
        lib.read(folder)


def test_slabs_of_one_pass_are_not_split(ct, files, folder):
    for number, path in enumerate(files):
        rewrite(path, AcquisitionNumber=number // 8, AcquisitionTime=f"1200{number // 8:02}")
    assert_reads_as(folder, ct)


def test_an_appended_phase_is_not_counted_twice(ct, clean):
    result = lib.segment(with_voxels(ct, np.concatenate([ct.voxels, ct.voxels])))
    assert result.status == "review" and result.liver_ml == pytest.approx(clean.liver_ml, rel=0.03)


def test_the_choice_of_series(ct, files, folder, segmenting):
    thick = thick_copy(ct)
    write_series(thick, folder / "thick", SeriesInstanceUID="1.2.9")
    write_series(
        reordered(ct, (1, 0, 2), (1, 1, 1)).crop((slice(0, 60), slice(None), slice(None))),
        folder / "coronal",
        SeriesNumber=7,
    )
    assert_reads_as(folder, ct, "thinnest slices")
    assert_reads_as(folder, thick, series="1.2.9")
    assert "It has: 2.1" in segmenting(folder, "--series", "99").said
    write_series(thick, folder / "named", SeriesNumber=9, SeriesDescription="Secret PORTAL_VENOUS")
    assert lib.read(folder).series.name.startswith("9 (portal")


def test_two_studies_or_patients_are_ambiguous(ct, files, folder):
    write_series(ct.crop((slice(0, 5), slice(None), slice(None))), folder, "b", PatientID="other", SeriesNumber=3)
    with pytest.raises(lib.InputError, match="more than one study"):
        lib.read(folder)
    assert_reads_as(folder, ct, series="2")


def test_each_slice_has_its_own_rescale(ct, files, folder):
    rewrite(
        files[9],
        RescaleSlope=0.5,
        RescaleIntercept=-1000,
        PixelData=(2 * (ct.voxels[9] + 1000)).astype("<i2").tobytes(),
    )
    assert_reads_as(folder, ct)


@pytest.mark.parametrize("codec", ["JPEG", "JPEG2000", "RLE"])
def test_compressed_slices(ct, folder, codec):
    small = lib.Volume(ct.voxels[:5], ct.grid.crop((slice(0, 5), slice(None), slice(None))))
    for path in write_series(small, folder):
        file = pydicom.dcmread(path)
        if codec == "RLE":
            file.compress(pydicom.uid.RLELossless)
        else:
            writer = sitk.ImageFileWriter()
            writer.SetImageIO("GDCMImageIO")
            writer.Execute(
                sitk.GetImageFromArray(file.pixel_array), str(path), True, -1
            ) if codec == "JPEG2000" else sitk.WriteImage(
                sitk.GetImageFromArray(file.pixel_array), str(path), True, compressor=codec
            )
            packed = pydicom.dcmread(path)
            file.file_meta.TransferSyntaxUID, file["PixelData"] = (
                packed.file_meta.TransferSyntaxUID,
                packed["PixelData"],
            )
        assert file.file_meta.TransferSyntaxUID.is_compressed
        file.save_as(path)
    assert_reads_as(folder, small)


def test_pixels_that_cannot_be_decoded_name_the_syntax(files, folder):
    file = pydicom.dcmread(files[3])
    file.compress(pydicom.uid.RLELossless)
    file.file_meta.TransferSyntaxUID = pydicom.uid.MPEG2MPML
    file.save_as(files[3])
    with pytest.raises(lib.InputError, match=r"MPEG2.*uncompressed"):
        lib.read(folder)


@pytest.mark.parametrize(
    ("attributes", "said"),
    [
        ({"Modality": "MR"}, "MR, not CT"),
        ({"NumberOfFrames": 9}, "multi-frame"),
        ({"PixelSpacing": None}, "pixel spacing"),
    ],
)
def test_what_is_no_usable_ct_fails_with_its_kind(ct, folder, segmenting, attributes, said):
    write_series(ct.crop((slice(0, 5), slice(None), slice(None))), folder, **attributes)
    assert said in segmenting(folder).said


def thick_copy(ct):
    return lib.Volume(ct.voxels[::2], lib.Grid(ct.voxels[::2].shape, ct.grid.affine @ np.diag([2, 1, 1, 1])))


@pytest.mark.parametrize(
    "attributes",
    [
        {"ImageType": ["DERIVED", "SECONDARY", "REFORMATTED", "MIP"], "SeriesDescription": "portal"},
        {"SeriesDescription": "AX MIP portal"},
        {"RescaleType": "MGML", "SeriesDescription": "portal"},
        {"ImageType": ["DERIVED", "PRIMARY", "AXIAL", "VNC"]},
        {"ImageType": ["DERIVED", "SECONDARY", "REFORMATTED"]},
    ],
)
def test_the_original_beats_a_derived_series_even_with_thicker_slices(ct, folder, attributes):
    write_series(thick_copy(ct), folder / "original")
    write_series(ct, folder / "derived", SeriesNumber=602, **attributes)
    assert lib.read(folder).series.number == "2"


def test_a_projection_alone_is_in_doubt(ct, folder):
    write_series(ct, folder, ImageType=["DERIVED", "SECONDARY", "MIP"])
    assert "projection" in lib.read(folder).doubts[0]


@pytest.mark.parametrize(
    ("description", "phase"),
    [
        ("Portal venous 70 sec delay", "portal"),
        ("PV phase two", "portal"),
        ("ABD W/WO PORTAL_VENOUS", "portal"),
        ("Abdomen 70s", "portal"),
        ("Late arterial", "arterial"),
        ("Delayed venous 5 min", "late"),
        ("Liver 180 sec", "late"),
        ("Abdomen w/o", "unenhanced"),
        ("Abdomen 1.5 B30s two", ""),
        ("Arterial/portal protocol", ""),
    ],
)
def test_the_phase_that_a_description_names(description, phase):
    assert phase_of(description) == phase


def test_the_series_with_the_whole_liver_beats_a_longer_one_that_is_named_portal(ct, files, folder, middle):
    voxels = np.concatenate([ct.voxels[middle:], np.repeat(ct.voxels[-1:], len(files), axis=0)])
    chest = ct.grid.extended((slice(middle, middle + len(voxels)), *(slice(0, n) for n in ct.grid.shape[1:])))
    write_series(lib.Volume(voxels, chest), folder / "chest", SeriesNumber=3, SeriesDescription="Thorax venous")
    assert_reads_as(folder, ct, "it shows the whole liver")


def test_of_unnamed_phases_the_most_enhanced_liver_wins(ct, files, folder):
    washed_out = np.where(ct.voxels > 50, 25 + ct.voxels // 2, ct.voxels)
    write_series(with_voxels(ct, washed_out), folder / "late", SeriesNumber=3)
    assert_reads_as(folder, ct, "most enhanced liver")
    assert lib.read(folder, "3.0").series.number == "3"


def test_an_enhanced_multi_frame_file(ct, folder):
    path = write_enhanced(ct, folder)
    assert_reads_as(path, ct)
    assert_reads_as(folder, ct)


def test_a_disc_by_its_index(ct, folder):
    disc = FileSet()
    for path in write_series(ct, folder, StudyDate="20260101", StudyTime="120000", StudyID="1", AccessionNumber=""):
        disc.add(path)
    disc.write(folder.parent / "disc")
    assert_reads_as(folder.parent / "disc" / "DICOMDIR", ct)


def test_a_zip_is_read_in_place(ct, files, folder, monkeypatch):
    with zipfile.ZipFile(folder.parent / "study.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in files:
            archive.write(path, f"export/{path.name}")
        archive.writestr("__MACOSX/export/._000.dcm", b"\0\5\26\7")
    monkeypatch.setattr("tempfile.tempdir", str(folder / "nowhere"))
    assert_reads_as(folder.parent / "study.zip", ct)
    (folder / "cut.zip").write_bytes((folder.parent / "study.zip").read_bytes()[:-500])
    with pytest.raises(lib.InputError, match="zip is damaged"):
        lib.read(folder / "cut.zip")


@pytest.mark.parametrize("attributes", [{"SpacingBetweenSlices": 0}, {"PhotometricInterpretation": "MONOCHROME1"}])
def test_attributes_that_do_not_concern_the_values(ct, folder, attributes):
    write_series(ct, folder, **attributes)
    assert_reads_as(folder, ct)


def test_new_uids_on_every_slice_are_named_as_the_cause(files, folder):
    for path in files:
        rewrite(path, SeriesInstanceUID=generate_uid(), StudyInstanceUID=generate_uid())
    with pytest.raises(lib.InputError, match="different series or study UIDs"):
        lib.read(folder)


def test_macos_files_and_a_screenshot_are_no_damage(ct, files, folder):
    (folder / "._000.dcm").write_bytes(b"\0\5\26\7")
    screenshot = pydicom.dcmread(files[0])
    screenshot.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    del screenshot.Modality, screenshot.ImagePositionPatient
    screenshot.save_as(folder / "screenshot.dcm")
    assert_reads_as(files[3], ct, "1 a screenshot")


def test_no_output_replaces_a_slice(files, folder, segmenting, capsys):
    from Testing.helpers import run

    shutil.copy(files[0], folder.parent / "before")
    code, printed = run(capsys, "segment", folder, "-o", files[0], "--format", "rtstruct", "--overwrite")
    assert (
        code == 1
        and "replace an input" in printed["reasons"][0]
        and files[0].read_bytes() == (folder.parent / "before").read_bytes()
    )
