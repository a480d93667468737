import csv
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.cli.main import main
from Testing.dicom_files import write_series
from Testing.helpers import saved, with_voxels

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def small():
    return lib.make_phantom((5, 3, 3))


def table(folder):
    with (folder / "results.csv").open(encoding="utf-8", newline="") as stream:
        return {row["input"]: row for row in csv.DictReader(stream)}


def written(folder):
    return {path.name: path.stat().st_mtime_ns for path in (folder / "masks").iterdir()}


def test_a_folder_of_everything(small, tmp_path):
    source, output = tmp_path / "Jürgen 肝脏", tmp_path / "Jürgen 肝脏" / "out"
    for name in ("a/ct.nii.gz", "a/ct.nrrd", "a_ct.nii.gz", "=1+1<b>.mha"):
        saved(small.scan, source / name)
    (source / "broken.nii").write_text("x")
    write_series(small.scan, source / "p1" / "s2")
    write_series(small.scan.crop((slice(0, 9), slice(None), slice(None))), source / "p1" / "s3", SeriesNumber=3)
    write_series(small.scan.crop((slice(25, None), slice(None), slice(None))), source / "p2", StudyInstanceUID="1.2.7")
    write_series(small.scan, source / "deep" / "mr", Modality="MR")
    assert main(["batch", str(source), "-o", str(output), "--workers", "2"]) == 1
    rows = table(output)
    expected = {"broken.nii": "failed", "deep/mr": "failed", "p2": "review", "p1": "ok", "'=1+1<b>.mha": "ok"}
    assert {name: row["status"] for name, row in rows.items()} == {
        **expected,
        **dict.fromkeys(("a/ct.nii.gz", "a/ct.nrrd", "a_ct.nii.gz"), "ok"),
    }
    assert (
        len(written(output)) == 6
        and rows["p1"]["series"].startswith("2 (")
        and rows["p1"]["spacing_mm"] == "3.00 x 3.00 x 5.00"
    )
    mask = lib.read(output / rows["p1"]["output"])
    assert mask.grid.volume_ml(mask.voxels) == pytest.approx(float(rows["p1"]["liver_ml"]), abs=0.1)
    page = (output / "index.html").read_text(encoding="utf-8")
    assert (
        page.index("broken.nii") < page.index("p2<") < page.index("p1<") and "<b>" not in page and "Secret" not in page
    )
    before = written(output)
    lib.batch(source, output)
    assert written(output) == before and table(output) == rows


def test_a_rerun_redoes_what_changed_and_destroys_nothing(small, tmp_path):
    source, output = tmp_path / "in", tmp_path / "out"
    for name in "abcde":
        saved(small.scan, source / f"{name}.nii")
    masks = {row["input"][0]: output / row["output"] for row in lib.batch(source, output)}
    before, old = written(output), masks["d"].read_bytes()
    masks["b"].unlink()
    halved = with_voxels(
        small.labels, (small.labels.voxels > 0).astype(np.uint8) * (np.arange(small.labels.grid.shape[2]) < 35)
    )
    edited = saved(halved, masks["c"]).read_bytes()
    (source / "d.nii").write_text("now broken")
    for name in "ce":
        saved(with_voxels(small.scan, small.scan.voxels + 3), source / f"{name}.nii")
    rows = {row["input"][0]: row for row in lib.batch(source, output)}
    after = written(output)
    assert (
        after[masks["a"].name] == before[masks["a"].name]
        and masks["b"].exists()
        and after[masks["e"].name] != before[masks["e"].name]
    )
    assert masks["c"].read_bytes() == edited and rows["c"]["status"] == "review"
    assert rows["c"]["liver_ml"] == pytest.approx(halved.grid.volume_ml(halved.voxels), abs=0.1)
    assert not masks["d"].exists() and [path.read_bytes() for path in (output / "set-aside").iterdir()] == [old]


def test_a_table_from_a_spreadsheet(small, tmp_path):
    saved(small.scan, tmp_path / "a.nii")
    saved(small.labels, tmp_path / "truth.nii")
    lines = [
        "Cohort;;;",
        "PATH;Reference;Height (cm);Weight",
        "a.nii;truth.nii;170;70,0",
        ";;;",
        "./a.nii;;1,70;70",
        "gone.nii;;;",
        "a.nii;none.nii;;",
    ]
    (tmp_path / "results.csv").write_text("\r\n".join(lines), encoding="utf-8-sig")
    first, metres, gone, again = lib.batch(tmp_path / "results.csv", tmp_path / "out", workers=1)
    assert first["dice"] > 0.93 and first["standard_vauthey_ml"] == pytest.approx(1509.7, abs=0.1)
    assert "Give it in cm" in metres["reasons"] and "does not exist" in gone["reasons"]
    assert again["output"] != first["output"] and "reference could not be used" in again["reasons"]
    with pytest.raises(lib.LiverRandomWalkError, match="replace an input"):
        lib.batch(tmp_path / "results.csv", tmp_path)


