"""Moghbel et al. 2016: a 2D walker hands its seeds from slice to slice, up and down from the largest.

It needs no training. docs/methods.md lists each departure from the paper.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import ndimage

from ...core.errors import NoLiverError
from ...core.options import Options
from ...core.patch import Patch, bounds
from ...core.prediction import Prediction
from ...core.progress import Progress
from ...core.volume import Volume
from ...imaging.filters import median3, smooth
from ...imaging.hounsfield import ABDOMEN_HU, windowed, working_copy
from ...imaging.morphology import dilate, erode, fill_holes, largest, touching
from ...imaging.resample import nearest, resample
from ...landmarks.body import canny_body
from ...landmarks.overview import Landmarks, Overview, find_landmarks
from ...walker.solve import INSIDE, OUTSIDE, walk
from ...walker.weights import gaussian_weights
from ..masks import PAPER_SPACING_MM, paper_prediction
from .seeds import IN_LESION, PropagationParams, seeds_from


@dataclass(frozen=True)
class AnatomyParams:
    beta: float = 250.0
    omega: float = 1e-5
    lambda_mm: float = 3.0
    hat_pixels: int = 3
    #: The paper's 100 pixels, of about 0.75 mm.
    last_slice_mm2: float = 56.0
    cage_margin_mm: float = 6.0
    min_spread_hu: float = 7.0
    #: In pixels a slice. Below its largest slice the liver mostly shrinks, and would follow vessels if it could.
    growth_down: int = 4
    middle_rounds: int = 4
    above_dome_slices: int = 4
    seeding: PropagationParams = field(default_factory=PropagationParams)


@dataclass(eq=False)
class Stack:
    """The slices, and what the walker has made of them so far."""

    grey: np.ndarray  # enhanced, for the weights
    hu: np.ndarray  # smoothed, for choosing seeds
    cage: np.ndarray
    params: AnatomyParams
    beta: float

    def __post_init__(self) -> None:
        self.seeds = np.zeros(self.grey.shape, np.uint8)
        self.liver = np.zeros(self.grey.shape, np.float32)

    def walk_slice(
        self, k: int, previous: np.ndarray, mean_hu: float, spread_hu: float, growth: int | None = None
    ) -> np.ndarray:
        """Seed slice `k` from the outline before it, walk, and return its own outline."""
        params = self.params
        seeding = params.seeding if growth is None else replace(params.seeding, growth=growth)
        box = bounds(previous, seeding.growth + 4)
        outline = np.zeros_like(previous)
        if not previous.any():
            return outline
        hu = self.hu[k][box]
        deviation, not_fat = (hu - mean_hu) / spread_hu, hu > min(-10, mean_hu - 40)
        seeds = seeds_from(previous[box], deviation, self.cage[k][box], not_fat, seeding)
        if not (seeds == INSIDE).any():
            return outline
        spatial = np.exp(-np.square(np.array(PAPER_SPACING_MM[1:]) / params.lambda_mm))
        walked = walk(gaussian_weights([(self.grey[k][box], self.beta)], spatial, params.omega), seeds)
        envelope = 1 - walked.probability(OUTSIDE) if (seeds == OUTSIDE).any() else np.ones_like(hu)
        outline[box] = fill_holes(touching(envelope > 0.5, seeds == INSIDE))
        self.seeds[k][box], self.liver[k] = seeds, 0
        self.liver[k][box] = np.where(outline[box], np.maximum(envelope, 0.6), np.minimum(envelope, 0.4))
        return outline


def predict(
    overview: Overview, options: Options, progress: Progress, params: AnatomyParams = AnatomyParams()
) -> Prediction:
    landmarks, grid = find_landmarks(overview.scan, outline=canny_body), overview.scan.grid.covering(PAPER_SPACING_MM)
    box = landmarks.body_box(grid)
    fine = working_copy(overview.scan, grid.crop(box))
    grey = median3(hat_enhanced(windowed(fine.voxels), params.hat_pixels))
    cage = resample(Volume(landmarks.cage_depth_mm, landmarks.grid), fine.grid).voxels > -params.cage_margin_mm
    hu = smooth(grey, (0.5, 1, 1)) * (ABDOMEN_HU[1] - ABDOMEN_HU[0]) + ABDOMEN_HU[0]
    stack = Stack(grey, hu, cage, params, params.beta if options.beta is None else options.beta)

    top, template = _start(landmarks, fine)
    mean_hu, spread_hu = _dome_intensity(stack, top, template)
    middle, last, outline = _middle_and_last(stack, top, template, mean_hu, spread_hu)
    for _ in range(params.middle_rounds):  # the middle slice has no slice before it, so it hands seeds to itself
        interior = erode(outline, 2)
        mean_hu, spread_hu = _intensity(stack.hu[middle][interior if interior.any() else outline], params)
        outline = stack.walk_slice(middle, outline, mean_hu, spread_hu)
        if not outline.any():
            raise NoLiverError("No liver found below the right lung. Try the method 'fused'.")
    upwards = range(middle + 1, min(top + params.above_dome_slices, len(grey)))
    downwards = range(middle - 1, last - 1, -1)
    for done, slices, growth in ((0.3, upwards, None), (0.6, downwards, params.growth_down)):
        previous = outline
        for k in slices:
            progress("Walking from slice to slice", done + 0.3 * abs(k - middle) / len(slices))
            previous = stack.walk_slice(k, previous, mean_hu, spread_hu, growth)
    stack.seeds[stack.seeds == IN_LESION] = INSIDE
    return paper_prediction(Patch(fine.voxels, grid, box), stack.liver, stack.seeds, stack.liver, options)


def _start(landmarks: Landmarks, fine: Volume) -> tuple[int, np.ndarray]:
    """The dome's slice and the lung's template. Without a lung: the top slice, and the right of the rib cage."""
    if landmarks.dome is None:
        right = np.arange(landmarks.grid.shape[2]) < landmarks.centre[1] - 10
        top, footprint = landmarks.grid.shape[0] - 1, (landmarks.cage_depth_mm[-1] > 10) & right
    else:
        top, footprint = landmarks.dome.index[0], landmarks.dome.footprint
    k = round(fine.grid.indices(landmarks.grid.points(np.array([[top, 0, 0]])))[0, 0])
    k = min(max(k, 0), fine.grid.shape[0] - 1)
    one_slice = fine.grid.crop((slice(k, k + 1), slice(None), slice(None)))
    return k, nearest(Volume(np.broadcast_to(footprint, landmarks.grid.shape), landmarks.grid), one_slice).voxels[0]


def _intensity(values: np.ndarray, params: AnatomyParams) -> tuple[float, float]:
    """Mean and deviation, by median and quartiles so that vessels and lesions do not widen them."""
    low, middle, high = np.quantile(values, [0.25, 0.5, 0.75]).tolist()
    return middle, max((high - low) / 1.35, params.min_spread_hu)


def _dome_intensity(stack: Stack, top: int, template: np.ndarray) -> tuple[float, float]:
    """Segment the first two slices in which the dome is thick enough to be free of partial volume."""
    values = []
    for k in range(top, -1, -1):
        dome = largest(erode(template & (stack.hu[min(k + 3, top)] > 0) & (stack.hu[k] > 0), 3))
        if np.count_nonzero(dome) > 0.25 * np.count_nonzero(template):
            outline = stack.walk_slice(k, dome, *_intensity(stack.hu[k][dome], stack.params))
            values.append(stack.hu[k][dome | (erode(outline, 3) & template)])
        if len(values) == 2:
            stack.liver[:] = stack.seeds[:] = 0
            return _intensity(np.concatenate(values), stack.params)
    raise NoLiverError("No liver found below the right lung. Check that the scan covers the upper abdomen.")


def _middle_and_last(
    stack: Stack, top: int, template: np.ndarray, mean_hu: float, spread_hu: float
) -> tuple[int, int, np.ndarray]:
    """The slices with the most and with hardly any liver-like pixels under the template, and the former's liver."""
    like = (np.abs(stack.hu[: top + 1] - mean_hu) < stack.params.seeding.like * spread_hu) & stack.cage[: top + 1]
    area_mm2 = (like & template).sum(axis=(1, 2)) * PAPER_SPACING_MM[1] * PAPER_SPACING_MM[2]
    highest = max(top - round(120 / PAPER_SPACING_MM[0]), 0)
    middle = highest + int(area_mm2[highest:].argmax())
    empty = np.flatnonzero(area_mm2[:middle] < stack.params.last_slice_mm2)
    solid = dilate(erode(like[middle]))
    core = largest(erode(fill_holes(solid), 4) & template)
    if not core.any():
        raise NoLiverError("No liver found below the right lung. Try the method 'fused'.")
    return middle, int(empty[-1]) if len(empty) else 0, dilate(touching(erode(fill_holes(solid), 4), core), 4)


def hat_enhanced(image: np.ndarray, size: int) -> np.ndarray:
    """The image plus its top-hat, minus its bottom-hat, in each slice."""
    square = (1,) * (image.ndim - 2) + (size, size)
    return image + ndimage.white_tophat(image, square) - ndimage.black_tophat(image, square)
