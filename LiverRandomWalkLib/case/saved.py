"""The result of a mask that was saved, or made elsewhere."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterable

from ..analysis.planner import Planner
from ..core.errors import InputError, about
from ..core.options import Options, groups_of
from ..core.plan import Plan
from ..core.result import Result
from ..core.segmentation import Segmentation, without
from ..core.structures import GROUPS, LESIONS, LIVER
from ..core.volume import Volume
from ..imaging.hounsfield import calibrated
from ..imaging.resample import mask_on
from ..io.limits import check_same_geometry
from ..io.masks import Mask, Scan, read_mask, read_tumours
from ..io.segments import Label, lies_in
from ..landmarks.overview import Overview
from ..structures.segments import refilled
from .results import measured, result_of
from .scans import as_volume
from .session import Session


def read_result(
    scan: Scan,
    mask: Mask,
    *,
    mask_label: Label = None,
    lesion_label: Label = None,
    accept_lesions: bool = False,
    structures: str | Iterable[str] = (),
    tumour_mask: Scan | None = None,
    reject_lesions: Collection[int] = (),
    no_lesions: bool = False,
) -> Result:
    """The result of a saved or supplied mask, on the scan's grid and checked against the scan.

    The labels name the values or segments of the liver and of its lesions, with commas between.
    Those of the `structures` that the mask lacks are found in the scan; its lesions stay as they are.
    A `tumour_mask` takes the place of the mask's own lesions. `no_lesions` confirms that there are none.
    """
    volume = calibrated(as_volume(scan))
    with about("Mask"):
        reading = read_mask(mask, mask_label, lesion_label if tumour_mask is None else None, volume.grid)
        check_same_geometry(reading.masks.grid, volume.grid)
    overview = Overview(volume)
    result = result_of(overview, reading)
    if tumour_mask is not None:
        with about("Tumour mask"):
            result = _with_tumours(overview, result, tumour_mask, lesion_label)
    if reject_lesions or no_lesions:
        result = _decided(overview, result, reject_lesions, no_lesions)
    result = _completed(volume, result, structures)
    return result.with_lesions_accepted() if accept_lesions else result


def for_plan(scan: Volume, result: Result, plan: Plan) -> Result:
    """The result with the segments and veins that an anatomical plan needs. An approved one gets no veins."""
    needed = ["segments"] if plan.remove else []
    return _completed(scan, result, [*needed, "veins"] if (needed or plan.wedges) and not result.approval else needed)


def planner_for(scan: Volume, result: Result, plan: Plan) -> Planner:
    """A result that is to get no veins still has its plan checked against those of the scan."""
    result = for_plan(scan, result, plan)
    return Planner(result, _completed(scan, result, "veins").segmentation if plan else None)


def _with_tumours(overview: Overview, result: Result, mask: Scan, label: Label) -> Result:
    grid = overview.scan.grid
    given, sources = read_tumours(mask, label, grid)
    check_same_geometry(given.grid, grid)
    tumours, liver = mask_on(given, grid), result.segmentation[LIVER]
    if tumours.volume_ml < 0.9 * given.volume_ml:
        raise InputError("It lies outside the scan. Check that the two belong together.")
    if tumours.voxels.size and not lies_in(liver, tumours):
        raise InputError("It lies outside the liver. Check that it is of this scan, and of liver tumours.")
    if tumours.volume_ml > 0.9 * liver.volume_ml:
        raise InputError("It covers the whole liver. Name the tumours' values with --lesion-label.")
    masks = refilled(Segmentation.of(grid, {**result.segmentation, LESIONS: tumours}), result.borders)
    record = dataclasses.replace(result, lesions=(), rejected=(), no_lesions=not tumours.voxels.size)
    found = _measured_again(overview, masks, record)
    added_ml = without(tumours, liver).volume_ml
    notes = (f"{added_ml:.0f} mL of the tumours lay beyond the liver, and were added to it.",) if added_ml >= 1 else ()
    return dataclasses.replace(found, notes=found.notes + notes, sources=found.sources + sources)


def _decided(overview: Overview, result: Result, numbers: Collection[int], no_lesions: bool) -> Result:
    named = result.lesions_numbered(numbers)
    if no_lesions and any(not own.candidate and own not in named for own in result.lesions or ()):
        raise InputError("The mask has accepted lesions, so it cannot be confirmed to have none. Reject them first.")
    rejected = result.lesions_numbered(None) if no_lesions else named
    if rejected:
        kept = tuple(lesion for lesion in result.lesions or () if lesion not in rejected)
        record = dataclasses.replace(result, lesions=kept, rejected=(*result.rejected, *rejected))
        result = _measured_again(overview, result.segmentation, record)
    return result.with_no_lesions() if no_lesions else result


def _measured_again(overview: Overview, masks: Segmentation, earlier: Result) -> Result:
    found = measured(overview, masks, earlier, new_are_candidates=False)
    return dataclasses.replace(found, notes=tuple(dict.fromkeys(earlier.notes + found.notes)), sources=earlier.sources)


def _completed(scan: Volume, result: Result, structures: str | Iterable[str]) -> Result:
    groups = [group for group in groups_of(structures) if not set(GROUPS[group]) & set(result.segmentation)]
    if not set(groups) - {"lesions"}:
        return result
    found = Session(scan, Options(structures=tuple(groups)), start=result).result()
    if not found.segmentation:
        raise InputError(" ".join(found.reasons))
    return dataclasses.replace(found, notes=tuple(dict.fromkeys(result.notes + found.notes)), sources=result.sources)
