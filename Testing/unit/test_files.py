import gzip
import json
import os
import struct
import sys

import numpy as np
import pytest
import SimpleITK as sitk

from LiverRandomWalkLib import Grid, InputError, Volume, evaluate, read
from LiverRandomWalkLib.io.atomic import Output
from LiverRandomWalkLib.io.images import encode_image
from LiverRandomWalkLib.io.itk import image_of
from LiverRandomWalkLib.io.models import load_model, save_model
from Testing.helpers import AXIS_ORDERS, reordered, saved, with_voxels

GRID = Grid.upright((12, 20, 24), (2.5, 0.8, 0.9), (-31, 17, 400))
VOLUME = Volume(np.random.default_rng(0).integers(-1000, 1000, GRID.shape).astype(np.int16), GRID)
MASK = with_voxels(VOLUME, (VOLUME.voxels > 0).astype(np.uint8))
SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".mha")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_axis_order_survives_a_file_as_itk_reads_it(tmp_path, suffix):
    for order in AXIS_ORDERS:
        volume = reordered(VOLUME, *order)
        path = saved(volume, tmp_path / f"a{suffix}")
        found, image = read(path), sitk.ReadImage(str(path))
        assert np.array_equal(found.voxels, volume.voxels) and found.grid.matches(volume.grid)
        assert image.TransformIndexToPhysicalPoint((1, 2, 3)) == pytest.approx(
            volume.grid.points(np.array([[3, 2, 1]]))[0], abs=1e-3
        )


def test_a_qform_alone_gives_the_same_grid(tmp_path):
    for order in AXIS_ORDERS:
        path = saved(reordered(VOLUME, *order), tmp_path / "a.nii")
        content = bytearray(path.read_bytes())
        content[254:256] = bytes(2)
        path.write_bytes(content)
        assert read(path).grid.matches(reordered(VOLUME, *order).grid)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_sheared_grid_survives_a_file(tmp_path, suffix):
    affine = GRID.affine.copy()
    affine[1, 0] = 0.7
    assert read(
        saved(Volume(VOLUME.voxels, Grid(GRID.shape, affine)), tmp_path / f"a{suffix}")
    ).grid.affine == pytest.approx(affine, abs=1e-4)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kept", [0, 0.01, 0.8, 0.995])
def test_a_cut_off_file_is_refused(tmp_path, suffix, kept, compressed):
    path = tmp_path / f"a{suffix}"
    sitk.WriteImage(image_of(VOLUME.voxels, GRID), str(path), compressed)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match="damaged"):
        read(path)


@pytest.mark.parametrize("suffix", SUFFIXES[1:])
def test_corrupt_compressed_data_is_refused(tmp_path, suffix):
    path = saved(VOLUME, tmp_path / f"a{suffix}")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 4
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read(path)


def test_names_that_mislead(tmp_path):
    saved(MASK, tmp_path / "a.nii")
    plain = saved(VOLUME, tmp_path / "b.nii").read_bytes()
    for name, content in (
        ("a.nii.gz", gzip.compress(plain)),
        ("zipped.nii", gzip.compress(plain)),
        ("plain.nii.gz", plain),
        ("V1.2.NII.GZ", gzip.compress(plain)),
    ):
        (tmp_path / name).write_bytes(content)
        assert np.array_equal(read(tmp_path / name).voxels, VOLUME.voxels)


def test_big_endian_and_metres(tmp_path):
    nibabel = pytest.importorskip("nibabel")
    source = nibabel.load(saved(VOLUME, tmp_path / "a.nii"))
    image = nibabel.Nifti1Image(
        np.asarray(source.dataobj),
        np.diag([1e-3] * 3 + [1]) @ source.affine,
        nibabel.Nifti1Header(endianness=">"),
        dtype="int16",
    )
    image.header.set_xyzt_units("meter")
    nibabel.save(image, tmp_path / "b.nii")
    found = read(tmp_path / "b.nii")
    assert np.array_equal(found.voxels, VOLUME.voxels) and found.grid.matches(GRID)
    assert read(saved(found, tmp_path / "c.nii")).grid.matches(GRID)


