"""Train the net that follows a user's stroke, on real and made-up errors of the liver, on lesions and on organs."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from LiverRandomWalkLib import Volume, read
from LiverRandomWalkLib.editing.stroke_net import ON_LESION, ON_LIVER, ON_OTHER, SURE_LOGIT, distance_mm, stroke_inputs
from LiverRandomWalkLib.imaging.filters import logit_by_depth, smooth
from LiverRandomWalkLib.imaging.morphology import components, touching
from LiverRandomWalkLib.imaging.resample import resample
from LiverRandomWalkLib.io.models import Model
from LiverRandomWalkLib.landmarks.overview import Overview
from LiverRandomWalkLib.networks.description import NetDescription
from LiverRandomWalkLib.training.appearance import repaint
from LiverRandomWalkLib.training.batches import Lesson
from LiverRandomWalkLib.training.canvas import Canvas
from LiverRandomWalkLib.training.cases import SHAPES, TRAIN, Case, chances, read_cases
from LiverRandomWalkLib.training.samples import PatchSource
from LiverRandomWalkLib.training.tumours import Donor, paint_tumours
from LiverRandomWalkLib.training.unet import Net

from .common import parser_for, train_and_save
from .folds import models_by_patient
from .label_organs import AORTA, SPLEEN, VENA_CAVA, labels_path
from .stroke_tasks import bite, blob, leak, meant_by, spot_in, stroke_at, with_error

_INPUTS = ("hu", "contrast", "automatic", "nearness", "removes", "lesion", "other")
DESIGN = NetDescription((28, 40, 56, 72), _INPUTS, ("brush",), 2.0)
#: The side of a patch, and how many make a batch.
_BATCHES = ((48, 4), (48, 4), (48, 4), (64, 2))


class Task(NamedTuple):
    canvas: Canvas
    seen: np.ndarray
    truth: np.ndarray  # each voxel's share of the structure
    logit: np.ndarray  # the automatic result
    subject: int
    removes: bool


@dataclass(frozen=True)
class Source:
    """Its other channels are the logits of two models, then spleen, cava and aorta if they are labelled."""

    scan: PatchSource
    errors: list[list[np.ndarray]]  # of each model: places where it misses liver, and where it leaks
    in_organs: list[np.ndarray]

    @classmethod
    def of(cls, case: Case, unseen: Model, organ_labels: Path) -> Source:
        canvas, scan = case.canvas(), read(case.ct)
        grid = scan.grid.covering(canvas.spacing_mm)
        logits, errors = [], []
        for net in (Overview(scan, model).net() for model in (unseen, None)):
            logit = np.where(net.region, net.logits["liver"], np.minimum(net.logits["liver"], -1))
            logits.append(resample(net.liver.like(logit).volume, grid, (-12, 12), -12).voxels)
            wrong = (canvas.liver > 0.5) & (logits[-1] < 0), (canvas.liver < 0.5) & (logits[-1] > 0)
            errors.append([_places(smooth(own, 2.5 / grid.spacing_mm) > 0.6, grid.spacing_mm) for own in wrong])
        labels = read(organ_labels) if organ_labels.exists() else None
        masks = [Volume(labels.voxels == value, labels.grid) for value in (SPLEEN, VENA_CAVA, AORTA)] if labels else []
        organs = [resample(mask, grid).voxels for mask in masks]
        in_organs = [_places(organ > 0.5, grid.spacing_mm) for organ in organs]
        return cls(PatchSource.of(canvas, case.lesions_known, *logits, *organs), errors, in_organs)

    def view(self, places: np.ndarray, side: int, rng: np.random.Generator) -> tuple[Canvas, np.ndarray, np.ndarray]:
        centre_mm = rng.choice(places if len(places) else self.scan.at_surface) + rng.normal(0, 3, 3)
        return self.scan.warped(centre_mm, (side,) * 3, DESIGN.spacing_mm, rng)


def _places(mask: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Places in a mask, of which its small pieces have more than their share."""
    numbers, sizes = components(mask)
    return np.argwhere(mask)[np.diff(np.floor(np.cumsum(sizes[numbers[mask]] ** -0.3)), prepend=-1) > 0] * spacing_mm


