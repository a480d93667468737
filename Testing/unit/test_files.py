import gzip
import json
import struct

import numpy as np
import pytest
import SimpleITK as sitk

from LiverRandomWalkLib import Grid, InputError, Volume, evaluate, read
from LiverRandomWalkLib.core.errors import OutputError
from LiverRandomWalkLib.io.atomic import replacing
from LiverRandomWalkLib.io.images import write_image
from LiverRandomWalkLib.io.itk import image_of
from LiverRandomWalkLib.io.model_files import load_model, save_model
from LiverRandomWalkLib.io.tables import read_table, write_table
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
    write_image(with_voxels(MASK, labels), tmp_path / "a.seg.nrrd", fields)
    assert evaluate(tmp_path / "a.seg.nrrd", MASK).dice == 1
    assert evaluate(tmp_path / "a.seg.nrrd", MASK, result_label="spleen").dice == 0


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path):
    (tmp_path / "a.nii").write_text("old")
    with pytest.raises(OutputError), replacing(tmp_path / "a.nii") as partial:
        partial.write_text("half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_damaged_newer_and_foreign_models_are_refused(tmp_path):
    path = tmp_path / "m.npz"
    save_model(path, "fused", {"net": {"a": np.arange(500)}}, {})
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


@pytest.mark.parametrize(
    "text",
    [
        "path,weight\nsub/a b.nii,70.5\n",
        "\ufeffCohort 2027;;\r\n;;\r\n PATH ;Weight (kg);\r\n\r\nsub\\a b.nii;70,5;\r\n;;\r\n",
        'sep=;\nWeight;Path\n"70,5 kg";"sub/a b.nii"',
        "path\tweight\rsub/a b.nii\t70.5\r",
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    (row,) = read_table(tmp_path / "t.csv", {"path": (), "weight": ("weight kg",)})
    assert (row.path("path"), row.number("weight", "kg")) == (tmp_path / "sub" / "a b.nii", 70.5)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"path,weight\na,70,5", "Line 2"),
        (b"name\na", "no header"),
        (b"path\n\xfc", "UTF-8"),
        (b"path,Path\na,b", "more than one"),
    ],
)
def test_ambiguous_tables_name_the_cause(tmp_path, content, cause):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / "t.csv", {"path": (), "weight": ()})


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    write_table(tmp_path / "t.csv", ("a", "b"), [{"a": "=1+1", "b": -0.5}])
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == "'=1+1,-0.5"