@pytest.mark.parametrize(
    ("offset", "values"), [(42, struct.pack("<3h", 2048, 2048, 2048)), (280, struct.pack("<f", -800))]
)
def test_past_the_size_limit_the_header_alone_is_refused(tmp_path, offset, values):
    header = bytearray(saved(VOLUME, tmp_path / "a.nii").read_bytes()[:352])
    header[offset : offset + len(values)] = values
    (tmp_path / "a.nii").write_bytes(header)
    with pytest.raises(InputError, match="over the limit"):
        read(tmp_path / "a.nii")


@pytest.mark.parametrize(
    "stored",
    [
        lambda m: m * 255,
        lambda m: m.astype(np.float32) * 0.9999,
        lambda m: m.astype(np.int32) * 6,
        lambda m: np.where(m, 1, np.nan),
    ],
)
def test_masks_of_other_tools(tmp_path, stored):
    assert evaluate(saved(with_voxels(MASK, stored(MASK.voxels)), tmp_path / "m.nrrd"), MASK).dice == 1


def test_masks_whose_meaning_is_not_plain_need_a_label():
    organs = with_voxels(MASK, np.where(MASK.voxels, 5, VOLUME.voxels < -500))
    with pytest.raises(InputError, match=r"^Reference: .*several labels \(1, 5\)"):
        evaluate(MASK, organs)
    assert evaluate(MASK, organs, reference_label=5).dice == 1
    for other, cause in ((VOLUME, "scan and not a mask"), (with_voxels(MASK, MASK.voxels * 0.7), "fractions")):
        with pytest.raises(InputError, match=cause):
            evaluate(other, MASK)


def test_the_liver_of_a_slicer_segmentation_is_found_by_name(tmp_path):
    labels = np.where(MASK.voxels, np.where(VOLUME.voxels > 800, 3, 2), 1).astype(np.uint8)
    fields = {}
    for number, name in enumerate(("Spleen", "liver", "Tumor 1")):
        fields.update(
            {
                f"Segment{number}_{key}": str(value)
                for key, value in (("ID", number), ("Name", name), ("LabelValue", number + 1), ("Layer", 0))
            }
        )
    (tmp_path / "a.seg.nrrd").write_bytes(encode_image(MASK.grid, labels, ".nrrd", fields))
    assert evaluate(tmp_path / "a.seg.nrrd", MASK).dice == 1
    assert evaluate(tmp_path / "a.seg.nrrd", MASK, result_label="spleen").dice == 0


def test_damaged_newer_and_foreign_models_are_refused(tmp_path):
    path = tmp_path / "m.npz"
    save_model(Output(path), "fused", {"net": {"a": np.arange(500)}}, {})
    assert load_model(path, "fused").part("net")["a"][7] == 7
    with pytest.raises(InputError, match="not 'texture'"):
        load_model(path, "texture")
    whole = path.read_bytes()
    for content in (whole[:-50], whole[:2000] + b"x" + whole[2001:], b""):
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            load_model(path, "fused")
    np.savez(path, record=np.frombuffer(json.dumps({"format": 99, "kind": "fused"}).encode(), np.uint8))
    with pytest.raises(InputError, match="newer"):
        load_model(path, "fused")
    np.savez(path, record=np.array([{}], object))
    with pytest.raises(InputError, match="damaged"):
        load_model(path, "fused")


def nrrd(tmp_path, *lines, content=None, name="a.nrrd"):
    header = ["NRRD0004", "type: short", "dimension: 3", "endian: little", *lines]
    (tmp_path / name).write_bytes("\n".join([*header, "", ""]).encode() + (content or VOLUME.voxels.tobytes()))
    return tmp_path / name


def metaimage(tmp_path, *lines):
    header = ["ObjectType = Image", "NDims = 3", "DimSize = 24 20 12", "ElementType = MET_SHORT", *lines]
    for index, plane in enumerate(VOLUME.voxels):
        (tmp_path / f"s{index:02}.raw").write_bytes(plane.tobytes())
    (tmp_path / "a.mhd").write_text("\n".join(header) + "\n")
    return tmp_path / "a.mhd"


