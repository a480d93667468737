"""How much a few strokes mend."""

from __future__ import annotations

import copy
import dataclasses
from pathlib import Path

import numpy as np
from scipy import ndimage

from LiverRandomWalkLib import Volume
from LiverRandomWalkLib.case.session import Session
from LiverRandomWalkLib.core.patch import bounds
from LiverRandomWalkLib.core.structures import LIVER, NOT_LIVER
from LiverRandomWalkLib.editing.editor import Editor
from LiverRandomWalkLib.editing.edits import Edits
from LiverRandomWalkLib.imaging.morphology import largest
from LiverRandomWalkLib.imaging.resample import nearest

from .scans import markdown, unseen
from .simulated_user import dab, deepest, line, plus

ERROR_ML = 70.0
#: An error is gross where it lies further than this from the reference surface.
_GROSS_MM = 4.0
KINDS = ("left lobe", "lower tip", "leak")


def liver_of(session: Session, edits: Edits | None = None) -> np.ndarray:
    mask = session.result(edits).mask
    assert mask is not None
    return mask.voxels > 0


def five_dabs(session: Session, truth: np.ndarray) -> tuple[float, float, float, float, float]:
    """In mL: the gross error before and after, what the dabs mended and spoilt, and the most that one spoilt."""
    grid, found, edits = session.scan.grid, liver_of(session), None
    box = bounds(truth | found, np.ceil(_GROSS_MM / grid.spacing_mm) + 1)
    is_far = np.ones_like(truth)
    is_far[box] = ndimage.distance_transform_edt(~truth[box], grid.spacing_mm) > _GROSS_MM
    is_far[box] |= ndimage.distance_transform_edt(truth[box], grid.spacing_mm) > _GROSS_MM
    before_ml, mended_ml, spoilt_ml = grid.volume_ml((found != truth) & is_far), [0.0], [0.0]
    for _ in range(5):
        errors = [(truth & ~found & is_far, LIVER), (found & ~truth & is_far, NOT_LIVER)]
        wrong, brush = max(((_largest(own), brush) for own, brush in errors), key=lambda pair: pair[0].sum())
        if wrong.any():
            edits = plus(edits, dab(wrong, grid), brush)
            was_right, found = found == truth, liver_of(session, edits)
            mended_ml.append(grid.volume_ml(~was_right & (found == truth)))
            spoilt_ml.append(grid.volume_ml(was_right & (found != truth)))
    return before_ml, grid.volume_ml((found != truth) & is_far), sum(mended_ml), sum(spoilt_ml), max(spoilt_ml)


def _largest(mask: np.ndarray) -> np.ndarray:
    mask[bounds(mask)] = largest(mask[bounds(mask)]) if mask.any() else False
    return mask


def spoiled(session: Session, truth: Volume, kind: str) -> Session:
    """The session with a prediction that is sure of a wrong part: liver beyond a plane, or soft tissue beside it."""
    assert session.editor is not None
    prediction = session.editor.prediction
    image = prediction.image.volume
    liver, count = prediction.probabilities[LIVER] > 0.5, int(ERROR_ML / image.grid.voxel_ml)
    z, y, x = np.indices(liver.shape)
    if kind == "leak":
        room, centre = (
            ~liver & ~(nearest(truth, image.grid).voxels > 0) & (image.voxels > 10) & (image.voxels < 220),
            np.argwhere(liver).mean(axis=0),
        )
        inside = (
            room
            & (x > 15)
            & (x < liver.shape[2] - 15)
            & (y > 15)
            & (y < liver.shape[1] - 15)
            & (z > 15)
            & (z < len(liver) - 15)
            & (z < centre[0])
        )
        at = deepest(inside, image.grid)[1]
        order = np.sqrt((z - at[0]) ** 2 + (y - at[1]) ** 2 + (x - at[2]) ** 2)
    else:
        room, order = liver, -x if kind == "left lobe" else z
    wrong = room & (order <= np.sort(order[room])[count])
    wrong = largest(wrong) if kind == "leak" else wrong
    value = kind == "leak"
    changed = dataclasses.replace(
        prediction,
        probabilities={LIVER: np.where(wrong, np.float32(value), prediction.probabilities[LIVER])},
        logits={LIVER: np.where(wrong, np.float32(8 if value else -8), prediction.logits[LIVER])},
    )
    other = copy.copy(session)
    other.editor = Editor(session.scan, changed)
    return other


def two_strokes(session: Session, truth: Volume, kind: str) -> float:
    """The share of the error that is mended, less whatever the strokes made wrong."""
    bad, grid, true = spoiled(session, truth, kind), session.scan.grid, truth.voxels > 0
    start = found = liver_of(bad)
    error, edits = (start != liver_of(session)) & (start != true), None
    mend, undo = (NOT_LIVER, LIVER) if kind == "leak" else (LIVER, NOT_LIVER)
    for _ in range(2):  # the second goes on what is left or on what the first overshot, whichever is deeper
        choices = (
            (error & (found != true), mend),
            ((start == true) & (found != true) & (start == (kind == "leak")), undo),
        )
        wrong, seed = max(choices, key=lambda choice: deepest(choice[0], grid)[0])
        if wrong.any():
            edits = plus(edits, line(wrong, grid), seed)
            found = liver_of(bad, edits)
    harm = np.count_nonzero((start == true) & (found != true)) - np.count_nonzero(
        ~error & (start != true) & (found == true)
    )
    return (np.count_nonzero(error & (found == true)) - max(int(harm), 0)) / np.count_nonzero(error)


def run(data: Path, output: Path) -> str:
    dabs, strokes = {}, {}
    for case in unseen(data):
        session = Session(case.scan)
        dabs[case.name] = np.array(five_dabs(session, case.labels.voxels > 0))
        strokes[case.name] = np.array([two_strokes(session, case.labels, kind) for kind in KINDS])
    each = np.array(list(dabs.values()))
    dabs["**all**"] = np.append(each[:, :4].sum(axis=0), each[:, 4].max())
    strokes["**mean**"] = np.mean(list(strokes.values()), axis=0)
    rows = [
        [name, f"{before:.0f}", f"{100 * (1 - after / before):.0f}", f"{spoilt / mended:.2f}", f"{worst:.1f}"]
        for name, (before, after, mended, spoilt, worst) in dabs.items()
    ]
    header = ["scan", "gross error, mL", "gone, %", "mL spoilt for each mL mended", "worst dab spoils, mL"]
    shares = ([name, *(f"{100 * value:.0f}" for value in values)] for name, values in strokes.items())
    return markdown(header, rows) + "\n" + markdown(["scan", *(f"{kind} mended, %" for kind in KINDS)], shares)
