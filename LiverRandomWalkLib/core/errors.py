"""Errors that name their cause and remedy, and crash logs that hold no name or path of a patient."""

from __future__ import annotations

import importlib.util
import logging
import platform
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import __version__

_QUOTED_OR_PATH = re.compile(r"""'.*'|".*"|\S*[/\\].*""")


class LiverRandomWalkError(Exception):
    """Base of every error that the library raises on purpose."""


class InputError(LiverRandomWalkError):
    """A scan, mask, table, model or argument cannot be used."""


class OutputError(LiverRandomWalkError):
    """A result cannot be written where it was asked for."""


class NoLiverError(LiverRandomWalkError):
    """The scan was read, but shows no liver."""


class ConvergenceError(LiverRandomWalkError):
    """The random walker's linear system was not solved to its tolerance."""


class MissingExtraError(LiverRandomWalkError):
    """A feature needs an optional package that is not installed."""


class Cancelled(Exception):
    """Raise this from a progress callback to stop the work."""


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Say which of several inputs an `InputError` in this block is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from error


def require(extra: str, feature: str, *modules: str, remedy: str = "") -> None:
    """Raise `MissingExtraError`, naming the feature, unless the modules can be imported."""
    missing = [module for module in modules if importlib.util.find_spec(module) is None]
    if missing:
        install = f'In the LiverRandomWalk folder, run: pip install ".[{extra}]".'
        raise MissingExtraError(f"{feature} needs {' and '.join(missing)}. {install} {remedy}".strip())


class AnonymousFormatter(logging.Formatter):
    """Shows tracebacks as `traceback_of` does."""

    def formatException(self, info: tuple) -> str:
        return traceback_of(info[1])


def reason_of(error: BaseException) -> str:
    """One sentence on what went wrong, for a user."""
    if isinstance(error, LiverRandomWalkError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Close other programs, or crop the scan."
    if isinstance(error, OSError) and error.strerror:
        return f"The system refused a step: {error.strerror}."
    return f"The program stopped with an unexpected {type(error).__name__}."


def traceback_of(error: BaseException) -> str:
    """The error and its causes. Quoted values and paths are taken out of their messages."""
    lines = [f"LiverRandomWalk {__version__}, Python {platform.python_version()}, {platform.platform()}"]
    cause: BaseException | None = error
    while cause is not None:
        lines.append("Traceback (most recent call last):" if cause is error else "Caused by:")
        for frame in traceback.extract_tb(cause.__traceback__):
            place = "/".join(Path(frame.filename).parts[-3:])
            lines.append(f'  File "{place}", line {frame.lineno}, in {frame.name}\n    {frame.line}')
        lines.append(f"{type(cause).__name__}: {_QUOTED_OR_PATH.sub('...', str(cause))}")
        cause = cause.__cause__ or cause.__context__
    return "\n".join(lines) + "\n"
