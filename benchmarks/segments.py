"""Couinaud's segments: as found, after simulated drags, between phases, and on resected livers."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.core.border import Border
from LiverRandomWalkLib.core.patch import Patch
from LiverRandomWalkLib.core.structures import LIVER, SEGMENTS
from LiverRandomWalkLib.imaging.resample import nearest
from LiverRandomWalkLib.structures.segments import DIVISIONS, Divider, borders_of, estimate, numbers_at
from training.segments import split_maps

from .scans import dice, markdown, unseen

_DRAGS = 10
_RESECTIONS = {"none": (), "right": (5, 6, 7, 8), "left": (2, 3, 4), "left lateral": (2, 3), "right posterior": (6, 7)}


def scores(liver: Patch, borders: tuple[Border, ...], reference: np.ndarray) -> tuple[float, float]:
    """The mean Dice where both have liver, and the error of the right liver's share in points."""
    masks, truth = Divider(borders).segments(liver), reference[liver.box]
    found = np.max([np.uint8(n) * masks[s].on(liver.box).voxels for n, s in enumerate(SEGMENTS, 1) if s in masks], 0)
    found, truth = found[liver.voxels & (truth > 0)], truth[liver.voxels & (truth > 0)]
    mean_dice = np.mean([dice(found == n, truth == n) for n in np.unique(truth)])
    return float(mean_dice), 100 * abs(float(np.mean(found > 4) - np.mean(truth > 4)))


def dragged(liver: Patch, borders: tuple[Border, ...], labels: lib.Volume) -> tuple[Border, ...]:
    """Each drag takes the border that is most wrong, and pulls it onto the reference in the middle of its error.

    The user sees no scores, and takes no drag back.
    """
    coarse = Patch.of(nearest(labels, liver.volume.grid.covering([3.0] * 3)))
    points, truth = coarse.points(), coarse.voxels[coarse.voxels > 0]
    drawn = {s: Patch.of(lib.Volume(labels.voxels == n, labels.grid)).trimmed() for n, s in enumerate(SEGMENTS, 1)}
    targets = {border.key: border for border in borders_of(drawn, Patch.of(lib.Volume(labels.voxels > 0, labels.grid)))}
    current, weights = {border.key: border for border in borders}, 1 / np.maximum(np.bincount(truth, minlength=9), 500)
    for _ in range(_DRAGS):
        depths = {key: border.depth_mm(points) for key, border in current.items()}
        found, errors = numbers_at(depths), {}
        for key, (_, front, behind, _) in DIVISIONS.items():
            for own, other in ((front, behind), (behind, front)):
                errors[key, own] = np.isin(truth, own) & np.isin(found, other)
        costs = {name: (weights[truth[wrong]] + weights[found[wrong]]).sum() for name, wrong in errors.items()}
        key, side = max(costs, key=costs.__getitem__)
        wrong = points[errors[key, side]]
        crowding = cKDTree(wrong).query_ball_point(wrong[::4], 25, return_length=True)
        middle = wrong[::4][crowding >= 0.9 * crowding.max()]
        near = points[np.abs(targets[key].depth_mm(points)) < 1]
        pin = near[cKDTree(near).query(middle[np.square(middle - middle.mean(axis=0)).sum(axis=1).argmin()])[1]]
        kept = [old for old in current[key].pins if np.linalg.norm(old - pin) > 15]
        current[key] = current[key].pinned([*kept, pin])
    return tuple(current.values())


def _cases(data: Path) -> Iterator[tuple[str, Patch, lib.Volume]]:
    for case in unseen(data):
        if (case.folder / "segments.nii.gz").exists():
            yield case.name, lib.segment(case.scan).segmentation[LIVER], lib.read(case.folder / "segments.nii.gz")
    for path in split_maps(data)[1]:
        labels = lib.read(path)
        yield "", Patch.of(lib.Volume(labels.voxels > 0, labels.grid)).trimmed(), labels


def _accuracy(data: Path) -> str:
    measured = []
    for name, liver, labels in _cases(data):
        borders = estimate(liver).borders
        before, after = (scores(liver, own, labels.voxels) for own in (borders, dragged(liver, borders, labels)))
        measured.append((name, (*before, *after)))
    scans, maps = [row for row in measured if row[0]], [values for name, values in measured if not name]
    means = [("**scans, mean**", np.mean([v for _, v in scans], axis=0)), ("**20 maps, mean**", np.mean(maps, axis=0))]
    forms = (".3f", ".1f", ".3f", ".1f")
    rows = [[name, *map(format, np.asarray(values), forms)] for name, values in (*scans, *means)]
    return markdown(["scan", "Dice", "right share, points off", "after ten drags: Dice", "points off"], rows)


def _phases(data: Path) -> str:
    rows = []
    for patient in sorted((data / "unlabelled").iterdir()):
        shares = {}
        for path in sorted(patient.iterdir()):
            result = lib.segment(path, structures="segments")
            right_ml = sum(result.structures_ml.get(segment, 0) for segment in SEGMENTS[4:])
            shares[path.name.split(".")[0]] = 100 * right_ml / (result.liver_ml or np.nan)
        if len(shares) > 1:
            rows.append([patient.name, f"{np.ptp(list(shares.values())):.1f}"])
    return markdown(["patient", "range of the right liver's share between phases, points"], rows)


def _resected(data: Path) -> str:
    maps, rows = [lib.read(path) for path in split_maps(data)[1]], []
    for name, removed in _RESECTIONS.items():
        livers = (lib.Volume(~np.isin(labels.voxels, (0, *removed)), labels.grid) for labels in maps)
        rows.append([name, sum(not estimate(Patch.of(liver).trimmed()).is_whole for liver in livers)])
    return markdown(["part cut from the 20 maps", "flagged"], rows)


def run(data: Path, output: Path) -> str:
    return "\n".join([_accuracy(data), _phases(data), _resected(data)])
