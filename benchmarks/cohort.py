"""A batch of 200 cases that is killed and restarted, and how two workers compare with one."""

from __future__ import annotations

import csv
import itertools
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from .scans import markdown
from .timing import COMMAND, process

CASES = 200


def _linked(folder: Path, scans: Iterable[Path], count: int) -> Path:
    folder.mkdir()
    for number, scan in zip(range(count), itertools.cycle(scans)):
        (folder / f"{number:03}.nii.gz").symlink_to(scan)
    return folder


def _group_mb(group: int) -> float:
    sizes = subprocess.run(["ps", "-o", "rss=", "-g", str(group)], capture_output=True, text=True).stdout
    return sum(map(int, sizes.split())) * 1024 / 1e6


def _watched(source: Path, output: Path, kill_after: int | None) -> list[float]:
    """The memory of the batch and its workers after each case."""
    command, memory = [*COMMAND, "batch", str(source), "-o", str(output), "--workers", "2"], []
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as batch:
        for line in batch.stderr or ():
            if "left" in line:
                memory.append(_group_mb(batch.pid))
            if len(memory) == kill_after:
                os.killpg(batch.pid, signal.SIGKILL)
                break
    return memory


def run(data: Path, output: Path) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = _linked(folder / "many", sorted(data.glob("unlabelled/*/*.nii.gz")), CASES)
        first, second = _watched(source, folder / "out", 50), _watched(source, folder / "out", None)
        with (folder / "out" / "results.csv").open(encoding="utf-8") as stream:
            whole = sum((folder / "out" / row["output"]).is_file() for row in csv.DictReader(stream))
        full = _linked(folder / "full", sorted(data.glob("test/*/ct.nii.gz")), 24)
        one, two = (process(*COMMAND, "batch", full, "-o", folder / f"by{n}", "--workers", n)[0] for n in (1, 2))
    third = len(second) // 3
    peaks_mb = [f"{max(second[n * third : (n + 1) * third]):.0f}" for n in range(3)]
    rows: list[list[object]] = [
        ["cases done before the kill", len(first)],
        ["cases done after the restart", len(second)],
        [f"rows with a mask, of {CASES}", whole],
        ["peak MB of all processes, first third of the second run", peaks_mb[0]],
        ["in its last third", peaks_mb[2]],
        ["scans an hour, one worker", f"{24 * 3600 / one:.0f}"],
        ["scans an hour, two workers", f"{24 * 3600 / two:.0f}"],
    ]
    return markdown(["batch", "measured"], rows)
