"""Shaded 3D views of the liver, by casting parallel rays through its smoothed mask. No GPU is needed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable

import numpy as np
from PIL import Image

from ..core.patch import Patch, union
from ..core.segmentation import Segmentation
from ..core.structures import LIVER, SEGMENTS, SPLEEN
from ..imaging.filters import smooth
from ..imaging.resample import resample

#: Gives an RGB row for each of n points on the surface (LPS, mm).
Paint = Callable[[np.ndarray], np.ndarray]
#: The array axes that run into, down and across the picture, and their directions.
VIEWS = {"front": ((1, 0, 2), (1, -1, 1)), "back": ((1, 0, 2), (-1, -1, -1)), "below": ((0, 1, 2), (1, 1, 1))}
_SPACING_MM = 1.5
_ZOOM = 3
_LIGHT = np.array([0.8, -0.45, -0.4]) / np.linalg.norm([0.8, -0.45, -0.4])


@dataclass(frozen=True, eq=False)
class _Hits:
    cover: np.ndarray
    depth: np.ndarray
    light: np.ndarray


class Solid:
    def __init__(self, masks: Segmentation) -> None:
        solids = {structure: mask for structure, mask in masks.items() if structure not in (SPLEEN, *SEGMENTS)}
        box = union(mask.box for mask in solids.values())
        tight = masks.grid.crop(box).covering([_SPACING_MM] * 3)
        self.grid = tight.extended(tuple(slice(-4, n + 4) for n in tight.shape))
        sigma = np.clip(0.7 * masks.grid.upright_spacing_mm / _SPACING_MM, 1.3, 3)

        def blurred(mask: Patch, scale: float) -> np.ndarray:
            return smooth(np.pad(resample(mask.on(box).volume, tight).voxels, 4), scale * sigma)

        self.liver = blurred(masks[LIVER], 1)
        self.others = {structure: 1.5 * blurred(mask, 0.5) for structure, mask in solids.items() if structure != LIVER}

    def picture(self, view: str, paint: Paint | None = None, show_others: bool = True) -> Image.Image:
        """The liver on white. Other structures show through it, as in Moghbel et al., Fig. 10."""
        hits = _cast(self.liver, view)
        colour = np.empty((*hits.depth.shape, 3))
        colour[...] = LIVER.colour
        if paint is not None:
            seen = hits.cover > 0
            colour[seen] = paint(self._points(hits.depth, view)[seen.ravel()])
        pixels = colour * hits.light[..., None]
        pixels += (1 - hits.cover[..., None]) * (255 - pixels)
        inside = {structure: _cast(field, view) for structure, field in self.others.items() if show_others}
        depths = [np.where(own.cover > 0.5, own.depth, np.inf) for own in inside.values()]
        nearest = np.min(depths, axis=0, initial=np.inf)
        if inside:
            pixels += 0.3 * (255 - pixels)
        for structure, inner in inside.items():
            fading = np.clip(0.95 - (inner.depth - hits.depth) / 250, 0.55, 0.95)
            opacity = (inner.cover * fading * (inner.depth <= nearest))[..., None]
            pixels += opacity * (np.multiply.outer(inner.light, structure.colour) - pixels)
        picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        return picture.resize((picture.width * _ZOOM, picture.height * _ZOOM), Image.Resampling.BICUBIC)

    def _points(self, depth: np.ndarray, view: str) -> np.ndarray:
        indices = np.empty((depth.size, 3))
        for axis, sign, values in zip(*VIEWS[view], (depth, *np.indices(depth.shape))):
            indices[:, axis] = values.ravel() if sign > 0 else self.grid.shape[axis] - 1 - values.ravel()
        return self.grid.points(indices)


def _cast(field: np.ndarray, view: str) -> _Hits:
    axes, signs = VIEWS[view]
    field = field.transpose(axes)[tuple(slice(None, None, sign) for sign in signs)]
    peak = field.max(axis=0)
    level = np.minimum(0.5, peak)  # a ray that just misses takes its nearest point, for a smooth rim
    k = (field >= level).argmax(axis=0).clip(1, len(field) - 2)
    j, i = np.indices(k.shape)
    before, after = field[k - 1, j, i], field[k, j, i]
    back = np.clip((after - level) / np.maximum(after - before, 1e-6), 0, 1)

    def at(dk: int, dj: int, di: int) -> np.ndarray:
        row, column = (j + dj).clip(0, k.shape[0] - 1), (i + di).clip(0, k.shape[1] - 1)
        return field[k + dk, row, column] * (1 - back) + field[np.maximum(k + dk - 1, 0), row, column] * back

    normal = np.array([at(1, 0, 0) - at(-1, 0, 0), at(0, -1, 0) - at(0, 1, 0), at(0, 0, -1) - at(0, 0, 1)])
    facing = np.clip(np.tensordot(_LIGHT, normal, 1) / (np.linalg.norm(normal, axis=0) + 1e-6), 0, 1)
    return _Hits(np.clip((peak - 0.35) / 0.3, 0, 1), k - back, 0.35 + 0.68 * facing + 0.12 * facing**30)
