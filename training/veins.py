"""Train the net that finds the veins and tells portal from hepatic. No labels of real veins are used.

It learns from painted scans. With `--real` it also learns from real ones, model-labelled by the shipped net.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Callable

import numpy as np
import torch

from LiverRandomWalkLib import Volume, read
from LiverRandomWalkLib.case.session import Session
from LiverRandomWalkLib.core.patch import Patch
from LiverRandomWalkLib.core.structures import LESIONS, LIVER
from LiverRandomWalkLib.imaging.filters import random_field, smooth
from LiverRandomWalkLib.imaging.morphology import dilate, erode
from LiverRandomWalkLib.imaging.resample import nearest, resample
from LiverRandomWalkLib.networks.description import NetDescription
from LiverRandomWalkLib.structures.veins import TREES, net_inputs, outlet_of
from LiverRandomWalkLib.training.unet import Lesson, overlap_loss

from .common import parser_for, random_warp, sampled, train_and_save, training_folders
from .segments import split_maps
from .vein_scans import as_drawn, painted, scanned
from .vein_trees import FAR_MM, SPACING_MM, Scene, grow_scene

_INPUTS = ("contrast", "liver", "offset z", "offset y", "offset x")
DESIGN = NetDescription((24, 32, 48, 64), _INPUTS, ("veins", "portal"), SPACING_MM)
_SHAPES = ((48, 64, 64), (64, 48, 64), (64, 64, 48))
_REAL_CHANCE = 0.7  # of the second patch of a batch
_TREES_PER_MAP = 2
_LIVER_CANCERS = ("hcctace_002", "hcctace_006", "hcctace_007", "hcctace_009", "hcctace_048")


@dataclass(frozen=True)
class RealScan:
    channels: np.ndarray  # contrast, liver, portal, hepatic, and where the last two are known
    outlet: np.ndarray  # in mm, in array order

    @classmethod
    def of(cls, path: Path) -> RealScan | None:
        """The connected trees count as vein. What else the net finds in healthy liver is left unknown."""
        session = Session(read(path))
        assert session.editor is not None
        image, liver = session.editor.prediction.image, session.editor.prediction.probabilities[LIVER]
        veins, grid, healthy = session.anatomy.veins(look=True), image.volume.grid, erode(liver > 0.5, 2)
        trees = np.array([veins.trees[tree].on(image.box).voxels for tree in TREES])
        if not trees.any():
            return None
        if path.with_name("labels.nii.gz").exists():
            labels = read(path.with_name("labels.nii.gz"))
            tumour = resample(Volume(labels.voxels == LESIONS.label, labels.grid), grid).voxels > 0.5
            trees, healthy = trees & ~erode(tumour), healthy & ~tumour
        known = ~(dilate(veins.chance > 0.1) & healthy & ~dilate(trees[0] | trees[1]))
        channels = np.stack([veins.contrast.voxels, liver, *trees, known]).astype(np.float16)
        outlet = outlet_of(image.like(liver > 0.5), veins.cava_points)
        return cls(channels, SPACING_MM * grid.indices(outlet[None])[0])

    def patch(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """As `synthetic_patch` gives it. It is often made fainter and noisier than the scan that was labelled."""
        centre = 4 * rng.choice(np.argwhere(self.channels[1, ::4, ::4, ::4] > 0.5)) + rng.normal(0, 6, 3)
        indices = random_warp(shape, rng, 10, 0.08, 2.2, 16) + centre[:, None, None, None].astype(np.float32)
        contrast_hu, liver, portal, hepatic, known = sampled(self.channels, indices)
        contrast_hu = contrast_hu * rng.uniform(0.55, 1.3) + rng.normal(0, 3)
        contrast_hu = scanned(contrast_hu, rng, 22) if rng.random() < 0.6 else contrast_hu
        offsets_mm = SPACING_MM * indices - (self.outlet + rng.normal(0, 4, 3))[:, None, None, None].astype(np.float32)
        seen = np.logical_and.reduce([(i > 0) & (i < n - 1) for i, n in zip(indices, self.channels.shape[1:])])
        truth = [*as_drawn(np.array([portal, hepatic])), known * seen]
        return np.concatenate([net_inputs(contrast_hu, liver, offsets_mm), truth], dtype=np.float32)


def scenes_of(path: Path, rng: np.random.Generator) -> list[Scene]:
    labels = Patch.of(read(path)).trimmed().volume
    segments = np.pad(nearest(labels, labels.grid.covering([SPACING_MM] * 3)).voxels, 14)
    if len(np.unique(segments)) < 9:
        return []
    scenes = [grow_scene(segments, rng) for _ in range(_TREES_PER_MAP)]
    liver = np.clip(3 * smooth(segments > 0, [1.2, 0.8, 0.8]) - 1, 0, 1)[None].astype(np.float16)
    return [Scene(liver, scene.depths, scene.outlet, scene.hilum) for scene in scenes]


def synthetic_patch(scene: Scene, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """The net's inputs, the portal and the hepatic veins, and where those are known."""
    centre = (scene.hilum + rng.uniform(-0.3, 0.6) * (scene.outlet - scene.hilum)) / SPACING_MM
    if rng.random() < 0.6:
        centre = 4 * rng.choice(np.argwhere(scene.liver[0, ::4, ::4, ::4] > 0.5))
    warp = random_warp(shape, rng, 10, 0.08, 2.2, 16)
    indices = warp + (centre + rng.normal(0, 9, 3))[:, None, None, None].astype(np.float32)
    liver, depths = sampled(scene.liver, indices)[0], sampled(scene.depths, indices)
    contrast_hu, trees = painted(liver, np.maximum(depths, -FAR_MM), rng)
    level = 0.5 + rng.uniform(0, 0.2) * random_field(shape, np.full(3, 14.0), rng).clip(-2, 2)
    drawn = np.clip(0.5 + 5 * (smooth(liver, [rng.uniform(1, 3)] * 3) - level), 0, 1)  # as the product might draw it
    offsets_mm = SPACING_MM * indices - (scene.outlet + rng.normal(0, 5, 3))[:, None, None, None].astype(np.float32)
    return np.concatenate([net_inputs(contrast_hu, drawn, offsets_mm), trees, np.ones((1, *shape))], dtype=np.float32)


