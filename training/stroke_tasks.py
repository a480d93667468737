"""Errors to mend, and the strokes that a user would paint on them. The error lies near the middle of its patch."""

from __future__ import annotations

import numpy as np

from LiverRandomWalkLib.imaging.filters import smooth
from LiverRandomWalkLib.imaging.morphology import dilate, erode, touching
from LiverRandomWalkLib.training.canvas import Canvas


def from_middle_mm(canvas: Canvas) -> list[np.ndarray]:
    return [axis - float(axis.mean()) for axis in canvas.axes_mm()]


def blob(canvas: Canvas, radius_mm: float, rng: np.random.Generator) -> np.ndarray:
    """The depth in an uneven ball around the middle."""
    z, y, x = (np.square(axis * rng.uniform(0.7, 1.4)) for axis in from_middle_mm(canvas))
    return radius_mm * (1 + rng.uniform(0, 0.25) * canvas.field(rng.uniform(20, 50), rng)) - np.sqrt(z + y + x)


def bite(canvas: Canvas, truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A part that was missed: a piece of the surface, a tumour, or all that lies beyond a rough plane."""
    kind = rng.random()
    if kind < 0.5:
        return blob(canvas, np.exp(rng.uniform(2, 3.8)), rng) > 0
    if kind < 0.6 and canvas.lesion.max() > 0.5:
        return dilate(canvas.lesion > 0.5)
    axes_mm = from_middle_mm(canvas)
    outwards = -np.array([(axis * truth).sum() for axis in axes_mm]) / (truth.sum() + 1) + rng.normal(0, 4, 3)
    z, y, x = (axis * float(part) for axis, part in zip(axes_mm, outwards / np.linalg.norm(outwards)))
    return z + y + x + rng.uniform(0, 5) * canvas.field(40, rng) > -rng.uniform(4, 28)


def leak(canvas: Canvas, truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Tissue that was taken in: all that is soft near the middle, or only what is like the tissue there."""
    hu, inside = smooth(canvas.hu, [0.7] * 3), blob(canvas, np.exp(rng.uniform(2.3, 3.9)), rng) > 0
    room = inside & (hu > rng.uniform(-40, 20)) & (hu < 230) & ~truth
    if room.any() and rng.random() < 0.6:
        room &= np.abs(hu - np.median(hu[room])) < rng.uniform(18, 50)
    return (smooth(room | truth, [rng.uniform(0.3, 1.5)] * 3) > 0.5) & inside


def with_error(logit: np.ndarray, wrong: np.ndarray, is_leak: bool, rng: np.random.Generator) -> np.ndarray:
    """The logit of a result that has this error, more or less surely."""
    depth = np.clip(3 * smooth(wrong, [rng.uniform(0.4, 1.2)] * 3) - 1.5, -1.5, 1)
    pushed = np.where(depth > 0, rng.uniform(1, 9), 8) * depth
    return np.maximum(logit, pushed) if is_leak else np.minimum(logit, -pushed)


def spot_in(region: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """An index deep in the region, or now and then anywhere in it, that is not far from the middle."""
    middle = tuple(slice(n // 2 - 10, n // 2 + 10) for n in region.shape)
    if not region[middle].any():
        return None
    depth = smooth(region, [2.5] * 3)[middle] + rng.choice([0.02, 0.4], p=[0.7, 0.3]) * rng.random((20, 20, 20))
    return np.array(np.unravel_index((depth * region[middle]).argmax(), depth.shape)) + [span.start for span in middle]


def stroke_at(spot: np.ndarray, room: np.ndarray, spacing_mm: float, rng: np.random.Generator) -> np.ndarray:
    """A dab, or a line in one of the three views that stays within the room."""
    across = np.delete(np.arange(3), rng.choice(3, p=[0.6, 0.2, 0.2]))
    points = spot[None]
    if rng.random() < 0.5:
        angles = rng.uniform(0, np.pi) + np.arange(rng.choice([1, 8], p=[0.3, 0.7])) * np.pi / 8
        short_steps, share = rng.uniform(1, 5) / spacing_mm, 1 if rng.random() < 0.7 else rng.uniform(0.4, 1)
        points = max((_line(spot, across, angle, room, short_steps, share) for angle in angles), key=len)
    stroke = np.zeros_like(room)
    stroke[tuple(points.T)] = True
    steps = rng.choice(4, p=[0.25, 0.55, 0.12, 0.08])
    return stroke | (dilate(stroke, steps, None if rng.random() < 0.6 else across.tolist()) & room)


def _line(
    spot: np.ndarray, across: np.ndarray, angle: float, room: np.ndarray, short: float, share: float
) -> np.ndarray:
    direction, halves = np.zeros(3), [spot[None]]
    direction[across] = np.sin(angle), np.cos(angle)
    for sign in (1, -1):
        ray = np.rint(spot + sign * np.outer(np.arange(50) / 2, direction)).astype(int)
        ray = ray.clip(0, np.array(room.shape) - 1)
        reach = np.append(room[tuple(ray.T)], False).argmin()
        halves.append(ray[: max(int(share * (reach - 2 * short)), 0)])
    return np.vstack(halves)


def meant_by(stroke: np.ndarray, error: np.ndarray) -> np.ndarray:
    """The solid part of an error that a stroke lies in, with its rim."""
    return dilate(touching(erode(error) | stroke, stroke), 3) & error
