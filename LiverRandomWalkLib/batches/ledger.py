"""What a batch remembers of each result: which scan it belongs to, and whether someone has corrected it."""

from __future__ import annotations

import itertools
import json
import os
import zlib
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError, OutputError
from ..core.volume import Volume
from ..io.atomic import Output, digest_of
from ..io.masks import beside, names_beside
from ..io.paths import resolved
from .task import Row, Task

FORMAT = 2
RESULTS, PAGE, SKIPPED = "results.csv", "index.html", "skipped.csv"
STATE, MASKS, THUMBNAILS, SET_ASIDE, LOGS = ".state", "masks", "thumbnails", "set-aside", "logs"
OWN_NAMES = (RESULTS, PAGE, SKIPPED, MASKS, THUMBNAILS, SET_ASIDE, LOGS)
_MASK_SUFFIX = ".nii.gz"
#: A scan that was saved again is still the same scan if nearly all its samples lie within this of the old ones.
_SAME_HU = 10
_REMEMBERED_FILES = 20


def read_json(path: Path) -> dict[str, Any]:
    """Empty if it is missing or damaged; the work is then done again."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def write_json(path: Path, value: dict[str, Any]) -> None:
    Output(path, overwrite=True).write(json.dumps(value).encode())


def set_aside(file: Path, folder: Path) -> None:
    """Move a file to the batch's `set-aside`, under a name that is free."""
    stem, _, suffix = file.name.partition(".")
    (folder / SET_ASIDE).mkdir(exist_ok=True)
    names = (folder / SET_ASIDE / f"{stem}.{number}.{suffix}" for number in itertools.count(1))
    file.rename(next(name for name in names if not name.exists()))


def fingerprint_of(scan: Volume) -> dict[str, Any]:
    """What recognises a scan under any name."""
    places = np.ix_(*(np.linspace(0.2 * n, 0.8 * n, 6).astype(int) for n in scan.grid.shape))
    return {
        "corners": [list(scan.grid.shape), *scan.grid.corners().round(1).tolist()],
        "checksum": zlib.crc32(np.ascontiguousarray(scan.voxels[:, ::4]).data),
        "samples": scan.voxels[places].clip(-1024, 3071).astype(int).ravel().tolist(),
    }


