"""Choose what Zheng et al. leave open, by three-fold cross-validation over the 15 training slices.

One setting varies at a time, around the shipped ones. The error is that of the pixel classifier.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from LiverRandomWalkLib.methods.texture import adaboost
from LiverRandomWalkLib.methods.texture.features import TextureParams
from LiverRandomWalkLib.training import texture
from LiverRandomWalkLib.training.cases import TRAIN, read_cases

CHOICES: dict[str, list[Any]] = {
    "window": [5, 7, 9],
    "glcm_distance": [1, 2],
    "components": [10, 20, 30],
    "rounds": [2, 4, 8],
    "sigmas": [(4.0, 1.0), (2.0, 0.5), (1.0, 0.25)],
}


def error(slices: list[tuple[np.ndarray, np.ndarray]], name: str, value: Any) -> float:
    features = TextureParams(**{name: value}) if hasattr(TextureParams, name) else TextureParams()
    boosting = adaboost.AdaBoostParams() if hasattr(TextureParams, name) else adaboost.AdaBoostParams(**{name: value})
    errors = []
    for fold in range(3):
        rng = np.random.default_rng(fold)
        model = adaboost.fit(
            *texture.samples([s for i, s in enumerate(slices) if i % 3 != fold], features, rng, 700), boosting, rng
        )
        seen, truth = texture.samples(slices[fold::3], features, rng, 700)
        errors.append(np.mean((adaboost.probability(model, seen) > 0.5) != truth))
    return float(np.mean(errors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder with train/")
    cases = [c for c in read_cases(Path(__file__).with_name("split.csv"), parser.parse_args().data) if c.split == TRAIN]
    slices = [texture.largest_slice(case) for case in texture.chosen(cases, np.random.default_rng(0))]
    for name, values in CHOICES.items():
        print(name, {value: f"{error(slices, name, value):.1%}" for value in values}, flush=True)


if __name__ == "__main__":
    main()
