"""Listing files."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path


def files_in(folder: Path) -> list[Path]:
    """Every file at any depth, except hidden ones. Links are followed, unless they lead back up."""
    found = []
    for root, folders, names in os.walk(folder, followlinks=True):
        above = {path.resolve() for path in (Path(root), *Path(root).parents)} if folders else set()
        folders[:] = [name for name in folders if not name.startswith(".") and Path(root, name).resolve() not in above]
        found += [Path(root, name) for name in names if not name.startswith(".")]
    return sorted(found)


def stamp(paths: Iterable[Path]) -> str:
    """Changes when any of the files is renamed, rewritten or removed."""
    facts = [
        (path.name, *((s.st_size, s.st_mtime_ns) if path.exists() and (s := path.stat()) else ())) for path in paths
    ]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
