"""Choose what Zheng et al. leave open, by three-fold cross-validation over the training patients.

One setting varies at a time, around the shipped ones. The error is that of each pixel classifier.
"""

from __future__ import annotations

import argparse
import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from LiverRandomWalkLib.methods.texture import adaboost
from LiverRandomWalkLib.training import texture
from LiverRandomWalkLib.training.cases import TRAIN, read_cases

CHOICES: dict[str, list[Any]] = {
    "components": [40, 60, 100],
    "rounds": [1, 2, 4],
    "sigmas": [(1.6, 0.8), (0.8, 0.4)],
    "penalty": [3.0, 10.0],
}
_FOLDS = 3


def error(classifier: texture.Classifier, by_patient: list[list[texture.Samples]]) -> float:
    errors = []
    for fold in range(_FOLDS):
        seen = [own for number, samples in enumerate(by_patient) if number % _FOLDS != fold for own in samples]
        model = texture.fit(classifier, seen, np.random.default_rng(fold))
        features, truth = texture.table_for(classifier, [samples[0] for samples in by_patient[fold::_FOLDS]])
        errors.append(np.mean((adaboost.vote(model, features @ model["projection"]) > 0) != truth))
    return float(np.mean(errors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder with train/")
    cases = read_cases(Path(__file__).with_name("split.csv"), parser.parse_args().data)
    patients, rng = {case.patient: case for case in cases if case.split == TRAIN}, np.random.default_rng(0)
    by_patient = [texture.samples_of(case, (), rng) for case in patients.values()]
    for part, classifier in texture.CLASSIFIERS.items():
        for name, values in CHOICES.items():
            for value in values:
                varied = classifier._replace(boosting=dataclasses.replace(classifier.boosting, **{name: value}))
                print(part, name, value, f"{error(varied, by_patient):.1%}", flush=True)


if __name__ == "__main__":
    main()
