"""What the scripts that train one net share."""

from __future__ import annotations

import argparse
import csv
import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from LiverRandomWalkLib.cli.console import ProgressLines
from LiverRandomWalkLib.imaging.filters import random_field
from LiverRandomWalkLib.io.atomic import Output
from LiverRandomWalkLib.io.models import save_model
from LiverRandomWalkLib.networks.description import NetDescription
from LiverRandomWalkLib.training.batches import Lesson
from LiverRandomWalkLib.training.unet import NetTrainer

HERE = Path(__file__).parent


def parser_for(description: str | None, steps: int, output: str = "the model file") -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder with train/, unlabelled/ and maps/")
    parser.add_argument("-o", "--output", type=Path, required=True, help=output)
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--seed", type=int, default=0)
    return parser


def training_folders(data: Path) -> list[Path]:
    """The folders of the labelled scans that are not held out."""
    with (HERE / "split.csv").open() as stream:
        return [data / Path(row["ct"]).parent for row in csv.DictReader(stream) if row["split"] == "train"]


def train_and_save(
    kind: str,
    net: NetDescription,
    lesson: Lesson,
    sources: int,
    args: argparse.Namespace,
    start: Mapping[str, np.ndarray] | None = None,
) -> None:
    """An interrupted run resumes from the checkpoint beside the output."""
    checkpoint = Path(f"{args.output}.checkpoint")
    trainer = NetTrainer(net, args.steps, args.seed)
    if start is not None:
        trainer.start_from(start, lesson)
    weights = trainer.run(lesson, checkpoint, sources, ProgressLines())
    record = {"description": dataclasses.asdict(net), "sources": sources, "steps": args.steps, "seed": args.seed}
    save_model(Output(args.output, overwrite=True), kind, {"net": weights}, record)
    checkpoint.unlink()


def random_warp(
    shape: Sequence[int], rng: np.random.Generator, turn_degrees: float, stretch: float, bend: float, bend_scale: float
) -> np.ndarray:
    """For each axis, how far from a source's centre each voxel of a turned, stretched and bent view lies, in voxels."""
    turn = Rotation.from_rotvec(rng.normal(0, turn_degrees, 3) * [1, 0.6, 0.6], degrees=True).as_matrix()
    matrix = turn @ (np.diag(np.exp(rng.normal(0, stretch, 3))) + rng.normal(0, stretch / 2, (3, 3)))
    offsets = np.ix_(*[np.arange(n, dtype=np.float32) - (n - 1) / 2 for n in shape])
    strength, scale = rng.uniform(0, bend), np.full(3, bend_scale * rng.uniform(0.7, 1.3))
    straight = [sum(float(factor) * offset for factor, offset in zip(row, offsets)) for row in matrix]
    return np.stack([along + strength * random_field(shape, scale, rng) for along in straight])


def sampled(channels: np.ndarray, indices: np.ndarray, mode: str = "bilinear") -> np.ndarray:
    """Each channel at fractional indices, which have an image for each axis. Beyond its edge it repeats."""
    box = tuple(
        slice(int(np.clip(along.min(), 0, n - 2)), int(np.clip(along.max() + 2, 2, n)))
        for along, n in zip(indices, channels.shape[1:])
    )
    source = torch.from_numpy(channels[(slice(None), *box)].astype(np.float32))
    places = [(along - span.start + 0.5) * (2 / (span.stop - span.start)) - 1 for along, span in zip(indices, box)]
    grid = torch.from_numpy(np.stack(places[::-1], axis=-1).astype(np.float32))
    return torch.nn.functional.grid_sample(source[None], grid[None], mode, "border", align_corners=False)[0].numpy()
