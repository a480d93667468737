"""Train the net that finds the veins and tells portal from hepatic. No labels of real veins are used.

It learns from painted scans. With `--real` it starts from the shipped net, and also learns from real scans that
this net labels.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from LiverRandomWalkLib import Volume, read
from LiverRandomWalkLib.case.session import Session
from LiverRandomWalkLib.core.patch import Patch
from LiverRandomWalkLib.core.structures import LESIONS, LIVER
from LiverRandomWalkLib.imaging.filters import random_field, smooth
from LiverRandomWalkLib.imaging.morphology import dilate, erode
from LiverRandomWalkLib.imaging.resample import nearest, resample
from LiverRandomWalkLib.io.models import load_net
from LiverRandomWalkLib.networks.description import NetDescription
from LiverRandomWalkLib.structures.veins import TREES, net_inputs, outlet_of, reach_of
from LiverRandomWalkLib.training.batches import Lesson
from LiverRandomWalkLib.training.cases import SHAPES, TRAIN, Case, read_cases
from LiverRandomWalkLib.training.samples import PatchSource
from LiverRandomWalkLib.training.tumours import Donor
from LiverRandomWalkLib.training.unet import Net, overlap_loss

from .common import parser_for, random_warp, sampled, train_and_save
from .segments import split_maps
from .vein_scans import as_drawn, painted, scanned, with_tumours
from .vein_trees import FAR_MM, SPACING_MM, Scene, grow_scene

_INPUTS = ("contrast", "liver", "offset z", "offset y", "offset x")
DESIGN = NetDescription((24, 32, 48, 64), _INPUTS, ("veins", "portal"), SPACING_MM, runs_in_region=True)
_SHAPES = ((48, 64, 64), (64, 48, 64), (64, 64, 48))
_REAL_CHANCE = 0.7  # of the second patch of a batch
_TREES_PER_MAP = 2


@dataclass(frozen=True)
class RealScan:
    channels: np.ndarray  # contrast, liver, portal, hepatic, and where the last two are known
    outlet: np.ndarray  # in mm, in array order

    @classmethod
    def of(cls, case: Case) -> RealScan | None:
        """The connected trees count as vein. What else the net finds in healthy liver is left unknown."""
        session = Session(read(case.ct))
        assert session.editor is not None
        image, liver = session.editor.prediction.image, session.editor.prediction.probabilities[LIVER]
        veins, grid, healthy = session.anatomy.veins(look=True), image.volume.grid, erode(liver > 0.5, 2)
        trees = np.array([veins.trees[tree].on(image.box).voxels for tree in TREES])
        if not trees.any():
            return None
        labels = read(case.labels)
        tumour = resample(Volume(labels.voxels == LESIONS.label, labels.grid), grid).voxels > 0.5
        trees, healthy = trees & ~erode(tumour), healthy & ~tumour
        known = ~(dilate(veins.chance > 0.1) & healthy & ~dilate(trees[0] | trees[1]))
        channels = np.stack([veins.contrast.voxels, liver, *trees, known]).astype(np.float16)
        outlet = outlet_of(image.like(liver > 0.5), veins.cava_points)
        return cls(channels, SPACING_MM * grid.indices(outlet[None])[0])

    def patch(self, shape: tuple[int, ...], donors: list[Donor], rng: np.random.Generator) -> np.ndarray:
        """As `synthetic_patch` gives it. It is often made fainter and noisier than the scan that was labelled."""
        centre = 4 * rng.choice(np.argwhere(self.channels[1, ::4, ::4, ::4] > 0.5)) + rng.normal(0, 6, 3)
        indices = random_warp(shape, rng, 10, 0.08, 2.2, 16) + centre[:, None, None, None].astype(np.float32)
        contrast_hu, liver, portal, hepatic, known = sampled(self.channels, indices)
        if rng.random() < 0.3:
            contrast_hu, tumours = with_tumours(contrast_hu, liver, donors, rng)
            portal, hepatic = portal * (1 - tumours), hepatic * (1 - tumours)
        contrast_hu = contrast_hu * rng.uniform(0.55, 1.3) + rng.normal(0, 3)
        contrast_hu = scanned(contrast_hu, rng, 22) if rng.random() < 0.6 else contrast_hu
        offsets_mm = SPACING_MM * indices - (self.outlet + rng.normal(0, 4, 3))[:, None, None, None].astype(np.float32)
        seen = np.logical_and.reduce([(i > 0) & (i < n - 1) for i, n in zip(indices, self.channels.shape[1:])])
        return _packed(contrast_hu, liver, offsets_mm, as_drawn(np.array([portal, hepatic])), known * seen)


def _packed(
    contrast_hu: np.ndarray, liver: np.ndarray, offsets_mm: np.ndarray, trees: np.ndarray, known: np.ndarray | float
) -> np.ndarray:
    region = reach_of(liver, list(offsets_mm))
    return np.stack([*net_inputs(contrast_hu, liver, offsets_mm), region, *trees, known * region], dtype=np.float32)


def scenes_of(path: Path, rng: np.random.Generator) -> list[Scene]:
    labels = Patch.of(read(path)).trimmed().volume
    segments = np.pad(nearest(labels, labels.grid.covering([SPACING_MM] * 3)).voxels, 14)
    if len(np.unique(segments)) < 9:
        return []
    scenes = [grow_scene(segments, rng) for _ in range(_TREES_PER_MAP)]
    liver = np.clip(3 * smooth(segments > 0, [1.2, 0.8, 0.8]) - 1, 0, 1)[None].astype(np.float16)
    return [Scene(liver, scene.depths, scene.outlet, scene.hilum) for scene in scenes]


def synthetic_patch(scene: Scene, shape: tuple[int, ...], donors: list[Donor], rng: np.random.Generator) -> np.ndarray:
    """The net's inputs and region, the portal and the hepatic veins, and where those are known."""
    centre = (scene.hilum + rng.uniform(-0.3, 0.6) * (scene.outlet - scene.hilum)) / SPACING_MM
    if rng.random() < 0.6:
        centre = 4 * rng.choice(np.argwhere(scene.liver[0, ::4, ::4, ::4] > 0.5))
    warp = random_warp(shape, rng, 10, 0.08, 2.2, 16)
    indices = warp + (centre + rng.normal(0, 9, 3))[:, None, None, None].astype(np.float32)
    liver, depths = sampled(scene.liver, indices)[0], sampled(scene.depths, indices)
    contrast_hu, trees = painted(liver, np.maximum(depths, -FAR_MM), donors, rng)
    level = 0.5 + rng.uniform(0, 0.2) * random_field(shape, np.full(3, 14.0), rng).clip(-2, 2)
    drawn = np.clip(0.5 + 5 * (smooth(liver, [rng.uniform(1, 3)] * 3) - level), 0, 1)  # as the product might draw it
    offsets_mm = SPACING_MM * indices - (scene.outlet + rng.normal(0, 5, 3))[:, None, None, None].astype(np.float32)
    return _packed(contrast_hu, drawn, offsets_mm, trees, 1)