RAW = "sizes: 24 20 12", "encoding: raw"
PLACED = "ElementSpacing = 0.9 0.8 2.5", "Offset = -31 17 400", "TransformMatrix = 1 0 0 0 1 0 0 0 1"
NUMBERED = "ElementDataFile = s%02d.raw 0 11 1"


def test_a_header_without_spacing_is_refused(tmp_path):
    for path in (
        nrrd(tmp_path, *RAW),
        nrrd(tmp_path, *RAW, "spacings: nan nan nan", name="b.nrrd"),
        metaimage(tmp_path, NUMBERED),
    ):
        with pytest.raises(InputError, match="no voxel size"):
            read(path)


def test_a_header_without_orientation_is_in_doubt(tmp_path):
    for path in (nrrd(tmp_path, *RAW, "spacings: 0.9 0.8 2.5"), metaimage(tmp_path, PLACED[0], NUMBERED)):
        assert "no orientation" in read(path).doubts[0] and read(path).grid.voxel_ml == pytest.approx(GRID.voxel_ml)


def test_a_nrrd_in_centimetres(tmp_path):
    placed = "space: LPS", "space directions: (0.09,0,0) (0,0.08,0) (0,0,0.25)", "space origin: (-3.1,1.7,40)"
    assert read(nrrd(tmp_path, *RAW, *placed, 'space units: "cm" "cm" "cm"')).grid.matches(GRID)
    with pytest.raises(InputError, match="units"):
        read(nrrd(tmp_path, *RAW, *placed, 'space units: "px" "px" "px"'))


@pytest.mark.parametrize("files", [[NUMBERED], ["ElementDataFile = LIST", *(f"s{k:02}.raw" for k in range(12))]])
def test_a_metaimage_with_a_file_for_each_slice(tmp_path, files):
    found = read(metaimage(tmp_path, *PLACED, *files))
    assert np.array_equal(found.voxels, VOLUME.voxels) and found.grid.matches(GRID) and not found.doubts
    assert tmp_path / "s07.raw" in found.sources
    (tmp_path / "s07.raw").write_bytes(b"short")
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path / "a.mhd")


@pytest.mark.parametrize("encoding", ["raw", "gzip"])
def test_a_tiny_file_that_declares_a_huge_image_is_refused_before_itk_reads_it(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(sitk.ImageFileReader, "Execute", None)
    lines = "sizes: 1120 1120 1120", f"encoding: {encoding}", "spacings: 0.5 0.5 0.5"
    with pytest.raises(InputError, match="damaged"):
        read(nrrd(tmp_path, *lines, content=gzip.compress(bytes(1000))))


def test_a_pair_of_hdr_and_img(tmp_path):
    nibabel = pytest.importorskip("nibabel")
    source = nibabel.load(saved(VOLUME, tmp_path / "a.nii"))
    nibabel.save(nibabel.Nifti1Pair(np.asarray(source.dataobj), source.affine), tmp_path / "b.hdr")
    nibabel.save(nibabel.AnalyzeImage(np.asarray(source.dataobj), source.affine), tmp_path / "c.hdr")
    for name in ("b.hdr", "b.img"):
        assert np.array_equal(read(tmp_path / name).voxels, VOLUME.voxels) and read(tmp_path / name).grid.matches(GRID)
    analyze = read(tmp_path / "c.hdr")
    assert np.array_equal(analyze.voxels, VOLUME.voxels) and "no orientation" in analyze.doubts[0]


def test_a_nifti_is_read_and_written_without_the_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "nowhere"))
    assert np.array_equal(read(saved(VOLUME, tmp_path / "a.nii.gz")).voxels, VOLUME.voxels)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such names")
def test_a_path_that_is_not_utf_8(tmp_path):
    folder = tmp_path / os.fsdecode(b"M\xfcller")
    assert np.array_equal(read(saved(VOLUME, folder / "a.nii.gz")).voxels, VOLUME.voxels)
    with pytest.raises(InputError, match="not UTF-8"):
        read(saved(VOLUME, folder / "a.nrrd"))
