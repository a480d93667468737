"""Errors that users can act on. Each message names the cause and the remedy."""

from __future__ import annotations

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager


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
