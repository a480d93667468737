import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.cli.main import main
from LiverRandomWalkLib.networks import unet
from Testing.helpers import run, saved

ROOT = Path(__file__).parents[2]


def test_the_demo(tmp_path, capsys):
    assert main(["demo", "-o", str(tmp_path)]) == 0
    code, metrics = run(capsys, "evaluate", tmp_path / "phantom-liver.nii.gz", tmp_path / "phantom-truth.nii.gz")
    assert code == 0 and metrics["dice"] > 0.95 and metrics["asd_mm"] < 2
    assert (np.array(Image.open(tmp_path / "phantom-overlay.png")) == (255, 110, 60)).all(axis=2).sum() > 1000


@pytest.mark.parametrize("start", [["-m", "LiverRandomWalkLib"], [str(ROOT / "LiverRandomWalkLib")]])
def test_json_is_alone_on_standard_output_and_failure_has_no_traceback(tmp_path, start):
    (tmp_path / "a.nii.gz").write_text("not a scan")
    done = subprocess.run(
        [sys.executable, *start, "segment", tmp_path / "a.nii.gz", "-o", tmp_path / "b.nii", "--json"],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and done.stdout.startswith('{"status": "failed"') and done.stdout.count("\n") == 1
    assert "Traceback" not in done.stderr and not (tmp_path / "b.nii").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        "-o a.nii",
        "-o link.nii",
        "-o b.png",
        "-o b.nii --format seg",
        "-o b.nii --alpha 0.5",
        "-o b.nii --method other",
        "",
    ],
)
def test_wrong_usage_exits_with_2_and_touches_nothing(tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    Path("a.nii").write_text("scan")
    os.link("a.nii", "link.nii")
    with pytest.raises(SystemExit) as stop:
        main(["segment", "a.nii", *arguments.split()])
    assert stop.value.code == 2 and Path("a.nii").read_text() == "scan" and len(os.listdir()) == 2


def test_python_never_writes_over_its_input_either(phantom, tmp_path):
    path = saved(phantom.scan, tmp_path / "a.nii")
    with pytest.raises(lib.LiverRandomWalkError, match="replace an input"):
        lib.write(lib.segment(path), path)


def test_the_same_input_gives_the_same_mask_and_is_not_changed(phantom, result, monkeypatch):
    monkeypatch.setattr(unet, "run", unet.run.__wrapped__)  # the nets run again, and give no cached answer
    voxels = phantom.scan.voxels.copy()
    voxels.flags.writeable = False
    assert np.array_equal(
        lib.segment(lib.Volume(voxels, phantom.scan.grid), lesions=True).mask.voxels, result.mask.voxels
    )


@pytest.mark.parametrize("name", ["ircad_17", "chaos_03"])
def test_accuracy_on_the_test_scans(data, segmenting, capsys, name):
    outcome = segmenting(data / "test" / name / "ct.nii.gz")
    assert run(capsys, "evaluate", outcome.path, data / "test" / name / "labels.nii.gz")[1]["dice"] > 0.955
    assert lib.read(outcome.path).grid.header == lib.read(data / "test" / name / "ct.nii.gz").grid.header


def blocks(language):
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    return [
        (page.name, block)
        for page in pages
        for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    ]


@pytest.fixture
def examples(phantom, tmp_path, monkeypatch):
    """A folder with the files that the docs' examples name."""
    from Testing.dicom_files import write_series

    pytest.importorskip("highdicom")
    monkeypatch.chdir(tmp_path)
    saved(phantom.scan, tmp_path / "ct.nii.gz")
    saved(phantom.scan, tmp_path / "scans" / "ct.nii.gz")
    saved(phantom.labels, tmp_path / "reference.nii.gz")
    saved(lib.Volume(np.zeros_like(phantom.labels.voxels), phantom.scan.grid), tmp_path / "edits.nii.gz")
    write_series(phantom.scan, tmp_path / "dicom")
    Path("cases.csv").write_text("path,reference,height,weight\nct.nii.gz,reference.nii.gz,170,70\n")
    Path("cut.mrk.json").write_text(
        '{"markups": [{"type": "Plane", "center": [-50, 0, 0], "normal": [1, 0, 0], "controlPoints": [{}]}]}'
    )


def test_the_documented_commands_run(examples):
    lines = [
        line
        for _, block in blocks("sh")
        for line in block.replace("\\\n", " ").splitlines()
        if line.startswith("liver-random-walk ")
    ]
    commands = [
        words[1:]
        for words in (shlex.split(line, comments=True) for line in dict.fromkeys(lines))
        if not {"train", "--scheduler"} & set(words)
    ]
    assert len(commands) >= 8
    for words in commands:
        assert main(words) == 0, words


def test_the_documented_python_runs(examples):
    namespace = {}
    for page, block in blocks("python"):
        if page == "python.md" and "slicer" not in block:
            exec(block, namespace)
    assert namespace["metrics"].dice > 0.95


def test_the_docs_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_commands_own_threads_give_the_same_masks_as_one_thread(phantom, tmp_path):
    scan, free = saved(phantom.scan, tmp_path / "ct.nii"), {n: v for n, v in os.environ.items() if "_THREADS" not in n}
    for name, limits in (("free", {}), ("one", {"OMP_NUM_THREADS": "1"})):
        command = [sys.executable, Path(lib.__file__).parent, "segment", scan, "-o", tmp_path / f"{name}.nii"]
        subprocess.run([*command, "--structures", "all"], env=free | limits, check=True, capture_output=True)
    for part in ("", "_veins", "_segments"):
        first, second = (lib.read(tmp_path / f"{name}{part}.nii").voxels for name in ("free", "one"))
        assert first.any() and np.array_equal(first, second)
