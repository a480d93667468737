"""Crash logs that can be passed on: they hold the traceback, and no name or path of a patient."""

from __future__ import annotations

import logging
import platform
import re
import traceback
from pathlib import Path

from .. import __version__
from .errors import LiverRandomWalkError

_QUOTED_OR_PATH = re.compile(r"""'.*'|".*"|\S*[/\\].*""")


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
