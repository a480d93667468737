"""The scans that the benchmarks use, and their tables."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from LiverRandomWalkLib import Volume, read
from LiverRandomWalkLib.training.canvas import Canvas
from LiverRandomWalkLib.training.cases import Case

ROOT = Path(__file__).parents[1]


@dataclass
class Labelled:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def scan(self) -> Volume:
        return read(self.folder / "ct.nii.gz")

    @cached_property
    def labels(self) -> Volume:
        return read(self.folder / "labels.nii.gz")

    def canvas(self) -> Canvas:
        return Case(0, self.folder / "ct.nii.gz", self.folder / "labels.nii.gz", self.name, "", True).canvas()


def from_split(data: Path, split: str) -> list[Labelled]:
    with (ROOT / "training" / "split.csv").open() as stream:
        return [Labelled((data / row["ct"]).parent) for row in csv.DictReader(stream) if row["split"] == split]


def held_out(data: Path) -> list[Labelled]:
    return from_split(data, "held_out")


def test_scans(data: Path) -> list[Labelled]:
    return [Labelled(folder) for folder in sorted((data / "test").iterdir())]


def unseen(data: Path) -> list[Labelled]:
    return held_out(data) + test_scans(data)


def dice(a: np.ndarray, b: np.ndarray) -> float:
    return 2 * np.count_nonzero(np.logical_and(a, b)) / max(int(np.count_nonzero(a) + np.count_nonzero(b)), 1)


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
