"""A 2D walker that hands its seeds from slice to slice, both ways from the liver's largest, in each of three planes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.patch import bounds
from ...core.progress import Progress
from ...imaging.morphology import fill_holes, touching
from ...walker.solve import INSIDE, walk
from ...walker.weights import EdgeWeights, gaussian_weights, spacing_gains
from .seeds import GROWTH_MM, seeds_around_band, settled_regions
from .tissue import Tissue

BETA = 4000.0
_OMEGA = 5e-4
#: Slices are taken this far apart in every plane.
_STEP_MM = 3.0
#: The middle slice has no slice before it, so it hands seeds to itself this many times.
_MIDDLE_ROUNDS = 8


def edge_weights(grey: np.ndarray, beta: float | np.ndarray, spacing_mm: np.ndarray) -> EdgeWeights:
    """The paper's intensity weight, times a spatial weight that falls with the square of the distance."""
    return gaussian_weights([(grey, beta)], spacing_gains(spacing_mm), _OMEGA)


@dataclass(frozen=True, eq=False)
class Stack:
    """The slices of one plane, along the first axis of each array."""

    grey: np.ndarray
    like: np.ndarray
    unlike: np.ndarray
    anchors: np.ndarray
    pixel_mm: np.ndarray
    step: int
    beta: float

    @classmethod
    def of(cls, tissue: Tissue, grey: np.ndarray, axis: int, beta: float) -> Stack:
        grey, like, unlike, anchors = (
            np.moveaxis(a, axis, 0) for a in (grey, tissue.like, tissue.unlike, tissue.anchors)
        )
        spacing_mm = tissue.hu.grid.spacing_mm
        return cls(grey, like, unlike, anchors, np.delete(spacing_mm, axis), round(_STEP_MM / spacing_mm[axis]), beta)

    def outline(self, k: int, previous: np.ndarray) -> np.ndarray:
        """The liver's envelope in slice `k`, seeded from the outline before it. Empty if that leaves no seed."""
        previous, outline = previous | self.anchors[k], np.zeros_like(previous)
        box = bounds(previous, np.ceil(GROWTH_MM / self.pixel_mm) + 3)
        liver, background = settled_regions(previous[box], self.like[k][box], self.unlike[k][box], self.pixel_mm)
        if liver.any():
            weights = edge_weights(self.grey[k][box], self.beta, self.pixel_mm)
            walked = walk(weights, seeds_around_band(liver, background), tolerance=5e-3).labels()
            outline[box] = fill_holes(touching(liver | (walked == INSIDE), liver))
        return outline

    def both_ways(self, middle: int, start: np.ndarray) -> np.ndarray:
        """The last slice each way is the one after which no seed of liver is left."""
        liver = np.zeros(self.grey.shape, bool)
        for slices in (range(middle, len(liver), self.step), range(middle, -1, -self.step)):
            outline = start
            for k in slices:
                outline = self.outline(k, outline)
                if not outline.any():
                    break
                liver[k : k + self.step] = outline
        return liver


def agreed_liver(tissue: Tissue, grey: np.ndarray, beta: float, progress: Progress) -> np.ndarray:
    """What two of the three planes find. Drift and leaks seldom take the same way in two of them."""
    progress("Walking from slice to slice", 0)
    stack, middle = Stack.of(tissue, grey, 0, beta), _largest_slice(tissue.anchors)
    start = tissue.anchors[middle]
    for _ in range(_MIDDLE_ROUNDS):
        start = stack.outline(middle, start)
    axial = stack.both_ways(middle, start)
    votes = axial.astype(np.uint8)
    for axis in (1, 2):
        progress("Walking from slice to slice", axis / 3)
        sections = np.moveaxis(axial, axis, 0)
        middle = _largest_slice(sections)
        votes += np.moveaxis(Stack.of(tissue, grey, axis, beta).both_ways(middle, sections[middle]), 0, axis)
    return votes >= 2


def _largest_slice(mask: np.ndarray) -> int:
    return int(np.count_nonzero(mask, axis=(1, 2)).argmax())
