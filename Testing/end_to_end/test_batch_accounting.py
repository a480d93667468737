"""A batch accounts for every case, keeps each result with its scan, and keeps corrections."""

import csv
import functools
import os
import random
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from pydicom.uid import generate_uid

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.batches import run, work
from Testing.dicom_files import rewrite, write_series
from Testing.helpers import saved, with_voxels

STORED = Path(__file__).parents[1] / "stored"


@functools.cache
def patient(number):
    """Scans on one grid, so that only their voxels tell them apart."""
    scan = lib.make_phantom((6, 4, 4), number).scan
    return with_voxels(scan, np.roll(scan.voxels, number - 2, axis=2))


@pytest.fixture(autouse=True)
def in_this_process(tmp_path, monkeypatch):
    """Rows are done here, and each scan is segmented once."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "run_locally", lambda tasks, workers: ((task, work.process(task)) for task in tasks))
    session = work.Session

    def remembered(scan, options, known={}):  # noqa: B006
        key = scan.voxels.tobytes(), options
        known[key] = known.get(key) or session(scan, options)
        return known[key]

    monkeypatch.setattr(work, "Session", remembered)


def correct(path, columns=40):
    """Trim a mask as another editor would, and give its new volume."""
    mask = lib.read(path)
    voxels = mask.voxels * (np.arange(mask.grid.shape[2]) < columns)
    saved(with_voxels(mask, voxels), path)
    return pytest.approx(mask.grid.volume_ml(voxels), abs=0.1)


def listed(path):
    with open(path, encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def test_everything_in_a_folder_is_a_row_or_is_skipped(monkeypatch):
    scan = patient(0)
    saved(scan, Path("in/p1/ct.nii"))
    saved(scan, Path("in/.trash/ct.nii"))
    files = write_series(scan, Path("in/p2"))
    shutil.copytree("in/p2", "in/p2 again")
    with zipfile.ZipFile("in/p3.zip", "w") as archive:
        for path in files:
            archive.write(path, path.name)
        archive.writestr("viewer.exe", "")
    for path in write_series(scan, Path("in/scrambled")):
        rewrite(path, StudyInstanceUID=generate_uid(), SeriesInstanceUID=generate_uid())
    for name in ("notes.txt", "p4.tar.gz", "~$A.nii.gz", "broken.zip"):
        Path("in", name).write_text("x")
    Path("in/unmounted").symlink_to("nowhere")
    monkeypatch.chdir("in/p1")
    for _ in range(2):  # the second run must not take the first one's masks for scans
        rows = lib.batch("..", "../../in/results")
    assert {row["input"]: row["status"] for row in rows} == {
        **dict.fromkeys(("p1/ct.nii", "p2", "p2 again", "p3.zip"), "ok"),
        **dict.fromkeys(("scrambled", "p4.tar.gz", "broken.zip", "unmounted"), "failed"),
    }
    skipped = {row["path"] for row in listed("../results/skipped.csv")}
    assert skipped == set(rows.skipped) >= {".trash", "notes.txt", "~$A.nii.gz", "p3.zip/viewer.exe", "results/masks"}
    assert "notes.txt" in Path("../results/index.html").read_text(encoding="utf-8")
    assert len(lib.batch("..", "../../elsewhere")) == len(rows)


def test_two_cohorts_share_a_folder_and_each_keeps_its_own_correction():
    for number, site in enumerate(("one", "two")):
        saved(patient(number), Path(site, "001.nii"))
    (first,) = lib.batch("one", "out")
    corrected_ml = correct(Path("out", first["output"]))
    (second,) = lib.batch("two", "out")
    assert second["status"] == "ok" and second["output"] != first["output"]
    assert lib.batch("one", "out")[0]["liver_ml"] == corrected_ml


@pytest.mark.parametrize("broken", ["a.nii,P1,17500,", "b.nii,P1,175,", "a.nii,P1,175,7", "a.nii,P2,175,"])
def test_a_correction_outlives_a_typo_in_the_table(broken):
    saved(patient(0), Path("a.nii"))

    def row(line):
        Path("t.csv").write_text(f"path,id,height,series\n{line}\n")
        return lib.batch("t.csv", "out")[0]

    corrected_ml = correct(Path("out", row("a.nii,P1,175,")["output"]))
    row(broken)
    repaired = row("a.nii,P1,175,")
    assert repaired["liver_ml"] == corrected_ml and repaired["corrected"]
    Path("out", repaired["output"]).unlink()
    assert row("a.nii,P1,175,")["status"] == "ok"


def test_a_correction_follows_its_scan_to_a_new_name_and_place():
    saved(patient(0), Path("project/scans/a.nii"))
    corrected_ml = correct(Path("project/out", lib.batch("project/scans", "project/out")[0]["output"]))
    os.rename("project", "moved")
    assert lib.batch("moved/scans", "moved/out")[0]["liver_ml"] == corrected_ml
    os.rename("moved/scans/a.nii", "moved/scans/b.nii")
    assert lib.batch("moved/scans", "moved/out", overwrite=True)[0]["liver_ml"] == corrected_ml


def test_a_corrected_study_stays_with_its_series_when_a_better_one_comes():
    write_series(patient(0), Path("in/p/2"))
    write_series(patient(0), Path("in/p/4"), SeriesNumber=4, SeriesDescription="arterial")
    corrected_ml = correct(Path("out", lib.batch("in", "out")[0]["output"]))
    write_series(patient(1), Path("in/p/3"), SeriesNumber=3, SeriesDescription="portal")
    (row,) = lib.batch("in", "out")
    assert row["liver_ml"] == corrected_ml and row["series"].startswith("2 ")


def test_a_row_that_failed_in_passing_is_tried_again_and_leaves_a_log(monkeypatch):
    saved(patient(0), Path("in/a.nii"))

    def full(*arguments):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(work, "encode", full)
        (row,) = lib.batch("in", "out")
    (log,) = Path("out/logs").iterdir()
    assert "No space left" in row["reasons"] and log.name in row["reasons"] and "in full" in log.read_text()
    assert lib.batch("in", "out")[0]["status"] == "ok"


def test_the_users_columns_come_through_with_the_id_first():
    write_series(patient(0), Path("study"))
    saved(lib.segment(patient(0)).mask, Path("truth.nii"))
    lines = [
        "Site;scan;path;ID;Height (m);Weight (lb);mask;series;status",
        "Zürich;=1;study;007;1,70;154,3;truth.nii;2.0;alive",
    ]
    Path("t.csv").write_text("\r\n".join(lines), encoding="cp1252")
    lib.batch("t.csv", "out")
    (row,) = listed("out/results.csv")
    assert list(row.items())[:3] == [("id", "007"), ("Site", "Zürich"), ("scan", "'=1")]
    assert (row["status"], row["table_status"], row["dice"]) == ("ok", "alive", "1.0")
    assert row["output"].startswith("masks/007-") and float(row["standard_vauthey_ml"]) == pytest.approx(1509.7, abs=1)


def test_accepted_lesions_have_a_column():
    saved(patient(2), Path("in/a.nii"))
    (row,) = lib.batch("in", "out", lesions=True)
    lib.write(lib.segment(patient(2), lesions=True).with_lesions_accepted(), Path("out", row["output"]))
    lib.batch("in", "out", lesions=True)
    assert float(listed("out/results.csv")[0]["lesion_ml"]) == pytest.approx(row["candidate_ml"], abs=0.02)


def test_a_results_table_with_the_users_notes_is_not_replaced():
    saved(patient(0), Path("in/a.nii"))
    lib.batch("in", "out")
    with open("out/results.csv", "a") as stream:
        stream.write("looked at\n")
    with pytest.raises(lib.OutputError, match=r"results\.csv.*--overwrite"):
        lib.batch("in", "out")
    assert "looked at" in Path("out/results.csv").read_text()


def test_a_batch_folder_of_format_1_opens_whole():
    shutil.unpack_archive(STORED / "batch-1.zip", "out")
    before = {row["input"]: row for row in listed("out/results.csv")}
    for seed, name in enumerate("ab"):
        saved(lib.make_phantom((6, 4, 4), seed).scan, Path(f"in/{name}.nii.gz"))
    corrected = Path("out", before["b.nii.gz"]["output"]).read_bytes()
    automatic, kept = lib.batch("in", "out")
    assert [automatic["output"], kept["output"]] == [before[name]["output"] for name in ("a.nii.gz", "b.nii.gz")]
    assert not automatic["corrected"] and kept["liver_ml"] == float(before["b.nii.gz"]["liver_ml"])
    assert Path("out", kept["output"]).read_bytes() == corrected and len(listed("out/set-aside/results.1.csv")) == 3


class Killed(BaseException):
    """After it no file changes any more, as after a kill."""


@pytest.mark.parametrize("seed", [36, *range(int(os.environ.get("LIVER_RANDOM_WALK_HISTORIES", 2)))])
def test_random_histories_lose_no_correction_and_mix_up_no_cases(seed, monkeypatch):
    rng, automatic = (
        random.Random(seed),
        {n: work.Session(patient(n), work.Options()).result().mask.voxels for n in range(5)},
    )
    holds = {"one/a.nii": 0, "one/b.nii": 1, "two/a.nii": 2, "two/b.nii": 3}  # the patient in each file
    for path, number in holds.items():
        saved(patient(number), Path(path))
    expected = {}  # the voxels of each correction, by path and patient

    def source():
        if rng.random() < 0.4:
            return rng.choice(["one", "two"])
        paths, ids = rng.sample(sorted(holds), rng.randint(1, 3)), rng.sample(["", "", "P1", "P2", "P3"], 3)
        heights = rng.choices([170, 170, 170, 17000], k=3)
        Path("t.csv").write_text("path,id,height\n" + "".join(f"{p},{i},{h}\n" for p, i, h in zip(paths, ids, heights)))
        return "t.csv"

    def killed_run():
        left, replace = [rng.randint(0, 14)], os.replace

        def dying(old, new):
            left[0] -= 1
            if left[0] < 0:
                raise Killed
            replace(old, new)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", dying)
            try:
                lib.batch(source(), "out")
            except Killed:
                return

    for _ in range(22):
        if rng.random() < 0.35:
            killed_run()
        if rng.random() < 0.15:  # another patient's scan takes a file's place
            path, (spare,) = rng.choice(sorted(holds)), set(range(5)) - set(holds.values())
            saved(patient(spare), Path(path))
            holds[path] = spare
        for row in lib.batch(source(), "out"):
            if row["status"] == "failed":
                assert "17000" in row["reasons"]
                continue
            path, mask = Path(row["path"]).relative_to(Path.cwd()).as_posix(), Path("out", row["output"])
            case, voxels = (path, holds[path]), lib.read(mask).voxels
            own = [automatic[holds[path]], *(found for (_, number), found in expected.items() if number == holds[path])]
            assert any(np.array_equal(voxels, found) for found in ([expected[case]] if case in expected else own))
            assert row["liver_ml"] == pytest.approx(patient(0).grid.volume_ml(voxels), abs=0.1)
            if rng.random() < 0.3:
                correct(mask, np.flatnonzero(voxels.any(axis=(0, 1)))[-1])
                expected[case] = lib.read(mask).voxels
    assert expected
