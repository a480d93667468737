"""Hard livers, made from labelled scans at fixed strengths. They are simulated, so they are easier than real ones."""

from __future__ import annotations

from typing import Callable

import numpy as np

from LiverRandomWalkLib import Grid, Volume
from LiverRandomWalkLib.imaging.filters import smooth
from LiverRandomWalkLib.imaging.resample import resample
from LiverRandomWalkLib.training.canvas import Canvas

Rng = np.random.Generator


def _noise(canvas: Canvas, rng: Rng, sigma: float) -> np.ndarray:
    return sigma * rng.standard_normal(canvas.hu.shape, dtype=np.float32)


def _set_liver(canvas: Canvas, hu: float) -> None:
    canvas.hu = canvas.hu + smooth(canvas.liver, 1 / canvas.spacing_mm) * (canvas.hu > -30) * (hu - canvas.liver_hu)


def _ball_mm(canvas: Canvas, depth_mm: float, radius_mm: float, rng: Rng) -> np.ndarray:
    """Signed depth in a ball whose centre lies about this deep in the liver."""
    gap = np.abs(canvas.depth_mm - min(depth_mm, canvas.depth_mm.max() - 2))
    centre = rng.choice(np.argwhere(gap < gap.min() + 2)) * canvas.spacing_mm
    z, y, x = (np.square(axis - float(at)) for axis, at in zip(canvas.axes_mm(), centre))
    return radius_mm - np.sqrt(z + y + x)


def _tumour(depth_mm: float, radius_mm: float, contrast_hu: float) -> Callable[[Canvas, Rng], None]:
    def paint(canvas: Canvas, rng: Rng) -> None:
        share = canvas.ramp(_ball_mm(canvas, depth_mm, radius_mm, rng)) * canvas.liver
        canvas.blend(share, canvas.liver_hu + contrast_hu + 10 * canvas.field(10, rng) + _noise(canvas, rng, 8))

    return paint


def edge_tumour(canvas: Canvas, radius_mm: float, contrast_hu: float, rng: Rng) -> np.ndarray:
    """Paint one that reaches the liver's surface, and give its mask."""
    share = canvas.ramp(_ball_mm(canvas, 12, radius_mm, rng)) * canvas.liver
    canvas.blend(share, max(canvas.liver_hu + contrast_hu, 15) + 10 * canvas.field(12, rng) + canvas.grain())
    return share > 0.5


def scan_of(canvas: Canvas) -> Volume:
    hu = np.where(canvas.hu < -215, -1000, canvas.hu)  # the canvas holds air at the working floor
    return Volume(hu.astype(np.float32), Grid.upright(hu.shape, canvas.spacing_mm))


def ascites(canvas: Canvas, rng: Rng) -> None:
    fat = (canvas.hu < 0) & (canvas.hu > -155) & (canvas.depth_mm > -40)
    collar = canvas.ramp(canvas.depth_mm + 6 + 5 * canvas.field(80, rng)) * (canvas.hu < 200)
    canvas.blend(np.maximum(fat, collar) * (1 - canvas.liver), 10 + _noise(canvas, rng, 8))


def effusion(canvas: Canvas, rng: Rng) -> None:
    behind = canvas.axes_mm()[1] > 0.4 * canvas.axes_mm()[1].max()
    canvas.blend(
        (smooth(canvas.gas, [1, 1, 1]) > 0.1) * behind * (canvas.hu < 0) * (1 - canvas.liver),
        10 + _noise(canvas, rng, 8),
    )


def unenhanced(canvas: Canvas, rng: Rng) -> None:
    canvas.hu = np.interp(canvas.hu, [-250, 45, 60, 250, 300, 400], [-250, 45, 45, 60, 300, 400]) + _noise(
        canvas, rng, 6
    )


def arterial(canvas: Canvas, rng: Rng) -> None:
    outside = np.interp(canvas.hu, [-250, 45, 110, 150, 400], [-250, 45, 85, 230, 400])
    canvas.hu = outside + canvas.liver * (np.minimum(canvas.hu, 62 + 0.4 * (canvas.hu - canvas.liver_hu)) - outside)


