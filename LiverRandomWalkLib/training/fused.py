"""Training the two nets of `fused`."""

from __future__ import annotations

import dataclasses
from pathlib import Path

from ..core.options import TrainingSettings
from ..core.progress import Progress, subtask
from ..io.models import Model, load_model
from ..networks.description import FORMAT_1, FusedDescription, NetDescription, StageLimits
from .batches import Lesson
from .cases import SHAPES, TRAIN, Case, Trained, chances, fingerprint
from .lessons import fine_lesson, liver_lesson
from .samples import PatchSource
from .tumours import Donor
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


def train(cases: list[Case], settings: TrainingSettings, checkpoint: Path, progress: Progress) -> Trained:
    """Each net has a checkpoint of its own. One that goes on from a model's net keeps that net's widths."""
    start = None if settings.start is None else load_model(settings.start, "fused")
    design, parts = design_from(start), {}
    shapes = [donor for case in cases if case.split == SHAPES for donor in case.shapes()]
    for number, (part, (_, factor)) in enumerate(_LESSONS.items()):
        own = subtask(progress, number / 2, (number + 1) / 2)
        net = getattr(design, part)
        lesson = lesson_for(part, net, [case for case in cases if case.split == TRAIN], shapes, own)
        trainer = NetTrainer(net, round(factor * settings.steps), settings.seed)
        if start is not None and start.part(part):
            trainer.start_from(start.part(part), lesson)
        parts[part] = trainer.run(lesson, checkpoint.with_suffix(f".{part}.checkpoint"), fingerprint(cases), own)
    return Trained(parts, {"description": dataclasses.asdict(design)})


def lesson_for(part: str, net: NetDescription, scans: list[Case], shapes: list[Donor], progress: Progress) -> Lesson:
    """That of the part "net" or "fine"."""
    sources = []
    for case in scans:
        progress("Reading scans", 0)
        sources.append(PatchSource.of(case.canvas(_SOURCE_SPACING_MM if part == "net" else None), case.lesions_known))
    donors = shapes + [donor for source in sources for donor in source.donors()]
    return _LESSONS[part][0](net, sources, chances(scans), donors)


def design_from(start: Model | None) -> FusedDescription:
    if start is None:
        return DESIGN
    stored = FusedDescription.of(start.record)
    net = dataclasses.replace(DESIGN.net, widths=stored.net.widths)
    return dataclasses.replace(DESIGN, net=net, fine=stored.fine or DESIGN.fine)
