"""How well a result matches a reference (Zheng et al. 2016, eqs. 17 to 25, with the corrections in docs/methods.md)."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..core.errors import InputError
from ..core.grid import Grid, box_of
from ..core.patch import Patch, is_empty, union
from ..imaging.resample import mask_on
from ..io.limits import check_same_geometry
from .surface_distance import SurfaceDistances, surface_distances

#: VOE %, RVD %, ASD, RMSE and MSD of a second human rater, each worth 75 points.
_SLIVER07_RATER = (6.4, 4.7, 1.0, 1.8, 19.0)
_TITLES = {
    "dice": ("Dice", "{:.4f}"),
    "voe": ("Volumetric overlap error", "{:.2%}"),
    "rvd": ("Relative volume difference", "{:+.2%}"),
    "fn": ("False negative", "{:.2%}"),
    "fp": ("False positive", "{:.2%}"),
    "precision": ("Precision", "{:.4f}"),
    "accuracy": ("Accuracy", "{:.4f}"),
    "asd_mm": ("Average surface distance", "{:.2f} mm"),
    "rmse_mm": ("RMS surface distance", "{:.2f} mm"),
    "msd_mm": ("Maximum surface distance", "{:.1f} mm"),
    "hd95_mm": ("95 % Hausdorff distance", "{:.1f} mm"),
    "within_2mm": ("Surface within 2 mm", "{:.1%}"),
    "sliver07": ("SLIVER07 score", "{:.1f}"),
    "result_ml": ("Result volume", "{:.1f} mL"),
    "reference_ml": ("Reference volume", "{:.1f} mL"),
}


@dataclass(frozen=True)
class Metrics:
    """Shares run from 0 to 1. Distances are infinite if the result is empty."""

    dice: float
    voe: float
    rvd: float  # (result - reference) / reference
    fn: float  # of the union, as are `fp` and `voe`
    fp: float
    precision: float
    accuracy: float  # over the reference's whole grid
    asd_mm: float
    rmse_mm: float
    msd_mm: float
    hd95_mm: float
    within_2mm: float
    sliver07: float
    result_ml: float
    reference_ml: float

    def rows(self) -> list[tuple[str, str]]:
        """Names and values for people to read."""
        return [(title, form.format(getattr(self, name))) for name, (title, form) in _TITLES.items()]

    def summary(self) -> dict[str, float | None]:
        """As JSON takes it."""
        return {name: value if math.isfinite(value) else None for name, value in vars(self).items()}


@dataclass(frozen=True)
class Comparison:
    metrics: Metrics
    distances: SurfaceDistances | None  # None if the result is empty


def sliver07_score(voe_percent: float, rvd_percent: float, asd_mm: float, rmse_mm: float, msd_mm: float) -> float:
    """Eq. 25, averaged over the five errors."""
    errors = (voe_percent, abs(rvd_percent), asd_mm, rmse_mm, msd_mm)
    return sum(max(100 - 25 * error / rater, 0) for error, rater in zip(errors, _SLIVER07_RATER)) / len(errors)


def on_one_grid(result: Patch, reference: Patch) -> tuple[np.ndarray, np.ndarray, Grid]:
    """Both masks on the reference's voxels, carried on beyond its edge as far as the result goes."""
    grid, result, reference = reference.grid, result.trimmed(), reference.trimmed()
    if not reference.voxels.size:
        raise InputError("The reference is empty. Check the file and its labels.")
    if result.grid.matches(grid) or not result.voxels.size:
        box = union([result.box, reference.box])
        return result.on(box).voxels, reference.on(box).voxels, grid.crop(box)
    check_same_geometry(result.grid, grid)
    corners = result.volume.grid.corners()
    if is_empty(grid.box_around(corners)) and np.abs(grid.indices(corners)).max() > 2 * max(grid.shape):
        raise InputError("The masks lie far apart in the patient. Check their origins, and that they are of one scan.")
    box = union([reference.box, box_of(np.vstack([np.floor(grid.indices(corners)), np.ceil(grid.indices(corners))]))])
    extended = grid.extended(box)
    found, true = mask_on(result, extended).on(extended.box).voxels, reference.on(box).voxels
    if result.grid.shape == grid.shape and _dice(found, true) < 0.2:
        box = union([result.box, reference.box])
        if _dice(result.on(box).voxels, reference.on(box).voxels) > 0.5:
            raise InputError("The masks agree voxel by voxel, but their geometry differs. Mend origin or directions.")
    return found, true, extended


def _dice(first: np.ndarray, second: np.ndarray) -> float:
    return 2 * np.count_nonzero(first & second) / (np.count_nonzero(first) + np.count_nonzero(second))


def comparison(result: Patch, reference: Patch) -> Comparison:
    """Compare two masks in patient space."""
    found, true, grid = on_one_grid(result, reference)
    found_ml, true_ml, both_ml = grid.volume_ml(found), grid.volume_ml(true), grid.volume_ml(found & true)
    either_ml = found_ml + true_ml - both_ml
    whole_ml = max(math.prod(reference.grid.shape[1:]) * reference.grid.widths(0).sum() * grid.voxel_ml, either_ml)
    asd = rmse = msd = hd95 = math.inf
    within = 0.0
    distances = surface_distances(found, true, grid) if found_ml else None
    if distances is not None:
        mm = distances.both_mm
        asd, rmse, msd, hd95 = mm.mean(), np.sqrt(np.mean(mm**2)), mm.max(), np.percentile(mm, 95)
        within = float(np.mean(mm <= 2 + 1e-6))
    voe, rvd = 1 - both_ml / either_ml, found_ml / true_ml - 1
    metrics = Metrics(
        dice=2 * both_ml / (found_ml + true_ml),
        voe=voe,
        rvd=rvd,
        fn=(true_ml - both_ml) / either_ml,
        fp=(found_ml - both_ml) / either_ml,
        precision=both_ml / found_ml if found_ml else 0.0,
        accuracy=float(1 - (either_ml - both_ml) / whole_ml),
        asd_mm=float(asd),
        rmse_mm=float(rmse),
        msd_mm=float(msd),
        hd95_mm=float(hd95),
        within_2mm=within,
        sliver07=float(sliver07_score(100 * voe, 100 * rvd, asd, rmse, msd)),
        result_ml=found_ml,
        reference_ml=true_ml,
    )
    return Comparison(metrics, distances)
