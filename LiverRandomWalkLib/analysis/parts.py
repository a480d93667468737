"""The figures of Couinaud's segments, and of the sections and halves that they make up."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..core.patch import Patch
from ..core.result import Result
from ..core.segmentation import Segmentation, joined, overlap
from ..core.structures import LIVER, SEGMENTS, VEINS
from .lesions import accepted_lesions

#: The name and the segments of each part. The caudate lobe is in neither half.
PARTS = {
    "right_liver": ("Right liver", (5, 6, 7, 8)),
    "left_liver": ("Left liver", (2, 3, 4)),
    "right_anterior": ("Right anterior section", (5, 8)),
    "right_posterior": ("Right posterior section", (6, 7)),
    "left_medial": ("Left medial section", (4,)),
    "left_lateral": ("Left lateral section", (2, 3)),
    **{segment.key: (segment.name, (number,)) for number, segment in enumerate(SEGMENTS, 1)},
}
HEADER = ("Part", "mL", "Share", "Functional")
#: `ml`, `percent` and `functional_ml`, by the keys of `PARTS`.
Figures = dict[str, dict[str, Any]]


def not_functional(result: Result) -> Patch:
    """The accepted lesions and the veins."""
    masks = result.segmentation
    veins = (masks[vein] for vein in VEINS if vein in masks)
    return joined(accepted_lesions(result) or Patch.zeros(masks.grid), *veins)


def is_divided(masks: Segmentation) -> bool:
    """Whether segments fill the liver."""
    total_ml = sum(masks[segment].volume_ml for segment in SEGMENTS if segment in masks)
    return bool(np.isclose(total_ml, masks[LIVER].volume_ml, rtol=1e-3))


def measure_parts(result: Result) -> Figures | None:
    """None unless segments fill the liver."""
    masks = result.segmentation
    if not is_divided(masks):
        return None
    own = [masks.get(segment, Patch.zeros(masks.grid)) for segment in SEGMENTS]
    volumes_ml = [mask.volume_ml for mask in own]
    lost = not_functional(result)
    lost_ml = [overlap(mask, lost).volume_ml for mask in own]
    return figures_of(volumes_ml, np.subtract(volumes_ml, lost_ml).tolist(), result.cut_off)


def figures_of(volumes_ml: Sequence[float], functional_ml: Sequence[float], cut_off: bool) -> Figures:
    """From the volumes of segments I to VIII. A cut-off liver has no shares."""
    figures = {}
    for key, (_, numbers) in PARTS.items():
        ml, functional = (sum(values[number - 1] for number in numbers) for values in (volumes_ml, functional_ml))
        figures[key] = {
            "ml": ml,
            "percent": None if cut_off else 100 * ml / sum(volumes_ml),
            "functional_ml": functional,
        }
    return figures


def rows_of(figures: Mapping[str, Mapping[str, Any]]) -> list[tuple[str, ...]]:
    """The cells under `HEADER`."""
    rows: list[tuple[str, ...]] = []
    for key, own in figures.items():
        share, bound = ("not given", "≥ ") if own["percent"] is None else (f"{own['percent']:.1f} %", "")
        rows.append((PARTS[key][0], f"{bound}{own['ml']:.0f}", share, f"{bound}{own['functional_ml']:.0f}"))
    return rows
