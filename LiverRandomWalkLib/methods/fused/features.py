"""Features for the boosted trees of `fused`: the net's view, texture, and this patient's own intensities."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.errors import InputError
from ...core.patch import Patch
from ...core.prediction import WORKING_SPACING_MM
from ...imaging.filters import sigmoid, smooth
from ...imaging.hounsfield import working_copy
from ...imaging.morphology import dilate, erode
from ...imaging.resample import resample
from ...landmarks.overview import SPACING_MM, SURE_LOGIT, Overview
from ...networks.description import FusedDescription

_MARGIN_MM = 12.0
#: The trees look again wherever the net is less sure than this.
_BAND_LOGIT = 4.5


@dataclass(frozen=True, eq=False)
class Context:
    """A scan around its liver on the working grid, with the net's logits there."""

    image: Patch
    liver_logit: np.ndarray
    lesion_logit: np.ndarray
    description: FusedDescription

    @classmethod
    def of(cls, overview: Overview) -> Context:
        net, grid = overview.net(), overview.scan.grid.covering(WORKING_SPACING_MM)
        box = grid.box_around(net.liver.trimmed().volume.grid.corners(0.5 + _MARGIN_MM / SPACING_MM[0]))
        fine = working_copy(overview.scan, grid.crop(box))

        def on_fine(logit: np.ndarray) -> np.ndarray:
            limits = -1.5 * SURE_LOGIT, 1.5 * SURE_LOGIT
            return resample(net.liver.like(logit).volume, fine.grid, limits, -SURE_LOGIT).voxels

        liver = net.logits["liver"]
        liver = np.where(dilate(net.region, 3), liver, np.minimum(liver, -_BAND_LOGIT - 1))
        description = FusedDescription.of(overview.model.record)
        return cls(Patch(fine.voxels, grid, box), on_fine(liver), on_fine(net.logits["lesions"]), description)

    def surface_band(self) -> np.ndarray:
        """Flat indices of the voxels that may lie on either side of the surface."""
        inside = self.liver_logit > 0
        return np.flatnonzero((np.abs(self.liver_logit) < _BAND_LOGIT) | (dilate(inside) & ~erode(inside)))

    def lesion_band(self) -> np.ndarray:
        """Flat indices of the voxels that may be lesion."""
        return np.flatnonzero((self.lesion_logit > -_BAND_LOGIT) & (self.liver_logit > -2))

    @cached_property
    def parenchyma(self) -> tuple[float, float]:
        """The level and spread of this patient's healthy liver, in HU."""
        every_other = (slice(None, None, 2),) * 3
        liver, lesion = self.liver_logit[every_other], self.lesion_logit[every_other]
        healthiness = np.minimum(liver, -lesion)
        values = self.image.voxels[every_other][healthiness >= min(2, healthiness.max() - 2)]
        low, level, high = np.quantile(values, [0.25, 0.5, 0.75])
        return float(level), max(float(high - low) / 1.35, 2.0)

    def smoothed(self, image: np.ndarray, sigma_mm: float) -> np.ndarray:
        return smooth(image, sigma_mm / self.image.grid.spacing_mm)

    def features(self, voxels: np.ndarray) -> np.ndarray:
        """One row of bytes for each feature that the model names, at these flat indices."""
        ranges, rows = {name: (low, high) for name, low, high in self.description.features}, {}
        for name, values in self._named_features(voxels):
            if name in ranges:
                scaled = (values - ranges[name][0]) * (255 / (ranges[name][1] - ranges[name][0]))
                rows[name] = np.clip(scaled, 0, 255, out=scaled).astype(np.uint8)
        if len(rows) < len(ranges):
            raise InputError("The model needs features that this release lacks. Update LiverRandomWalk.")
        return np.array([rows[name] for name in ranges])

    def _named_features(self, voxels: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Stored models rely on what each name means, so a changed feature needs a new name."""
        grid, hu = self.image.grid, self.image.voxels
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
        yield "net liver", logit
        yield "net lesion", self.lesion_logit.take(voxels)
        yield "net slope", slope
        yield "net depth", logit / slope
        for name, component in zip("zyx", normal):
            yield f"normal {name}", component

        own, soft, softer = hu.take(voxels), self.smoothed(hu, 1.3), self.smoothed(hu, 3.0)
        own_soft, edge = soft.take(voxels), gradient(soft)
        yield "intensity", own
        yield "relative", own - level
        yield "relative soft", own_soft - level
        yield "relative softer", softer.take(voxels) - level
        yield "relative in spreads", (own_soft - level) / spread
        yield "ridge", own - own_soft
        yield "broad ridge", own_soft - softer.take(voxels)
        yield "edge", np.sqrt((edge * edge).sum(axis=0))
        yield "edge inwards", (edge * normal).sum(axis=0)
        yield "texture", self.smoothed(np.abs(hu - soft), 2.0).take(voxels)

        # Broad averages need only every other voxel.
        half = (slice(None, None, 2),) * 3
        inside, lesion, coarse = sigmoid(self.liver_logit[half]), sigmoid(self.lesion_logit[half]), soft[half]
        nearby = np.ravel_multi_index(tuple(index >> 1), inside.shape)

        def mean_of(weight: np.ndarray, sigma_mm: float) -> np.ndarray:
            weight = weight**3 + 1e-6
            return (self.smoothed(weight * coarse, sigma_mm / 2) / self.smoothed(weight, sigma_mm / 2)).take(nearby)

        liver_hu, beside_hu, lesion_hu = mean_of(inside * (1 - lesion), 7), mean_of(1 - inside, 4), mean_of(lesion, 6)
        yield "against nearby liver", own - liver_hu
        yield "soft against nearby liver", own_soft - liver_hu
        yield "against the outside", own_soft - beside_hu
        yield "contrast to the outside", liver_hu - beside_hu
        yield "share of that contrast", _between(own, beside_hu, liver_hu)
        yield "contrast to the lesion", liver_hu - lesion_hu
        yield "share of lesion contrast", _between(own_soft, lesion_hu, liver_hu)
        for sigma_mm in (4, 10):
            yield f"net within {sigma_mm}", self.smoothed(inside, sigma_mm / 2).take(nearby)
        yield "net lesion within 5", np.sqrt(self.smoothed(lesion, 2.5).take(nearby))


def _between(hu: np.ndarray, zero: np.ndarray, one: np.ndarray) -> np.ndarray:
    """Where an intensity lies between two levels; near one half if they hardly differ."""
    gap = one - zero
    return 0.5 + (hu - (one + zero) / 2) * gap / (gap * gap + 50)
