"""Training the two classifiers of `texture`, after Zheng et al. 2016, section 3.2."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.errors import InputError
from ..core.grid import Grid
from ..core.options import TrainingSettings
from ..core.patch import bounds
from ..core.progress import Progress
from ..core.volume import Volume
from ..methods.masks import PAPER_SPACING_MM
from ..methods.texture import adaboost
from ..methods.texture.features import KINDS
from ..methods.texture.probability import grey_values
from ..methods.texture.pyramid import AXIAL, CORONAL, SAGITTAL, Pyramid, Window
from .appearance import repaint
from .canvas import Canvas
from .cases import SHAPES, TRAIN, Case, Trained
from .tumours import Donor, paint_tumours


class Classifier(NamedTuple):
    windows: tuple[Window, ...]
    regions: tuple[str, ...]  # those that it learns from
    boosting: adaboost.AdaBoostParams


class Samples(NamedTuple):
    features: dict[Window, np.ndarray]
    regions: np.ndarray
    is_liver: np.ndarray


#: The most pixels that one scan gives of each region. "Like" tissue has about the liver's level, and is no liver.
_PIXELS = {"inside": 300, "lesion": 350, "edge": 700, "like, near": 400, "near": 80, "like, far": 450, "far": 80}
_EDGE_MM, _NEAR_MM, _LIKE_GREY = 5.0, 20.0, 75.0
#: Slices are drawn from the liver, from its lesions, and from anywhere within this far of it.
_LIVER_SLICES, _LESION_SLICES, _ANY_SLICES, _AROUND_MM = 8, 4, 3, 150.0
_PLANES = (AXIAL, CORONAL, SAGITTAL)
_WIDE = (Window(6, 9, AXIAL), Window(12, 9, AXIAL), Window(24, 9, AXIAL))
CLASSIFIERS = {
    "coarse": Classifier(
        (Window(6, 5, AXIAL), *_WIDE, *(Window(mm, 9, plane) for mm in (6, 12) for plane in _PLANES[1:])),
        tuple(_PIXELS),
        adaboost.AdaBoostParams(samples=6000),
    ),
    "fine": Classifier(
        (Window(1.5, 5, AXIAL), Window(3, 9, AXIAL), Window(3, 5, CORONAL), Window(3, 5, SAGITTAL), *_WIDE),
        tuple(region for region in _PIXELS if not region.endswith("far")),
        adaboost.AdaBoostParams(samples=5000),
    ),
}
_RECORD = {"description": {name: classifier.windows for name, classifier in CLASSIFIERS.items()}}
#: What each kind of feature counts for in the PCA, which knows nothing of labels. Other GLCM statistics have 0.8.
_EMPHASIS = {"lbp": 0.5, "haar": 1.0, "hog": 0.5, "sum mean": 3.0, "autocorrelation": 2.0}
_EMPHASIS.update(dict.fromkeys(("energy", "homogeneity", "entropy", "dissimilarity"), 1.5))


def train(cases: list[Case], settings: TrainingSettings, checkpoint: Path, progress: Progress) -> Trained:
    """It takes a few minutes, so it needs no checkpoint."""
    rng, scans, samples = np.random.default_rng(settings.seed), [case for case in cases if case.split == TRAIN], []
    donors = [donor for case in cases if case.split == SHAPES for donor in case.shapes()]
    for number, case in enumerate(scans):
        progress("Reading scans", 0.7 * number / len(scans))
        samples += samples_of(case, donors, rng)
    progress("Boosting", 0.7)
    return fitted(samples, rng)


def samples_of(case: Case, donors: Sequence[Donor], rng: np.random.Generator) -> list[Samples]:
    """From the scan as it is, with tumours at the liver's edge, and repainted."""
    canvas = case.canvas(PAPER_SPACING_MM)
    if not (canvas.liver > 0.5).any():
        raise InputError(f"Line {case.line}: the labels hold no liver.")
    canvas = canvas.crop(bounds(canvas.liver > 0.5, [round(_AROUND_MM / PAPER_SPACING_MM[0]), *canvas.hu.shape[1:]]))
    slices = np.flatnonzero((canvas.liver > 0.5).any(axis=(1, 2)))
    original, with_tumours = samples_in(canvas, _some_slices(canvas, slices, rng), rng), dataclasses.replace(canvas)
    for _ in range(3):
        paint_tumours(with_tumours, rng, donors, (canvas.depth_mm > 6) & (canvas.depth_mm < 18))
    repaint(canvas, rng, donors)
    return [original, *(samples_in(own, _some_slices(own, slices, rng), rng) for own in (with_tumours, canvas))]


