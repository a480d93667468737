"""Zheng et al. 2016: a probability image from texture steers a walker between histogram seeds.

The features are 2D, as in the paper; the walker is 3D. docs/methods.md lists each departure.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..anatomy.landmarks import find_landmarks
from ..core.draft import Draft
from ..core.grid import Box, Grid
from ..core.labels import Seed
from ..core.landmarks import Landmarks
from ..core.options import Options
from ..core.progress import Progress, part, silent
from ..core.volume import Volume
from ..features.texture import TextureParams, texture_features
from ..io.model_files import Model, load_model
from ..learning import adaboost
from ..preprocess.denoise import median3
from ..preprocess.intensity import windowed, working_copy
from ..preprocess.morphology import bounds, dilate, nested
from ..preprocess.smooth import smooth
from ..seeds.histogram import histogram_seeds, liver_peak_hu
from ..walker.solve import walk
from ..walker.weights import spacing_gains, zheng_weights
from .papers import SPACING_MM, paper_draft

ALPHA = 0.1
BETA = 150.0
_MARGIN_MM = 45.0  # around the liver's seeds; the rest of the scan is background
_LIVER_GREY_HU = 60.0  # where the liver's peak is put: grey level 140 of the abdominal window
_MIN_WEIGHT = 1e-6


@dataclass(frozen=True, eq=False)
class Prepared:
    """A denoised scan on `box` of the lattice."""

    lattice: Grid
    box: Box
    hu: np.ndarray
    peak_hu: float
    landmarks: Landmarks

    @property
    def grey(self) -> np.ndarray:
        """T, from 0 to 1, with the liver at the grey level that the paper expects of it."""
        return windowed(self.hu - self.peak_hu + _LIVER_GREY_HU)


def draft(scan: Volume, options: Options, progress: Progress) -> Draft:
    model = load_model(options.model, "texture")
    progress("Denoising", 0)
    prepared, seeds = seeded(prepare(scan))
    probability = probability_image(prepared.grey, seeds, model, part(progress, 0.1, 0.85))
    progress("Random walker", 0.85)
    alpha, beta = (ALPHA if options.alpha is None else options.alpha), (BETA if options.beta is None else options.beta)
    liver = walked(prepared, probability, seeds, alpha, beta, part(progress, 0.85, 1))
    return paper_draft(
        prepared.lattice,
        prepared.box,
        prepared.hu,
        probability,
        seeds,
        liver,
        prepared.landmarks,
        options,
        model.version,
    )


def prepare(scan: Volume) -> Prepared:
    landmarks = find_landmarks(scan)
    lattice = scan.grid.covering(SPACING_MM)
    box = lattice.box_around(landmarks.body_corners())
    hu = smooth(median3(working_copy(scan, lattice.crop(box)).voxels), (0.5, 0.8, 0.8))
    on_the_right = np.arange(hu.shape[2]) < hu.shape[2] / 2
    return Prepared(
        lattice, box, hu, liver_peak_hu(hu[:, ::2, ::2], on_the_right[::2], np.array([3.0, 3, 3])), landmarks
    )


def seeded(prepared: Prepared) -> tuple[Prepared, np.ndarray]:
    """The seeds, and the scan cropped to the liver's."""
    seeds = histogram_seeds(prepared.hu, prepared.peak_hu, prepared.lattice.spacing_mm)
    near = bounds(seeds == Seed.LIVER, _MARGIN_MM / prepared.lattice.spacing_mm)
    return Prepared(
        prepared.lattice, nested(near, prepared.box), prepared.hu[near], prepared.peak_hu, prepared.landmarks
    ), seeds[near]


def probability_image(grey: np.ndarray, seeds: np.ndarray, model: Model, progress: Progress = silent) -> np.ndarray:
    """Section 2.1. Deep in the background's seeds no weight depends on it, so there it stays 0."""
    params, machines = TextureParams(*model.arrays["features/params"].tolist()), model.part("adaboost")
    needed = dilate(seeds != Seed.BACKGROUND)
    image = np.zeros(grey.shape, np.float32)
    for k, plane in enumerate(grey):
        progress("Classifying texture", k / len(grey))
        image[k][needed[k]] = adaboost.probability(machines, texture_features(plane, params)[:, needed[k]])
    return image


def walked(
    prepared: Prepared,
    probability: np.ndarray,
    seeds: np.ndarray,
    alpha: float,
    beta: float,
    progress: Progress = silent,
) -> np.ndarray:
    """Eqs. 14 to 16."""
    weights = zheng_weights(
        prepared.grey, probability, alpha, beta, spacing_gains(prepared.lattice.spacing_mm), _MIN_WEIGHT
    )
    return walk(weights, seeds, progress=progress).probability(Seed.LIVER)
