"""No command destroys an input or someone's work, or leaves half a file."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.cli.main import main
from Testing.dicom_files import write_series
from Testing.helpers import run, saved, with_voxels

ROOT = Path(__file__).parents[2]
#: Each way to write a file: its command, the file, and a package that it needs.
WRITERS = {
    **{
        suffix: (f"export dicom mask.nii -o out{suffix}", f"out{suffix}", "numpy")
        for suffix in (".nii", ".nii.gz", ".nrrd", ".seg.nrrd", ".mha")
    },
    "stl": ("export dicom mask.nii -o out.stl", "out.stl", "vtk"),
    "seg": ("export dicom mask.nii -o out.dcm", "out.dcm", "highdicom"),
    "rtstruct": ("export dicom mask.nii -o out.dcm --format rtstruct", "out.dcm", "numpy"),
    "segment": ("segment dicom -o out.nii.gz", "out.nii.gz", "numpy"),
    "report": ("report dicom mask.nii -o out.html", "out.html", "numpy"),
    "batch": ("batch dicom -o out --workers 1", "out/index.html", "numpy"),
    "demo": ("demo -o out", "out/phantom.nii.gz", "numpy"),
    "train": ("train table.csv --method texture -o out.npz", "out.npz", "sklearn"),
}
#: Runs a command up to the write of the named file. There it forks for each fault, which strikes during that write.
FAULTS = """
import json, os, resource, signal, sys
from pathlib import Path
from LiverRandomWalkLib.cli.main import main
from LiverRandomWalkLib.io.atomic import Output

target, arguments, write, outcomes = Path(sys.argv[1]), sys.argv[2:], Output.write, {}

def faulty(output, content):
    if output.path.name != target.name:
        return write(output, content)
    Output.write = write
    for fault in ("full", "SIGINT", "SIGTERM", "SIGKILL"):
        if not os.fork():
            if fault == "full":
                resource.setrlimit(resource.RLIMIT_FSIZE, (len(content) - 1,) * 2)
            else:
                os.fsync = lambda _: os.kill(os.getpid(), getattr(signal, fault))
            return write(output, content)
        code = os.waitstatus_to_exitcode(os.wait()[1])
        litter = [*Path().rglob(".partial*"), *Path("temporary").iterdir()]
        outcomes[fault] = code, target.read_text(), len(litter)
    print(json.dumps(outcomes), flush=True)
    os._exit(0)