def _some_slices(canvas: Canvas, of_liver: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    in_lesions = np.nonzero(canvas.lesion > 0.5)[0]
    drawn = [rng.integers(of_liver[0] - 2, of_liver[-1] + 5, _LIVER_SLICES), rng.choice(len(canvas.hu), _ANY_SLICES)]
    drawn += [rng.choice(in_lesions, _LESION_SLICES)] if in_lesions.size else []
    return np.concatenate(drawn).clip(0, len(canvas.hu) - 1)


def samples_in(canvas: Canvas, slices: np.ndarray, rng: np.random.Generator) -> Samples:
    """Pixels of each region in these slices. No other slice's labels are read."""
    grey, depth_mm = grey_values(canvas.hu, max(canvas.liver_hu, 10)), canvas.depth_mm[slices]
    liver, lesion, like = canvas.liver[slices] > 0.5, canvas.lesion[slices] > 0.5, np.abs(grey[slices]) < _LIKE_GREY
    near, far = ~liver & (depth_mm < -_EDGE_MM) & (depth_mm > -_NEAR_MM), ~liver & (depth_mm <= -_NEAR_MM)
    masks = {"inside": liver & ~lesion & (depth_mm > _EDGE_MM), "lesion": lesion, "edge": np.abs(depth_mm) <= _EDGE_MM}
    masks |= {"like, near": near & like, "near": near & ~like, "like, far": far & like}
    masks["far"] = far & ~like & (canvas.hu[slices] > -200)
    drawn = {region: rng.permutation(np.argwhere(mask))[: _PIXELS[region]] for region, mask in masks.items()}
    k, rows, columns = np.vstack(list(drawn.values())).T
    grid = Grid.upright(grey.shape, canvas.spacing_mm)
    pyramid, points = Pyramid(Volume(grey, grid)), grid.points(np.column_stack([slices[k], rows, columns]))
    windows = {window for classifier in CLASSIFIERS.values() for window in classifier.windows}
    regions = np.repeat(list(drawn), [len(pixels) for pixels in drawn.values()])
    return Samples({window: pyramid.features(window, points) for window in windows}, regions, liver[k, rows, columns])


def fitted(samples: Sequence[Samples], rng: np.random.Generator) -> Trained:
    return Trained({name: fit(classifier, samples, rng) for name, classifier in CLASSIFIERS.items()}, _RECORD)


def fit(classifier: Classifier, samples: Sequence[Samples], rng: np.random.Generator) -> dict[str, np.ndarray]:
    emphasis = np.tile([_EMPHASIS.get(kind, 0.8) for kind in KINDS], len(classifier.windows))
    return adaboost.fit(*table_for(classifier, samples), emphasis, classifier.boosting, rng)


def table_for(classifier: Classifier, samples: Sequence[Samples]) -> tuple[np.ndarray, np.ndarray]:
    """The features in a classifier's windows of the pixels in its regions, and which of them are liver."""
    features, truth = [], []
    for own in samples:
        used = np.isin(own.regions, classifier.regions)
        features.append(np.hstack([own.features[window][used] for window in classifier.windows]))
        truth.append(own.is_liver[used])
    return np.vstack(features), np.concatenate(truth)
