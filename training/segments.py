"""Train the net that finds Couinaud's segments from the liver's shape."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from scipy import ndimage

from LiverRandomWalkLib import Volume, read
from LiverRandomWalkLib.core.patch import Patch
from LiverRandomWalkLib.imaging.filters import random_field, smooth
from LiverRandomWalkLib.imaging.resample import nearest, resample
from LiverRandomWalkLib.networks.description import NetDescription
from LiverRandomWalkLib.structures.segments import NET_SHAPE, net_grid
from LiverRandomWalkLib.training.batches import Lesson
from LiverRandomWalkLib.training.unet import Net

from .common import parser_for, random_warp, sampled, train_and_save, training_folders

DESIGN = NetDescription((24, 40, 56, 72), ("liver",), tuple(f"segment_{n}" for n in range(1, 9)), 4.5)
_BATCH = 4
_FINE = 2  # sources are this many times finer than the net's grid, so that warping them blurs little
#: It came from the same collection as the test scan, and may be that patient.
_DOUBTFUL = "msd03_038"


def split_maps(data: Path) -> tuple[list[Path], list[Path]]:
    """The label maps without a CT to train on, and 20 that are left out at even steps."""
    maps = [path for path in sorted((data / "maps" / "segments").iterdir()) if not path.name.startswith(_DOUBTFUL)]
    left_out = [maps[index] for index in np.linspace(0, len(maps) - 1, 20).round().astype(int)]
    return [path for path in maps if path not in left_out], left_out


def map_paths(data: Path) -> list[Path]:
    """Every annotation to train on."""
    of_scans = [path for folder in training_folders(data) for path in sorted(folder.glob("segments*.nii.gz"))]
    return of_scans + split_maps(data)[0]


def source_of(path: Path) -> np.ndarray:
    """The liver's share of each voxel, and the nearest segment, counted from 0."""
    labels = read(path)
    liver = Volume(labels.voxels > 0, labels.grid)
    grid = net_grid(Patch.of(liver), DESIGN.spacing_mm)
    fine = grid.covering(grid.spacing_mm / _FINE)
    numbers = nearest(labels, fine).voxels
    closest = ndimage.distance_transform_edt(numbers == 0, return_distances=False, return_indices=True)
    return np.stack([resample(liver, fine).voxels, numbers[tuple(closest)] - 1]).astype(np.float16)


def view_of(source: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Warped, and with its surface blurred or roughened as another annotator or a model might draw it."""
    centre = (np.array(source.shape[1:]) - 1) / 2 + rng.normal(0, 3, 3)
    indices = _FINE * random_warp(NET_SHAPE, rng, 9, 0.1, 1.8, 16) + centre[:, None, None, None].astype(np.float32)
    liver, numbers = sampled(source[:1], indices)[0], sampled(source[1:], indices, "nearest")[0]
    blurred = smooth(liver, np.array([rng.uniform(0, 1.3), *[rng.uniform(0, 1)] * 2]))
    level = 0.5 + rng.uniform(0, 0.12) * random_field(NET_SHAPE, np.full(3, 6.0), rng).clip(-2, 2)
    return np.clip(0.5 + rng.uniform(1.3, 2.5) * (blurred - level), 0, 1) * (blurred > 0.02), numbers


def lesson_of(sources: list[np.ndarray]) -> Lesson:
    def draw(rng: np.random.Generator, step: int) -> tuple[np.ndarray, ...]:
        views = [view_of(sources[index], rng) for index in rng.choice(len(sources), _BATCH)]
        return tuple(map(np.stack, zip(*views)))

    def loss(net: Net, liver: torch.Tensor, numbers: torch.Tensor) -> torch.Tensor:
        inside = (liver > 0.3).ravel().nonzero()[::2, 0]
        logits = net(4 * liver[:, None] - 2).movedim(1, -1).reshape(-1, 8)[inside].float()
        truth = torch.nn.functional.one_hot(numbers.ravel()[inside].long(), 8).to(logits)
        chance = logits.softmax(dim=1)
        dice = 2 * (chance * truth).sum(dim=0) / (chance + truth).sum(dim=0)
        return torch.nn.functional.cross_entropy(logits, truth) + 1 - dice.mean()

    return Lesson(draw, loss)


def main() -> None:
    args = parser_for(__doc__, 5000).parse_args()
    sources = [source_of(path) for path in map_paths(args.data)]
    train_and_save("segments", DESIGN, lesson_of(sources), len(sources), args)


if __name__ == "__main__":
    main()