def test_a_killed_worker_costs_one_row_which_the_next_run_does(small, tmp_path):
    for name in "abc":
        saved(small.scan, tmp_path / "in" / f"{name}.nii")

    def kill_the_worker_on_its_second_case(stage, done):
        if stage.startswith("1 of"):
            (worker,) = multiprocessing.active_children()
            threading.Timer(0.05, worker.kill).start()

    rows = lib.batch(tmp_path / "in", tmp_path / "out", workers=1, progress=kill_the_worker_on_its_second_case)
    assert [row["status"] for row in rows] == ["ok", "failed", "ok"] and "killed" in rows[1]["reasons"]
    assert [row["status"] for row in lib.batch(tmp_path / "in", tmp_path / "out", workers=1)] == ["ok"] * 3


def test_a_script_needs_no_main_guard(small, tmp_path):
    saved(small.scan, tmp_path / "in" / "a.nii")
    (tmp_path / "script.py").write_text("import LiverRandomWalkLib as lrw\nprint(lrw.batch('in', 'out')[0]['status'])")
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    assert subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, env=environment, text=True) == "ok\n"


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_batch_leaves_no_scan_and_no_worker(small, tmp_path, stop):
    for number in range(6):
        saved(small.scan, tmp_path / "in" / f"{number}.nii.gz")
    (tmp_path / "temporary").mkdir()
    command = [sys.executable, ROOT / "LiverRandomWalkLib", "batch", "in", "-o", "out", "--workers", "2"]
    environment = {**os.environ, "TMPDIR": str(tmp_path / "temporary")}
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        next(line for line in process.stderr if "1 of 6" in line)
        os.killpg(process.pid, stop)
        assert "Traceback" not in process.stderr.read()  # it ends only when every worker has
    assert process.returncode == 128 + stop and 1 <= len(table(tmp_path / "out")) < 6
    assert not [*(tmp_path / "temporary").iterdir(), *tmp_path.rglob(".partial*")]


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_killed_batch_resumes(small, tmp_path):
    for number in range(5):
        saved(small.scan, tmp_path / "in" / f"{number}.nii")
    command = [
        sys.executable,
        ROOT / "LiverRandomWalkLib",
        "batch",
        tmp_path / "in",
        "-o",
        tmp_path / "out",
        "--workers",
        "1",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert "left" in next(line for line in process.stderr if "2 of 5" in line)
        process.kill()
        process.stderr.read()  # ends when the orphaned worker does
    before = written(tmp_path / "out")
    assert [row["status"] for row in lib.batch(tmp_path / "in", tmp_path / "out")] == ["ok"] * 5
    assert 2 <= len(before) < 5 and before.items() <= written(tmp_path / "out").items()


@pytest.fixture
def dask(small, tmp_path):
    """Starts a scheduler on this machine. Gives its address, a function that starts a worker, and the scheduler."""
    pytest.importorskip("distributed")
    for number in range(5):
        saved(small.scan, tmp_path / "in" / f"{number}.nii")
    environment, card = {**os.environ, "PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"}, tmp_path / "scheduler.json"
    local_only, processes = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"], []

    def start(kind, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *local_only, *arguments]
        processes.append(subprocess.Popen(command, env=environment, cwd=tmp_path, stderr=subprocess.DEVNULL))
        return processes[-1]

    try:
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", card)
        wait_for(lambda: card.exists() and card.read_text().strip().endswith("}"))
        address = json.loads(card.read_text())["address"]
        yield address, lambda: start("worker", address, "--nthreads", "1", "--no-nanny"), scheduler
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_dask_batch_says_that_it_waits_and_outlives_its_only_worker(dask, tmp_path):
    address, start_worker, _ = dask
    workers = []

    def progress(stage, done):
        if "waiting for a Dask worker" in stage and len(workers) < 1 + (done > 0):
            workers.append(start_worker())
        if stage.startswith("2 of") and len(workers) == 1:
            workers[0].kill()

    rows = lib.batch(tmp_path / "in", tmp_path / "out", scheduler=address, progress=progress)
    assert [row["status"] for row in rows] == ["ok"] * 5 and len(workers) == 2


def test_a_dead_scheduler_is_named(dask, tmp_path):
    address, start_worker, scheduler = dask
    start_worker()
    with pytest.raises(lib.LiverRandomWalkError, match="scheduler was lost"):
        lib.batch(
            tmp_path / "in", tmp_path / "out", scheduler=address, progress=lambda _, done: done and scheduler.kill()
        )
    assert {row["status"] for row in table(tmp_path / "out").values()} == {"ok"}
