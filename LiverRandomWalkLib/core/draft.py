"""What a method makes of a scan before any edit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .grid import Box, Grid
from .landmarks import Landmarks
from .result import Finding


@dataclass(frozen=True, eq=False)
class Draft:
    """Arrays on the part `box` of `lattice`, an upright working grid that covers the whole scan."""

    lattice: Grid
    box: Box
    hu: np.ndarray
    probability: np.ndarray  # the image that the method decided from
    seeds: np.ndarray
    liver: np.ndarray  # the walker's probability of liver or lesion
    confidence: np.ndarray  # a logit of the same, which edits push against
    landmarks: Landmarks
    lesion: np.ndarray | None = None  # the walker's probability of lesion, if they were looked for
    lesion_hint: np.ndarray | None = None  # a logit that guides lesion strokes
    findings: tuple[Finding, ...] = ()
    model_version: str = ""

    @property
    def grid(self) -> Grid:
        return self.lattice.crop(self.box)
