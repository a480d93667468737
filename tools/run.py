"""Set up a private environment, then run the tests or any subcommand in it. It needs only Python.

python tools/run.py demo
python tools/run.py segment ct.nii.gz -o liver.nii.gz
python tools/run.py test [pytest's arguments]
"""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).absolute().parents[1]
_EXTRAS = {"test": "test", "train": "train", "benchmark": "benchmark"}


def environment(folder: str, extras: str) -> str:
    """The Python of an environment that holds this checkout with these extras."""
    home = ROOT / folder
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(home, with_pip=True)
    marker = home / f"installed-{extras}-{hashlib.sha256((ROOT / 'pyproject.toml').read_bytes()).hexdigest()[:12]}"
    if not marker.exists():
        print(f"Installing into {folder}; this happens once.", file=sys.stderr)
        if sys.version_info < (3, 10):
            subprocess.run(
                [str(python), "-m", "pip", "install", "--quiet", "--upgrade", "pip"], stdout=sys.stderr, check=True
            )
        subprocess.run(
            [str(python), "-m", "pip", "install", "--quiet", "-e", f"{ROOT}[{extras}]"], stdout=sys.stderr, check=True
        )
        marker.touch()
    return str(python)


def main(arguments: list[str]) -> int:
    command, rest = (arguments or ["--help"])[0], arguments[1:]
    if command == "test-slicer":  # slicer-core pins its own VTK
        return subprocess.call(
            [environment(".venv-slicer", "slicer-test"), "-m", "pytest", "Testing/in_slicer", *rest], cwd=ROOT
        )
    python = environment(".venv", _EXTRAS.get(command, "mesh,dicom"))
    if command == "test":
        return subprocess.call([python, "-m", "pytest", *rest], cwd=ROOT)
    if command == "benchmark":
        return subprocess.call([python, "-m", "benchmarks", *rest], cwd=ROOT)
    return subprocess.call([python, "-m", "LiverRandomWalkLib", command, *rest])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
