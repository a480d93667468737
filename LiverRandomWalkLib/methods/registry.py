"""From a method's name to its recipe."""

from __future__ import annotations

import importlib

import numpy as np

from ..anatomy.landmarks import find_landmarks
from ..core.draft import Draft
from ..core.grid import NOWHERE
from ..core.options import Options
from ..core.progress import Progress
from ..core.volume import Volume
from .survey import FINE_SPACING_MM


def make_draft(scan: Volume, options: Options, progress: Progress) -> Draft:
    """Run the method on a scan in Hounsfield units. Raises `NoLiverError` if it finds none."""
    return importlib.import_module(f".{options.method}", __package__).draft(scan, options, progress)


def blank_draft(scan: Volume) -> Draft:
    """A draft with no liver in it, for painted seeds to start from."""
    nothing = np.zeros((0, 0, 0), np.float32)
    landmarks = find_landmarks(scan)
    box = NOWHERE
    return Draft(
        scan.grid.covering(FINE_SPACING_MM),
        box,
        nothing,
        nothing,
        nothing.astype(np.uint8),
        nothing,
        nothing,
        landmarks,
    )
