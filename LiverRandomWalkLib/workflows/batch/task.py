"""One row of a batch, as plain values that any worker can take."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Row = dict[str, Any]


@dataclass
class Task:
    input: str  # as the results show it
    path: str
    name: str  # of its outputs; no two tasks share one
    files: list[str] = field(default_factory=list)  # of its DICOM study, if a folder was searched
    series: str | None = None
    reference: str | None = None
    height_cm: float | None = None
    weight_kg: float | None = None
    problem: str = ""  # what is wrong with its line of the table
    options: dict[str, Any] = field(default_factory=dict)
    folder: str = ""
    signature: str = ""  # changes with anything that the row depends on

    @property
    def mask(self) -> Path:
        return Path(self.folder, "masks", f"{self.name}.nii.gz")

    @property
    def thumbnail(self) -> Path:
        return Path(self.folder, "thumbnails", f"{self.name}.jpg")
