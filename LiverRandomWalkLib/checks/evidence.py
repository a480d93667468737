"""Checks against what the net and the trees made of the scan."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..core.errors import NoLiverError
from ..core.grid import Grid
from ..core.patch import Patch, union
from ..core.result import Finding
from ..core.volume import Volume
from ..imaging.filters import sigmoid, smooth
from ..imaging.morphology import erode, largest
from ..landmarks.overview import NetOutput, Overview
from ..networks.description import StageLimits
from .orientation import swapped_axes

_SECOND_LIVER_ML = 250.0
#: The most that an outline of this liver differs from the net's, beyond a rim of one voxel, as a share of its volume.
_THICK_DIFFERENCE = 0.025


def against_net(liver: Patch, overview: Overview) -> Iterator[Finding]:
    """Whether a mask on the landmarks' grid is the liver that the net sees, and whether the scan is mirrored."""
    try:
        net = overview.net()
    except NoLiverError:
        yield Finding("No liver is recognised in this scan. Check that the mask belongs to it.")
        return
    yield from swapped_axes(net, overview.landmarks)
    box = union([liver.box, net.liver.box])
    given, found = liver.on(box), net.liver.on(box).voxels
    differing = given.like(erode(given.voxels & ~found) | erode(found & ~given.voxels))
    if differing.volume_ml > _THICK_DIFFERENCE * net.liver.volume_ml:
        difference_ml = given.like(given.voxels != found).volume_ml
        yield Finding(
            f"The mask differs by {difference_ml:.0f} mL from the liver that is recognised "
            "in this scan. Check that it is of the whole liver, and belongs to this scan and phase.",
            differing.like(largest(differing.voxels)).middle(),
        )


def second_liver(net: NetOutput) -> Iterator[Finding]:
    others = net.liver.like((net.logits["liver"] > 0) & ~net.liver.voxels)
    if others.volume_ml > _SECOND_LIVER_ML:
        yield Finding(
            f"Another {others.volume_ml:.0f} mL looks like liver and was left out. "
            "Check for a missed lobe, or two phases in one file.",
            others.like(largest(others.voxels)).middle(),
        )


def stage_doubts(net_logit: np.ndarray, trees: np.ndarray, walker: Patch, limits: StageLimits) -> Iterator[Finding]:
    """Whether the trees' probability is unusually unsure, or net and walker disagree. Every other voxel is enough."""
    half = (slice(None, None, 2),) * 3
    liver = walker.voxels[half] > 0.5
    grid = Grid(liver.shape, walker.volume.grid.affine @ np.diag([2, 2, 2, 1]))

    def densest(weights: np.ndarray) -> tuple[float, ...]:
        density = smooth(weights, 6 / grid.spacing_mm)
        return Patch.of(Volume(density == density.max(), grid)).middle()

    chance_of_error, disputed = np.minimum(trees[half], 1 - trees[half]), (sigmoid(net_logit[half]) > 0.5) != liver
    if chance_of_error.sum() > limits.uncertain * liver.sum():
        text = "The outline is unusually uncertain. Check all of it, starting where it is least sure."
        yield Finding(text, densest(chance_of_error))
    if disputed.sum() > limits.disputed * liver.sum():
        text = f"The method's stages disagree on {grid.volume_ml(disputed):.0f} mL. Check the outline there."
        yield Finding(text, densest(disputed))
