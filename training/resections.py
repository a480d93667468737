"""Train the net that tells a whole liver from one that has lost a section or a half, by its shape."""

from __future__ import annotations

import numpy as np
import torch

from LiverRandomWalkLib import Grid, Volume
from LiverRandomWalkLib.core.patch import Patch
from LiverRandomWalkLib.imaging.filters import random_field, smooth
from LiverRandomWalkLib.networks.description import NetDescription
from LiverRandomWalkLib.structures.segments import SMALL_NET_SHAPE, net_grid
from LiverRandomWalkLib.training.batches import Lesson
from LiverRandomWalkLib.training.unet import Net

from .common import parser_for, random_warp, sampled, train_and_save
from .segments import map_paths, source_of

DESIGN = NetDescription((16, 24, 32), ("liver",), ("resected",), 9.0)
_OPERATIONS = ((5, 6, 7, 8), (5, 6, 7, 8), (4, 5, 6, 7, 8), (2, 3, 4), (2, 3, 4), (2, 3), (2, 3, 4, 5, 8), (6, 7))
_BATCH = 8


def remnant(source: np.ndarray, removed: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """The liver without these segments, rounded as it is after it has grown back. Whole ones are rounded too."""
    liver = source[0].astype(np.float32) * ~np.isin(source[1] + 1, removed)
    uneven = random_field(liver.shape, np.full(3, 10.0), rng).clip(-2, 2)
    return np.clip(0.5 + 4 * (smooth(liver, [0.2 + 2.3 * rng.random() ** 2] * 3) - 0.45 - 0.08 * uneven), 0, 1)


def view_of(source: np.ndarray, removed: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    liver = smooth(remnant(source, removed, rng), [rng.uniform(0.3, 0.7)] * 3)
    grid = Grid.upright(liver.shape, [1.0] * 3)
    seen = net_grid(Patch.of(Volume(liver > 0.5, grid)), DESIGN.spacing_mm, SMALL_NET_SHAPE)
    centre = seen.corners().mean(axis=0)[::-1] + rng.normal(0, 0.7, 3)
    offsets = seen.spacing_mm[0] * random_warp(SMALL_NET_SHAPE, rng, 14, 0.1, 0.9, 8)
    return sampled(np.pad(liver, 1)[None], offsets + 1 + centre[:, None, None, None])[0]


def lesson_of(sources: list[np.ndarray]) -> Lesson:
    def draw(rng: np.random.Generator, step: int) -> tuple[np.ndarray, np.ndarray]:
        removed = [_OPERATIONS[rng.integers(len(_OPERATIONS))] if n % 2 else () for n in range(_BATCH)]
        livers = np.stack([view_of(sources[rng.integers(len(sources))], own, rng) for own in removed])
        return livers[:, None], np.array([0.98 if own else 0.02 for own in removed])

    def loss(net: Net, livers: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
        verdicts = (net(4 * livers - 2).float() * livers).sum((1, 2, 3, 4)) / livers.sum((1, 2, 3, 4))
        return torch.nn.functional.binary_cross_entropy_with_logits(verdicts, truth)

    return Lesson(draw, loss)


def main() -> None:
    args = parser_for(__doc__, 3500).parse_args()
    sources = [source_of(path)[:, ::2, ::2, ::2].copy() for path in map_paths(args.data)]
    train_and_save("resections", DESIGN, lesson_of(sources), len(sources), args)


if __name__ == "__main__":
    main()