@dataclass
class Entry:
    """The record of one result. Its name is that of its mask and thumbnail."""

    folder: Path
    name: str
    case: str = ""  # the name of the task that it was made for
    path: str = ""
    study: str = ""
    series: str | None = None  # the one that was used
    fingerprint: dict[str, Any] | None = None
    written: list[str] = field(default_factory=list)  # digests of the last masks that the batch itself wrote
    signature: str = ""  # of the task that `row` is for
    measured: str | None = None  # the digest of the mask that `row` is of
    row: Row | None = None

    @classmethod
    def load(cls, folder: Path, name: str) -> Entry:
        stored = read_json(folder / STATE / f"{name}.json")
        version = stored.pop("format", 1)
        if version > FORMAT:
            raise InputError("The output folder was written by a newer LiverRandomWalk. Update this one.")
        if version == FORMAT:
            return cls(folder, name, **stored)
        row = stored.get("row") or {}
        path = str(resolved(row["path"])) if row.get("path") else ""
        series = (row.get("series") or "").partition(" ")[0] or None
        return cls(folder, name, name, path, series=series, written=stored.get("written", []))

    def save(self) -> None:
        stored = {name: value for name, value in asdict(self).items() if name not in ("folder", "name")}
        write_json(self.folder / STATE / f"{self.name}.json", {"format": FORMAT, **stored})

    @property
    def mask(self) -> Path:
        return self.folder / MASKS / f"{self.name}{_MASK_SUFFIX}"

    @property
    def thumbnail(self) -> Path:
        return self.folder / THUMBNAILS / f"{self.name}.jpg"

    def files(self) -> dict[str, Path]:
        """Those beside the mask by their names, and last the mask itself under "". None count without the mask."""
        paths = {name: beside(self.mask, name) for name in names_beside()} | {"": self.mask}
        return {name: path for name, path in paths.items() if path.is_file()} if self.mask.is_file() else {}

    def mask_digest(self) -> str | None:
        return " ".join(sorted(digest_of(path.read_bytes()) for path in self.files().values())) or None

    def is_corrected(self) -> bool:
        """Whether there is a mask that is not as the batch wrote it."""
        if self.written:
            return not set((self.mask_digest() or "").split()) <= set(self.written)
        try:  # without a record, the seal tells
            Output(self.mask).check(corrected=False)
        except OutputError:
            return True
        return False

    def is_at(self, task: Task) -> bool:
        """Whether it was made from the task's path. Format 1 knows a study by one of its files."""
        if self.fingerprint is None:
            return bool(task.path) and Path(self.path).is_relative_to(task.path)
        return (self.path, self.study) == (task.path, task.study)

    def is_of(self, task: Task, fingerprint: dict[str, Any]) -> bool:
        """Whether it belongs to this scan. One from another path must be the very same."""
        if self.fingerprint is None:
            return self.is_at(task) or not os.path.exists(self.path)
        if not self.is_at(task) or self.fingerprint["corners"] != fingerprint["corners"]:
            return self.fingerprint == fingerprint
        differences_hu = np.abs(np.subtract(self.fingerprint["samples"], fingerprint["samples"]))
        return bool(np.mean(differences_hu <= _SAME_HU) > 0.95)

    def write_masks(self, files: dict[Path, bytes]) -> None:
        """The mask is entered before it is written, so an interruption cannot make it look like a correction."""
        self.written = [*self.written[-_REMEMBERED_FILES:], *map(digest_of, files.values())]
        self.signature = ""
        self.save()
        for old in (beside(self.mask, name) for name in names_beside()):
            if old.is_file() and digest_of(old.read_bytes()) not in self.written:
                set_aside(old, self.folder)  # the correction of a mask that was deleted
            elif old not in files:
                old.unlink(missing_ok=True)
        for path, content in files.items():
            Output(path, known=self.written).write(content)

    def set_automatic_mask_aside(self) -> None:
        """An old mask beside a row that it is not the result of would pass for that. A correction never moves."""
        if self.mask.exists() and not self.is_corrected():
            for path in self.files().values():
                set_aside(path, self.folder)
            self.thumbnail.unlink(missing_ok=True)


def free_name(task: Task) -> str:
    """The task's own name or, if another scan's result has it, that name with a number."""
    for number in itertools.count(1):
        entry = Entry(Path(task.folder), task.name if number == 1 else f"{task.name}-{number}")
        if not entry.mask.exists() and not (entry.folder / STATE / f"{entry.name}.json").exists():
            break
    return entry.name


def entries_in(folder: Path) -> list[Entry]:
    records = {path.stem for path in (folder / STATE).glob("*-*.json")}
    masks = {path.name[: -len(_MASK_SUFFIX)] for path in (folder / MASKS).glob(f"[!.]*{_MASK_SUFFIX}")}
    masks = {name for name in masks if name.rpartition("_")[2] not in names_beside()}
    caches = {name for name in records if name.startswith("folder-") and len(name) == len("folder-") + 16}
    return [Entry.load(folder, name) for name in sorted((records - caches) | masks)]


def offer_entries(entries: list[Entry], tasks: list[Task]) -> None:
    """Tell each task which entries may be its own, corrections first. Its worker decides, once it has read the scan.

    An entry follows its scan's path, so that it outlasts a change of id. Failing that it follows the
    case's name, so that it outlasts a move. A correction whose scan is gone may have been renamed.
    """
    by_place, by_name, strays = defaultdict(list), {task.name: task for task in tasks}, []
    for task in tasks:
        by_place[task.path, task.study].append(task)
    for entry in sorted(entries, key=lambda e: (not e.is_corrected(), not e.mask.exists(), e.case not in by_name)):
        at_its_place, named = by_place.get((entry.path, entry.study), []), by_name.get(entry.case)
        owner = named if named in at_its_place or not at_its_place else min(at_its_place, key=lambda t: len(t.entries))
        if owner is not None:
            owner.entries.append(entry.name)
        elif entry.fingerprint and not os.path.exists(entry.path) and entry.is_corrected():
            strays.append(entry.name)
    for task in tasks:
        task.entries = task.entries or strays