def lesson_of(scenes: list[Scene], real: list[RealScan], donors: list[Donor]) -> Lesson:
    def draw(rng: np.random.Generator, step: int) -> tuple[np.ndarray]:
        shape = _SHAPES[step % len(_SHAPES)]
        first, second = (scenes[index] for index in rng.choice(len(scenes), 2))
        is_real = real and rng.random() < _REAL_CHANCE
        make = real[rng.integers(len(real))].patch if is_real else functools.partial(synthetic_patch, second)
        return (np.stack([synthetic_patch(first, shape, donors, rng), make(shape, donors, rng)]),)

    def loss(net: Net, patches: torch.Tensor) -> torch.Tensor:
        inputs, region, portal, hepatic, known = patches.split([len(_INPUTS), 1, 1, 1, 1], dim=1)
        logits = net(inputs, region).float()
        veins = (portal + hepatic).clamp(max=1) * known
        wrong = torch.nn.functional.binary_cross_entropy_with_logits(
            logits[:, 1:], (portal > hepatic).float(), veins, reduction="sum"
        )
        return overlap_loss(logits[:, :1], veins, known)[0] + 0.5 * wrong / (veins.sum() + 500)

    return Lesson(draw, loss)


def main() -> None:
    parser = parser_for(__doc__, 8000)
    parser.add_argument("--real", action="store_true", help="also learn from real scans")
    parser.add_argument("--table", type=Path, required=True, help="the table of model_label")
    args = parser.parse_args()
    cases = read_cases(args.table, args.data)
    # A scan whose veins were labelled for evaluation is not shown at all.
    scans = [case for case in cases if case.split == TRAIN and not case.ct.with_name("veins.nii.gz").exists()]
    donors = [donor for case in cases if case.split == SHAPES for donor in case.shapes()]
    donors += [
        donor for case in scans if "unlabelled" in case.ct.parts for donor in PatchSource.of(case.canvas()).donors()
    ]
    real = [scan for case in scans if args.real and case.ct.name != "arterial.nii.gz" and (scan := RealScan.of(case))]
    rng = np.random.default_rng(args.seed)
    scenes = [scene for path in split_maps(args.data)[0] for scene in scenes_of(path, rng)]
    start = load_net("veins")[1] if args.real else None
    train_and_save("veins", DESIGN, lesson_of(scenes, real, donors), len(scenes) + len(real), args, start)


if __name__ == "__main__":
    main()
