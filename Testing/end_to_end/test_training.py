import csv
import dataclasses
from pathlib import Path

import numpy as np
import pytest

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.cli.main import main
from LiverRandomWalkLib.core.options import TrainingSettings
from LiverRandomWalkLib.io.models import load_model
from LiverRandomWalkLib.training.cases import read_cases
from LiverRandomWalkLib.training.run import train
from Testing.helpers import dice, saved


@pytest.fixture
def table(phantom, tmp_path):
    saved(phantom.scan, tmp_path / "ct.nii")
    saved(phantom.labels, tmp_path / "labels.nii")
    (tmp_path / "junk.nii").write_text("a held-out scan must never be read")
    (tmp_path / "t.csv").write_text("ct,labels,patient,split\nct.nii,labels.nii,a,\njunk.nii,junk.nii,b,held out\n")
    return tmp_path / "t.csv"


@pytest.mark.training
def test_an_interrupted_run_resumes_to_the_same_net(table, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    from LiverRandomWalkLib.training import fused

    monkeypatch.setattr("LiverRandomWalkLib.training.unet._CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("LiverRandomWalkLib.training.lessons._SHAPES", ((48, 48, 48),))
    monkeypatch.setattr("LiverRandomWalkLib.training.lessons._FINE_SHAPES", ((16, 32, 32),))
    cases, settings = read_cases(table)[:1], TrainingSettings(steps=4)

    def interrupt(stage, done):
        if done >= 0.25:
            raise lib.Cancelled

    whole = fused.train(cases, settings, tmp_path / "a", lambda *_: None).parts["net"]
    with pytest.raises(lib.Cancelled):
        fused.train(cases, settings, tmp_path / "b", interrupt)
    shares = []
    resumed = fused.train(cases, settings, tmp_path / "b", lambda stage, done: shares.append(done)).parts["net"]
    assert shares[:3] == [0, 0.375, 0.5] and all(np.array_equal(whole[name], resumed[name]) for name in whole)
    with pytest.raises(lib.InputError, match="other scans or settings"):
        fused.train(cases, TrainingSettings(steps=5), tmp_path / "b", interrupt)


@pytest.mark.training
def test_a_trained_model_is_taken_by_segment(table, phantom, tmp_path, monkeypatch, segmenting):
    pytest.importorskip("torch")
    from LiverRandomWalkLib.training import fused

    # A narrow net learns the one phantom in a minute. Its file must say what it is like, or it could not be run.
    nets = {name: dataclasses.replace(getattr(fused.DESIGN, name), widths=(12, 16, 24)) for name in ("net", "fine")}
    narrow = dataclasses.replace(fused.DESIGN, **nets)
    monkeypatch.setattr("LiverRandomWalkLib.training.lessons._FINE_SHAPES", ((24, 32, 32),))
    monkeypatch.setattr(fused, "DESIGN", narrow)
    monkeypatch.setattr("LiverRandomWalkLib.training.lessons._SHAPES", ((40, 56, 56),))
    settings = ["--steps", "150"]
    assert main(["train", str(table), "-o", str(tmp_path / "m.npz"), *settings]) == 0
    outcome = segmenting(tmp_path / "ct.nii", "--model", tmp_path / "m.npz", "--lesions")
    assert (
        outcome.printed["model_version"]
        == load_model(tmp_path / "m.npz", "fused").version
        != load_model(None, "fused").version
    )
    assert dice(outcome.voxels, phantom.labels.voxels) > 0.85 and not list(tmp_path.glob("*.checkpoint"))


@pytest.mark.training
def test_training_goes_on_from_a_model(table, phantom, tmp_path):
    pytest.importorskip("torch")
    shipped, settings = (
        Path(lib.__file__).parent / "models" / "fused.npz",
        ["--steps", "1"],
    )
    assert main(["train", str(table), "-o", str(tmp_path / "m.npz"), "--start", str(shipped), *settings]) == 0
    assert lib.evaluate(lib.segment(phantom.scan, model=tmp_path / "m.npz"), phantom.labels).dice > 0.9
    assert load_model(tmp_path / "m.npz", "fused").record["settings"]["start"] == load_model(None, "fused").version


def test_a_row_of_shapes_needs_no_scan_and_lends_its_lesions(table):
    table.write_text(table.read_text() + ",labels.nii,,shapes\n")
    (donor,) = read_cases(table)[-1].shapes()
    assert donor.radius_mm == pytest.approx(16, abs=0.5) and donor.contrast_hu is None


def test_texture_training_is_seeded(table, phantom, tmp_path):
    pytest.importorskip("sklearn")
    for name in ("a.npz", "b.npz"):
        train(table, tmp_path / name, "texture")
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    assert (
        lib.evaluate(lib.segment(phantom.scan, method="texture", model=tmp_path / "a.npz"), phantom.labels).dice > 0.9
    )


def test_a_patient_on_both_sides_is_refused(table):
    table.write_text(table.read_text().replace(",b,", ",A,"))
    with pytest.raises(lib.InputError, match="Line 3: this patient is both"):
        read_cases(table)


def test_the_committed_split_holds_out_a_fifth_of_the_patients():
    with (Path(__file__).parents[2] / "training" / "split.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    held, trained = ({row["patient"] for row in rows if row["split"] == split} for split in ("held_out", "train"))
    assert (len(held), len(trained), held & trained) == (7, 25, set())


@pytest.mark.training
def test_a_model_to_start_from_lends_its_widths():
    pytest.importorskip("torch")
    from LiverRandomWalkLib.training.fused import DESIGN, design_from

    stored = load_model(Path(__file__).parents[1] / "stored" / "fused-2.npz", "fused")
    stored.record["description"]["net"]["widths"] = [8, 16, 24, 32]
    design = design_from(stored)
    assert list(design.net.widths) == [8, 16, 24, 32] and design.fine == DESIGN.fine