signal.signal(signal.SIGINT, signal.default_int_handler)
Output.write = faulty
sys.exit(main(arguments))
"""


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, phantom = tmp_path_factory.mktemp("inputs"), lib.make_phantom((6, 4, 4))
    write_series(phantom.scan, folder / "dicom")
    saved(phantom.scan, folder / "ct.nii")
    saved(phantom.labels, folder / "mask.nii")
    (folder / "table.csv").write_text("ct,labels\nct.nii,mask.nii\n")
    (folder / "temporary").mkdir()
    return folder


@pytest.fixture(autouse=True)
def here(inputs, tmp_path, monkeypatch):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=WRITERS)
def writer(request):
    command, name, package = WRITERS[request.param]
    pytest.importorskip(package)
    Path(name).parent.mkdir(exist_ok=True)
    return command.split(), Path(name)


def exit_code(arguments):
    try:
        return main(arguments)
    except SystemExit as stop:
        return stop.code


def test_only_its_own_unchanged_output_is_replaced(writer, capsys):
    arguments, output = writer
    output.write_text("someone's work")
    assert exit_code(arguments) and output.read_text() == "someone's work" and "--overwrite" in capsys.readouterr().err
    assert exit_code([*arguments, "--overwrite"]) == 0 and exit_code(arguments) == 0
    changed = bytearray(output.read_bytes())
    changed[len(changed) // 2] ^= 1
    output.write_bytes(changed)
    assert exit_code(arguments) and output.read_bytes() == changed


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork and POSIX signals")
def test_a_full_disk_or_a_signal_during_the_write_leaves_the_old_file(writer):
    arguments, output = writer
    output.write_text("old")
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "TMPDIR": "temporary", "OMP_NUM_THREADS": "1"}
    printed = subprocess.check_output(
        [sys.executable, "-c", FAULTS, output, *arguments, "--overwrite"], env=environment
    )
    assert json.loads(printed.splitlines()[-1]) == {
        "full": [1, "old", 0],
        "SIGINT": [130, "old", 0],
        "SIGTERM": [143, "old", 0],
        "SIGKILL": [-signal.SIGKILL, "old", 1],
    }
    assert main([*arguments, "--overwrite"]) == 0 and not list(Path().rglob(".partial*"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the size of files")
@pytest.mark.parametrize("missing", [1, 9, 700])
@pytest.mark.parametrize("suffix", [".nrrd", ".mha"])
def test_a_file_that_is_cut_short_is_noticed(result, suffix, missing):
    import resource

    lib.write(result, f"out{suffix}")
    whole, limits = Path(f"out{suffix}").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(whole) - missing, limits[1]))
    try:
        with pytest.raises(lib.OutputError, match=r"no room|free space"):
            lib.write(result, f"out{suffix}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert Path(f"out{suffix}").read_bytes() == whole


@pytest.mark.parametrize("output", ["new/../ct.nii", "link/ct.nii", "alias.nii", "~/ct.nii"])
def test_no_name_of_an_input_is_written_to_even_with_overwrite(output, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("link").symlink_to(tmp_path)
    Path("alias.nii").symlink_to("ct.nii")
    before = Path("ct.nii").read_bytes()
    assert exit_code(["segment", "ct.nii", "-o", output, "--overwrite"]) == 2
    with pytest.raises(lib.OutputError, match="replace an input"):
        lib.write(lib.segment("ct.nii"), output, overwrite=True)
    assert Path("ct.nii").read_bytes() == before


def test_seeds_masks_and_references_are_inputs_too():
    scan = lib.read("ct.nii")
    seeds = saved(with_voxels(scan, (scan.voxels > 10_000).astype("u1")), Path("seeds.nii"))
    with pytest.raises(lib.OutputError, match="replace an input"):
        lib.write(lib.segment(scan, seeds=seeds), seeds, overwrite=True)
    shutil.copy("mask.nii", "reference.nii")
    for name in ("mask", "reference"):
        os.link(f"{name}.nii", f"{name}.html")
        with pytest.raises(lib.OutputError, match="replace an input"):
            lib.write_report(scan, "mask.nii", f"{name}.html", reference="reference.nii", overwrite=True)


def test_an_automatic_mask_does_not_replace_an_exported_correction(capsys):
    assert main(["export", "ct.nii", "mask.nii", "-o", "out.nii.gz"]) == 0
    assert exit_code(["segment", "ct.nii", "-o", "out.nii.gz"]) == 2 and "corrections" in capsys.readouterr().err


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_a_private_file_stays_private(result):
    lib.write(result, "out.nii.gz")
    os.chmod("out.nii.gz", 0o600)
    lib.write(result, "out.nii.gz")
    assert os.stat("out.nii.gz").st_mode & 0o777 == 0o600


def test_a_source_that_has_gone_is_named_as_the_cause():
    result = lib.segment("dicom")
    shutil.rmtree("dicom")
    with pytest.raises(lib.OutputError, match="source series can no longer be read"):
        lib.write(result, "out.dcm", format="rtstruct")


def test_a_crash_leaves_a_log_that_names_no_patient(monkeypatch, capsys, tmp_path):
    def crash(*arguments):
        raise KeyError(f"no slice in {tmp_path}/{'terceS'[::-1]}")

    monkeypatch.setattr("LiverRandomWalkLib.case.session.calibrated", crash)
    monkeypatch.setattr("tempfile.tempdir", "temporary")
    code, printed = run(capsys, "segment", "ct.nii", "-o", "out.nii")
    (log,) = Path("temporary").iterdir()
    assert code == 1 and "KeyError" in printed["reasons"][0] and log.name in printed["reasons"][0]
    assert "in crash" in log.read_text() and "Secret" not in log.read_text()
    main(["segment", "ct.nii", "-o", "out.nii", "--verbose"])
    logged = capsys.readouterr().err
    assert "fused on (42, 70, 90) voxels" in logged and "in crash" in logged and "Secret" not in logged
