"""The table of training scans."""

from __future__ import annotations

import hashlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..case.scans import read
from ..core.errors import InputError, about
from ..core.formats import PathLike
from ..core.grid import Triple
from ..core.patch import Patch, grown
from ..core.structures import LESIONS, LIVER
from ..imaging.hounsfield import calibrated, working_copy
from ..imaging.resample import resample
from ..io.masks import read_mask
from ..io.paths import resolved
from ..io.tables import read_table
from .canvas import Canvas
from .tumours import Donor, donors_of

_COLUMNS = {"ct": ("scan", "image", "path", "input"), "labels": ("label", "mask", "reference")}
_COLUMNS.update(dict.fromkeys(("patient", "split", "lesions"), ()))
TRAIN, HELD_OUT, SHAPES = "train", "held_out", "shapes"
_FINEST_MM = 1.2


class Trained(NamedTuple):
    """What the training of a method gives, for its model file."""

    parts: dict[str, dict[str, np.ndarray]]
    record: dict[str, Any]


@dataclass(frozen=True)
class Case:
    line: int
    ct: Path
    labels: Path
    patient: str
    split: str
    lesions_known: bool

    def shapes(self) -> list[Donor]:
        """The lesions of a row that has no scan."""
        with about(f"Line {self.line}"):
            masks = read_mask(self.labels, whole=False).masks
        return (
            donors_of(masks[LESIONS].on(grown(masks[LESIONS].box, 4, masks.grid.shape)).volume)
            if LESIONS in masks
            else []
        )

    def canvas(self, spacing_mm: Triple | None = None) -> Canvas:
        """The case upright, at this spacing or about its own."""
        with about(f"Line {self.line}"):
            scan = calibrated(read(self.ct))
            masks = read_mask(self.labels, like=scan.grid, whole=False).masks
        own_mm = np.maximum(scan.grid.upright_spacing_mm, _FINEST_MM)
        grid = scan.grid.covering(own_mm if spacing_mm is None else spacing_mm)
        both = masks[LIVER], masks.get(LESIONS, Patch.zeros(masks.grid))
        liver, lesion = (resample(mask.on(masks.grid.box).volume, grid).voxels for mask in both)
        if grid.voxel_ml * liver.sum() < 0.9 * masks[LIVER].volume_ml:
            raise InputError(f"Line {self.line}: the labels lie outside the scan. Check that they belong to it.")
        return Canvas.of(working_copy(scan, grid).voxels, liver, lesion, grid.spacing_mm)


def read_cases(table: PathLike, root: PathLike | None = None) -> list[Case]:
    """Every row. A patient on both sides of the split is refused, as it would flatter every figure."""
    cases: list[Case] = []
    for row in read_table(resolved(table), _COLUMNS, None if root is None else resolved(root)):
        split = row.text("split").lower().replace(" ", "_").replace("-", "_") or TRAIN
        if split not in (TRAIN, HELD_OUT, SHAPES):
            raise InputError(f"Line {row.line}: the split must be '{TRAIN}', '{HELD_OUT}' or '{SHAPES}'.")
        ct, labels = row.path("labels" if split == SHAPES else "ct"), row.path("labels")
        if ct is None or labels is None or not ct.exists() or not labels.exists():
            raise InputError(f"Line {row.line}: the columns 'ct' and 'labels' must both name files that exist.")
        patient, lesions_known = row.text("patient").lower() or str(ct), row.text("lesions").lower() != "unlabelled"
        case = Case(row.line, ct, labels, patient, split, lesions_known)
        if any(other.patient == case.patient and (other.split == HELD_OUT) != (split == HELD_OUT) for other in cases):
            raise InputError(f"Line {row.line}: this patient is both trained on and held out. Keep each on one side.")
        cases.append(case)
    return cases


def chances(cases: list[Case]) -> np.ndarray:
    """How often to draw each case: a patient's further scans count for less."""
    scans = Counter(case.patient for case in cases)
    weights = np.array([scans[case.patient] ** -0.5 for case in cases])
    return weights / weights.sum()


def fingerprint(cases: list[Case]) -> str:
    """Changes when the labels do, or their order."""
    digests = b"".join(hashlib.sha256(case.labels.read_bytes()).digest() for case in cases)
    return hashlib.sha256(digests).hexdigest()[:16]