def _drawn(mask: np.ndarray) -> np.ndarray:
    return logit_by_depth(smooth(mask, [0.6] * 3), np.full(3, DESIGN.spacing_mm))


def real_error(source: Source, side: int, donors: list[Donor], rng: np.random.Generator) -> Task:
    model, removes = rng.choice(2, p=[0.6, 0.4]), rng.integers(2)
    canvas, seen, others = source.view(source.errors[model][removes], side, rng)
    if rng.random() < 0.7:
        repaint(canvas, rng, keep_shape=True)
    logit = others[model] * rng.uniform(0.8, 1.8) if rng.random() < 0.8 else _drawn(others[model] > 0)
    return Task(canvas, seen, canvas.liver, logit, ON_LIVER, bool(removes))


def made_up_error(source: Source, side: int, donors: list[Donor], rng: np.random.Generator) -> Task:
    removes, places = bool(rng.integers(2)), source.scan.at_surface
    if not removes and rng.random() < 0.5:  # tips and edges lie furthest from the centre
        places = rng.choice(places, 12)
        places = places[[np.linalg.norm(places - source.scan.in_liver.mean(axis=0), axis=1).argmax()]]
    canvas, seen, others = source.view(places + rng.normal(0, 8, 3) * removes, side, rng)
    before = canvas.liver
    repaint(canvas, rng, donors)
    truth = canvas.liver > 0.5
    logit = np.where(np.abs(canvas.liver - before) > 0.1, _drawn(truth), others[1] * rng.uniform(0.8, 1.8))
    logit = with_error(logit, (leak if removes else bite)(canvas, truth, rng), removes, rng)
    return Task(canvas, seen, canvas.liver, logit if rng.random() < 0.85 else _drawn(logit > 0), ON_LIVER, removes)


def lesion(source: Source, side: int, donors: list[Donor], rng: np.random.Generator) -> Task:
    is_real = len(source.scan.in_lesions) and rng.random() < 0.45
    canvas, seen, others = source.view(source.scan.in_lesions if is_real else source.scan.in_liver, side, rng)
    if not is_real:
        paint_tumours(canvas, rng, donors, blob(canvas, 22, rng) > 0)
    repaint(canvas, rng, keep_shape=True)
    logit = others[rng.integers(2)] if rng.random() < 0.7 else _drawn(canvas.liver > 0.5)
    if rng.random() < 0.08:  # the liver's outline has left it out
        logit = with_error(logit, canvas.lesion > 0.3, False, rng)
    return Task(canvas, seen, canvas.lesion, logit, ON_LESION, False)


def organ(source: Source, side: int, donors: list[Donor], rng: np.random.Generator) -> Task:
    """A labelled organ, the liver or a painted lump, turned any way, so that the net learns no single one."""
    kind = rng.choice(5, p=[0.4, 0.12, 0.08, 0.15, 0.25]) if source.in_organs else rng.choice([3, 4])
    places = source.in_organs[kind] if kind < 3 else source.scan.in_liver + (kind == 4) * rng.normal([0, 0, 60], 35)
    canvas, seen, others = source.view(places, side, rng)
    truth = others[2 + kind] if kind < 3 else canvas.liver
    if kind == 4:
        truth = canvas.ramp(blob(canvas, np.exp(rng.uniform(2, 3.6)), rng)) * (canvas.hu > -155)
        texture = rng.uniform(0, 1) ** 2 * 40 * canvas.field(rng.uniform(8, 25), rng)
        canvas.blend(truth, rng.uniform(0, 220) + texture + canvas.grain())
    elif truth.max() > 0.9 and rng.random() < 0.4:
        mottle = rng.uniform(0, 1) ** 2 * 30 * canvas.field(rng.uniform(7, 20), rng)
        canvas.hu = canvas.hu + truth * (rng.uniform(30, 200) - canvas.hu[truth > 0.9].mean() + mottle)
    repaint(canvas, rng, keep_shape=True)
    logit, removes = np.full(truth.shape, -SURE_LOGIT, np.float32), rng.random() < 0.2
    if removes or rng.random() < 0.2:
        logit = with_error(_drawn(truth > 0.5), (leak if removes else bite)(canvas, truth > 0.5, rng), removes, rng)
    flipped = tuple(np.flatnonzero(rng.random(3) < 0.3).tolist())
    hu, seen, truth, logit = (np.flip(image, flipped) for image in (canvas.hu, seen, truth, logit))
    return Task(dataclasses.replace(canvas, hu=hu), seen, truth, logit, ON_OTHER, removes)


