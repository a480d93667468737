"""The boosted trees that correct the net in models of formats 1 and 2, and their features."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...core.errors import InputError
from ...imaging.filters import sigmoid
from ...imaging.morphology import dilate, erode
from ...io.models import Model
from ...networks import trees
from .context import Context

#: The trees look again wherever the net is less sure than this.
_BAND_LOGIT = 4.5


def boosted(context: Context, model: Model, part: str) -> np.ndarray:
    """The logit of the liver for the part "surface", or of lesions for "lesion", corrected by any such trees."""
    logit, find_band = (
        (context.liver_logit, _surface_band) if part == "surface" else (context.lesion_logit, _lesion_band)
    )
    if model.part(part) and len(band := find_band(context)):
        logit = logit.copy()
        logit.ravel()[band] += trees.score(model.part(part), _features(context, band))
    return logit


def _surface_band(context: Context) -> np.ndarray:
    """Flat indices of the voxels that may lie on either side of the surface."""
    inside = context.liver_logit > 0
    return np.flatnonzero((np.abs(context.liver_logit) < _BAND_LOGIT) | (dilate(inside) & ~erode(inside)))


def _lesion_band(context: Context) -> np.ndarray:
    """Flat indices of the voxels that may be lesion."""
    return np.flatnonzero((context.lesion_logit > -_BAND_LOGIT) & (context.liver_logit > -2))


def _features(context: Context, voxels: np.ndarray) -> np.ndarray:
    """One row of bytes for each feature that the model names, at these flat indices."""
    ranges, rows = {name: (low, high) for name, low, high in context.description.features}, {}
    for name, values in _named_features(context, voxels):
        if name in ranges:
            scaled = (values - ranges[name][0]) * (255 / (ranges[name][1] - ranges[name][0]))
            rows[name] = np.clip(scaled, 0, 255, out=scaled).astype(np.uint8)
    if len(rows) < len(ranges):
        raise InputError("The model needs features that this release lacks. Update LiverRandomWalk.")
    return np.array([rows[name] for name in ranges])


def _named_features(context: Context, voxels: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Stored models rely on what each name means, so a changed feature needs a new name."""
    grid, hu = context.image.grid, context.image.voxels
    level, spread = context.parenchyma
    index = np.array(np.unravel_index(voxels, hu.shape), np.int32)
    strides = [hu.shape[1] * hu.shape[2], hu.shape[2], 1]
    ends = np.array(hu.shape, np.int32)[:, None] - 1
    before = [voxels - stride * (i > 0) for i, stride in zip(index, strides)]
    after = [voxels + stride * (i < end) for i, stride, end in zip(index, strides, ends)]

    def gradient(image: np.ndarray) -> np.ndarray:
        steps = [image.take(b) - image.take(a) for a, b in zip(before, after)]
        return np.array(steps) / (2 * grid.spacing_mm[:, None]).astype(np.float32)

    logit = context.liver_logit.take(voxels)
    normal = gradient(context.liver_logit)
    slope = np.sqrt((normal * normal).sum(axis=0)) + 1e-3
    normal /= slope
    yield "net liver", logit
    yield "net lesion", context.lesion_logit.take(voxels)
    yield "net slope", slope
    yield "net depth", logit / slope
    for name, component in zip("zyx", normal):
        yield f"normal {name}", component

    own, soft, softer = hu.take(voxels), context.smoothed(hu, 1.3), context.smoothed(hu, 3.0)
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
    yield "texture", context.smoothed(np.abs(hu - soft), 2.0).take(voxels)

    # Broad averages need only every other voxel.
    half = (slice(None, None, 2),) * 3
    inside, lesion, coarse = sigmoid(context.liver_logit[half]), sigmoid(context.lesion_logit[half]), soft[half]
    nearby = np.ravel_multi_index(tuple(index >> 1), inside.shape)

    def mean_of(weight: np.ndarray, sigma_mm: float) -> np.ndarray:
        weight = weight**3 + 1e-6
        return (context.smoothed(weight * coarse, sigma_mm / 2) / context.smoothed(weight, sigma_mm / 2)).take(nearby)

    liver_hu, beside_hu, lesion_hu = mean_of(inside * (1 - lesion), 7), mean_of(1 - inside, 4), mean_of(lesion, 6)
    yield "against nearby liver", own - liver_hu
    yield "soft against nearby liver", own_soft - liver_hu
    yield "against the outside", own_soft - beside_hu
    yield "contrast to the outside", liver_hu - beside_hu
    yield "share of that contrast", _between(own, beside_hu, liver_hu)
    yield "contrast to the lesion", liver_hu - lesion_hu
    yield "share of lesion contrast", _between(own_soft, lesion_hu, liver_hu)
    for sigma_mm in (4, 10):
        yield f"net within {sigma_mm}", context.smoothed(inside, sigma_mm / 2).take(nearby)
    yield "net lesion within 5", np.sqrt(context.smoothed(lesion, 2.5).take(nearby))


def _between(hu: np.ndarray, zero: np.ndarray, one: np.ndarray) -> np.ndarray:
    """Where an intensity lies between two levels; near one half if they hardly differ."""
    gap = one - zero
    return 0.5 + (hu - (one + zero) / 2) * gap / (gap * gap + 50)
