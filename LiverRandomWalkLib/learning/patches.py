"""Warped and repainted patches for training the net. Needs PyTorch."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from ..preprocess.smooth import random_field
from . import net
from .appearance import Canvas, repaint

#: Patches are cut from scans at this spacing, so that warping them blurs little.
SOURCE_SPACING_MM = (2.0, 2.0, 2.0)
#: Several shapes, so that the net meets long views along every axis, as it will in whole scans.
SHAPES = ((48, 80, 80), (64, 64, 80), (80, 64, 64), (48, 64, 112), (64, 80, 64))


@dataclass(frozen=True)
class PatchSource:
    """One scan, packed for sampling."""

    channels: torch.Tensor
    liver_indices: np.ndarray
    liver_hu: float

    @classmethod
    def of(cls, canvas: Canvas) -> PatchSource:
        channels = np.stack([canvas.hu, canvas.liver, canvas.lesion, canvas.depth_mm, canvas.gas])
        return cls(torch.from_numpy(channels)[None], np.argwhere(canvas.liver > 0.5)[::50], canvas.liver_hu)

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """Four channels: the net's input, liver, lesion, and 1 where the scan has voxels."""
        size = np.array(self.channels.shape[2:])
        places = self._places(shape, size, rng)
        grid = torch.from_numpy(np.stack(places[::-1], axis=-1))[None]
        warped = torch.nn.functional.grid_sample(self.channels, grid, padding_mode="border", align_corners=False)
        hu, liver, lesion, depth_mm, gas = warped[0].numpy()
        canvas = Canvas(hu, liver, lesion, depth_mm, gas, np.array(net.SPACING_MM), self.liver_hu)
        repaint(canvas, rng)
        seen = (np.abs(places[0]) < 1) & (np.abs(places[1]) < 1) & (np.abs(places[2]) < 1)
        if rng.random() < 0.25:  # a scan that ends early
            axis = rng.choice(3, p=[0.8, 0.05, 0.15])
            np.moveaxis(seen, axis, 0)[:: rng.choice([-1, 1])][: rng.integers(shape[axis] // 2)] = False
        return np.stack(
            [net.scale_input(np.where(seen, canvas.hu, -1000)), canvas.liver, canvas.lesion, seen], dtype=np.float32
        )

    def _places(self, shape: tuple[int, ...], size: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
        """Where each patch voxel comes from, along each axis, with the scan spanning -1 to 1."""
        source_mm = np.array(SOURCE_SPACING_MM)
        if len(self.liver_indices) and rng.random() < 0.7:
            centre = rng.choice(self.liver_indices) + rng.normal([0, 0, 25], [25, 20, 35]) / source_mm
        else:
            centre = size * rng.uniform([0, 0.3, 0.2], [1, 0.7, 0.8])
        turn = Rotation.from_rotvec(rng.normal(0, [11, 6, 6]), degrees=True).as_matrix()
        stretch = np.diag(np.exp(rng.normal(0, 0.08) + rng.normal(0, 0.08, 3))) + rng.normal(0, 0.03, (3, 3))
        offsets = np.ix_(*[((np.arange(n) - n / 2) * mm).astype(np.float32) for n, mm in zip(shape, net.SPACING_MM)])
        bend_mm, scale = rng.uniform(0, 9), rng.uniform(55, 100) / np.array(net.SPACING_MM)
        places = []
        for axis, row in enumerate(turn @ stretch):
            mm = sum(float(m) * offset for m, offset in zip(row, offsets)) + bend_mm * random_field(shape, scale, rng)
            index = mm / float(source_mm[axis]) + float(np.clip(centre[axis], 0, size[axis]))
            places.append((index + 0.5) * (2 / int(size[axis])) - 1)
        return places
