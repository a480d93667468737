"""From a table to a model file."""

from __future__ import annotations

import dataclasses
import glob
import importlib

from ..core.errors import InputError, require
from ..core.formats import PathLike
from ..core.options import METHODS, TrainingSettings
from ..core.progress import Progress, silent
from ..io.atomic import Output
from ..io.models import load_model, save_model
from .cases import HELD_OUT, TRAIN, fingerprint, read_cases


def train(
    table: PathLike,
    output: PathLike,
    method: str = "fused",
    root: PathLike | None = None,
    settings: TrainingSettings = TrainingSettings(),
    progress: Progress = silent,
    overwrite: bool = False,
) -> None:
    """Train on the rows that are not held out. An interrupted run resumes from checkpoints beside it."""
    require("train", "Training", *METHODS[method].training_needs)
    if settings.start and method != "fused":
        raise InputError("Only the method 'fused' can start from a model.")
    rows = read_cases(table, root)
    inputs = [table, *(path for case in rows for path in (case.ct, case.labels))]
    target = Output(output, inputs + ([settings.start] if settings.start else []), overwrite)
    target.check()
    cases = [case for case in rows if case.split != HELD_OUT]
    scans = sum(case.split == TRAIN for case in cases)
    if not scans:
        raise InputError("The table has no rows to train on.")
    checkpoint = target.path.with_name(f"{target.path.name}.checkpoint")
    trainer = importlib.import_module(f".{method}", __package__)
    parts, description = trainer.train(cases, settings, checkpoint, progress)
    start = settings.start and load_model(settings.start, method).version  # its path may name a person
    record = {"scans": scans, "cases": fingerprint(cases), "settings": {**dataclasses.asdict(settings), "start": start}}
    save_model(target, method, parts, {**record, **description})
    for own in target.path.parent.glob(f"{glob.escape(target.path.name)}.*.checkpoint"):
        own.unlink()
    progress("Done", 1.0)
