"""Approving cases of a batch without Slicer."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence

from ..case.export import write
from ..case.saved import read_result
from ..case.scans import read
from ..core.errors import InputError
from ..imaging.hounsfield import calibrated
from .ledger import Entry, fingerprint_of
from .task import Task


def record_approvals(approvals: Mapping[str, str], tasks: Sequence[Task], entries: Mapping[str, Entry]) -> None:
    """Put each case's reviewer in its mask as it is now, which is the one that they have seen."""
    chosen = {case: _task_and_entry(case, tasks, entries) for case in approvals}
    for case, (task, entry) in chosen.items():
        scan = calibrated(read(task.path, entry.series, files=task.files))
        if not entry.is_of(task, fingerprint_of(scan)):
            raise InputError(f"The scan of '{case}' has changed since. Run the batch, and check its new result.")
        result = read_result(scan, entry.mask).approved_by(approvals[case])
        write(dataclasses.replace(result, sources=scan.sources), entry.mask, overwrite=True)


def _task_and_entry(case: str, tasks: Sequence[Task], entries: Mapping[str, Entry]) -> tuple[Task, Entry]:
    named = [task for task in tasks if (task.id or task.input) == case]
    if len(named) != 1:
        raise InputError(f"{len(named)} cases are named '{case}'. Give one case's id or, if it has none, its input.")
    offered = (entries[name] for name in named[0].entries)
    entry = next((entry for entry in offered if entry.is_at(named[0]) and entry.mask.exists()), None)
    if entry is None:
        raise InputError(f"'{case}' has no mask to approve. Run the batch, and look at its result first.")
    return named[0], entry
