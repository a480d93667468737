"""One row of a batch, as plain values that any worker can take."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, field
from typing import Any

from ..core.formats import image_format, suffix_of

Row = dict[str, Any]


@dataclass
class Task:
    input: str  # as the results show it
    path: str
    name: str  # of its outputs, unless another scan's have it already
    id: str = ""
    study: str = ""  # tells apart the DICOM studies of one folder or zip
    files: list[str] = field(default_factory=list)  # of that study, within `path`
    series: str | None = None
    reference: str | None = None
    height_cm: float | None = None
    weight_kg: float | None = None
    columns: dict[str, str] = field(default_factory=dict)  # the user's own, which pass through to the results
    problem: str = ""  # what is wrong with its line of the table, or with its folder
    options: dict[str, Any] = field(default_factory=dict)
    folder: str = ""  # of the results
    signature: str = ""  # changes with anything that the figures depend on
    entries: list[str] = field(default_factory=list)  # the names in the ledger that may be this case's, best first


def case_name(shown: str, *identity: object) -> str:
    """A name that is readable, safe on every file system, and the same in every run whatever else is in the batch."""
    stem = shown[: -len(suffix_of(shown))] if image_format(shown) else shown
    digest = hashlib.sha256(repr((shown, *identity)).encode()).hexdigest()[:10]
    readable = re.sub(r"[^\w-]+", "_", stem).encode()[-60:].decode(errors="ignore").strip("_-")
    return f"{readable or 'case'}-{digest}"


def failed_row(task: Task, reason: str) -> Row:
    """A row with the values that every row has. `path`, `files` and `chosen_series` let Slicer open its scan."""
    return {
        "input": task.input,
        "status": "failed",
        "reasons": reason,
        "method": task.options["method"],
        "path": task.path,
        "files": task.files,
        "chosen_series": task.series,
    }


def process_task(task: Task) -> Row:
    """Where a worker starts. It loads numpy only here, after it has limited its threads."""
    from .work import process

    return process(task)
