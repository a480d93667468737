"""Resection planes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .errors import InputError


@dataclass(frozen=True)
class Plane:
    """An unbounded plane through `point` (LPS, mm). Its front is the side that `normal` points to."""

    point: tuple[float, ...]
    normal: tuple[float, ...]

    def __post_init__(self) -> None:
        if not (
            len(self.point) == len(self.normal) == 3
            and np.isfinite([self.point, self.normal]).all()
            and any(self.normal)
        ):
            raise InputError(
                "A plane needs a point and a normal of three numbers each, and the normal must not be zero."
            )

    @property
    def unit_normal(self) -> np.ndarray:
        return np.array(self.normal) / np.linalg.norm(self.normal)


def front_depth_mm(planes: Sequence[Plane], points: np.ndarray) -> np.ndarray:
    """Positive where a point is in front of every plane: for two or more, in their wedge."""
    return np.min([(points - plane.point) @ plane.unit_normal for plane in planes], axis=0)
