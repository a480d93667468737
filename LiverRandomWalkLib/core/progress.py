"""The one callback for progress and cancellation."""

from __future__ import annotations

from typing import Callable

#: Called with a stage's name and the share of the job that is done. It may raise `Cancelled`.
Progress = Callable[[str, float], None]


def silent(stage: str, done: float) -> None:
    """Ignore progress."""


def subtask(progress: Progress, start: float, end: float) -> Progress:
    """A callback for a step that fills `start` to `end` of the whole."""
    return lambda stage, done: progress(stage, start + (end - start) * done)
