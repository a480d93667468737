"""How well a result matches a reference (Zheng et al. 2016, eqs. 17 to 25, with the corrections in docs/methods.md)."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..core.errors import InputError
from ..core.grid import Grid
from ..core.volume import Volume
from ..preprocess.morphology import bounds, moved, union
from ..preprocess.resample import nearest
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


def on_one_grid(result: Volume, reference: Volume) -> tuple[np.ndarray, np.ndarray, Grid]:
    """Both masks on the reference's voxels, carried on beyond its edge as far as the result goes."""
    grid, own, box = reference.grid, bounds(result.voxels), bounds(reference.voxels)
    if box[0].stop == 0:
        raise InputError("The reference is empty. Check the file and its labels.")
    if own[0].stop == 0:
        return np.zeros_like(reference.voxels[box], bool), reference.voxels[box] > 0, grid.crop(box)
    corners = result.grid.crop(own).corners()
    if any(part.start == part.stop for part in grid.box_around(corners)) and np.abs(
        grid.indices(corners)
    ).max() > 2 * max(grid.shape):
        raise InputError(
            "The two masks lie far apart in the patient. Check that they are of one scan, and their origins."
        )
    if result.grid.matches(grid):
        box = union([box, own])
        return result.voxels[box] > 0, reference.voxels[box] > 0, grid.crop(box)
    indices = grid.indices(corners)
    whole = union(
        [box, tuple(slice(math.floor(a), math.ceil(b) + 1) for a, b in zip(indices.min(axis=0), indices.max(axis=0)))]
    )
    extended = grid.extended(whole)
    return nearest(result.crop(own), extended).voxels > 0, moved(reference.voxels[box], box, whole) > 0, extended


def comparison(result: Volume, reference: Volume) -> Comparison:
    """Compare the non-zero voxels of two masks in patient space."""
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
