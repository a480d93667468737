"""The result of a mask that was saved, or made elsewhere."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable

from ..core.errors import InputError, about
from ..core.options import Options, groups_of
from ..core.result import Result
from ..core.structures import GROUPS
from ..core.volume import Volume
from ..imaging.hounsfield import calibrated
from ..io.limits import check_same_geometry
from ..io.masks import Mask, Scan, read_mask
from ..io.segments import Label
from ..landmarks.overview import Overview
from .results import result_of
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
) -> Result:
    """The result of a saved or supplied mask, on the scan's grid and checked against the scan.

    The labels name the values or segments of the liver and of its lesions, with commas between.
    Those of the `structures` that the mask lacks are found in the scan; its lesions stay as they are.
    """
    volume = calibrated(as_volume(scan))
    with about("Mask"):
        reading = read_mask(mask, mask_label, lesion_label, volume.grid)
        check_same_geometry(reading.masks.grid, volume.grid)
    result = _completed(volume, result_of(Overview(volume), reading), structures)
    return result.with_lesions_accepted() if accept_lesions else result


def _completed(scan: Volume, result: Result, structures: str | Iterable[str]) -> Result:
    groups = [group for group in groups_of(structures) if not set(GROUPS[group]) & set(result.segmentation)]
    if not set(groups) - {"lesions"}:
        return result
    found = Session(scan, Options(structures=tuple(groups)), start=result).result()
    if not found.segmentation:
        raise InputError(" ".join(found.reasons))
    return dataclasses.replace(found, notes=tuple(dict.fromkeys(result.notes + found.notes)), sources=result.sources)
