"""A result from a mask that was saved, edited or made elsewhere."""

from __future__ import annotations

import dataclasses

import numpy as np

from ..core.errors import InputError, about
from ..core.labels import Label, is_liver
from ..core.result import SUPPLIED, Finding, Result
from ..core.volume import Volume
from ..io import records
from ..io.masks import Mask, read_mask_with_fields
from ..measurement import status
from ..measurement.lesions import marks_of, measure_lesions
from ..preprocess.morphology import bounds
from ..preprocess.resample import nearest

_CHANGED = "The mask was changed after it was segmented."


def result_of(scan: Volume, mask: Mask, label: str | int | None = None, accept_lesions: bool = False) -> Result:
    """The mask on the scan's grid, with the status that it carries. `scan` is in Hounsfield units."""
    if isinstance(mask, Result) and mask.mask is not None and mask.mask.grid.matches(scan.grid):
        result = mask
    else:
        with about("Mask"):
            labels, fields = read_mask_with_fields(mask, label, scan.grid)
        stored, unchanged = (
            (mask, True) if isinstance(mask, Result) else records.result_in(fields, labels) or (None, True)
        )
        result = remeasured(scan, labels, stored, unchanged)
    return result.with_lesions_accepted() if accept_lesions else result


def remeasured(scan: Volume, labels: Volume, stored: Result | None, unchanged: bool) -> Result:
    """Measure `labels` afresh. Stored reasons are kept, and stored candidates stay candidates."""
    mask = dataclasses.replace(nearest(labels, scan.grid), series=scan.series, sources=scan.sources + labels.sources)
    box = bounds(mask.voxels)
    liver = Volume(is_liver(mask.voxels[box]), scan.grid.crop(box))
    liver_ml = liver.grid.volume_ml(liver.voxels)
    given = labels.crop(bounds(labels.voxels))
    if not liver_ml or liver_ml < 0.9 * given.grid.volume_ml(is_liver(given.voxels)):
        raise InputError("The mask is empty or lies outside the scan. Check that the two belong together.")
    cuts = status.cut_offs(liver, box, scan)
    if stored is None:
        findings = [
            *map(Finding, scan.doubts + labels.doubts),
            *cuts,
            *status.missing_slices(scan, box),
            *status.thick_slices(scan.grid),
        ]
        stored = Result(SUPPLIED)
    else:
        findings = [*stored.findings, *(cut for cut in cuts if cut.text not in stored.reasons)]
    if np.mean(scan.voxels[box][::2, ::2, ::2][liver.voxels[::2, ::2, ::2]] < -50) > 0.12:
        findings.append(Finding("Much of the mask covers air or fat. Check that it belongs to this scan."))
    lesions = Volume(mask.voxels[box] == Label.LESION, liver.grid)
    # Only lesions that were accepted before count, unless the mask never held a candidate.
    accepted = (
        marks_of([lesion for lesion in stored.lesions or () if not lesion.candidate], liver.grid)
        if stored.has_candidates
        else True
    )
    measured = measure_lesions(lesions, accepted)
    return dataclasses.replace(
        stored,
        findings=tuple(findings),
        notes=(*scan.notes, *([] if unchanged else [_CHANGED])),
        hand_edited=stored.hand_edited or not unchanged,
        mask=mask,
        box=box,
        liver_ml=liver_ml,
        cut_off=bool(cuts) or stored.cut_off,
        lesions=measured if measured or stored.lesions is not None else None,
    )