def lesson_of(scenes: list[Scene], real: list[RealScan]) -> Lesson:
    def loss(net: Callable[[np.ndarray], torch.Tensor], rng: np.random.Generator, step: int) -> torch.Tensor:
        shape = _SHAPES[step % len(_SHAPES)]
        first, second = (scenes[index] for index in rng.choice(len(scenes), 2))
        is_real = real and rng.random() < _REAL_CHANCE
        other = real[rng.integers(len(real))].patch(shape, rng) if is_real else synthetic_patch(second, shape, rng)
        patches = np.stack([synthetic_patch(first, shape, rng), other])
        logits = net(patches[:, : len(_INPUTS)]).float()
        portal, hepatic, known = torch.from_numpy(patches[:, len(_INPUTS) :]).to(logits.device).split(1, dim=1)
        veins = (portal + hepatic).clamp(max=1) * known
        wrong = torch.nn.functional.binary_cross_entropy_with_logits(
            logits[:, 1:], (portal > hepatic).float(), veins, reduction="sum"
        )
        return overlap_loss(logits[:, :1], veins, known)[0] + 0.5 * wrong / (veins.sum() + 500)

    return loss


def main() -> None:
    parser = parser_for(__doc__, 8000)
    parser.add_argument("--real", action="store_true", help="also learn from real scans")
    args = parser.parse_args()
    # A scan whose veins were labelled for evaluation is not shown at all.
    paths = [folder / "ct.nii.gz" for folder in training_folders(args.data) if not (folder / "veins.nii.gz").exists()]
    paths += [args.data / "unlabelled" / patient / "portal.nii.gz" for patient in _LIVER_CANCERS]
    real = [scan for path in paths if args.real and (scan := RealScan.of(path))]
    rng = np.random.default_rng(args.seed)
    scenes = [scene for path in split_maps(args.data)[0] for scene in scenes_of(path, rng)]
    train_and_save("veins", DESIGN, lesson_of(scenes, real), len(scenes) + len(real), args)


if __name__ == "__main__":
    main()
