"""Clocks for calls and for whole processes. Memory is read as Linux reports it."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from typing import Callable

import numpy as np

from .scans import ROOT

#: Each figure is the median of so many runs, between which everything else is run too.
ROUNDS = 3
COMMAND = (sys.executable, str(ROOT / "LiverRandomWalkLib"))
# A child's peak memory starts from its parent's, so a small parent stands in between.
_MEASURE = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, status)
"""


def seconds(call: Callable[[], object], repeats: int = 1) -> float:
    """The median."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def process(*command: object) -> tuple[float, float]:
    """Seconds and peak megabytes of a command, which must succeed. Python may keep its compiled modules."""
    arguments = [sys.executable, "-c", _MEASURE, *map(str, command)]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    taken, peak_mb, status = map(float, subprocess.check_output(arguments, env=environment).split())
    if status:
        raise RuntimeError(f"This command failed: {command}")
    return taken, peak_mb
