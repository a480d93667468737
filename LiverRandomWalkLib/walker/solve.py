"""Random-walker probabilities from edge weights and seeds."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import InputError
from ..core.progress import Progress, silent
from ..imaging.morphology import dilate, touching
from .multigrid import solve_system
from .weights import EdgeWeights, build

#: The labels of seeds when one region is told from the rest.
INSIDE, OUTSIDE = 1, 2


@dataclass(frozen=True, eq=False)
class Walk:
    """The chances of each label (row 0 for label 1) at the flat indices `unknown`."""

    seeds: np.ndarray
    unknown: np.ndarray
    chances: np.ndarray

    def probability(self, label: int) -> np.ndarray:
        """The whole image for one label: 1 on its seeds, 0 where no seed reaches."""
        image = (self.seeds == label).astype(np.float32, order="C")
        image.ravel()[self.unknown] = self.chances[label - 1]
        return image

    def likeliest(self) -> np.ndarray:
        """The row of the highest chance for each unknown voxel."""
        if len(self.chances) == 2:
            return (self.chances[1] > self.chances[0]).view(np.uint8)
        return self.chances.argmax(axis=0)

    def labels(self) -> np.ndarray:
        """The likeliest label of each voxel; 0 where no seed reaches."""
        image = self.seeds.copy(order="C")
        if len(self.unknown):
            image.ravel()[self.unknown] = self.likeliest() + 1
        return image


@dataclass(frozen=True, eq=False)
class Prior:
    """Each label's probability image, and the weight with which it pulls on every voxel (Grady 2005)."""

    probabilities: list[np.ndarray]
    weight: float | np.ndarray


def walk(
    weights: EdgeWeights,
    seeds: np.ndarray,
    prior: Prior | None = None,
    guess: list[np.ndarray] | None = None,
    tolerance: float = 1e-3,
    max_steps: int = 300,
    progress: Progress = silent,
) -> Walk:
    """Solve (L + prior weight) x = pull of the seeds + pull of the prior, for each label but the last.

    `seeds` has any number of dimensions and holds 0 for unknown, 1 and up for labels, and a
    negative value for voxels outside the graph. Time and memory follow the unknown voxels, so a
    thin band is cheap. Weights must be positive. `guess` is a warm start, one image a label.

    Voxels that neither a seed nor the prior reaches get no label, and without any seed or prior
    that is all of them. Raises `ConvergenceError` rather than return an unconverged solution.
    """
    labels = len(prior.probabilities) if prior else max(int(seeds.max(initial=0)), 0)
    if seeds.max(initial=0) > labels:
        raise InputError("The prior needs a probability image for every label among the seeds.")
    seeds = np.ascontiguousarray(seeds)
    free = seeds == 0
    anchors = seeds > 0 if prior is None else (seeds > 0) | (free & (np.asarray(prior.weight) > 0))
    if seeds.min(initial=0) < 0 or not anchors.any():
        free = touching(free, dilate(seeds > 0) | anchors)
    unknown = np.flatnonzero(free)
    chances = np.ones((labels, len(unknown)), np.float32)
    if len(unknown) and labels > 1:
        graph, pulls = build(weights, seeds, unknown, labels)
        if not np.isfinite(graph.weight.sum() + graph.leak.sum()):
            raise InputError("Some edge weights are not numbers. Remove NaN and infinite values from the image.")
        if prior is not None:
            pull = prior.weight if np.isscalar(prior.weight) else np.ravel(prior.weight)[unknown]
            pulls += pull * _at(prior.probabilities, unknown)
            graph = replace(graph, leak=pulls.sum(axis=0))
        start = chances[1:] / labels if guess is None else _at(guess[: labels - 1], unknown)
        solved = solve_system(graph, pulls[:-1], start, tolerance, max_steps, lambda: progress("Random walker", 0.5))
        np.clip(solved, 0, 1, out=chances[:-1])
        np.maximum(1 - chances[:-1].sum(axis=0), 0, out=chances[-1])
        chances /= chances.sum(axis=0)
    return Walk(seeds, unknown, chances)


def _at(images: list[np.ndarray], indices: np.ndarray) -> np.ndarray:
    return np.array([image.ravel()[indices] for image in images])
