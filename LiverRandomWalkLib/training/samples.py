"""Warped patches of a labelled scan, for training nets. Needs PyTorch."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from ..core.grid import Grid
from ..core.volume import Volume
from ..imaging.filters import random_field
from ..imaging.morphology import components
from .canvas import Canvas
from .tumours import Donor, donors_of


@dataclass(frozen=True)
class PatchSource:
    """One scan, packed for sampling. Places are in millimetres from its first voxel, in array order."""

    channels: torch.Tensor  # those of a canvas, and any others after them
    spacing_mm: np.ndarray
    in_liver: np.ndarray
    at_surface: np.ndarray
    in_lesions: np.ndarray  # a small lesion has more than its share of these
    liver_hu: float
    lesions_known: bool

    @classmethod
    def of(cls, canvas: Canvas, lesions_known: bool = True, *others: np.ndarray) -> PatchSource:
        channels = np.stack([canvas.hu, canvas.liver, canvas.lesion, canvas.depth_mm, canvas.gas, *others], axis=-1)
        numbers, sizes = components(canvas.lesion > 0.5)
        weights = sizes[numbers[numbers > 0]] ** -0.6
        drawn = np.diff(np.floor(np.cumsum(weights) * 2), prepend=-1) > 0
        places = np.argwhere(canvas.liver > 0.5)[::50], np.argwhere(np.abs(canvas.depth_mm) < 2)[::20]
        in_liver, at_surface, in_lesions = (p * canvas.spacing_mm for p in (*places, np.argwhere(numbers)[drawn]))
        # A voxel's channels lie side by side in memory, where they are sampled faster.
        packed = torch.from_numpy(channels.astype(np.float32)).movedim(-1, 0)[None]
        return cls(packed, canvas.spacing_mm, in_liver, at_surface, in_lesions, canvas.liver_hu, lesions_known)

    @property
    def size_mm(self) -> np.ndarray:
        return self.spacing_mm * self.channels.shape[2:]

    def donors(self) -> list[Donor]:
        hu, _, lesion = self.channels[0, :3].numpy()
        return donors_of(Volume(lesion, Grid.upright(hu.shape, self.spacing_mm)), hu - self.liver_hu)

    def warped(
        self, centre_mm: np.ndarray, shape: tuple[int, ...], spacing_mm: float, rng: np.random.Generator
    ) -> tuple[Canvas, np.ndarray, np.ndarray]:
        """A turned, stretched and bent view; which of its voxels lie in the scan; and the other channels."""
        places = self._places(np.clip(centre_mm, 0, self.size_mm), shape, spacing_mm, rng)
        grid = torch.from_numpy(np.stack(places[::-1], axis=-1))[None]
        warped = torch.nn.functional.grid_sample(self.channels, grid, padding_mode="border", align_corners=False)
        hu, liver, lesion, depth_mm, gas = warped[0, :5].numpy()
        seen = (np.abs(places[0]) < 1) & (np.abs(places[1]) < 1) & (np.abs(places[2]) < 1)
        return (
            Canvas(hu, liver, lesion, depth_mm, gas, np.full(3, spacing_mm), self.liver_hu),
            seen,
            warped[0, 5:].numpy(),
        )

    def _places(
        self, centre_mm: np.ndarray, shape: tuple[int, ...], spacing_mm: float, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """Where each patch voxel comes from, along each axis, with the scan spanning -1 to 1."""
        turn = Rotation.from_rotvec(rng.normal(0, [11, 6, 6]), degrees=True).as_matrix()
        stretch = np.diag(np.exp(rng.normal(0, 0.08) + rng.normal(0, 0.08, 3))) + rng.normal(0, 0.03, (3, 3))
        offsets = np.ix_(*[((np.arange(n) - n / 2) * spacing_mm).astype(np.float32) for n in shape])
        bend_mm, scale = rng.uniform(0, 9), np.full(3, rng.uniform(55, 100) / spacing_mm)
        along_mm = []
        for row, at_mm in zip(turn @ stretch, centre_mm.tolist()):
            mm = sum(float(m) * offset for m, offset in zip(row, offsets)) + bend_mm * random_field(shape, scale, rng)
            along_mm.append(mm + at_mm)
        if len(self.in_liver) and rng.random() < 0.3:
            self._draw_out_left_lobe(along_mm, rng)
        steps_mm, sizes_mm = self.spacing_mm.tolist(), self.size_mm.tolist()
        return [(2 * mm + step) / size - 1 for mm, step, size in zip(along_mm, steps_mm, sizes_mm)]

    def _draw_out_left_lobe(self, along_mm: list[np.ndarray], rng: np.random.Generator) -> None:
        """Pull the tip of the left lobe towards the spleen, which few training livers reach."""
        pull = rng.uniform([-5, 0, 10], [10, 30, 40])
        target = self.in_liver[self.in_liver[:, 2].argmax()] + pull
        nearness = np.exp(sum(np.square(mm - float(at)) for mm, at in zip(along_mm, target)) / (-2 * 40.0**2))
        for mm, shift in zip(along_mm, pull.tolist()):
            mm -= shift * nearness
