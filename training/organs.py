"""Train the net that finds the spleen, the vena cava and the aorta, on the masks of `label_organs`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from LiverRandomWalkLib import Volume, read
from LiverRandomWalkLib.imaging.filters import smooth
from LiverRandomWalkLib.imaging.hounsfield import working_copy
from LiverRandomWalkLib.imaging.resample import resample
from LiverRandomWalkLib.networks import unet
from LiverRandomWalkLib.networks.description import NetDescription
from LiverRandomWalkLib.training.appearance import repaint
from LiverRandomWalkLib.training.batches import Lesson
from LiverRandomWalkLib.training.canvas import Canvas
from LiverRandomWalkLib.training.unet import Net, overlap_loss

from .common import parser_for, random_warp, sampled, train_and_save
from .label_organs import AORTA, LIVER, SPLEEN, UNKNOWN, VENA_CAVA, labels_path, landmarks

DESIGN = NetDescription((24, 32, 48, 64), ("hu",), ("spleen", "vena_cava", "aorta"), 3.0)
_SOURCE_MM = 2.0
_SHAPES = ((48, 64, 64), (64, 48, 64), (48, 48, 80))
_BATCH = 2


@dataclass(frozen=True)
class Source:
    channels: np.ndarray  # the scan, the liver, depth in it and gas; then the three organs and the unknown
    places: list[np.ndarray]  # some indices in the spleen, in the cava and in the liver
    liver_hu: float

    @classmethod
    def of(cls, scan: Volume, labels: Volume) -> Source:
        grid = scan.grid.covering([_SOURCE_MM] * 3)
        liver, *organs = (
            resample(Volume(labels.voxels == value, labels.grid), grid).voxels
            for value in (LIVER, SPLEEN, VENA_CAVA, AORTA, UNKNOWN)
        )
        canvas = Canvas.of(working_copy(scan, grid).voxels, liver, np.zeros_like(liver), grid.spacing_mm)
        channels = np.stack([canvas.hu, liver, canvas.depth_mm, canvas.gas, *organs]).astype(np.float16)
        return cls(channels, [np.argwhere(mask > 0.5)[::20] for mask in (*organs[:2], liver)], canvas.liver_hu)

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """The net's input, the three organs, and where each is known."""
        centre = rng.choice(self.places[rng.choice(3, p=[0.45, 0.47, 0.08])]) + rng.normal([0, 0, 4], [12, 9, 12])
        scale = DESIGN.spacing_mm / _SOURCE_MM * np.exp(rng.normal(0, 0.09))
        indices = float(scale) * random_warp(shape, rng, 10, 0.08, 3, 24) + centre[:, None, None, None].astype("f4")
        hu, liver, depth_mm, gas, spleen, cava, aorta, unknown = sampled(self.channels, indices)
        canvas = Canvas(hu, liver, np.zeros_like(hu), depth_mm, gas, np.full(3, DESIGN.spacing_mm), self.liver_hu)
        spleen = _other_phase(canvas, spleen, cava, aorta, rng)
        repaint(canvas, rng)
        seen = np.logical_and.reduce([(i > -0.5) & (i < n - 0.5) for i, n in zip(indices, self.channels.shape[1:])])
        known = seen & (unknown < 0.5)
        image = unet.scaled(np.where(seen, canvas.hu, -1000), DESIGN)
        return np.stack([image, spleen, cava, aorta, seen, known, known], dtype=np.float32)


def _other_phase(
    canvas: Canvas, spleen: np.ndarray, cava: np.ndarray, aorta: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Give each organ another level, the spleen its arterial mottle, or the patient no spleen. Gives the spleen."""
    for organ, low_hu, high_hu in ((spleen, 45, 170), (cava, 40, 190), (aorta, 40, 350)):
        if rng.random() < 0.4 and organ.max() > 0.9:
            mottle = rng.uniform(0, 1) ** 2 * 25 * canvas.field(rng.uniform(7, 20), rng)
            canvas.hu = canvas.hu + organ * (rng.uniform(low_hu, high_hu) - canvas.hu[organ > 0.9].mean() + mottle)
    if rng.random() > 0.07:
        return spleen
    loops = np.clip(2 * canvas.field(14, rng) - 0.5, 0, 1)
    canvas.blend(np.clip(4 * smooth(spleen, [0.7] * 3), 0, 1), rng.uniform(100, 190) * loops - 100)
    return np.zeros_like(spleen)


def lesson_of(sources: list[Source]) -> Lesson:
    def draw(rng: np.random.Generator, step: int) -> tuple[np.ndarray]:
        shape = _SHAPES[step % len(_SHAPES)]
        return (np.stack([sources[index].sample(shape, rng) for index in rng.choice(len(sources), _BATCH)]),)

    def loss(net: Net, patches: torch.Tensor) -> torch.Tensor:
        image, truth, known = patches.split([1, 3, 3], dim=1)
        spleen, cava, aorta = overlap_loss(net(image), truth, known)
        return spleen + cava + aorta / 3

    return Lesson(draw, loss)


def main() -> None:
    parser = parser_for(__doc__, 6000)
    parser.add_argument("--labels", type=Path, required=True, help="the output of label_organs")
    args = parser.parse_args()
    sources = [Source.of(read(args.data / name), read(labels_path(args.labels, name))) for name in landmarks()]
    train_and_save("organs", DESIGN, lesson_of(sources), len(sources), args)


if __name__ == "__main__":
    main()
