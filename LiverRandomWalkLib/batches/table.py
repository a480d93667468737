"""The cases that a table lists."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from ..core.errors import InputError
from ..io.tables import read_table
from .task import Task, case_name

_CM_PER_UNIT = {"cm": 1.0, "m": 100.0, "mm": 0.1, "in": 2.54, "inch": 2.54, "inches": 2.54}
_KG_PER_UNIT = {"kg": 1.0, "lb": 0.45359237, "lbs": 0.45359237, "pounds": 0.45359237}
_COLUMNS = {
    "path": ("input", "ct", "scan", "image", "file", "file path", "folder"),
    "id": ("case id",),
    "reference": ("labels", "label", "mask", "ref", "reference path", "mask path"),
    "height": [f"height {joint} {unit}" for unit in _CM_PER_UNIT for joint in ("", "in")],
    "weight": [f"weight {joint} {unit}" for unit in _KG_PER_UNIT for joint in ("", "in")],
    "series": ("series number",),
}


def tasks_in_table(table: Path) -> list[Task]:
    tasks, repeats = [], Counter[tuple[str, str]]()
    for row in read_table(table, _COLUMNS):
        shown, series, path, reference = row.text("path"), row.text("series"), row.path("path"), row.path("reference")
        label = row.text("id") or shown
        repeats[label, series] += 1
        shown_elsewhere = (row.headings["path"], row.headings.get("id"))
        task = Task(shown, str(path or ""), case_name(label, series, repeats[label, series]), row.text("id"))
        task.series, task.reference = series or None, None if reference is None else str(reference)
        task.columns = {heading: cell for heading, cell in row.cells.items() if heading not in shown_elsewhere}
        try:
            task.height_cm, task.weight_kg = row.number("height", _CM_PER_UNIT), row.number("weight", _KG_PER_UNIT)
        except InputError as error:
            task.problem = str(error)
        if path is None:
            task.problem = f"Line {row.line}: the path is empty."
        tasks.append(task)
    return tasks
