"""Doing one row of a batch. Local and Dask workers both call `process`."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

from ...core.errors import InputError, LiverRandomWalkError
from ...core.options import Options
from ...core.result import FAILED, Finding, Result
from ...core.volume import Volume
from ...io.atomic import replacing
from ...io.images import read
from ...measurement.clinical import Patient
from ...measurement.volumetry import measure
from ...preprocess.hounsfield import calibrated
from ...report.slices import overview
from ..case import Session
from ..evaluation import evaluate
from ..export import write
from ..saved import result_of
from .ledger import Entry
from .task import Row, Task

_KEPT = "This mask was changed after the batch wrote it. It was kept, and the figures are its own."


def process(values: dict[str, Any]) -> Row:
    """Never raises: whatever goes wrong costs this row alone."""
    task = Task(**values)
    try:
        entry = Entry(task)
        try:
            row = _row(task, entry)
        except InputError as error:
            row = failed_row(task, str(error))
        entry.finish(row)
        return row
    except Exception as error:  # not entered as finished, so the next run tries again
        known = isinstance(error, LiverRandomWalkError)
        return failed_row(
            task, str(error) if known else f"The case stopped with {type(error).__name__}. Run the batch again."
        )


def failed_row(task: Task, reason: str) -> Row:
    """An old mask beside a failed row would pass for its result, so it is set aside."""
    try:
        Entry(task).set_mask_aside()
    except OSError:
        reason += " Its old mask could not be moved; do not use it."
    return {
        "input": task.input,
        "status": FAILED,
        "reasons": reason,
        "method": task.options["method"],
        "path": task.path,
    }


def _row(task: Task, entry: Entry) -> Row:
    if task.problem:
        raise InputError(task.problem)
    patient = Patient(task.height_cm, task.weight_kg)
    scan = calibrated(read(task.path, task.series, files=[Path(file) for file in task.files]))
    result = None if entry.mask_was_changed() else Session(scan, Options(**task.options)).result()
    if result is not None and result.mask is None:
        raise InputError(" ".join(result.reasons))
    if result is None or not _saved(result, entry):
        result = _with_finding(result_of(scan, task.mask), _KEPT)
    with replacing(task.thumbnail) as partial:
        overview(scan, result.cropped(), width=150, axial=2, columns=4).save(partial, quality=85)
    scores: dict[str, Any] = {}
    if task.reference:
        try:
            scores = evaluate(result, task.reference).summary()
        except InputError as error:
            result = _with_finding(result, f"The reference could not be used. {error.__cause__ or error}")
    return {
        **_figures(task, scan, result, patient),
        **{name: value and round(value, 4) for name, value in scores.items()},
    }


def _saved(result: Result, entry: Entry) -> bool:
    """False if someone changed the old mask while the new one was being made."""
    fresh = entry.path.with_name(f"{entry.task.name}.nii.gz")
    write(result, fresh)
    if entry.mask_was_changed():
        fresh.unlink()
        return False
    entry.place_mask(fresh)
    return True


def _with_finding(result: Result, text: str) -> Result:
    return dataclasses.replace(result, findings=(*result.findings, Finding(text)))


def _figures(task: Task, scan: Volume, result: Result, patient: Patient) -> Row:
    volumes = measure(scan, result, patient)
    return {
        **{name: round(value, 2) if isinstance(value, float) else value for name, value in vars(volumes).items()},
        "input": task.input,
        "output": task.mask.relative_to(task.folder).as_posix(),
        "status": result.status,
        "reasons": " ".join(result.reasons),
        "liver_ml": round(volumes.total_ml, 1),
        "lesion_candidates": None if result.lesions is None else sum(item.candidate for item in result.lesions),
        "series": scan.series and scan.series.name,
        "spacing_mm": scan.grid.spacing_text,
        "method": result.method,
        "model_version": result.model_version,
        "notes": " ".join(result.notes),
        "path": str(scan.series.files[0])
        if task.files and scan.series
        else task.path,  # a folder may hold other studies
        "chosen_series": task.series,
        "thumbnail": task.thumbnail.relative_to(task.folder).as_posix(),
    }
