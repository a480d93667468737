"""Warped and repainted patches for training the net. Needs PyTorch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Callable

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from ..imaging.filters import random_field
from ..networks import unet
from ..networks.description import FORMAT_1
from .appearance import Canvas, repaint
from .unet import Lesson, overlap_loss

#: What a newly trained model is like.
DESIGN = FORMAT_1
_SPACING_MM = (DESIGN.net.spacing_mm,) * 3
#: Patches are cut from scans at this spacing, so that warping them blurs little.
SOURCE_SPACING_MM = (2.0, 2.0, 2.0)
#: Several shapes, so that the net meets long views along every axis, as it will in whole scans.
_SHAPES = ((48, 80, 80), (64, 64, 80), (80, 64, 64), (48, 64, 112), (64, 80, 64))
#: Headers that are wrong along one axis, or that confuse RAS with LPS, and how often to show each.
_MIRRORINGS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 1, 1]], bool)
_MIRRORING_CHANCES = (0.87, 0.03, 0.03, 0.05, 0.02)
_BATCH = 2


@dataclass(frozen=True)
class PatchSource:
    """One scan, packed for sampling."""

    channels: torch.Tensor
    liver_indices: np.ndarray
    liver_hu: float
    lesions_known: bool

    @classmethod
    def of(cls, canvas: Canvas, lesions_known: bool = True) -> PatchSource:
        channels = np.stack([canvas.hu, canvas.liver, canvas.lesion, canvas.depth_mm, canvas.gas])
        liver_indices = np.argwhere(canvas.liver > 0.5)[::50]
        return cls(torch.from_numpy(channels)[None], liver_indices, canvas.liver_hu, lesions_known)

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The net's input, liver, lesion and where each of the two is known; and the mirrored axes."""
        size = np.array(self.channels.shape[2:])
        places = self._places(shape, size, rng)
        grid = torch.from_numpy(np.stack(places[::-1], axis=-1))[None]
        warped = torch.nn.functional.grid_sample(self.channels, grid, padding_mode="border", align_corners=False)
        hu, liver, lesion, depth_mm, gas = warped[0].numpy()
        canvas = Canvas(hu, liver, lesion, depth_mm, gas, np.array(_SPACING_MM), self.liver_hu)
        repaint(canvas, rng)
        seen = (np.abs(places[0]) < 1) & (np.abs(places[1]) < 1) & (np.abs(places[2]) < 1)
        if rng.random() < 0.25:  # a scan that ends early
            axis = rng.choice(3, p=[0.8, 0.05, 0.15])
            np.moveaxis(seen, axis, 0)[:: rng.choice([-1, 1])][: rng.integers(shape[axis] // 2)] = False
        image = unet.scaled(np.where(seen, canvas.hu, -1000), DESIGN.net)
        patch = np.stack([image, canvas.liver, canvas.lesion, seen, seen & self.lesions_known], dtype=np.float32)
        mirrored = rng.choice(_MIRRORINGS, p=_MIRRORING_CHANCES)
        return np.flip(patch, tuple(np.flatnonzero(mirrored) + 1)), mirrored

    def _places(self, shape: tuple[int, ...], size: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
        """Where each patch voxel comes from, along each axis, with the scan spanning -1 to 1."""
        source_mm = np.array(SOURCE_SPACING_MM)
        if len(self.liver_indices) and rng.random() < 0.7:
            centre = rng.choice(self.liver_indices) + rng.normal([0, 0, 25], [25, 20, 35]) / source_mm
        else:
            centre = size * rng.uniform([0, 0.3, 0.2], [1, 0.7, 0.8])
        turn = Rotation.from_rotvec(rng.normal(0, [11, 6, 6]), degrees=True).as_matrix()
        stretch = np.diag(np.exp(rng.normal(0, 0.08) + rng.normal(0, 0.08, 3))) + rng.normal(0, 0.03, (3, 3))
        offsets = np.ix_(*[((np.arange(n) - n / 2) * mm).astype(np.float32) for n, mm in zip(shape, _SPACING_MM)])
        bend_mm, scale = rng.uniform(0, 9), rng.uniform(55, 100) / np.array(_SPACING_MM)
        along_mm = []
        for axis, row in enumerate(turn @ stretch):
            mm = sum(float(m) * offset for m, offset in zip(row, offsets)) + bend_mm * random_field(shape, scale, rng)
            along_mm.append(mm + float(np.clip(centre[axis], 0, size[axis]) * source_mm[axis]))
        if len(self.liver_indices) and rng.random() < 0.3:
            self._draw_out_left_lobe(along_mm, rng)
        return [(mm / float(step) + 0.5) * (2 / int(n)) - 1 for mm, step, n in zip(along_mm, source_mm, size)]

    def _draw_out_left_lobe(self, along_mm: list[np.ndarray], rng: np.random.Generator) -> None:
        """Pull the tip of the left lobe towards the spleen, which few training livers reach."""
        pull = rng.uniform([-5, 0, 10], [10, 30, 40])
        target = self.liver_indices[self.liver_indices[:, 2].argmax()] * SOURCE_SPACING_MM + pull
        nearness = np.exp(sum(np.square(mm - float(at)) for mm, at in zip(along_mm, target)) / (-2 * 40.0**2))
        for mm, shift in zip(along_mm, pull.tolist()):
            mm -= shift * nearness


def liver_lesson(sources: Sequence[PatchSource], chances: np.ndarray) -> Lesson:
    """Liver and lesion, and a little of the mirroring. Each scan is drawn with its chance."""

    def loss(net: Callable[[np.ndarray], torch.Tensor], rng: np.random.Generator, step: int) -> torch.Tensor:
        drawn, shape = rng.choice(len(sources), _BATCH, p=chances), _SHAPES[step % len(_SHAPES)]
        patches, mirrored = map(np.stack, zip(*(sources[index].sample(shape, rng) for index in drawn)))
        logits = net(patches[:, :1])
        truth, seen = torch.from_numpy(patches[:, 1:]).to(logits.device).split(2, dim=1)
        votes = logits[:, 2:, ::3, ::3, ::3].float()
        answers = votes.new_tensor(mirrored)[..., None, None, None].expand_as(votes)
        wrong = torch.nn.functional.binary_cross_entropy_with_logits(votes, answers, reduction="none")
        liver_loss, lesion_loss = overlap_loss(logits[:, :2], truth, seen)
        return liver_loss + lesion_loss / 4 + (wrong * (truth * seen)[:, :1, ::3, ::3, ::3]).mean()

    return loss
