"""From masks to a checked and measured result, whether they were just segmented, saved, edited or made elsewhere."""

from __future__ import annotations

import dataclasses
import itertools
import zlib

import numpy as np

from ..analysis.lesions import NO_VOXELS, measure_lesions, without_rejected
from ..checks.mask import check
from ..checks.scan import meets_the_edge
from ..core.errors import InputError, NoLiverError
from ..core.patch import Patch
from ..core.result import SUPPLIED, Finding, Lesion, Record, Result
from ..core.segmentation import Segmentation
from ..core.structures import LESIONS, LIVER, SPLEEN
from ..core.volume import Volume
from ..imaging.resample import mask_on
from ..io.segments import Reading
from ..landmarks.overview import Overview
from ..structures.segments import refilled

_CHANGED = "The mask was changed, or saved by another program, after it was segmented."
_SPLEEN_CUT_OFF = "The spleen is cut off, so its volume is a lower bound."
_VOID = "Its approval is void: the mask has changed since, or this is another scan."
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
    painted = NO_VOXELS if painted_lesions is None else painted_lesions
    masks = without_rejected(masks, record, painted)
    findings, cut_off = check(overview.scan, masks, overview, with_net)
    cut_points = tuple(point for finding in findings for point in finding.extent)
    texts = {finding.text for finding in findings}
    findings += [finding for finding in record.findings if finding.lasting and finding.text not in texts]
    lesions: tuple[Lesion, ...] | None = None if record.lesions is None else ()
    if LESIONS in masks:
        earlier = (*(record.lesions or ()), *record.rejected)
        lesions = measure_lesions(masks, earlier, new_are_candidates, painted, overview.scan)
    numbers = {lesion.number for lesion in lesions or ()}
    rejected = tuple(lesion for lesion in record.rejected if lesion.number not in numbers)
    record = dataclasses.replace(
        record,
        findings=tuple(findings),
        cut_off=cut_off,
        cut_points=cut_points,
        approval=None,
        lesions=lesions,
        rejected=rejected,
        no_lesions=record.no_lesions and not lesions,
        aorta_hu=_aorta_hu(overview) if SPLEEN in masks or record.aorta_hu is not None else None,
        spleen_cut_off=SPLEEN in masks and meets_the_edge(overview.scan, masks[SPLEEN]),
    )
    return joined_with(record, masks, overview.scan)


def joined_with(record: Record, masks: Segmentation, scan: Volume) -> Result:
    """The result of masks that the record's checks and lesions are known to be of."""
    facts = {field.name: getattr(record, field.name) for field in dataclasses.fields(Record)}
    notes = (*scan.notes, *record.omissions, *([_SPLEEN_CUT_OFF] if record.spleen_cut_off else []))
    facts.update(notes=notes, liver_ml=masks[LIVER].volume_ml)
    facts.update(structures_ml={structure: mask.volume_ml for structure, mask in masks.others.items()})
    checksum = _scan_checksum(scan, masks[LIVER])
    result = Result(**facts, segmentation=masks, series=scan.series, sources=scan.sources, scan_checksum=checksum)
    return result.with_segments_checked(record.segments_checked)


def result_of(overview: Overview, reading: Reading) -> Result:
    """The stored checks stand only for the very masks and scan that they were made on."""
    scan = overview.scan
    masks = reading.masks.moved(lambda mask: mask_on(mask, scan.grid))
    if not masks[LIVER].volume_ml > 0.9 * reading.masks[LIVER].volume_ml:
        raise InputError("The mask is empty or lies outside the scan. Check that the two belong together.")
    record = reading.record or Record(SUPPLIED)
    fits = _fits(reading.fingerprint, masks) or _fits(reading.fingerprint, reading.masks)  # its own grid may differ
    is_changed = reading.is_changed or not fits
    record = dataclasses.replace(record, hand_edited=record.hand_edited or is_changed)
    is_checked = not is_changed and reading.scan_checksum == _scan_checksum(scan, masks[LIVER])
    if is_checked and set(scan.doubts) <= set(record.reasons):
        result = joined_with(record, masks, scan)
    else:
        masks = refilled(masks, record.borders)
        result = measured(overview, masks, record, reading.has_candidates or record.has_candidates)
    doubts = tuple(Finding(text, lasting=True) for text in reading.doubts if text not in result.reasons)
    sources = scan.sources + reading.sources
    notes = tuple(dict.fromkeys([*result.notes, *reading.notes, *([_CHANGED] if result.hand_edited else [])]))
    if record.approval and not result.approval:
        notes += (_VOID,)
    return dataclasses.replace(result, findings=result.findings + doubts, notes=notes, sources=sources)


def _aorta_hu(overview: Overview) -> float | None:
    try:
        return overview.organs.aorta_hu
    except NoLiverError:
        return None


def _fits(fingerprint: dict[str, list[float]] | None, masks: Segmentation) -> bool:
    if fingerprint is None:
        return True
    own = masks.fingerprint()
    has_same_keys = set(own) == set(fingerprint)
    return has_same_keys and all(np.allclose(own[key], fingerprint[key], 0, _SAME_PLACE_MM) for key in own)


def _scan_checksum(scan: Volume, liver: Patch) -> int:
    """A checksum of a few values around the liver, which is the same in any file format and order of axes."""
    offsets_mm = np.array(list(itertools.product((-40.3, -13.3, 13.7, 40.7), repeat=3)))
    indices = np.rint(scan.grid.indices(liver.volume.grid.corners().mean(axis=0) + offsets_mm)).astype(int)
    return zlib.crc32(np.rint(Patch.of(scan).values_at(indices).clip(-1024, 3071)).astype("<i2").tobytes())
