"""Beside the peers, in one run. LIVER_RANDOM_WALK_PEER names the Python that has the CNN; see docs/speed.md."""

from __future__ import annotations

import functools
import os
import shutil
import sys
import tempfile
import warnings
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
from .timing import COMMAND, process, seconds

_AGREEMENT = 0.995
_CNN = "CNN peer, liver alone"


def _cnn(cases: list[Labelled]) -> str:
    peer, rows = os.environ.get("LIVER_RANDOM_WALK_PEER"), []
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            ct, mask = Path(shutil.copy(case.folder / "ct.nii.gz", folder)), Path(folder, "liver.nii.gz")
            segmenting = (*COMMAND, "segment", ct, "-o", mask)
            reading = f"import gzip, numpy, scipy.ndimage; gzip.open({str(ct)!r}).read()"
            costs = {
                "floor: start Python, import, read": process(sys.executable, "-c", reading, repeats=3),
                "`segment --structures all`": process(*segmenting, "--structures", "all", repeats=5),
                "`segment`": process(*segmenting, repeats=5),
            }
            masks = {"`segment`": mask, _CNN: Path(f"{ct}_cnn_pred_liver.nii.gz")}
            if peer:
                arguments = ("--seg_liver", "--input_nifti", "--Modality", "CT")
                costs[_CNN] = process(peer, "-m", "pyliverlesionseg.predict_liver_lesion_seg", ct, *arguments)
            for name, (taken, peak_mb) in costs.items():
                ratios = (
                    [f"{theirs / ours:.1f}" for theirs, ours in zip(costs[_CNN], costs[name])] if peer else ["", ""]
                )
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

    fastest = [] if large or image.ndim == 3 else [(seconds(lambda: their_walker(image, seeds, mode="bf"), 3), "bf")]
    for mode in ("cg_j", "cg_mg"):
        for tolerance in (1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 1e-5, 1e-6):
            call, found = functools.partial(their_walker, image, seeds, mode=mode, tol=tolerance), []
            once = seconds(lambda: found.append(call()))  # noqa: B023
            if agrees(found[0]) >= _AGREEMENT:
                fastest.append((once if large else seconds(call, 5), f"{mode}, tol {tolerance:g}"))
                break
    theirs, mode = min(fastest)
    ours = seconds(lambda: random_walker(image, seeds), 5)
    return [
        name,
        f"{unknown.sum():,}",
        f"{ours:.3f} ({100 * agrees(random_walker(image, seeds)):.2f} %)",
        f"{theirs:.3f} ({mode})",
        f"{theirs / ours:.1f}",
    ]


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
    return markdown(
        ["problem", "unknowns", "`random_walker`, s (exact labels)", "scikit-image, s (fastest mode)", "times faster"],
        rows,
    )


def _metrics(case: Labelled) -> str:
    result, spacing = segment(case.scan), case.scan.grid.spacing_mm
    assert result.mask is not None
    mask, found, true = result.mask, result.mask.voxels > 0, case.labels.voxels > 0

    def deepmind() -> None:
        distances = surface_distance.compute_surface_distances(true, found, spacing)
        surface_distance.compute_average_surface_distance(distances)
        surface_distance.compute_robust_hausdorff(distances, 95)
        surface_distance.compute_dice_coefficient(true, found)

    values: list[float] = []
    ours, m = seconds(lambda: evaluate(mask, case.labels), 3), evaluate(mask, case.labels)
    medpy = seconds(lambda: values.extend((binary.dc(found, true), binary.assd(found, true, spacing))))
    rows = [
        ["`evaluate`, all metrics", f"{ours:.2f}", f"{m.dice:.6f}, {m.asd_mm:.6f}"],
        ["surface-distance", f"{(theirs := seconds(deepmind, 3)):.2f} ({theirs / ours:.1f} times)", ""],
        ["MedPy, Dice and ASD alone", f"{medpy:.2f} ({medpy / ours:.1f} times)", f"{values[0]:.6f}, {values[1]:.6f}"],
    ]
    return markdown(["metrics at full resolution", "seconds", "Dice, ASD"], rows)


def run(data: Path, output: Path) -> str:
    cases = test_scans(data)
    return "\n".join([_cnn(cases), _walker(cases[-1]), _metrics(cases[-1])])
