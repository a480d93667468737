"""Features for the boosted trees of `fused`: the net's view, texture, and this patient's own intensities."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.volume import Volume
from ..preprocess.intensity import sigmoid
from ..preprocess.smooth import smooth


@dataclass(frozen=True, eq=False)
class Context:
    """A scan around its liver, with the net's logits on the same fine grid."""

    scan: Volume
    liver_logit: np.ndarray
    lesion_logit: np.ndarray

    @cached_property
    def parenchyma(self) -> tuple[float, float]:
        """The level and spread of this patient's healthy liver, in HU."""
        every_other = (slice(None, None, 2),) * 3
        liver, lesion = self.liver_logit[every_other], self.lesion_logit[every_other]
        healthiness = np.minimum(liver, -lesion)
        values = self.scan.voxels[every_other][healthiness >= min(2, healthiness.max() - 2)]
        low, level, high = np.quantile(values, [0.25, 0.5, 0.75])
        return float(level), max(float(high - low) / 1.35, 2.0)

    def smoothed(self, image: np.ndarray, sigma_mm: float) -> np.ndarray:
        return smooth(image, sigma_mm / self.scan.grid.spacing_mm)

    def features(self, voxels: np.ndarray) -> np.ndarray:
        """One row of bytes for each feature, at these flat indices."""
        rows = []
        for _, values, low, high in self.named_features(voxels):
            scaled = (values - low) * (255 / (high - low))
            rows.append(np.clip(scaled, 0, 255, out=scaled).astype(np.uint8))
        return np.array(rows)

    def named_features(self, voxels: np.ndarray) -> Iterator[tuple[str, np.ndarray, float, float]]:
        """Each feature's name, values and range. The order and ranges are part of the model format."""
        grid, hu = self.scan.grid, self.scan.voxels
        level, spread = self.parenchyma
        index = np.array(np.unravel_index(voxels, hu.shape), np.int32)
        strides = [hu.shape[1] * hu.shape[2], hu.shape[2], 1]
        ends = np.array(hu.shape, np.int32)[:, None] - 1
        before = [voxels - stride * (i > 0) for i, stride in zip(index, strides)]
        after = [voxels + stride * (i < end) for i, stride, end in zip(index, strides, ends)]

        def gradient(image: np.ndarray) -> np.ndarray:
            steps = [image.take(b) - image.take(a) for a, b in zip(before, after)]
            return np.array(steps) / (2 * grid.spacing_mm[:, None]).astype(np.float32)

        logit = self.liver_logit.take(voxels)
        normal = gradient(self.liver_logit)
        slope = np.sqrt((normal * normal).sum(axis=0)) + 1e-3
        normal /= slope
        yield "net liver", logit, -8, 8
        yield "net lesion", self.lesion_logit.take(voxels), -10, 6
        yield "net slope", slope, 0, 4
        yield "net depth", logit / slope, -10, 10
        for name, component in zip("zyx", normal):
            yield f"normal {name}", component, -1, 1

        own, soft, softer = hu.take(voxels), self.smoothed(hu, 1.3), self.smoothed(hu, 3.0)
        own_soft, edge = soft.take(voxels), gradient(soft)
        yield "intensity", own, -160, 240
        yield "relative", own - level, -160, 95
        yield "relative soft", own_soft - level, -160, 95
        yield "relative softer", softer.take(voxels) - level, -160, 95
        yield "relative in spreads", (own_soft - level) / spread, -8, 8
        yield "ridge", own - own_soft, -40, 40
        yield "broad ridge", own_soft - softer.take(voxels), -40, 40
        yield "edge", np.sqrt((edge * edge).sum(axis=0)), 0, 50
        yield "edge inwards", (edge * normal).sum(axis=0), -30, 50
        yield "texture", self.smoothed(np.abs(hu - soft), 2.0).take(voxels), 0, 40

        # Broad averages need only every other voxel.
        half = (slice(None, None, 2),) * 3
        inside, lesion, coarse = sigmoid(self.liver_logit[half]), sigmoid(self.lesion_logit[half]), soft[half]
        nearby = np.ravel_multi_index(tuple(index >> 1), inside.shape)

        def mean_of(weight: np.ndarray, sigma_mm: float) -> np.ndarray:
            weight = weight**3 + 1e-6
            return (self.smoothed(weight * coarse, sigma_mm / 2) / self.smoothed(weight, sigma_mm / 2)).take(nearby)

        liver_hu, beside_hu, lesion_hu = mean_of(inside * (1 - lesion), 7), mean_of(1 - inside, 4), mean_of(lesion, 6)
        yield "against nearby liver", own - liver_hu, -100, 60
        yield "soft against nearby liver", own_soft - liver_hu, -100, 60
        yield "against the outside", own_soft - beside_hu, -100, 155
        yield "contrast to the outside", liver_hu - beside_hu, -100, 255
        yield "share of that contrast", _between(own, beside_hu, liver_hu), -1, 2
        yield "contrast to the lesion", liver_hu - lesion_hu, -100, 155
        yield "share of lesion contrast", _between(own_soft, lesion_hu, liver_hu), -1, 2
        for sigma_mm in (4, 10):
            yield f"net within {sigma_mm}", self.smoothed(inside, sigma_mm / 2).take(nearby), 0, 1
        yield "net lesion within 5", np.sqrt(self.smoothed(lesion, 2.5).take(nearby)), 0, 1


def _between(hu: np.ndarray, zero: np.ndarray, one: np.ndarray) -> np.ndarray:
    """Where an intensity lies between two levels; near one half if they hardly differ."""
    gap = one - zero
    return 0.5 + (hu - (one + zero) / 2) * gap / (gap * gap + 50)
