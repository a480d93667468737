"""From a table to a model file."""

from __future__ import annotations

import dataclasses
import importlib

from ..core.errors import InputError, require
from ..core.formats import PathLike
from ..core.options import METHODS, TrainingSettings
from ..core.progress import Progress, silent
from ..io.atomic import Output
from ..io.models import save_model
from .cases import TRAIN, fingerprint, read_cases


def train(
    table: PathLike,
    output: PathLike,
    method: str = "fused",
    root: PathLike | None = None,
    settings: TrainingSettings = TrainingSettings(),
    progress: Progress = silent,
    overwrite: bool = False,
) -> None:
    """Train on the rows that are not held out. An interrupted run resumes from `OUTPUT.checkpoint`."""
    require("train", "Training", *METHODS[method].training_needs)
    rows = read_cases(table, root)
    target = Output(output, [table, *(path for case in rows for path in (case.ct, case.labels))], overwrite)
    target.check()
    cases = [case for case in rows if case.split == TRAIN]
    if not cases:
        raise InputError("The table has no rows to train on.")
    checkpoint = target.path.with_name(f"{target.path.name}.checkpoint")
    trainer = importlib.import_module(f".{method}", __package__)
    parts = trainer.train(cases, settings, checkpoint, progress)
    record = {"scans": len(cases), "cases": fingerprint(cases), "settings": dataclasses.asdict(settings)}
    save_model(target, method, parts, {**record, **trainer.DESCRIPTION})
    checkpoint.unlink(missing_ok=True)
    progress("Done", 1.0)
