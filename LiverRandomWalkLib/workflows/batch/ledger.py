"""What a batch remembers of each case, so that it can resume and never destroys another's work."""

from __future__ import annotations

import hashlib
import itertools
import json
import os
from pathlib import Path
from typing import Any

from ...io.atomic import replacing
from .task import Row, Task

STATE, SET_ASIDE = ".state", "set-aside"
OWN_FOLDERS = ("masks", "thumbnails", SET_ASIDE, STATE)


def read_json(path: Path) -> dict[str, Any]:
    """Empty if it is missing or damaged; the work is then done again."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}


def write_json(path: Path, value: dict[str, Any]) -> None:
    with replacing(path) as partial:
        partial.write_bytes(json.dumps(value).encode())


def digest(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


class Entry:
    """One case's record: its row, what that was made from, and the masks that the batch wrote for it."""

    def __init__(self, task: Task) -> None:
        self.task, self.path = task, Path(task.folder, STATE, f"{task.name}.json")
        self.record = read_json(self.path)

    def finished_row(self) -> Row | None:
        current = self.record.get("signature") == self.task.signature and self.record.get("mask") == digest(
            self.task.mask
        )
        return self.record["row"] if current else None

    def mask_was_changed(self) -> bool:
        return digest(self.task.mask) not in (None, *self.record.get("written", []))

    def place_mask(self, fresh: Path) -> None:
        """The mask is entered before it is moved, so an interruption cannot make it look like another's."""
        self.record = {"written": [*self.record.get("written", [])[-3:], digest(fresh)]}
        write_json(self.path, self.record)
        self.task.mask.parent.mkdir(exist_ok=True)
        os.replace(fresh, self.task.mask)

    def set_mask_aside(self) -> None:
        mask, folder = self.task.mask, Path(self.task.folder, SET_ASIDE)
        self.task.thumbnail.unlink(missing_ok=True)
        if mask.exists():
            folder.mkdir(exist_ok=True)
            names = (folder / f"{self.task.name}.{number}.nii.gz" for number in itertools.count(1))
            mask.rename(next(name for name in names if not name.exists()))

    def finish(self, row: Row) -> None:
        write_json(
            self.path, {**self.record, "signature": self.task.signature, "mask": digest(self.task.mask), "row": row}
        )
