"""What the segments of a file or a Slicer node stand for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Union

import numpy as np

from ..core.errors import InputError
from ..core.grid import box_of
from ..core.patch import Patch, grown
from ..core.result import Record
from ..core.segmentation import Segmentation, joined
from ..core.structures import (
    CANDIDATES_NAME,
    LESIONS,
    LIVER,
    PLAN_LABELS,
    SEGMENTS,
    Structure,
    identify,
    is_telling,
    structure_of_label,
)
from ..imaging.morphology import dilate
from ..imaging.resample import mask_on

#: Values or names of segments, with commas between.
Label = Union[str, int, None]
#: A segment lies in the liver if this share of its voxels, or of those around it, do. A tumour may bulge far out.
_IN_LIVER = 0.25
_ASK = "If it is a liver lesion, name it 'Lesion' or use --lesion-label. If not, use --mask-label."
_NO_LESION = re.compile(r"vein|vena|vessel|arter|ivc|duct|gall ?bladder", re.IGNORECASE)


@dataclass(frozen=True)
class Segment:
    """`code` and `region` are the code values of what it is and where it lies."""

    name: str
    value: int
    mask: Callable[[], Patch]
    code: str = ""
    region: str = ""
    own_label: int = 0  # of its structure, if this program wrote it

    @classmethod
    def in_slicer(cls, segment_id: str, name: str, value: int, tags: str, mask: Callable[[], Patch]) -> Segment:
        """From what Slicer stores. Its terminology entry has seven fields, and each code three."""
        fields = tags.split("TerminologyEntry:")[-1].split("~")
        codes = [field.split("^")[1] if "^" in field else "" for field in fields]
        kind, region = (codes[2], codes[5]) if len(codes) >= 7 else ("", "")
        own = re.fullmatch(r"Label_(\d+)", segment_id)
        return cls(name, value, mask, kind, region, int(own[1]) if own else 0)

    def is_among(self, label: Label) -> bool:
        words = [] if label is None else [word.strip().lower() for word in str(label).split(",")]
        return self.name.lower() in words or str(self.value) in words


@dataclass(frozen=True, eq=False)
class Reading:
    """The masks in a file, on its own grid, and what is known of them."""

    masks: Segmentation
    record: Record | None = None
    has_candidates: bool = False
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()
    is_changed: bool = False  # since the record was written; `fingerprint` may tell it too
    fingerprint: dict[str, list[float]] | None = None
    scan_checksum: int | None = None


def read_segments(
    segments: Sequence[Segment], liver_label: Label = None, lesion_label: Label = None, record: Record | None = None
) -> Reading:
    """The structures among the segments. The labels name those of the liver and of its lesions, and rule out others."""
    segments = [segment for segment in segments if segment.own_label < PLAN_LABELS]
    listing = ", ".join(segment.name for segment in segments[:30])
    for label in (liver_label, lesion_label):
        if label is not None and not any(segment.is_among(label) for segment in segments):
            raise InputError(f"The mask has no label {label}. It has: {listing}.")
    meanings = {segment: _meaning(segment, record) for segment in segments}
    if liver_label is not None:
        named = [segment for segment in segments if segment.is_among(liver_label)]
        meanings = {segment: LESIONS if meanings[segment] == LESIONS else LIVER for segment in named}
    elif len(segments) == 1 and not is_telling(segments[0].code):
        meanings = {segments[0]: LIVER}
    else:
        livers = [segment for segment in segments if meanings[segment] == LIVER]
        if len(livers) > 1:  # a copy of a segment keeps its code
            meanings.update({segment: identify(segment.name) for segment in livers if not segment.own_label})
        if LIVER not in meanings.values() and set(SEGMENTS) <= set(meanings.values()):
            own = [segment for segment in segments if meanings[segment] in SEGMENTS]
            meanings[Segment("the eight segments", 0, lambda: union_of(own))] = LIVER
        if list(meanings.values()).count(LIVER) != 1:
            raise InputError(f"It is not plain which segment is the liver. Choose with a label option: {listing}.")
    meanings.update({segment: LESIONS for segment in segments if segment.is_among(lesion_label)})

    masks = {segment: segment.mask().trimmed() for segment in meanings}
    masks = _on_one_grid(dict(sorted(masks.items(), key=lambda entry: meanings[entry[0]] != LIVER)))
    liver, found, doubts, used = next(iter(masks.values())), dict[Structure, Patch](), [], []
    for segment, mask in masks.items():
        structure = meanings[segment]
        is_sure = liver_label is not None or lesion_label is not None or segment.own_label or segment.region
        may_be_a_lesion = not (is_sure or is_telling(segment.code) or _NO_LESION.search(segment.name))
        if structure == LESIONS and not is_sure and mask.voxels.size and not lies_in(liver, mask):
            doubts.append(f"'{segment.name}' lies outside the liver and was not counted. {_ASK}")
        elif structure is not None:
            found[structure] = joined(found[structure], mask) if structure in found else mask
            used.append(f"'{segment.name}' as {structure.name.lower()}")
        elif may_be_a_lesion and lies_in(liver, mask):
            doubts.append(f"'{segment.name}' lies in the liver and was not counted. {_ASK}")
    notes = () if all(segment.own_label for segment in segments) else (f"Labels used: {', '.join(used)}.",)
    has_candidates = any(segment.name == CANDIDATES_NAME for segment in masks)
    return Reading(Segmentation.of(liver.grid, found), record, has_candidates, notes, tuple(doubts))


def _meaning(segment: Segment, record: Record | None) -> Structure | None:
    if not segment.own_label:
        return identify(segment.name, segment.code, segment.region)
    recorded = (item for item in (record.structures_ml if record else ()) if item.label == segment.own_label)
    return next(recorded, structure_of_label(segment.own_label, "" if segment.name.isdecimal() else segment.name))


def _on_one_grid(masks: dict[Segment, Patch]) -> dict[Segment, Patch]:
    """The masks on the grid of the first, extended to hold the others."""
    grid = next(iter(masks.values())).grid
    if all(mask.grid is grid for mask in masks.values()):
        return masks
    corners = np.vstack([grid.corners(0), *(mask.grid.corners(0) for mask in masks.values() if mask.voxels.size)])
    grid = grid.extended(box_of(np.rint(grid.indices(corners)).astype(int)))
    return {segment: mask_on(mask, grid) for segment, mask in masks.items()}


def union_of(segments: Sequence[Segment]) -> Patch:
    return joined(*_on_one_grid({own: own.mask().trimmed() for own in segments}).values())


def lies_in(liver: Patch, mask: Patch) -> bool:
    near = mask.on(grown(mask.box, 2, mask.grid.shape))
    around = liver.on(near.box).voxels[dilate(near.voxels, 2) & ~near.voxels]
    within = liver.on(mask.box).voxels[mask.voxels]
    return any(part.size and part.mean() >= _IN_LIVER for part in (within, around))
