"""Train the liver's first net on each half of the patients, so that its real errors on the other half can be had."""

from __future__ import annotations

import dataclasses
from pathlib import Path

from LiverRandomWalkLib.cli.console import ProgressLines
from LiverRandomWalkLib.io.atomic import Output
from LiverRandomWalkLib.io.models import Model, load_model, save_model
from LiverRandomWalkLib.training.cases import SHAPES, TRAIN, Case, fingerprint, read_cases
from LiverRandomWalkLib.training.fused import DESIGN, lesson_for
from LiverRandomWalkLib.training.unet import NetTrainer

from .common import parser_for

_FOLDS = 2


def left_out(cases: list[Case], fold: int) -> list[str]:
    return sorted({case.patient for case in cases if case.split == TRAIN})[fold::_FOLDS]


def models_by_patient(cases: list[Case], folder: Path) -> dict[str, Model]:
    """For each patient, the model that was not trained on them."""
    models = [load_model(folder / f"fold_{fold}.npz", "fused") for fold in range(_FOLDS)]
    return {patient: model for fold, model in enumerate(models) for patient in left_out(cases, fold)}


def main() -> None:
    parser = parser_for(__doc__, 1300, "a folder for the models")
    parser.add_argument("--table", type=Path, required=True, help="the table of model_label")
    args = parser.parse_args()
    cases, progress = read_cases(args.table, args.data), ProgressLines()
    shapes = [donor for case in cases if case.split == SHAPES for donor in case.shapes()]
    for fold in range(_FOLDS):
        own = [case for case in cases if case.split == TRAIN and case.patient not in left_out(cases, fold)]
        path, lesson = args.output / f"fold_{fold}.npz", lesson_for("net", DESIGN.net, own, shapes, progress)
        trainer = NetTrainer(DESIGN.net, args.steps, args.seed)
        weights = trainer.run(lesson, Path(f"{path}.checkpoint"), fingerprint(own), progress)
        record = {"description": dataclasses.asdict(dataclasses.replace(DESIGN, fine=None))}
        save_model(Output(path, overwrite=True), "fused", {"net": weights}, record)


if __name__ == "__main__":
    main()
