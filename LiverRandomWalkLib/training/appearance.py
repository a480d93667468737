"""Repainting a labelled scan as another patient, contrast phase or scanner might show it.

The training scans are portal-phase and mostly of healthy shape. Each step below adds something
that users' scans have and they lack.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from ..imaging.filters import smooth
from ..imaging.hounsfield import CLAMP_HU
from ..imaging.partial_volume import LUNG_HU
from ..imaging.resample import apply_matrices
from .canvas import Canvas
from .tumours import Donor, paint_tumours

_UNENHANCED_HU = 40.0
_MEASURED_HU = (-40.0, 160.0)  # the range that every training scan holds true values for


def repaint(canvas: Canvas, rng: np.random.Generator, donors: Sequence[Donor] = (), keep_shape: bool = False) -> None:
    """Apply a random choice of changes. The canvas gets new arrays; its old ones are not written to."""
    reshaping = 0 if keep_shape else 1
    changes = (
        (0.7, _unmeasured_values),
        (0.12, _wide_ducts),
        (0.7, _enhancement),
        (0.3, _lesion_phase),
        (0.4, _parenchyma),
        (0.2, _uneven_perfusion),
        (0.12 * reshaping, _spreading_liver),
        (0.2, _like_neighbours),
        (0.5 * reshaping, functools.partial(paint_tumours, donors=donors)),
        (0.18 * reshaping, _ascites),
        (0.1, _effusion),
        (0.09 * reshaping, _resection),
        (0.15, _lean_patient),
        (0.3, _sharpness),
        (0.75, _noise),
        (0.2, _thick_slices),
    )
    for chance, change in changes:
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
    """The liver alone: arterial phase, fat, a slim patient's full dose, iron, patchy cirrhosis."""
    levels = [rng.uniform(50, 85), rng.uniform(-30, 45), rng.uniform(140, 200), canvas.liver_hu + rng.normal(0, 15)]
    level = rng.choice(levels, p=[0.35, 0.25, 0.1, 0.3])
    tissue = np.clip((canvas.hu + 60) / (max(canvas.liver_hu, 20) + 60), 0, 1)
    share = smooth(canvas.liver, 1.2 / canvas.spacing_mm) * tissue
    vessels = np.maximum(canvas.hu - canvas.liver_hu, 0) * rng.uniform(-0.9, 0.3) * (1 - canvas.lesion)
    patches = rng.uniform(0, 7) * canvas.field(rng.uniform(10, 50), rng)
    canvas.hu = canvas.hu + share * (float(level) - canvas.liver_hu + vessels + patches)
    canvas.liver_hu = float(level)


def _uneven_perfusion(canvas: Canvas, rng: np.random.Generator) -> None:
    """One lobe brighter than another, with no border between them. That is no tumour."""
    most_hu = 8 + 0.2 * abs(canvas.liver_hu - _UNENHANCED_HU)
    slope = np.tanh(canvas.field(rng.uniform(90, 160), rng))
    canvas.hu = canvas.hu + canvas.liver * (canvas.hu > -30) * rng.uniform(0.3, 1) * most_hu * slope


def _wide_ducts(canvas: Canvas, rng: np.random.Generator) -> None:
    """Obstructed bile ducts: tubes of fluid that run beside the vessels of part of the liver. They are no lesions."""
    parenchyma = (canvas.depth_mm > 3) & (canvas.lesion < 0.1)
    vessels = parenchyma & (smooth(canvas.hu, 1 / canvas.spacing_mm) > canvas.liver_hu + rng.uniform(18, 35))
    beside = np.roll(vessels, np.rint(rng.normal(0, 3, 3) / canvas.spacing_mm).astype(int), (0, 1, 2))
    ducts = np.clip(rng.uniform(2, 5) * smooth(beside, rng.uniform(1, 2) / canvas.spacing_mm) - 0.4, 0, 1)
    obstructed = np.clip(2 * canvas.field(90, rng) + 0.5, 0, 1)
    canvas.blend(ducts * obstructed * (parenchyma & ~vessels), rng.uniform(10, 40) + canvas.grain())


def _lesion_phase(canvas: Canvas, rng: np.random.Generator) -> None:
    """The scan's own lesions, fainter or brighter, with their texture kept."""
    contrast = canvas.hu[canvas.lesion > 0.9] - canvas.liver_hu
    if contrast.size and contrast.mean() < -20:
        wanted_hu = rng.uniform(18, 45) if rng.random() < 0.4 else rng.uniform(0.5, 1.2) * float(contrast.mean())
        canvas.hu = canvas.hu + smooth(canvas.lesion, 1.5 / canvas.spacing_mm) * (wanted_hu - float(contrast.mean()))


