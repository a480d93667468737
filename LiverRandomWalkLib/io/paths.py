"""The way in for paths, and the files that a folder or zip holds."""

from __future__ import annotations

import hashlib
import os
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Callable

from ..core.errors import InputError
from ..core.formats import File, PathLike, suffix_of


def resolved(path: PathLike) -> Path:
    """The absolute path, without `~`, `..` or linked folders. A linked file keeps its name, which gives its format."""
    path = Path(os.path.expanduser(path))
    if os.path.isdir(path):
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(path.parent), path.name)


def is_hidden(name: str) -> bool:
    """Whether a file or folder belongs to a system or program, such as macOS's `._` files and Office's lock files."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def is_zip(path: Path) -> bool:
    return suffix_of(path) == ".zip" and path.is_file()


def files_in(folder: Path, on_skipped: Callable[[Path, str], None] = lambda path, reason: None) -> list[Path]:
    """Every file at any depth. Links are followed. Whatever is left out goes to `on_skipped`, with the reason."""

    def on_error(error: OSError) -> None:
        on_skipped(Path(error.filename), f"the folder cannot be read: {error.strerror}")

    found = []
    for root, folders, names in os.walk(folder, onerror=on_error, followlinks=True):
        for name in [*folders, *names]:
            if is_hidden(name):
                on_skipped(Path(root, name), "hidden")
        folders[:] = [name for name in folders if not is_hidden(name)]
        above = {resolved(path) for path in (Path(root), *Path(root).parents)} if folders else set()
        for name in [name for name in folders if resolved(Path(root, name)) in above]:
            on_skipped(Path(root, name), "a link to a folder above it")
            folders.remove(name)
        found += [Path(root, name) for name in names if not is_hidden(name)]
    return sorted(found)


def contents_of(container: Path) -> dict[str, File]:
    """The files of a folder or zip, by their names within it. A zip is read in place."""
    if not is_zip(container):
        return {file.relative_to(container).as_posix(): file for file in files_in(container)}
    try:
        root = zipfile.Path(container)
    except (zipfile.BadZipFile, OSError) as error:
        raise InputError("The zip is damaged or incomplete. Copy it again.") from error
    members = [member for member in root.root.infolist() if not member.is_dir()]
    if any(member.flag_bits & 1 for member in members):
        raise InputError("The zip is protected by a password. Unpack it first.")
    names = sorted(member.filename for member in members)
    return {name: root / name for name in names if not any(is_hidden(part) for part in name.split("/") if part != ".")}


def stamp(paths: Iterable[Path]) -> str:
    """A text that changes when any of the files is renamed, rewritten or removed."""
    facts = []
    for path in paths:
        status = path.stat() if os.path.exists(path) else None
        facts.append((path.name, status and (status.st_size, status.st_mtime_ns, status.st_ctime_ns)))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
