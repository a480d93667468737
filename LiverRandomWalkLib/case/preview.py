"""The figures of the segments while a border is being dragged."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..analysis.parts import Figures, figures_of, not_functional
from ..core.border import Border
from ..core.result import Result
from ..core.structures import LIVER, SEGMENTS
from ..imaging.resample import mask_on
from ..structures.segments import numbers_at

_SAMPLE_MM = 3.5


class PartsPreview:
    """Counts a sample of the liver's points, and adds the change to the exact figures."""

    def __init__(self, result: Result, exact: Figures) -> None:
        liver = result.segmentation[LIVER]
        sample = mask_on(liver, liver.volume.grid.covering([_SAMPLE_MM] * 3))
        self._points, self._cut_off = sample.points(), result.cut_off
        is_functional = ~not_functional(result).values_at(np.rint(liver.grid.indices(self._points)).astype(int))
        self._weights_ml = sample.grid.voxel_ml * np.array([np.ones(len(self._points)), is_functional])
        self._depths = {border: border.depth_mm(self._points) for border in result.borders}
        exact_ml = [[exact[segment.key][name] for segment in SEGMENTS] for name in ("ml", "functional_ml")]
        self._offsets_ml = exact_ml - self._counted({border.key: border for border in result.borders})

    def figures(self, borders: Mapping[str, Border]) -> Figures:
        volumes_ml, functional_ml = np.maximum(self._counted(borders) + self._offsets_ml, 0).tolist()
        return figures_of(volumes_ml, functional_ml, self._cut_off)

    def _counted(self, borders: Mapping[str, Border]) -> np.ndarray:
        known = self._depths
        self._depths = {own: known[own] if own in known else own.depth_mm(self._points) for own in borders.values()}
        numbers = numbers_at({border.key: depth for border, depth in self._depths.items()})
        return np.array([np.bincount(numbers - 1, weights, len(SEGMENTS)) for weights in self._weights_ml])