def lipiodol_and_metal(canvas: Canvas, rng: Rng) -> None:
    inside = canvas.ramp(_ball_mm(canvas, 15, 25, rng)) * canvas.liver
    canvas.blend(inside * (canvas.field(7, rng) > -0.3), 900)
    z, y, x = (
        axis - float(at)
        for axis, at in zip(canvas.axes_mm(), np.argwhere(inside > 0.5).mean(axis=0) * canvas.spacing_mm)
    )
    canvas.hu = canvas.hu + (np.abs(z) < 8) * np.sin(14 * np.arctan2(y, x)) * 2500 / (15 + np.hypot(y, x)) * (
        canvas.hu > -155
    )


def resection(canvas: Canvas, rng: Rng) -> None:
    x = np.broadcast_to(canvas.axes_mm()[2], canvas.hu.shape)
    gone = canvas.ramp(float(np.quantile(x[canvas.liver > 0.5], 0.5)) - x)
    canvas.blend(
        gone * np.clip(2 * canvas.liver, 0, 1), np.where(canvas.field(18, rng) > 0.5, 60, -95) + _noise(canvas, rng, 8)
    )
    canvas.remove_liver(gone)


def long_left_lobe(canvas: Canvas, rng: Rng) -> None:
    """A sheet of liver under the left diaphragm and wall, from the lobe's tip round towards the spleen."""
    points = np.argwhere(canvas.liver > 0.5) * canvas.spacing_mm
    tip = points[points[:, 2].argmax()]
    z, y, x = (axis - float(at) for axis, at in zip(canvas.axes_mm(), tip))
    sheet = np.minimum(np.minimum(7 - np.abs(np.hypot(x + 5, y - 42) - 42), 18 - np.abs(z)), np.minimum(x + 12, 60 - y))
    share = canvas.ramp(sheet) * (canvas.hu > -155) * (canvas.hu < 220)
    canvas.blend(share * (1 - canvas.liver), canvas.liver_hu + _noise(canvas, rng, 10))
    canvas.liver = np.maximum(canvas.liver, share)


def low_dose(canvas: Canvas, rng: Rng) -> None:
    canvas.hu = canvas.hu + _noise(canvas, rng, 40) * (canvas.hu > -155)


def thick_slices(canvas: Canvas, rng: Rng) -> None:
    own = Grid.upright(canvas.hu.shape, canvas.spacing_mm)
    thick = own.covering([10, *canvas.spacing_mm[1:]])
    canvas.hu, canvas.liver = (resample(Volume(array, own), thick).voxels for array in (canvas.hu, canvas.liver))
    canvas.spacing_mm = thick.spacing_mm


def cut_field_of_view(canvas: Canvas, rng: Rng) -> None:
    start = int(np.quantile(np.nonzero(canvas.liver > 0.5)[2], 0.1))
    canvas.hu, canvas.liver = canvas.hu[:, :, start:], canvas.liver[:, :, start:]


def no_liver(canvas: Canvas, rng: Rng) -> None:
    stop = max(int(np.nonzero(canvas.liver > 0.5)[0].min() - 15 / canvas.spacing_mm[0]), 0)
    canvas.hu, canvas.liver = canvas.hu[:stop], canvas.liver[:stop]


CONDITIONS: dict[str, Callable[[Canvas, Rng], None]] = {
    "unchanged": lambda canvas, rng: None,
    "ascites": ascites,
    "effusion": effusion,
    "fat, 20 HU": lambda canvas, rng: _set_liver(canvas, 20),
    "fat, -20 HU": lambda canvas, rng: _set_liver(canvas, -20),
    "unenhanced": unenhanced,
    "arterial": arterial,
    "large tumour": _tumour(35, 55, -45),
    "bright tumour": _tumour(20, 30, 60),
    "surface tumour": _tumour(5, 30, -55),
    "lipiodol and metal": lipiodol_and_metal,
    "resection": resection,
    "long left lobe": long_left_lobe,
    "low dose": low_dose,
    "10 mm slices": thick_slices,
    "cut field of view": cut_field_of_view,
    "no liver": no_liver,
}
