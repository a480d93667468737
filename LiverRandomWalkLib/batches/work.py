"""Doing one row of a batch. Local and Dask workers both call `process`."""

from __future__ import annotations

import dataclasses
import io
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..analysis.clinical import Patient
from ..analysis.volumetry import Volumetry, measure
from ..case.export import encode
from ..case.planning import evaluate
from ..case.saved import read_result
from ..case.scans import read
from ..case.session import Session
from ..core.errors import InputError, LiverRandomWalkError, OutputError, reason_of, traceback_of
from ..core.options import Options
from ..core.result import Result
from ..core.volume import Volume
from ..imaging.hounsfield import calibrated
from ..io.atomic import Output, digest_of
from ..io.masks import beside
from ..report.slices import contact_sheet
from .ledger import LOGS, MASKS, Entry, fingerprint_of, free_name
from .task import Row, Task, failed_row

_UNRELATED_DICE = 0.5
_KEPT = "This mask was changed after the batch wrote it. It was kept, and the figures are its own."


def process(task: Task) -> Row:
    """The task's row. Whatever goes wrong costs this row alone, and the next run tries it again."""
    try:
        return _row(task)
    except LiverRandomWalkError as error:
        return failed_row(task, str(error))
    except Exception as error:
        reason = reason_of(error)
        with suppress(OutputError):
            log = Output(Path(task.folder, LOGS, f"{task.name}.log"), overwrite=True)
            log.write(traceback_of(error).encode("utf-8", "replace"))
            reason += f" The details are in {LOGS}/{log.path.name}."
        return failed_row(task, reason)


def _row(task: Task) -> Row:
    if task.problem:
        raise InputError(task.problem)
    patient = Patient(task.height_cm, task.weight_kg)
    offered = [Entry.load(Path(task.folder), name) for name in task.entries]
    try:
        scan = _scan(task, offered)
    except InputError:
        for earlier in offered:
            if earlier.is_at(task) and earlier.case == task.name:
                earlier.set_automatic_mask_aside()
        raise
    entry = _entry(task, offered, scan)
    result = _result(task, entry, scan)
    if not result.segmentation:
        entry.set_automatic_mask_aside()
        row = failed_row(task, " ".join(result.reasons))
    else:
        row = _figures(task, entry, scan, result, patient)
    for other in offered:
        if other.name != entry.name and other.is_at(task) and other.is_corrected():
            row["notes"] = f"{row.get('notes', '')} An earlier correction is kept: {MASKS}/{other.mask.name}."
    entry.signature, entry.row = task.signature, row
    entry.save()
    return row


def _scan(task: Task, offered: list[Entry]) -> Volume:
    """The scan in Hounsfield units. A corrected case stays with its series, even if a better one has come."""
    corrected = [entry for entry in offered if entry.series and entry.is_at(task) and entry.is_corrected()]
    if corrected and task.series is None:
        with suppress(InputError):
            scan = calibrated(read(task.path, corrected[0].series, files=task.files))
            if corrected[0].is_of(task, fingerprint_of(scan)):
                return scan
    return calibrated(read(task.path, task.series, files=task.files))


def _entry(task: Task, offered: list[Entry], scan: Volume) -> Entry:
    """The entry of this very scan, under the task's name."""
    fingerprint = fingerprint_of(scan)
    earlier = next((entry for entry in offered if entry.is_of(task, fingerprint)), None)
    replaced = [old for old in offered if old.case == task.name and old.is_at(task) and not old.is_corrected()]
    if earlier is not None and earlier.case == task.name:
        entry = earlier
    elif earlier is None and replaced:  # another scan has taken this one's path
        entry = replaced[0]
        entry.set_automatic_mask_aside()
    else:
        entry = Entry(Path(task.folder), free_name(task), task.name, written=earlier.written if earlier else [])
    entry.path, entry.study, entry.fingerprint = task.path, task.study, fingerprint
    entry.series, entry.signature = scan.series.number if scan.series else None, ""
    if earlier is not None and earlier is not entry and earlier.mask.exists():
        entry.save()
        files = earlier.files()
        for name, path in files.items():  # the mask comes last, so an interruption leaves the earlier entry whole
            Output(beside(entry.mask, name) if name else entry.mask, overwrite=bool(name)).write(path.read_bytes())
        if earlier.is_at(task):  # the case has a new id; otherwise the scan is a copy of one that may come back
            for path in (*reversed(files.values()), earlier.thumbnail):
                path.unlink(missing_ok=True)
    return entry


def _result(task: Task, entry: Entry, scan: Volume) -> Result:
    if not entry.is_corrected():
        result = Session(scan, Options(**task.options)).result()
        if not entry.is_corrected():  # someone may have saved a correction meanwhile
            entry.measured = None
            if result.segmentation:
                files = encode(result, entry.mask)
                entry.write_masks(files)
                entry.measured = " ".join(sorted(map(digest_of, files.values())))
            return result
    entry.measured = entry.mask_digest()
    kept = read_result(scan, entry.mask)
    if kept.approval:
        return kept
    kept = read_result(scan, kept, structures=task.options["structures"])
    return dataclasses.replace(kept, hand_edited=True).with_finding(_KEPT)


def _figures(task: Task, entry: Entry, scan: Volume, result: Result, patient: Patient) -> Row:
    picture = io.BytesIO()
    contact_sheet(scan, result.segmentation, width=150, axial=2, columns=4).save(picture, "JPEG", quality=85)
    Output(entry.thumbnail, overwrite=True).write(picture.getvalue())
    scores: dict[str, Any] = {}
    if task.reference:
        try:
            metrics = evaluate(result, task.reference)
            scores = metrics.summary()
            if metrics.dice < _UNRELATED_DICE:
                result = result.with_finding("The reference hardly overlaps the result. Check its geometry and case.")
        except InputError as error:
            result = result.with_finding(f"The reference could not be used. {error.__cause__ or error}")
    volumes = measure(scan, result, patient)
    return {
        **{name: round(value, 2) if isinstance(value, float) else value for name, value in vars(volumes).items()},
        **{name: value and round(value, 4) for name, value in scores.items()},
        **{f"{structure.key}_ml": round(ml, 1) for structure, ml in result.structures_ml.items()},
        **_part_columns(volumes),
        "structures_ml": result.summary()["structures_ml"],
        **failed_row(task, " ".join(result.reasons)),
        "status": result.status,
        "output": entry.mask.relative_to(entry.folder).as_posix(),
        "thumbnail": entry.thumbnail.relative_to(entry.folder).as_posix(),
        "corrected": dataclasses.replace(result, approval=None).is_corrected,
        "approved_by": result.approval and result.approval.reviewer,
        "approved_on": result.approval and result.approval.date,
        "liver_ml": round(volumes.total_ml, 1),
        "lesion_candidates": None if result.lesions is None else sum(item.candidate for item in result.lesions),
        "series": scan.series and scan.series.name,
        "chosen_series": entry.series,
        "spacing_mm": scan.grid.spacing_text,
        "method": result.method,
        "model_version": result.model_version,
        "notes": " ".join(result.notes),
    }


def _part_columns(volumes: Volumetry) -> Row:
    """`parts` lists the columns of the segments, sections and halves."""
    figures = {f"{key}_{name}": value for key, own in (volumes.parts or {}).items() for name, value in own.items()}
    columns = {name: value and round(value, 1) for name, value in figures.items()}
    return {**columns, "parts": list(columns), "segments_checked": volumes.segments_checked if columns else None}
