"""Training the two nets of `fused`."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.options import TrainingSettings
from ..core.progress import Progress, subtask
from ..io.models import Model, load_model
from ..networks.description import FORMAT_1, FusedDescription, NetDescription, StageLimits
from .cases import SHAPES, TRAIN, Case, chances, fingerprint
from .lessons import fine_lesson, liver_lesson
from .samples import PatchSource
from .unet import NetTrainer

#: What a newly trained model is like.
DESIGN = FusedDescription(
    net=dataclasses.replace(FORMAT_1.net, runs_in_region=True),
    features=(),
    limits=StageLimits(uncertain=0.095, disputed=0.055),
    fine=NetDescription((24, 32, 48, 64), ("hu", "contrast"), ("liver", "lesions"), 1.5, runs_in_region=True),
)
#: The lesson of each net, and how many times the set number of steps it takes. The second net's are quicker.
_LESSONS = {"net": (liver_lesson, 1), "fine": (fine_lesson, 2.8)}
#: The first net's patches are cut from scans at this spacing, so that warping them blurs little.
_SOURCE_SPACING_MM = (2.0, 2.0, 2.0)
DESCRIPTION = {"description": dataclasses.asdict(DESIGN)}


def train(cases: list[Case], settings: TrainingSettings, checkpoint: Path, progress: Progress) -> dict[str, Any]:
    """The parts of a model. Each net has a checkpoint of its own."""
    start = None if settings.start is None else load_model(settings.start, "fused")
    if start is not None and tuple(FusedDescription.of(start.record).net.widths) != DESIGN.net.widths:
        raise InputError("The model to start from is of another design. Train without it.")
    return {
        name: train_net(name, cases, settings, checkpoint.with_suffix(f".{name}.checkpoint"), own, start)
        for name, own in (("net", subtask(progress, 0, 0.5)), ("fine", subtask(progress, 0.5, 1)))
    }


def train_net(
    part: str,
    cases: list[Case],
    settings: TrainingSettings,
    checkpoint: Path,
    progress: Progress,
    start: Model | None = None,
) -> dict[str, np.ndarray]:
    """The weights of the part "net" or "fine". It begins with those of `start`, if that has the part."""
    scans, sources, donors = [case for case in cases if case.split == TRAIN], [], []
    for case in cases:
        progress("Reading scans", 0)
        if case.split == SHAPES:
            donors += case.shapes()
            continue
        canvas = case.canvas(_SOURCE_SPACING_MM if part == "net" else None)
        sources.append(PatchSource.of(canvas, case.lesions_known))
        donors += sources[-1].donors()
    design, (lesson_of, factor) = getattr(DESIGN, part), _LESSONS[part]
    lesson = lesson_of(design, sources, chances(scans), donors)
    trainer = NetTrainer(design, round(factor * settings.steps), settings.seed)
    if start is not None and start.part(part):
        trainer.start_from(start.part(part), lesson)
    return trainer.run(lesson, checkpoint, fingerprint(cases), progress)