def _spreading_liver(canvas: Canvas, rng: np.random.Generator) -> None:
    """Liver in place of the fat beside it, until it meets the spleen, the stomach or the bowel."""
    fat = smooth((canvas.hu < -25) & (canvas.gas < 0.5) & (canvas.hu > -155), 1 / canvas.spacing_mm)
    reach = canvas.ramp(canvas.depth_mm + rng.uniform(8, 25) * (canvas.field(70, rng) - 0.3))
    grown = smooth(np.maximum(canvas.liver, reach * np.minimum(fat + (canvas.depth_mm > -3), 1)), 4 / canvas.spacing_mm)
    share = np.clip(0.5 + 6 * (grown - 0.6), 0, 1) * reach * np.maximum(fat, canvas.depth_mm > -2)
    share *= smooth(canvas.lesion, 3 / canvas.spacing_mm) < 0.05
    canvas.blend(share * (canvas.depth_mm < 3), canvas.liver_hu + canvas.grain())
    canvas.liver = np.maximum(canvas.liver, share)
    canvas.depth_mm = np.where(share > 0.5, np.maximum(canvas.depth_mm, 6), canvas.depth_mm)


def _like_neighbours(canvas: Canvas, rng: np.random.Generator) -> None:
    """Organs that enhance almost as the liver does: pancreas and duodenum in arterial phase, the spleen later."""
    soft = np.clip((canvas.hu - 5) / 25, 0, 1) * np.clip((230 - canvas.hu) / 30, 0, 1) * (1 - canvas.liver)
    level_hu = smooth(canvas.hu * soft, 4 / canvas.spacing_mm) / (smooth(soft, 4 / canvas.spacing_mm) + 1e-3)
    share = soft * np.clip(1.5 * canvas.field(70, rng) + 0.5, 0, 1) * rng.uniform(0.5, 1)
    canvas.hu = canvas.hu + share * (max(canvas.liver_hu, _UNENHANCED_HU) + rng.normal(0, 10) - level_hu)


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
    """Lung is given its true value first: in a thick slice it hides the dome, which must still count as liver."""
    is_lung = (canvas.gas > 0.5) & (canvas.hu < -150)
    step = rng.uniform(4, 11) / canvas.spacing_mm[0]
    canvas.hu = sliced(np.where(is_lung, np.float32(LUNG_HU), canvas.hu), step, rng, CLAMP_HU)


def sliced(
    image: np.ndarray, step: float, rng: np.random.Generator, clamp: tuple[float, float] | None = None
) -> np.ndarray:
    """The image averaged into slices that are `step` voxels thick, and interpolated again."""
    count, step = len(image), max(step, 1.0)
    centres = np.arange(-rng.uniform(0, step), count + step, step)
    distance = np.abs(np.arange(count) - centres.clip(0, count - 1)[:, None])
    in_plane = [np.eye(n, dtype=np.float32) for n in image.shape[1:]]
    down, up = np.clip(0.55 * step + 0.5 - distance, 0, 1), np.maximum(1 - distance.T / step, 0)
    down, up = ((matrix / matrix.sum(axis=1, keepdims=True)).astype(np.float32) for matrix in (down, up))
    return apply_matrices(apply_matrices(image, [down, *in_plane]), [up, *in_plane], clamp)


def _sharpness(canvas: Canvas, rng: np.random.Generator) -> None:
    """Thin slices or a sharper kernel; the training scans are binned."""
    canvas.hu = canvas.hu + rng.uniform(0, 1) * (canvas.hu - smooth(canvas.hu, [0.8, 0.5, 0.5]))


def _noise(canvas: Canvas, rng: np.random.Generator) -> None:
    sigma = rng.uniform(0, 1) ** 2 * 38 / float(canvas.spacing_mm.min())
    drift = rng.normal(0, 5) + rng.uniform(0, 4) * canvas.field(120, rng)
    width_mm = np.array([rng.uniform(0, 1.5), *[rng.uniform(0, 0.8)] * 2])
    grain = smooth(rng.standard_normal(canvas.hu.shape, dtype=np.float32), width_mm / canvas.spacing_mm)
    grain *= sigma / float(grain.std()) ** 0.5  # noise that is smoother is also fainter
    canvas.hu = canvas.hu + (drift + grain) * (canvas.hu > -155)