def sample(task: Task, rng: np.random.Generator) -> np.ndarray | None:
    """The net's inputs, the share that is of the brush, where that is known, and where the result says otherwise."""
    share = 1 - task.truth if task.removes else task.truth
    own = (share > 0.5) & task.seen
    opposed = np.ones_like(own) if task.subject == ON_LESION else (task.logit > 0) == task.removes
    agrees = task.subject == ON_LIVER and rng.random() < 0.06
    spot = spot_in(own & ~opposed if agrees else own & opposed, rng)
    if spot is None:
        return None
    stroke = stroke_at(spot, own if agrees or rng.random() < 0.15 else own & opposed, DESIGN.spacing_mm, rng)
    known = task.seen & ~(own & opposed & ~meant_by(stroke, own & opposed))
    if task.subject == ON_LESION:
        share, known = share * ~(own & ~touching(own, stroke)), task.seen
    elif task.subject == ON_OTHER:
        known = task.seen
    hu, away_mm = np.where(task.seen, task.canvas.hu, -1000), distance_mm(stroke, DESIGN.spacing_mm)
    inputs = stroke_inputs(hu, task.logit, away_mm, task.subject, task.removes, DESIGN)
    return np.stack([*inputs, share, known, known & opposed], dtype=np.float32)


def lesson_of(sources: list[Source], source_chances: np.ndarray, donors: list[Donor]) -> Lesson:
    tasks = {real_error: 0.3, made_up_error: 0.27, lesion: 0.3, organ: 0.13}

    def draw(rng: np.random.Generator, step: int) -> tuple[np.ndarray]:
        (side, count), patches = _BATCHES[step % len(_BATCHES)], list[np.ndarray]()
        while len(patches) < count:
            source = sources[rng.choice(len(sources), p=source_chances)]
            make = list(tasks)[rng.choice(len(tasks), p=list(tasks.values()))]
            if make is lesion and not source.scan.lesions_known:
                continue
            patch = sample(make(source, side, donors, rng), rng)
            patches += [] if patch is None else [patch]
        return (np.stack(patches),)

    def loss(net: Net, patches: torch.Tensor) -> torch.Tensor:
        inputs, share, known, opposed = patches.split([len(_INPUTS), 1, 1, 1], dim=1)
        logits, axes = net(inputs).float().contiguous(), (1, 2, 3, 4)
        entropy = torch.nn.functional.binary_cross_entropy_with_logits(logits, share, known)
        # Each stroke counts alike, however small its error is.
        chance, change = torch.sigmoid(logits) * opposed, share * opposed
        dice = (2 * (chance * change).sum(axes) + 20) / ((chance * chance + change * change).sum(axes) + 20)
        return 4 * entropy + 1 - dice.mean()

    return Lesson(draw, loss)


def main() -> None:
    parser = parser_for(__doc__, 8000)
    parser.add_argument("--table", type=Path, required=True, help="the table of model_label")
    parser.add_argument("--folds", type=Path, required=True, help="the output of folds")
    parser.add_argument("--organs", type=Path, required=True, help="the output of label_organs")
    args = parser.parse_args()
    cases = read_cases(args.table, args.data)
    unseen, scans = models_by_patient(cases, args.folds), [case for case in cases if case.split == TRAIN]
    sources, donors = [], [donor for case in cases if case.split == SHAPES for donor in case.shapes()]
    for case in scans:
        # Users differ on the cava as the makers of the labels did, so the net learns to add it and to remove it.
        original = case.ct.with_name("labels.nii.gz")
        case = dataclasses.replace(case, labels=original) if original.exists() else case
        organ_labels = labels_path(args.organs, str(case.ct.relative_to(args.data.resolve())))
        sources.append(Source.of(case, unseen[case.patient], organ_labels))
        donors += sources[-1].scan.donors()
    train_and_save("strokes", DESIGN, lesson_of(sources, chances(scans), donors), len(sources), args)


if __name__ == "__main__":
    main()
