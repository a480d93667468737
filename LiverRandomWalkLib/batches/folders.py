"""The cases in a folder. Whatever it holds becomes part of a case, or is listed as skipped."""

from __future__ import annotations

import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from ..core.errors import InputError
from ..core.formats import File, image_format, suffix_of
from ..core.progress import Progress
from ..io.atomic import digest_of
from ..io.dicom.headers import slices_in
from ..io.dicom.stacks import MIN_SLICES
from ..io.images import files_of
from ..io.paths import contents_of, files_in, is_zip, stamp
from .ledger import OWN_NAMES, STATE, read_json, write_json
from .task import Task, case_name

_ARCHIVES = (".tar", ".tgz", ".gz", ".bz2", ".xz", ".7z", ".rar", ".iso")
#: For a CT image its study, a digest of its UID and its number of slices. For other DICOM files the study is "".
Facts = tuple[str, str, int]


class FolderSearch:
    """`tasks` and `skipped`, which gives the reason for each path, account for everything under `root`."""

    def __init__(self, root: Path, output: Path, progress: Progress) -> None:
        self.root, self.output, self.progress = root, output, progress
        self.tasks: list[Task] = []
        self.skipped: dict[str, str] = {}
        self._results_folders = {output}
        files = self._without_results(files_in(root, self._on_skipped))
        images = [file for file in files if image_format(file)]
        self.tasks += [self._task(image) for image in images]
        taken, by_folder = {file for image in images for file in files_of(image)}, defaultdict(list)
        for file in (file for file in files if file not in taken):
            if not file.exists():
                self.tasks.append(self._task(file, problem="It is a link that leads nowhere."))
            elif is_zip(file):
                self._search_zip(file)
            elif suffix_of(file) in (*_ARCHIVES, ".img.gz"):
                self.tasks.append(self._task(file, problem="Of archives only zips can be read. Unpack it."))
            else:
                by_folder[file.parent].append(file)
        facts = {}
        for folder, own in by_folder.items():
            facts.update(self._facts(folder, own, {self._shown(file): file for file in own}))
        for study, folder_name, names in self._studies(facts, ""):
            within = [PurePosixPath(name).relative_to(folder_name).as_posix() for name in names]
            self.tasks.append(self._task(root / folder_name, study, within))
        self.tasks.sort(key=lambda task: (task.input, task.name))

    def _shown(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def _task(self, path: Path, study: str = "", files: list[str] | None = None, problem: str = "") -> Task:
        shown = self._shown(path)
        name = case_name(shown, study) if study else case_name(shown)
        return Task(shown, str(path), name, study=study, files=files or [], problem=problem)

    def _on_skipped(self, path: Path, reason: str) -> None:
        if path.name == STATE:
            self._results_folders.add(path.parent)
        elif "cannot be read" in reason:
            self.tasks.append(self._task(path, problem=f"{reason.capitalize()}."))
        else:
            self.skipped[self._shown(path)] = reason

    def _without_results(self, files: list[Path]) -> list[Path]:
        """The files, but for what this batch or another wrote among them."""
        own, kept = {folder / name for folder in self._results_folders for name in OWN_NAMES}, []
        for file in files:
            found = own.intersection([file, *file.parents]) - {self.root, *self.root.parents}
            if found:
                self.skipped[self._shown(found.pop())] = "the results of a batch"
            else:
                kept.append(file)
        return kept

    def _search_zip(self, archive: Path) -> None:
        try:
            facts = self._facts(archive, [archive], contents_of(archive))
        except InputError:
            facts = {}
        studies = list(self._studies(facts, f"{self._shown(archive)}/"))
        for study, folder_name, names in studies:
            task = self._task(archive, f"{study} {folder_name}", names)
            task.input += f"/{folder_name}" if len(studies) > 1 else ""
            self.tasks.append(task)
        if not studies:
            self.tasks.append(self._task(archive))  # reading it will say what is wrong

    def _facts(self, place: Path, on_disk: list[Path], files: Mapping[str, File]) -> dict[str, Facts | None]:
        """The facts of the files of one folder or zip. Their headers are read again only if they have changed."""
        self.progress("Finding studies", 0)
        cache = self.output / STATE / f"folder-{digest_of(os.fsencode(place))[:16]}.json"
        known = read_json(cache)
        if known.get("stamp") != stamp(on_disk) or "facts" not in known:
            known = {"stamp": stamp(on_disk), "facts": [_facts_of(file) for file in files.values()]}
            if any(known["facts"]):
                write_json(cache, known)
        return dict(zip(files, known["facts"]))

    def _studies(self, facts: dict[str, Facts | None], prefix: str) -> Iterator[tuple[str, str, list[str]]]:
        """The key, folder and files of each study. A folder of other DICOM files counts as one, to get its row."""
        dicom = {name: found for name, found in facts.items() if found}
        self.skipped.update({prefix + name: "not a scan that can be read" for name in facts if name not in dicom})
        slice_counts: Counter[str] = Counter()
        for study, _, count in dicom.values():
            slice_counts[study] += count
        studies, loose = defaultdict(list), defaultdict(list)
        for name, (study, _, _) in dicom.items():
            if slice_counts[study] >= MIN_SLICES:
                studies[study].append(name)
            else:
                loose[_folder(name)].append(name)
        homes = {_folder(name) for names in studies.values() for name in names}
        for study, names in studies.items():
            for copy in _copies(names, dicom):
                beside = [name for folder in {*map(_folder, copy)} for name in loose.get(folder, [])]
                yield study, _common_folder(copy), sorted(copy + beside)
        parents_of_homes = {_folder(folder) for folder in homes}
        for folder, names in loose.items():
            if folder in homes:
                continue
            if _folder(folder) in parents_of_homes and len(names) < MIN_SLICES:
                self.skipped[prefix + folder] = "a few DICOM files that are no CT series, such as localizers"
            else:
                yield "no study", folder, names


def _facts_of(file: File) -> Facts | None:
    found = slices_in(file)
    if isinstance(found, list):
        identity = repr((found[0].image.sop_instance, found[0].position))
        return found[0].study, digest_of(identity.encode())[:12], len(found)
    return None if found is None else ("", "", 0)


def _folder(name: str) -> str:
    return name.rpartition("/")[0] or "."


def _common_folder(names: list[str]) -> str:
    return posixpath.commonpath([posixpath.dirname(name) for name in names]) or "."


def _copies(names: list[str], facts: Mapping[str, Facts]) -> list[list[str]]:
    """The files of a study, split up if several folders hold the same images: each is then a case of its own."""
    depth, by_child = len(PurePosixPath(_common_folder(names)).parts), defaultdict(list)
    for name in names:
        by_child[tuple(name.split("/")[:-1][: depth + 1])].append(name)
    images = [{facts[name][1] for name in own} for own in by_child.values()]
    if sum(map(len, images)) - len(set().union(*images)) < MIN_SLICES:
        return [names]
    return [copy for own in by_child.values() for copy in _copies(own, facts)]
