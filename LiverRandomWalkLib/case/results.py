"""From masks to a checked and measured result, whether they were just segmented, saved, edited or made elsewhere."""

from __future__ import annotations

import dataclasses
import itertools
import zlib

import numpy as np

from ..analysis.lesions import NO_VOXELS, measure_lesions
from ..checks.mask import check
from ..core.errors import InputError, about
from ..core.patch import Patch
from ..core.result import SUPPLIED, Finding, Lesion, Record, Result
from ..core.segmentation import Segmentation
from ..core.structures import LESIONS, LIVER
from ..core.volume import Volume
from ..imaging.hounsfield import calibrated
from ..imaging.resample import mask_on
from ..io.limits import check_same_geometry
from ..io.masks import Mask, Scan, read_mask
from ..io.segments import Label, Reading
from ..landmarks.overview import Overview
from .scans import as_volume

_CHANGED = "The mask was changed, or saved by another program, after it was segmented."
#: A mask whose centres lie within this of the stored ones has not been moved.
_SAME_PLACE_MM = 0.1


def measured(
    overview: Overview,
    masks: Segmentation,
    record: Record,
    new_are_candidates: bool,
    painted_lesions: np.ndarray | None = None,
    with_net: bool = True,
) -> Result:
    """The result of these masks, checked and measured afresh. `record` says where they came from."""
    findings, cut_off = check(overview.scan, masks, overview, with_net)
    texts = {finding.text for finding in findings}
    findings += [finding for finding in record.findings if finding.lasting and finding.text not in texts]
    lesions: tuple[Lesion, ...] | None = None if record.lesions is None else ()
    if LESIONS in masks:
        painted = NO_VOXELS if painted_lesions is None else painted_lesions
        lesions = measure_lesions(masks[LESIONS], record.lesions or (), new_are_candidates, painted)
    record = dataclasses.replace(record, findings=tuple(findings), cut_off=cut_off, lesions=lesions)
    return joined_with(record, masks, overview.scan)


def joined_with(record: Record, masks: Segmentation, scan: Volume) -> Result:
    """The result of masks that the record's checks and lesions are known to be of."""
    facts = {field.name: getattr(record, field.name) for field in dataclasses.fields(Record)}
    facts.update(notes=scan.notes, liver_ml=masks[LIVER].volume_ml)
    facts.update(structures_ml={structure: mask.volume_ml for structure, mask in masks.others.items()})
    checksum = _scan_checksum(scan, masks[LIVER])
    return Result(**facts, segmentation=masks, series=scan.series, sources=scan.sources, scan_checksum=checksum)


def read_result(
    scan: Scan, mask: Mask, *, mask_label: Label = None, lesion_label: Label = None, accept_lesions: bool = False
) -> Result:
    """The result of a saved or supplied mask, on the scan's grid and checked against the scan.

    The labels name the values or segments of the liver and of its lesions, with commas between.
    """
    volume = calibrated(as_volume(scan))
    with about("Mask"):
        reading = read_mask(mask, mask_label, lesion_label, volume.grid)
        check_same_geometry(reading.masks.grid, volume.grid)
    result = result_of(Overview(volume), reading)
    return result.with_lesions_accepted() if accept_lesions else result


def result_of(overview: Overview, reading: Reading) -> Result:
    """The stored checks stand only for the very masks and scan that they were made on."""
    scan = overview.scan
    masks = reading.masks.moved(lambda mask: mask_on(mask, scan.grid))
    if not masks[LIVER].volume_ml > 0.9 * reading.masks[LIVER].volume_ml:
        raise InputError("The mask is empty or lies outside the scan. Check that the two belong together.")
    record = reading.record or Record(SUPPLIED)
    is_changed = reading.is_changed or (reading.fingerprint is not None and not _fits(reading.fingerprint, masks))
    record = dataclasses.replace(record, hand_edited=record.hand_edited or is_changed)
    is_checked = not is_changed and reading.scan_checksum == _scan_checksum(scan, masks[LIVER])
    if is_checked and set(scan.doubts) <= set(record.reasons):
        result = joined_with(record, masks, scan)
    else:
        result = measured(overview, masks, record, reading.has_candidates or record.has_candidates)
    doubts = tuple(Finding(text, lasting=True) for text in reading.doubts if text not in result.reasons)
    sources = scan.sources + reading.sources
    notes = tuple(dict.fromkeys([*scan.notes, *reading.notes, *([_CHANGED] if result.hand_edited else [])]))
    return dataclasses.replace(result, findings=result.findings + doubts, notes=notes, sources=sources)


def _fits(fingerprint: dict[str, list[float]], masks: Segmentation) -> bool:
    own = masks.fingerprint()
    has_same_keys = set(own) == set(fingerprint)
    return has_same_keys and all(np.allclose(own[key], fingerprint[key], 0, _SAME_PLACE_MM) for key in own)


def _scan_checksum(scan: Volume, liver: Patch) -> int:
    """A checksum of a few values around the liver, which is the same in any file format and order of axes."""
    offsets_mm = np.array(list(itertools.product((-40.3, -13.3, 13.7, 40.7), repeat=3)))
    indices = np.rint(scan.grid.indices(liver.volume.grid.corners().mean(axis=0) + offsets_mm)).astype(int)
    return zlib.crc32(np.rint(Patch.of(scan).values_at(indices).clip(-1024, 3071)).astype("<i2").tobytes())
