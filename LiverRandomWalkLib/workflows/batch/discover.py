"""Finding the cases of a batch."""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter, defaultdict
from pathlib import Path

from ...core.errors import InputError
from ...core.formats import image_format, suffix_of
from ...core.progress import Progress
from ...io.dicom_headers import Slice, read_slice
from ...io.folders import files_in, stamp
from ...io.images import files_of
from ...io.tables import read_table
from .ledger import OWN_FOLDERS, STATE, read_json, write_json
from .task import Task

_COLUMNS = {
    "path": ("input", "ct", "scan", "image", "file", "file path", "folder"),
    "reference": ("labels", "label", "ref", "reference path"),
    "height": ("height cm",),
    "weight": ("weight kg",),
    "series": (),
}


def find_tasks(source: Path, output: Path, progress: Progress) -> list[Task]:
    if not source.is_dir() and suffix_of(source) not in (".csv", ".tsv", ".txt"):
        raise InputError("A batch starts from a folder, or from a table saved as CSV.")
    tasks = _from_folder(source, output, progress) if source.is_dir() else _from_table(source)
    if not tasks:
        raise InputError("There are no scans to segment: no NIfTI, NRRD or MetaImage file, DICOM study or table row.")
    return tasks


def _name(shown: str, *identity: object) -> str:
    """Readable, safe on every file system, and the same in every run whatever else is in the batch."""
    stem = shown[: -len(suffix_of(shown))] if image_format(shown) else shown
    digest = hashlib.sha256(repr((shown, *identity)).encode()).hexdigest()[:10]
    readable = re.sub(r"[^\w-]+", "_", stem).encode()[-60:].decode(errors="ignore").strip("_-")
    return f"{readable or 'case'}-{digest}"


def _from_table(table: Path) -> list[Task]:
    tasks, repeats = [], Counter[tuple[str, str]]()
    for row in read_table(table, _COLUMNS):
        shown, series, path, reference = row.text("path"), row.text("series"), row.path("path"), row.path("reference")
        repeats[shown, series] += 1
        task = Task(shown, str(path), _name(shown, series, repeats[shown, series]), series=series or None)
        task.reference = None if reference is None else str(reference)
        try:
            task.height_cm, task.weight_kg = row.number("height", "cm"), row.number("weight", "kg")
        except InputError as error:
            task.problem = str(error)
        if path is None:
            task.problem = f"Line {row.line}: the path is empty."
        tasks.append(task)
    return tasks


def _from_folder(root: Path, output: Path, progress: Progress) -> list[Task]:
    own = [output / name for name in OWN_FOLDERS]
    paths = [path for path in files_in(root) if not any(folder in path.parents for folder in own)]
    images = [path for path in paths if image_format(path)]
    tasks = [Task(shown, str(path), _name(shown)) for path in images for shown in [path.relative_to(root).as_posix()]]
    taken = {file for path in images for file in files_of(path)}
    for study, files in _studies([path for path in paths if path not in taken], output, progress).items():
        folder = Path(os.path.commonpath([file.parent for file in files]))
        shown = folder.relative_to(root).as_posix()
        tasks.append(Task(shown, str(folder), _name(shown, study), [str(file) for file in files]))
    return sorted(tasks, key=lambda task: (task.input, task.name))


def _studies(paths: list[Path], output: Path, progress: Progress) -> dict[str, list[Path]]:
    """The DICOM files of each study. A folder's headers are read again only if its files have changed."""
    by_folder = defaultdict(list)
    for path in paths:
        by_folder[path.parent].append(path)
    studies: dict[str, list[Path]] = defaultdict(list)
    unplaced = {}
    for folder, files in by_folder.items():
        progress("Finding studies", 0)
        cache = output / STATE / f"folder-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]}.json"
        known = read_json(cache)
        if known.get("stamp") != stamp(files):
            known = {"stamp": stamp(files), "studies": [_study_of(file) for file in files]}
            if any(study is not None for study in known["studies"]):
                write_json(cache, known)
        found = {study for study in known["studies"] if study}
        others = [file for file, study in zip(files, known["studies"]) if study == ""]
        for study in found:
            studies[study] += [file for file, own in zip(files, known["studies"]) if own == study] + others
        if others and not found:
            unplaced[folder] = others
    # Localizers and reports beside a study belong to it. Anything else gets a row that says why it is no CT.
    homes = {file.parent.parent for files in studies.values() for file in files}
    for folder, others in unplaced.items():
        if folder.parent not in homes or len(others) > 3:
            studies[folder.name + stamp(others[:1])] = others
    return studies


def _study_of(path: Path) -> str | None:
    """A key for the study of a CT slice; empty for other DICOM files, None for the rest."""
    found = read_slice(path)
    return found.study if isinstance(found, Slice) else None if found is None else ""
