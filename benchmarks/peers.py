"""Beside the peers, in one run. LIVER_RANDOM_WALK_PEER names the Python that has the CNN; see docs/speed.md."""

from __future__ import annotations

import functools
import os
import shutil
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import surface_distance
from medpy.metric import binary
from skimage.segmentation import random_walker as their_walker

from LiverRandomWalkLib import evaluate, random_walker, segment
from LiverRandomWalkLib.core.patch import bounds
from LiverRandomWalkLib.imaging.hounsfield import windowed
from LiverRandomWalkLib.imaging.morphology import dilate, erode
from LiverRandomWalkLib.walker.solve import walk
from LiverRandomWalkLib.walker.weights import gaussian_weights

from .scans import Labelled, markdown, test_scans
from .timing import COMMAND, ROUNDS, process, seconds

_AGREEMENT = 0.995
_CNN = "CNN peer, liver alone"


def _cnn(cases: list[Labelled]) -> str:
    """Each round runs the peer once, and ours before and after it."""
    peer, rows = os.environ.get("LIVER_RANDOM_WALK_PEER"), []
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            ct, mask = Path(shutil.copy(case.folder / "ct.nii.gz", folder)), Path(folder, "liver.nii.gz")
            commands: dict[str, tuple[object, ...]] = {
                "`segment --structures all`": (*COMMAND, "segment", ct, "-o", mask, "--structures", "all"),
                "`segment`": (*COMMAND, "segment", ct, "-o", mask),
            }
            turns, masks = list(commands), {"`segment`": mask}
            if peer:
                arguments = ("--seg_liver", "--input_nifti", "--Modality", "CT")
                commands[_CNN] = (peer, "-m", "pyliverlesionseg.predict_liver_lesion_seg", ct, *arguments)
                turns, masks[_CNN] = [*turns, _CNN, *turns], Path(f"{ct}_cnn_pred_liver.nii.gz")
            runs = defaultdict(list)
            for name in turns * ROUNDS:
                runs[name].append(process(*commands[name]))
            costs = {name: np.median(own, axis=0) for name, own in runs.items()}
            for name, (taken, peak_mb) in costs.items():
                ratios = [f"{ratio:.1f}" for ratio in costs[_CNN] / costs[name]] if peer else ["", ""]
                score = f"{evaluate(masks[name], case.labels).dice:.3f}" if name in masks else ""
                rows.append([case.name, name, f"{taken:.2f}", f"{peak_mb:.0f}", *ratios, score])
    return markdown(["scan", "whole process", "seconds", "peak MB", "times faster", "times less memory", "Dice"], rows)


def _walker_row(name: str, image: np.ndarray, seeds: np.ndarray) -> list[object]:
    """scikit-image gets the loosest tolerance at which each mode agrees with the exact labels."""
    unknown, large = seeds == 0, np.count_nonzero(seeds == 0) > 200_000
    exact = (
        walk(gaussian_weights([(image, 13 / image.std())]), seeds, tolerance=1e-7).labels()
        if large
        else their_walker(image, seeds, mode="bf")
    )

    def agrees(labels: np.ndarray) -> float:
        return float(np.mean(labels[unknown] == exact[unknown]))

    calls = {} if large or image.ndim == 3 else {"bf": functools.partial(their_walker, image, seeds, mode="bf")}
    for mode in ("cg_j", "cg_mg"):
        tolerances = (1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 1e-5, 1e-6)
        loosest_first = (functools.partial(their_walker, image, seeds, mode=mode, tol=own) for own in tolerances)
        if call := next((call for call in loosest_first if agrees(call()) >= _AGREEMENT), None):
            calls[mode] = call
    calls["ours"] = functools.partial(random_walker, image, seeds)
    rounds = [[seconds(call) for call in calls.values()] for _ in range((3 if large else 5) * ROUNDS)]
    *others, ours = np.median(rounds, axis=0)
    share = f"{100 * agrees(random_walker(image, seeds)):.2f}"
    return [name, f"{unknown.sum():,}", share, f"{ours:.3f}", f"{min(others):.3f}", f"{min(others) / ours:.1f}"]


def _walker(case: Labelled) -> str:
    box = bounds(case.labels.voxels, (10, 30, 30))
    fine, liver = windowed(case.scan.voxels[box]), case.labels.voxels[box] > 0
    image, half = fine[:, ::2, ::2].copy(), liver[:, ::2, ::2]
    seeds = np.select([erode(half, 10), ~dilate(half, 20)], [1, 2]).astype(np.int8)
    k, small = int(half.sum(axis=(1, 2)).argmax()), (slice(None, None, 4),) * 3
    plane = np.select([erode(liver[k], 20), ~dilate(liver[k], 40)], [1, 2]).astype(np.int8)
    problems = [
        ("3D", image, seeds),
        ("small 3D", image[small], seeds[small]),
        ("2D", fine[k], plane),
        ("small 2D", fine[k, ::6, ::6], plane[::6, ::6]),
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        rows = [_walker_row(*problem) for problem in problems]
    return markdown(["problem", "unknowns", "exact labels, %", "ours, s", "scikit-image, s", "times faster"], rows)


def _metrics(case: Labelled) -> str:
    result, spacing = segment(case.scan), case.scan.grid.spacing_mm
    assert result.mask is not None
    mask, found, true = result.mask, result.mask.voxels > 0, case.labels.voxels > 0

    def deepmind() -> None:
        distances = surface_distance.compute_surface_distances(true, found, spacing)
        surface_distance.compute_average_surface_distance(distances)
        surface_distance.compute_robust_hausdorff(distances, 95)
        surface_distance.compute_dice_coefficient(true, found)

    calls = {
        "`evaluate`": lambda: evaluate(mask, case.labels),
        "surface-distance": deepmind,
        "MedPy, Dice and ASD alone": lambda: (binary.dc(found, true), binary.assd(found, true, spacing)),
    }
    rows = ([name, f"{seconds(call, 1 if 'MedPy' in name else ROUNDS):.2f}"] for name, call in calls.items())
    return markdown(["metrics at full resolution", "seconds"], rows)


def run(data: Path, output: Path) -> str:
    cases = test_scans(data)
    return "\n".join([_cnn(cases), _walker(cases[-1]), _metrics(cases[-1])])
