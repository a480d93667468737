"""Training `texture` as in Zheng et al. 2016, section 3.2."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from ..core.errors import InputError
from ..core.grid import Grid
from ..core.options import TrainingSettings
from ..core.progress import Progress
from ..core.volume import Volume
from ..landmarks.overview import Overview
from ..methods.masks import PAPER_SPACING_MM
from ..methods.texture import adaboost
from ..methods.texture.features import TextureParams, texture_features
from ..methods.texture.recipe import denoised, grey_levels
from .cases import TRAIN, Case

DESCRIPTION: dict[str, Any] = {}  # the parameters of its features are among its arrays
SCANS = 15
SAMPLES = 7000  # from each of inside, outside and the edge
_EDGE_MM = 5.0


def train(cases: list[Case], settings: TrainingSettings, checkpoint: Path, progress: Progress) -> dict[str, Any]:
    """The parts of a model. It takes a minute, so it needs no checkpoint."""
    rng = np.random.default_rng(settings.seed)
    slices: list[tuple[np.ndarray, np.ndarray]] = []
    for case in chosen(cases, rng):
        progress("Reading scans", 0.6 * len(slices) / SCANS)
        slices.append(largest_slice(case))
    progress("Boosting", 0.6)
    params = TextureParams()
    machines = adaboost.fit(*samples(slices, params, rng), adaboost.AdaBoostParams(), rng)
    return {"features": {"params": np.array(dataclasses.astuple(params))}, "adaboost": machines}


def chosen(cases: list[Case], rng: np.random.Generator) -> list[Case]:
    """One scan each of up to 15 patients, at random."""
    by_patient = list({case.patient: case for case in cases if case.split == TRAIN}.values())
    return [by_patient[i] for i in rng.permutation(len(by_patient))[:SCANS]]


def largest_slice(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """The grey image and the liver in the slice where the liver is largest."""
    canvas = case.canvas(PAPER_SPACING_MM)
    body, peak_hu = denoised(Overview(Volume(canvas.hu, Grid.upright(canvas.hu.shape, PAPER_SPACING_MM))))
    liver = canvas.liver[body.box] > 0.5
    if not liver.any():
        raise InputError(f"Line {case.line}: the labels hold no liver.")
    k = liver.sum(axis=(1, 2)).argmax()
    return grey_levels(body.voxels[k], peak_hu), liver[k]


def samples(
    slices: list[tuple[np.ndarray, np.ndarray]], params: TextureParams, rng: np.random.Generator, count: int = SAMPLES
) -> tuple[np.ndarray, np.ndarray]:
    """Features and truth. A region with fewer pixels than `count` gives some of them twice."""
    features, truth = [], []
    for grey, liver in slices:
        distance = ndimage.distance_transform_edt(liver) + ndimage.distance_transform_edt(~liver)
        edge = distance <= _EDGE_MM / PAPER_SPACING_MM[1]
        regions = [np.flatnonzero(region) for region in (liver & ~edge, ~liver & ~edge & (grey > 0), edge)]
        pixels = np.concatenate([np.resize(rng.permutation(region), count) for region in regions if len(region)])
        features.append(texture_features(grey, params).reshape(-1, grey.size)[:, pixels])
        truth.append(liver.ravel()[pixels])
    return np.hstack(features), np.concatenate(truth)
