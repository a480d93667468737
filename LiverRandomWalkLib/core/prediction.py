"""What a method makes of a scan before any edit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Callable

import numpy as np

from .patch import Patch
from .result import Finding
from .structures import Structure

#: The spacing of the upright grid on which `fused` and the editor work.
WORKING_SPACING_MM = (1.5, 1.5, 1.5)


@dataclass(frozen=True, eq=False)
class Prediction:
    """Every array lies where `image` does: around the liver, on an upright grid that covers the whole scan."""

    image: Patch  # the scan in Hounsfield units
    logits: Mapping[Structure, np.ndarray]  # how sure the method is of each voxel; strokes push against them
    probabilities: Mapping[Structure, np.ndarray]  # the walker's; a structure's surface lies at one half
    seeds: np.ndarray  # those of the walker that drew the liver
    probability_image: np.ndarray  # what the method decided from, for the user to see
    findings: tuple[Finding, ...] = ()
    model_version: str = ""
    find_lesions: Callable[[], np.ndarray] | None = None  # their probability, which not every run wants
