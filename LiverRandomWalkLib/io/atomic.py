"""Outputs that appear whole or not at all, and never replace an input."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..core.errors import OutputError
from ..core.formats import PathLike, suffix_of

PARTIAL_PREFIX = ".partial-"


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a folder, and any other name for one of the input files."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise OutputError("The output is a folder. Give a file name.")
    if path.exists() and any(Path(given).exists() and path.samefile(given) for given in inputs):
        raise OutputError("The output would replace an input. Give it another name.")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A temporary name with the same extension, which becomes `path` if the block succeeds."""
    path = Path(path).expanduser()
    partial = path.with_name(f"{PARTIAL_PREFIX}{uuid.uuid4().hex[:12]}{suffix_of(path)}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
        yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        os.replace(partial, path)
    except (OSError, RuntimeError) as error:  # ITK raises RuntimeError
        cause = getattr(error, "strerror", None) or "the writer failed"
        raise OutputError(
            f"The output cannot be written: {cause}. Check the folder, the free space, and that "
            "no other program has the file open."
        ) from error
    finally:
        with suppress(OSError):
            partial.unlink()
