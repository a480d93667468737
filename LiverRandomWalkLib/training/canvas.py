"""A labelled scan that is being repainted."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.grid import Box
from ..imaging.filters import random_field, smooth

_CLOSING_MM = 8.0


@dataclass
class Canvas:
    """An upright scan being repainted. `liver`, `lesion` and `gas` are shares of a voxel."""

    hu: np.ndarray
    liver: np.ndarray
    lesion: np.ndarray
    depth_mm: np.ndarray  # inside the liver; negative outside
    gas: np.ndarray  # lung and bowel gas
    spacing_mm: np.ndarray
    liver_hu: float

    @classmethod
    def of(cls, hu: np.ndarray, liver: np.ndarray, lesion: np.ndarray, spacing_mm: np.ndarray) -> Canvas:
        inside = liver > 0.5
        depth = np.full(hu.shape, -100.0)
        if inside.any():
            # Depth is taken in the closed liver: a vessel left out of the label is no surface for fluid to gather on.
            outside = ndimage.distance_transform_edt(~inside, spacing_mm)
            depth = ndimage.distance_transform_edt(outside <= _CLOSING_MM, spacing_mm) - _CLOSING_MM
            depth = np.where(depth > 0, np.maximum(depth, spacing_mm.min()), -outside)
            depth -= np.sign(depth) * spacing_mm.min() / 2
        tissue = hu > -155
        gas = np.stack([ndimage.binary_fill_holes(plane) for plane in tissue]) & ~tissue
        healthy = hu[inside & (lesion < 0.5)]
        level = float(np.median(healthy)) if healthy.size else 100.0
        return cls(hu, liver, lesion, depth.astype(np.float32), gas.astype(np.float32), spacing_mm, level)

    def crop(self, box: Box) -> Canvas:
        images = self.hu[box], self.liver[box], self.lesion[box], self.depth_mm[box], self.gas[box]
        return Canvas(*images, self.spacing_mm, self.liver_hu)

    def field(self, scale_mm: float, rng: np.random.Generator) -> np.ndarray:
        return random_field(self.hu.shape, scale_mm / self.spacing_mm, rng)

    def blend(self, share: np.ndarray, hu: np.ndarray | float) -> None:
        self.hu = self.hu + share * (hu - self.hu)

    def ramp(self, distance_mm: np.ndarray) -> np.ndarray:
        """The share of each voxel on the positive side of a surface."""
        return np.clip(0.5 + distance_mm / float(1 + self.spacing_mm.min()), 0, 1)

    def remove_liver(self, share: np.ndarray) -> None:
        self.liver = np.minimum(self.liver, 1 - share)
        self.lesion = np.minimum(self.lesion, self.liver)

    def axes_mm(self) -> list[np.ndarray]:
        indices = np.ix_(*[np.arange(n) for n in self.hu.shape])
        return [(index * step).astype(np.float32) for index, step in zip(indices, self.spacing_mm)]

    def grain(self) -> np.ndarray:
        """The scan's own noise, for painted tissue. Other noise would give the painting away."""
        fine = self.hu - smooth(self.hu, 2 / self.spacing_mm)
        in_liver = fine[::2, ::2, ::2][self.depth_mm[::2, ::2, ::2] > 3]
        limit = 2.5 * float(np.median(np.abs(in_liver))) if in_liver.size else 8.0
        return np.clip(fine, -limit, limit)
