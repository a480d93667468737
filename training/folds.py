"""Train the liver's model on each half of the patients, so that its real errors on the other half can be had."""

from __future__ import annotations

from pathlib import Path

from LiverRandomWalkLib import Volume
from LiverRandomWalkLib.case.session import Session
from LiverRandomWalkLib.cli.console import ProgressLines
from LiverRandomWalkLib.core.options import Options, TrainingSettings
from LiverRandomWalkLib.core.prediction import Prediction
from LiverRandomWalkLib.io.atomic import Output
from LiverRandomWalkLib.io.models import save_model
from LiverRandomWalkLib.training import fused
from LiverRandomWalkLib.training.cases import TRAIN, Case, read_cases

from .common import parser_for

_FOLDS = 2


def left_out(cases: list[Case], fold: int) -> list[str]:
    return sorted({case.patient for case in cases if case.split == TRAIN})[fold::_FOLDS]


def models_by_patient(cases: list[Case], folder: Path) -> dict[str, Path]:
    """For each patient, the model that was not trained on them."""
    return {patient: folder / f"fold_{fold}.npz" for fold in range(_FOLDS) for patient in left_out(cases, fold)}


def prediction_of(scan: Volume, model: Path | None) -> Prediction:
    editor = Session(scan, Options(model=model)).editor
    assert editor is not None
    return editor.prediction


def main() -> None:
    parser = parser_for(__doc__, 2000, "a folder for the models")
    parser.add_argument("--table", type=Path, required=True, help="the table of model_label")
    args = parser.parse_args()
    cases, settings = read_cases(args.table, args.data), TrainingSettings(args.seed, args.steps)
    for fold in range(_FOLDS):
        path, own = args.output / f"fold_{fold}.npz", [c for c in cases if c.patient not in left_out(cases, fold)]
        parts, record = fused.train(own, settings, Path(f"{path}.checkpoint"), ProgressLines())
        save_model(Output(path, overwrite=True), "fused", parts, record)


if __name__ == "__main__":
    main()
