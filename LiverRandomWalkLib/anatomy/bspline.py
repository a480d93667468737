"""Closed B-spline curves."""

from __future__ import annotations

import numpy as np


def periodic_basis(turns: np.ndarray, knots: int, order: int = 3) -> np.ndarray:
    """The uniform periodic B-splines at `turns` (0 to 1 round the curve), by de Boor's recursion.

    The result has a row for each turn and a column for each knot. Order 3 is the paper's.
    """
    offset = (np.asarray(turns)[:, None] * knots % knots - np.arange(knots)) % knots
    basis = (np.floor(offset) % knots == 0).astype(float)
    for degree in range(1, order):
        basis = (offset * basis + (degree + 1 - offset) * np.roll(basis, -1, axis=1)) / degree
    return basis
