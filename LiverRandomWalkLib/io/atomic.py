"""The way out for files: whole or not at all, and never over an input or over someone's work.

Outputs carry a seal, which is a digest of the file. A file whose seal still fits is this program's
own and unchanged, so it may be replaced.
"""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import signal
import tempfile
import threading
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..core.errors import OutputError
from ..core.formats import PathLike
from .paths import resolved

_SEAL = re.compile(rb"LRWseal:([ac])([0-9a-f]{15})")
_BLANK_DIGEST = "0" * 15


def blank_seal(corrected: bool = False) -> str:
    """The text that an encoder puts in a file for `sealed` to fill. `corrected` marks a file that holds edits."""
    return f"LRWseal:{'c' if corrected else 'a'}{_BLANK_DIGEST}"


def sealed(content: bytes) -> bytes:
    """The content with its digest in its seal."""
    seal = _SEAL.search(content)
    assert seal is not None
    before, after = memoryview(content)[: seal.start(2)], memoryview(content)[seal.end(2) :]
    return b"".join([before, _digest_around(seal).encode(), after])


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Output:
    """A file to write. `known` holds the digests of earlier outputs whose format has no room for a seal."""

    def __init__(
        self, path: PathLike, inputs: Iterable[PathLike] = (), overwrite: bool = False, known: Collection[str] = ()
    ) -> None:
        self.path, self.overwrite, self.known = resolved(path), overwrite, known
        self.inputs = list(inputs)

    def check(self, corrected: bool = True) -> None:
        """Raise `OutputError` if writing would destroy anything. Only a corrected result may replace another."""
        with _explained():
            if not self.path.exists():
                return
            if not self.path.is_file():
                raise OutputError("The output is a folder. Give a file name.")
            if self._is_an_input():
                raise OutputError("The output would replace an input. Give it another name.")
            if self.overwrite or (self.known and digest_of(self.path.read_bytes()) in self.known):
                return
            seal = _intact_seal(self.path)
        remedy = "Give another name, or replace it with --overwrite."
        if seal is None:
            raise OutputError(f"A file of that name exists that this program did not write, or that changed. {remedy}")
        if seal[1] == b"c" and not corrected:
            raise OutputError(f"A file of that name exists that holds someone's corrections. {remedy}")

    def _is_an_input(self) -> bool:
        own = self.path.stat()
        for given in self.inputs:
            with suppress(OSError):  # one that is gone cannot be replaced
                if os.path.samestat(own, os.stat(os.path.expanduser(given))):
                    return True
        return False

    def write(self, content: bytes) -> None:
        """Write beside the target, then rename, so that an interruption leaves the old file or the whole new one."""
        seal = _SEAL.search(content)
        prefix = f".partial-{digest_of(os.fsencode(self.path.name))[:12]}-"
        partial = self.path.with_name(prefix + uuid.uuid4().hex[:8])
        with _explained(), unwinding_on_termination():
            try:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                for left_by_a_kill in self.path.parent.glob(f"{prefix}*"):
                    left_by_a_kill.unlink(missing_ok=True)
                with partial.open("xb") as stream:
                    stream.write(content)
                    stream.flush()
                    os.fsync(stream.fileno())
                if partial.stat().st_size != len(content):
                    raise OutputError("The output was cut short. Check the free space.")
                self.check(corrected=seal is not None and seal[1] == b"c")
                if os.name == "posix":  # on Windows, a read-only partial file could never be removed
                    with suppress(OSError):  # there may be no old file, or no permissions on its drive
                        shutil.copymode(self.path, partial)
                os.replace(partial, self.path)
            finally:
                with suppress(OSError):
                    partial.unlink()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private temporary folder, for libraries that work only on files. It goes on Ctrl-C and SIGTERM too."""
    with unwinding_on_termination(), tempfile.TemporaryDirectory(prefix="LiverRandomWalk-") as folder:
        yield Path(folder)


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """Turn SIGTERM into `SystemExit`, so that clean-up runs. A handler that the host program set is left alone."""

    def stop(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_IGN)  # a second signal must not interrupt the clean-up
        raise SystemExit(128 + number)

    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"The output cannot be written: {error.strerror}. Check the folder, the free space, and that "
            "no other program has the file open."
        ) from error


def _digest_around(seal: re.Match[bytes]) -> str:
    content = memoryview(seal.string)
    digest = hashlib.sha256(content[: seal.start(2)])
    digest.update(content[seal.end(2) :])
    return digest.hexdigest()[: len(_BLANK_DIGEST)]


def _intact_seal(path: Path) -> re.Match[bytes] | None:
    seal = _SEAL.search(path.read_bytes())
    return seal if seal is not None and seal[2].decode() == _digest_around(seal) else None
