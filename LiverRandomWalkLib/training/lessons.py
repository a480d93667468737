"""What the two nets of `fused` are shown, and how their answers are judged. Needs PyTorch."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from ..imaging.morphology import dilate
from ..methods.fused.fine import fine_inputs, near_liver
from ..networks import unet
from ..networks.description import NetDescription
from .appearance import repaint
from .batches import Lesson
from .samples import PatchSource
from .tumours import Donor
from .unet import Net, overlap_loss

#: Several shapes, so that a net meets long views along every axis, as it will in whole scans.
_SHAPES = ((48, 80, 80), (64, 64, 80), (80, 64, 64), (48, 64, 112), (64, 80, 64))
_FINE_SHAPES = ((48, 64, 64), (64, 48, 64), (64, 64, 48))
#: Headers that are wrong along one axis, or that confuse RAS with LPS, and how often to show each.
_MIRRORINGS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 1, 1]], bool)
_MIRRORING_CHANCES = (0.87, 0.03, 0.03, 0.05, 0.02)
_BATCH = 2


def liver_lesson(
    design: NetDescription, sources: Sequence[PatchSource], chances: np.ndarray, donors: Sequence[Donor]
) -> Lesson:
    """Liver and lesion anywhere in the body, and a little of the mirroring. Each scan is drawn with its chance."""

    def sample(source: PatchSource, shape: tuple[int, ...], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The net's input and region, liver, lesion and where each of the two is known; and the mirrored axes."""
        if len(source.in_liver) and rng.random() < 0.75:
            centre_mm = rng.choice(source.in_liver) + rng.normal([0, 0, 25], [25, 20, 35])
        else:
            centre_mm = source.size_mm * rng.uniform([0, 0.3, 0.2], [1, 0.7, 0.8])
        canvas, seen, _ = source.warped(centre_mm, shape, design.spacing_mm, rng)
        repaint(canvas, rng, donors)
        if rng.random() < 0.25:  # a scan that ends early
            axis = rng.choice(3, p=[0.8, 0.05, 0.15])
            np.moveaxis(seen, axis, 0)[:: rng.choice([-1, 1])][: rng.integers(shape[axis] // 2)] = False
        image = unet.scaled(np.where(seen, canvas.hu, -1000), design)
        body = dilate(seen & ((canvas.hu > -150) | (canvas.gas > 0.5) | (canvas.liver > 0.1)), 2)
        seen &= body
        patch = np.stack([image, body, canvas.liver, canvas.lesion, seen, seen & source.lesions_known], dtype="f4")
        mirrored = rng.choice(_MIRRORINGS, p=_MIRRORING_CHANCES)
        return np.flip(patch, tuple(np.flatnonzero(mirrored) + 1)), mirrored

    def draw(rng: np.random.Generator, step: int) -> tuple[np.ndarray, ...]:
        drawn, shape = rng.choice(len(sources), _BATCH, p=chances), _SHAPES[step % len(_SHAPES)]
        return tuple(map(np.stack, zip(*(sample(sources[index], shape, rng) for index in drawn.tolist()))))

    def loss(net: Net, patches: torch.Tensor, mirrored: torch.Tensor) -> torch.Tensor:
        image, body, truth, seen = patches.split([1, 1, 2, 2], dim=1)
        logits = net(image, body)
        votes = logits[:, 2:, ::3, ::3, ::3].float()
        answers = mirrored[..., None, None, None].expand_as(votes)
        wrong = torch.nn.functional.binary_cross_entropy_with_logits(votes, answers, reduction="none")
        liver_loss, lesion_loss = overlap_loss(logits[:, :2], truth, seen)
        return liver_loss + lesion_loss / 3 + (wrong * (truth * seen)[:, :1, ::3, ::3, ::3]).mean()

    return Lesson(draw, loss)


def fine_lesson(
    design: NetDescription, sources: Sequence[PatchSource], chances: np.ndarray, donors: Sequence[Donor]
) -> Lesson:
    """Liver and lesion in the neighbourhood of a liver, whose extent is as uneven as the first net's errors make it."""

    def sample(source: PatchSource, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """The net's inputs, liver, lesion, where each of the two is known, and the region that the net runs in."""
        places = (source.at_surface, source.in_liver, source.in_lesions)[rng.choice(3, p=[0.4, 0.3, 0.3])]
        centre_mm = rng.choice(places if len(places) else source.in_liver) + rng.normal(0, 12, 3)
        canvas, seen, _ = source.warped(centre_mm, shape, design.spacing_mm, rng)
        repaint(canvas, rng, donors)
        leaks = canvas.depth_mm > -14 * (canvas.field(45, rng) - 0.6)
        rough = np.maximum(canvas.liver * np.exp(canvas.field(35, rng)), leaks & (canvas.depth_mm < 0))
        region = near_liver(rough) & seen
        inputs = fine_inputs(canvas.hu, canvas.liver_hu + rng.normal(0, 4), design)
        return np.stack(
            [*inputs, canvas.liver, canvas.lesion, region, region & source.lesions_known, region], dtype="f4"
        )

    def draw(rng: np.random.Generator, step: int) -> tuple[np.ndarray]:
        drawn, shape = rng.choice(len(sources), _BATCH, p=chances), _FINE_SHAPES[step % len(_FINE_SHAPES)]
        return (np.stack([sample(sources[index], shape, rng) for index in drawn.tolist()]),)

    def loss(net: Net, patches: torch.Tensor) -> torch.Tensor:
        inputs, truth, known, region = patches.split([2, 2, 2, 1], dim=1)
        liver_loss, lesion_loss = overlap_loss(net(inputs, region), truth, known)
        return liver_loss + lesion_loss / 2

    return Lesson(draw, loss)
