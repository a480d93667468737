"""Zheng et al. 2016: a probability image from texture steers a walker between histogram seeds.

The features are 2D, as in the paper; the walker is 3D. docs/methods.md lists each departure.
"""

from __future__ import annotations

import numpy as np

from ...core.options import Options
from ...core.patch import Patch, bounds
from ...core.prediction import Prediction
from ...core.progress import Progress, silent, subtask
from ...imaging.filters import median3, smooth
from ...imaging.hounsfield import windowed, working_copy
from ...imaging.morphology import dilate
from ...io.models import Model, load_model
from ...landmarks.overview import Overview
from ...walker.solve import INSIDE, OUTSIDE, walk
from ...walker.weights import spacing_gains, zheng_weights
from ..masks import PAPER_SPACING_MM, paper_prediction
from . import adaboost
from .features import TextureParams, texture_features
from .seeds import histogram_seeds, liver_peak_hu

ALPHA = 0.1
BETA = 150.0
_MARGIN_MM = 45.0  # around the liver's seeds; the rest of the scan is background
_LIVER_GREY_HU = 60.0  # where the liver's peak is put: grey level 140 of the abdominal window
_MIN_WEIGHT = 1e-6


def predict(overview: Overview, options: Options, progress: Progress) -> Prediction:
    model = load_model(options.model, "texture")
    progress("Denoising", 0)
    image, grey, seeds = seeded(overview)
    probability = probability_image(grey, seeds, model, subtask(progress, 0.1, 0.85))
    progress("Random walker", 0.85)
    alpha, beta = (ALPHA if options.alpha is None else options.alpha), (BETA if options.beta is None else options.beta)
    liver = walked(grey, probability, seeds, alpha, beta, subtask(progress, 0.85, 1))
    return paper_prediction(image, probability, seeds, liver, options, model.version)


def denoised(overview: Overview) -> tuple[Patch, float]:
    """The body on the working grid, and the liver's peak in its histogram."""
    grid = overview.scan.grid.covering(PAPER_SPACING_MM)
    box = overview.landmarks.body_box(grid)
    hu = smooth(median3(working_copy(overview.scan, grid.crop(box)).voxels), (0.5, 0.8, 0.8))
    on_the_right = np.arange(hu.shape[2]) < hu.shape[2] / 2
    return Patch(hu, grid, box), liver_peak_hu(hu[:, ::2, ::2], on_the_right[::2], np.array([3.0, 3, 3]))


def grey_levels(hu: np.ndarray, peak_hu: float) -> np.ndarray:
    """T, from 0 to 1, with the liver at the grey level that the paper expects of it."""
    return windowed(hu - peak_hu + _LIVER_GREY_HU)


def seeded(overview: Overview) -> tuple[Patch, np.ndarray, np.ndarray]:
    """The denoised scan around the liver's seeds, its grey levels, and the seeds."""
    body, peak_hu = denoised(overview)
    seeds = histogram_seeds(body.voxels, peak_hu, body.grid.spacing_mm)
    near = bounds(seeds == INSIDE, _MARGIN_MM / body.grid.spacing_mm)
    return body.crop(near), grey_levels(body.voxels[near], peak_hu), seeds[near]


def probability_image(grey: np.ndarray, seeds: np.ndarray, model: Model, progress: Progress = silent) -> np.ndarray:
    """Section 2.1. Deep in the background's seeds no weight depends on it, so there it stays 0."""
    params, machines = TextureParams(*model.arrays["features/params"].tolist()), model.part("adaboost")
    needed = dilate(seeds != OUTSIDE)
    image = np.zeros(grey.shape, np.float32)
    for k, plane in enumerate(grey):
        progress("Classifying texture", k / len(grey))
        image[k][needed[k]] = adaboost.probability(machines, texture_features(plane, params)[:, needed[k]])
    return image


def walked(
    grey: np.ndarray, probability: np.ndarray, seeds: np.ndarray, alpha: float, beta: float, progress: Progress = silent
) -> np.ndarray:
    """Eqs. 14 to 16."""
    weights = zheng_weights(grey, probability, alpha, beta, spacing_gains(np.array(PAPER_SPACING_MM)), _MIN_WEIGHT)
    return walk(weights, seeds, progress=progress).probability(INSIDE)
