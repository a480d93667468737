"""The batch as a whole."""

from __future__ import annotations

import dataclasses
import hashlib
import os
import time
from contextlib import closing, suppress
from pathlib import Path

from ... import __version__
from ...core.errors import OutputError
from ...core.formats import PathLike, image_format
from ...core.options import Options
from ...core.progress import Progress, silent
from ...io.atomic import check_output, replacing
from ...io.folders import files_in, stamp
from ...io.images import files_of
from ...io.model_files import load_model
from ...io.tables import write_table
from ...report.cohort import cohort_page
from .discover import find_tasks
from .ledger import Entry
from .local import run_locally
from .task import Row, Task

RESULTS, PAGE = "results.csv", "index.html"
COLUMNS = (
    "input",
    "output",
    "status",
    "reasons",
    "liver_ml",
    "lower_bound",
    "lesion_candidates",
    "candidate_ml",
    "mean_hu",
    "sd_hu",
    "craniocaudal_mm",
    "bsa_mosteller_m2",
    "standard_vauthey_ml",
    "standard_urata_ml",
    "reference_ml",
    "dice",
    "voe",
    "rvd",
    "asd_mm",
    "hd95_mm",
    "msd_mm",
    "sliver07",
    "series",
    "spacing_mm",
    "method",
    "model_version",
    "notes",
)
_MAX_DEFAULT_WORKERS = 4
_SAVE_SECONDS = 5


def batch(
    source: PathLike,
    output: PathLike,
    *,
    method: str = Options.method,
    lesions: bool = False,
    model: PathLike | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> list[Row]:
    """Segment every scan in a folder or a CSV table, doing only what is missing or has changed.

    Returns the rows of `results.csv`.
    """
    progress = progress or silent
    source, folder = Path(source).expanduser().absolute(), Path(output).expanduser().absolute()
    options = Options(method, lesions, model and str(Path(model).expanduser().absolute()), alpha, beta)
    version = "" if method == "anatomy" else load_model(model, method).version
    if folder.exists() and not folder.is_dir():
        raise OutputError("The output is a file. Give a folder.")
    check_output(folder / RESULTS, [source])
    tasks = find_tasks(source, folder, progress)
    for task in tasks:
        task.folder, task.options = str(folder), dataclasses.asdict(options)
        task.signature = _signature(task, version)
    rows = {task.name: row for task in tasks if (row := Entry(task).finished_row())}
    waiting = [task for task in tasks if task.name not in rows]
    _save(tasks, rows, folder)
    if scheduler and waiting:
        from .cluster import run_on_cluster

        outcomes = run_on_cluster(waiting, scheduler, source)
    else:
        outcomes = run_locally(waiting, workers or min(os.cpu_count() or 1, _MAX_DEFAULT_WORKERS))
    started = saved = time.monotonic()
    progress(f"{len(rows)} of {len(tasks)} cases done", len(rows) / len(tasks))
    try:
        with closing(outcomes):
            for count, (task, row) in enumerate(outcomes, 1):
                rows[task.name] = row or _lost(task)
                now = time.monotonic()
                if now - saved > _SAVE_SECONDS:
                    with suppress(OutputError):  # on Windows, a table that is open in a spreadsheet is locked
                        _save(tasks, rows, folder)
                    saved = time.monotonic()
                left = _duration((now - started) / count * (len(waiting) - count))
                progress(f"{len(rows)} of {len(tasks)} cases done, about {left} left", len(rows) / len(tasks))
    finally:
        _save(tasks, rows, folder)
    return [rows[task.name] for task in tasks]


def _signature(task: Task, model_version: str) -> str:
    path = Path(task.path)
    files = [Path(file) for file in task.files] or (files_in(path) if path.is_dir() else files_of(path))
    if not image_format(path) and path.is_file():
        files = files_in(path.parent)  # one DICOM file stands for its series
    facts = (
        stamp(files),
        stamp(files_of(task.reference) if task.reference else []),
        dataclasses.replace(task, folder=""),
    )
    return hashlib.sha256(repr((facts, model_version, __version__)).encode()).hexdigest()


def _lost(task: Task) -> Row:
    from .work import failed_row

    return failed_row(task, "The worker stopped on this case, perhaps for lack of memory. Run the batch again.")


def _save(tasks: list[Task], rows: dict[str, Row], folder: Path) -> None:
    done = [rows[task.name] for task in tasks if task.name in rows]
    write_table(folder / RESULTS, COLUMNS, done)
    with replacing(folder / PAGE) as partial:
        partial.write_bytes(cohort_page(done, len(tasks)).encode("utf-8", "replace"))


def _duration(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 90
        else f"{seconds / 60:.0f} min"
        if seconds < 5400
        else f"{seconds / 3600:.1f} h"
    )
