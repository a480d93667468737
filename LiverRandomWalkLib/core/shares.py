"""A segmentation on a working grid, before it is taken to the scan's own."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .grid import Box


@dataclass(frozen=True, eq=False)
class Shares:
    """The probability of each result label on the part `box` of a lattice.

    The entry for `Label.LIVER` is the whole liver, lesions included.
    """

    box: Box
    of: dict[int, np.ndarray]
