"""Repainting a labelled scan as another patient, contrast phase or scanner might show it.

The training scans are portal-phase and mostly of healthy shape. Each step below adds something
that users' scans have and they lack.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..imaging.filters import random_field, smooth

_UNENHANCED_HU = 40.0
_CLOSING_MM = 8.0
_MEASURED_HU = (-40.0, 160.0)  # the range that every training scan holds true values for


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


def repaint(canvas: Canvas, rng: np.random.Generator) -> None:
    """Apply a random choice of changes. The canvas gets new arrays; its old ones are not written to."""
    for chance, change in _CHANGES:
        if rng.random() < chance:
            change(canvas, rng)


def _unmeasured_values(canvas: Canvas, rng: np.random.Generator) -> None:
    """Vary fat and bone slab by slab: in some scans their values betray where the liver ends."""
    measured = np.clip(canvas.hu, *_MEASURED_HU)
    slab = np.searchsorted(np.sort(rng.integers(len(measured), size=2)), np.arange(len(measured)))
    gain = rng.uniform(0.6, 1.4, 3).astype(np.float32)[slab, None, None]
    grain = rng.uniform(0, 0.15, 3).astype(np.float32)[slab, None, None]
    gain = gain + grain * rng.standard_normal(measured.shape, dtype=np.float32)
    canvas.hu = np.where(canvas.hu > -155, measured + gain * (canvas.hu - measured), canvas.hu)


def _enhancement(canvas: Canvas, rng: np.random.Generator) -> None:
    """More or less contrast agent, unevenly shared between the organs. Dense bone stays."""
    gain = rng.uniform(0.1, 0.5) if rng.random() < 0.3 else rng.uniform(0.5, 1.5)
    uneven = 1 + rng.uniform(0, 0.35) * canvas.field(70, rng) * np.clip(-canvas.depth_mm / 8, 0.2, 1)
    agent = np.maximum(np.minimum(canvas.hu - _UNENHANCED_HU, 2 * (330 - canvas.hu)), 0)
    canvas.hu = canvas.hu + (gain * np.maximum(uneven, 0.2) - 1) * agent
    canvas.liver_hu += (gain - 1) * max(canvas.liver_hu - _UNENHANCED_HU, 0)


def _parenchyma(canvas: Canvas, rng: np.random.Generator) -> None:
    """The liver alone: arterial phase, fat, iron, patchy cirrhosis."""
    levels = [rng.uniform(50, 85), rng.uniform(-20, 50), canvas.liver_hu + rng.normal(0, 15)]
    level = rng.choice(levels, p=[0.4, 0.15, 0.45])
    tissue = np.clip((canvas.hu + 60) / (max(canvas.liver_hu, 20) + 60), 0, 1)
    share = smooth(canvas.liver, 1.2 / canvas.spacing_mm) * tissue
    vessels = np.maximum(canvas.hu - canvas.liver_hu, 0) * rng.uniform(-0.9, 0.3)
    patches = rng.uniform(0, 7) * canvas.field(rng.uniform(10, 50), rng)
    canvas.hu = canvas.hu + share * (float(level) - canvas.liver_hu + vessels + patches)
    canvas.liver_hu = float(level)


def _lesions(canvas: Canvas, rng: np.random.Generator) -> None:
    """Dark, bright, necrotic and lipiodol-laden tumours, some bulging from the surface."""
    places = np.flatnonzero(canvas.depth_mm > 3)
    if not places.size:
        return
    many = rng.random() < 0.25
    outline, texture = canvas.field(rng.uniform(12, 35), rng), canvas.field(rng.uniform(5, 18), rng)
    contrast = rng.uniform(15, 70) if rng.random() < 0.3 else -rng.uniform(15, max(canvas.liver_hu, 30))
    radii = rng.uniform(5, 20, rng.integers(3, 10)) if many else np.exp(rng.uniform(2.0, 4.2, rng.integers(1, 3)))
    inside_mm = np.full(canvas.hu.shape, -100, np.float32)
    for radius in radii:
        centre = np.array(np.unravel_index(rng.choice(places), canvas.hu.shape)) * canvas.spacing_mm
        z, y, x = (((axis - float(c)) * rng.uniform(0.8, 1.25)) ** 2 for axis, c in zip(canvas.axes_mm(), centre))
        np.maximum(inside_mm, float(radius) * (1 + 0.09 * outline) - np.sqrt(z + y + x), out=inside_mm)
    room = canvas.liver
    if rng.random() < 0.3:
        bulge_mm = np.minimum(inside_mm * rng.uniform(0.5, 4), rng.uniform(4, 40))
        room = np.maximum(room, canvas.ramp(canvas.depth_mm + bulge_mm) * ((canvas.hu < 220) & (canvas.hu > -155)))
    share = canvas.ramp(inside_mm) * room
    tumour = canvas.liver_hu + contrast + rng.uniform(2, 8 + abs(contrast) / 4) * texture
    if rng.random() < 0.4:
        core = np.clip((inside_mm - rng.uniform(3, 15) + 5 * texture) / 6, 0, 1)
        tumour += core * (rng.uniform(10, 45) - tumour)
    if rng.random() < 0.1:
        tumour += 300 * np.clip(texture - rng.uniform(-0.5, 1.5), 0, 1)
    tumour += rng.uniform(2, 9) * rng.standard_normal(tumour.shape, dtype=np.float32)
    canvas.blend(np.clip(0.5 + inside_mm / rng.uniform(3, 9), 0, 1) * room, tumour)
    canvas.liver, canvas.lesion = np.maximum(canvas.liver, share), np.maximum(canvas.lesion, share)
    canvas.depth_mm = np.where(share > 0.5, np.maximum(canvas.depth_mm, 2), canvas.depth_mm)


def _fluid_hu(canvas: Canvas, rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(-2, 26) + rng.uniform(2, 8) * rng.standard_normal(canvas.hu.shape, dtype=np.float32)


def _ascites(canvas: Canvas, rng: np.random.Generator) -> None:
    """A shrunken, nodular liver with fluid around it, and fluid in place of nearby fat."""
    if canvas.liver_hu < 38:
        return  # it would leave no edge to learn
    amount = rng.uniform(0.3, 1) * (2.2 if rng.random() < 0.4 else 1)
    rim_mm = amount * (rng.uniform(0, 8) + 5 * canvas.field(90, rng)) + rng.uniform(0, 1.2) * canvas.field(10, rng)
    rim = canvas.ramp(rim_mm - canvas.depth_mm) * np.clip(rim_mm / 2, 0, 1) * (canvas.lesion < 0.5)
    outside = 1 - canvas.liver
    fat = np.clip((20 - canvas.hu) / 40, 0, 1) * (1 - canvas.gas) * (canvas.hu > -155)
    spread = canvas.field(60, rng)
    pool = canvas.ramp(canvas.depth_mm + amount * (rng.uniform(10, 50) + 20 * spread))
    collar = canvas.ramp(canvas.depth_mm + amount * 7 * spread) * (canvas.hu < 200)  # pushes the neighbours away
    fluid = rim * np.clip(2 * canvas.liver, 0, 1) + outside * np.maximum(fat * pool, collar)
    canvas.blend(np.clip(fluid, 0, 1), _fluid_hu(canvas, rng))
    canvas.remove_liver(rim)


def _effusion(canvas: Canvas, rng: np.random.Generator) -> None:
    back_mm = canvas.axes_mm()[1]
    level = canvas.ramp(back_mm - rng.uniform(0.3, 0.8) * float(back_mm.max()) + 8 * canvas.field(70, rng))
    gas = np.clip(3 * smooth(canvas.gas, 2 / canvas.spacing_mm), 0, 1) * (canvas.hu < 0) * (1 - canvas.liver)
    canvas.blend(level * gas, _fluid_hu(canvas, rng))


def _resection(canvas: Canvas, rng: np.random.Generator) -> None:
    """Fat and loops of soft tissue in place of the liver beyond a rough plane."""
    normal = rng.standard_normal(3) * [0.4, 0.7, 1]
    z, y, x = (axis * float(n) for axis, n in zip(canvas.axes_mm(), normal / np.linalg.norm(normal)))
    height = z + y + x + 4 * canvas.field(40, rng)
    inside = height[canvas.liver > 0.5]
    if inside.size:
        gone = canvas.ramp(height - float(np.quantile(inside, rng.uniform(0.4, 0.9))))
        loops = np.clip(2 * canvas.field(14, rng) - 0.5, 0, 1)
        filling = _fluid_hu(canvas, rng) - 100 + rng.uniform(100, 190) * loops
        canvas.blend(gone * np.clip(2 * canvas.liver, 0, 1), filling)
        canvas.remove_liver(gone)


def _lean_patient(canvas: Canvas, rng: np.random.Generator) -> None:
    """Little or waterlogged fat, which leaves the organs without dark outlines."""
    canvas.blend(rng.uniform(0.2, 0.75) * ((canvas.hu < 20) & (canvas.hu > -155)).astype(np.float32), 20.0)


def _thick_slices(canvas: Canvas, rng: np.random.Generator) -> None:
    canvas.hu = smooth(canvas.hu, np.array([rng.uniform(1, 3.5), 0, 0]) / canvas.spacing_mm)


def _sharpness(canvas: Canvas, rng: np.random.Generator) -> None:
    """Thin slices or a sharper kernel; the training scans are binned."""
    canvas.hu = canvas.hu + rng.uniform(0, 1) * (canvas.hu - smooth(canvas.hu, [0.8, 0.5, 0.5]))


def _noise(canvas: Canvas, rng: np.random.Generator) -> None:
    sigma = rng.uniform(0, 1) ** 2 * 45 / float(canvas.spacing_mm.min())
    drift = rng.normal(0, 5) + rng.uniform(0, 4) * canvas.field(120, rng)
    grain = sigma * rng.standard_normal(canvas.hu.shape, dtype=np.float32)
    canvas.hu = canvas.hu + (drift + grain) * (canvas.hu > -155)


_CHANGES = (
    (0.7, _unmeasured_values),
    (0.75, _enhancement),
    (0.45, _parenchyma),
    (0.45, _lesions),
    (0.25, _ascites),
    (0.12, _effusion),
    (0.06, _resection),
    (0.15, _lean_patient),
    (0.15, _thick_slices),
    (0.3, _sharpness),
    (0.8, _noise),
)
