"""The batch as a whole."""

from __future__ import annotations

import dataclasses
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path

from .. import __version__
from ..core.errors import InputError, OutputError
from ..core.formats import PathLike, image_format, suffix_of
from ..core.options import METHODS, Options, groups_of
from ..core.progress import Progress, silent
from ..core.threads import core_count
from ..io.atomic import digest_of, unwinding_on_termination
from ..io.images import check_exists, files_of, header_of
from ..io.models import load_model
from ..io.paths import files_in, is_zip, resolved, stamp
from .folders import FolderSearch
from .ledger import Entry, entries_in, offer_entries
from .local import run_locally
from .results import ResultFiles, with_own_columns
from .table import tasks_in_table
from .task import Row, Task

_MAX_DEFAULT_WORKERS = 4
_SAVE_SECONDS = 5


class Rows(list[Row]):
    """The rows of a batch. `skipped` gives the reason for each thing in its source that is in none of them."""

    skipped: dict[str, str]


def batch(
    source: PathLike,
    output: PathLike,
    *,
    method: str = Options.method,
    lesions: bool = False,
    structures: str | Iterable[str] = (),
    model: PathLike | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    approvals: Mapping[str, str] | None = None,
    progress: Progress | None = None,
) -> Rows:
    """Segment every scan in a folder or a CSV table, doing only what is missing or has changed.

    Returns the rows of `results.csv`. `overwrite` replaces a table or page that is not as the batch
    left it, and never a corrected mask. `approvals` names the reviewer of each case to approve, by its id or input.
    """
    progress = progress or silent
    source, folder = resolved(source), resolved(output)
    options = Options(method, lesions, model and str(resolved(model)), alpha, beta, groups_of(structures))
    model_version = load_model(model, method).version if "model" in METHODS[method].options else ""
    check_exists(source)
    if folder.exists() and not folder.is_dir():
        raise OutputError("The output is a file. Give a folder.")
    entries = {entry.name: entry for entry in entries_in(folder)}
    files = ResultFiles(folder, source, overwrite, list(entries.values()))
    tasks, skipped = _cases_of(source, folder, progress)
    for task in tasks:
        task.folder, task.options = str(folder), dataclasses.asdict(options)
        task.signature = _signature(task, model_version)
    offer_entries(list(entries.values()), tasks)
    if approvals:
        from .approval import record_approvals

        record_approvals(approvals, tasks, entries)
    done = {task.name: row for task in tasks if (row := _finished_row(task, entries))}
    waiting = [task for task in tasks if task.name not in done]

    def saved() -> Rows:
        rows = Rows(with_own_columns(task, done[task.name]) for task in tasks if task.name in done)
        rows.skipped = skipped
        files.save(tasks, rows, skipped)
        return rows

    def report(remark: str) -> None:
        progress(f"{len(done)} of {len(tasks)} cases done, {remark}", len(done) / len(tasks))

    if scheduler and waiting:
        from .cluster import run_on_cluster

        outcomes = run_on_cluster(waiting, scheduler, source, report)
    else:
        outcomes = run_locally(waiting, workers or min(core_count(), _MAX_DEFAULT_WORKERS))
    saved()
    report(f"{len(waiting)} to do")
    started = saved_at = time.monotonic()
    with unwinding_on_termination():
        try:
            with closing(outcomes):
                for count, (task, row) in enumerate(outcomes, 1):
                    done[task.name] = row
                    if time.monotonic() - saved_at > _SAVE_SECONDS:
                        with suppress(OutputError):  # on Windows, a table that is open in a spreadsheet is locked
                            saved()
                        saved_at = time.monotonic()
                    report(f"about {_duration((time.monotonic() - started) / count * (len(waiting) - count))} left")
        finally:
            rows = saved()
    return rows


def _cases_of(source: Path, folder: Path, progress: Progress) -> tuple[list[Task], dict[str, str]]:
    if source.is_dir():
        search = FolderSearch(source, folder, progress)
        tasks, skipped = search.tasks, search.skipped
    elif suffix_of(source) in (".csv", ".tsv", ".txt"):
        tasks, skipped = tasks_in_table(source), {}
    else:
        raise InputError("A batch starts from a folder, or from a table saved as CSV.")
    if not tasks:
        raise InputError("There are no scans to segment: no NIfTI, NRRD or MetaImage file, DICOM study or table row.")
    return tasks, skipped


def _signature(task: Task, model_version: str) -> str:
    if task.problem:
        return ""
    path = header_of(Path(task.path))
    if os.path.isdir(path):
        files = [path / name for name in task.files] or files_in(path)
    elif image_format(path) or not os.path.isfile(path) or is_zip(path):
        files = files_of(path)
    else:  # a DICOMDIR stands for its disc, and any other DICOM file for its series
        files = files_in(path.parent) if path.name.upper() == "DICOMDIR" else sorted(path.parent.glob("[!.]*"))
    references = files_of(Path(task.reference)) if task.reference else []
    settings = dataclasses.replace(task, folder="", columns={})
    return digest_of(repr((stamp(files), stamp(references), settings, model_version, __version__)).encode())


def _finished_row(task: Task, entries: dict[str, Entry]) -> Row | None:
    offered = [entries[name] for name in task.entries]
    for entry in offered:
        is_best = entry is next(other for other in offered if other.fingerprint == entry.fingerprint)
        if is_best and task.signature and entry.signature == task.signature and entry.measured == entry.mask_digest():
            return entry.row
    return None


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
