"""Zheng et al. 2016: texture gives a probability image, which chooses the seeds and steers the walker.

The features are 2D, as in the paper; the walker is 3D. docs/methods.md lists each departure.
"""

from __future__ import annotations

import numpy as np

from ...core.options import Options
from ...core.patch import Patch
from ...core.prediction import Prediction
from ...core.progress import Progress, silent, subtask
from ...imaging.filters import median3, smooth
from ...imaging.hounsfield import windowed, working_patch
from ...io.models import Model, load_model
from ...landmarks.overview import Overview
from ...landmarks.peak import liver_peak_hu
from ...walker.solve import INSIDE, walk
from ...walker.weights import spacing_gains, zheng_weights
from ..masks import PAPER_SPACING_MM, Walked, paper_prediction
from .one_window import is_of_one_window, seeded_by_histogram
from .probability import probability_image
from .seeds import Seeded, gated_seeds


def predict(overview: Overview, options: Options, progress: Progress) -> Prediction:
    model = load_model(options.model, "texture")
    given = seeded(overview, model, subtask(progress, 0, 0.9))
    progress("Random walker", 0.9)
    liver = walked(given, options.alpha, options.beta, subtask(progress, 0.9, 1))
    outcome = Walked(given.grey.like(liver), given.seeds, given.probability, given.body, given.peak_hu)
    return paper_prediction(overview, outcome, options, model.version)


def prepared(overview: Overview) -> tuple[Patch, Patch, float]:
    """The body on the working grid, a denoised copy, and the liver's peak in its histogram."""
    grid = overview.scan.grid.covering(PAPER_SPACING_MM)
    box = overview.landmarks.body_box(grid)
    body = working_patch(overview.scan, grid, box)
    denoised = body.like(smooth(median3(body.voxels), (0.5, 0.8, 0.8)))
    coarse = denoised.voxels[:, ::2, ::2]
    peak_hu = liver_peak_hu(coarse, np.arange(coarse.shape[2]) < coarse.shape[2] / 2, grid.spacing_mm * [1, 2, 2])
    return body, denoised, peak_hu


def seeded(overview: Overview, model: Model, progress: Progress = silent) -> Seeded:
    """Sections 2.1 and 2.2."""
    progress("Denoising", 0)
    body, denoised, peak_hu = prepared(overview)
    if is_of_one_window(model):
        return seeded_by_histogram(denoised, peak_hu, model, progress)
    probability = probability_image(body, peak_hu, model, progress)
    seeds = gated_seeds(denoised.view(probability.box), peak_hu, probability.voxels)
    return Seeded(probability.like(windowed(body.view(probability.box))), probability.voxels, seeds, body, peak_hu)


def walked(
    given: Seeded, alpha: float | None = None, beta: float | None = None, progress: Progress = silent
) -> np.ndarray:
    """Eqs. 14 to 16. Without `alpha` or `beta`, they are those that suit the model."""
    own, gains = given.walker, spacing_gains(given.grey.grid.spacing_mm)
    betas = (own.beta if beta is None else beta) * np.array([own.beta_between_slices, 1, 1])
    weights = zheng_weights(
        given.grey.voxels, given.probability, own.alpha if alpha is None else alpha, betas, gains, own.floor
    )
    return walk(weights, given.seeds, progress=progress).probability(INSIDE)
