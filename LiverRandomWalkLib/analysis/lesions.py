"""The size, number and state of each lesion."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Collection, Sequence

import numpy as np
from scipy import ndimage

from ..core.errors import InputError
from ..core.patch import Patch
from ..core.result import Lesion, Record, Result
from ..core.segmentation import Segmentation, joined, overlap
from ..core.structures import LESIONS, SEGMENTS
from ..core.volume import Volume
from ..imaging.morphology import erode

NO_VOXELS = np.zeros((0, 3), int)
HEADER = ("No.", "Segments", "mm", "mL", "HU", "State")
#: A lesion lies in each segment that holds this share of it, or this volume.
_LEAST_SHARE, _LEAST_ML = 0.05, 2.0
#: The pieces of a mask, by numbers from 1.
Pieces = dict[int, Patch]
_known_pieces: weakref.WeakKeyDictionary[Patch, Pieces] = weakref.WeakKeyDictionary()


def measure_lesions(
    masks: Segmentation,
    earlier: Sequence[Lesion],
    new_are_candidates: bool,
    painted: np.ndarray = NO_VOXELS,
    scan: Volume | None = None,
) -> tuple[Lesion, ...]:
    """The pieces of the lesions' mask, largest first.

    A piece that holds an earlier lesion takes its number, and is a candidate if any that it holds
    was. One that holds a `painted` voxel is accepted.
    """
    pieces = _pieces(masks[LESIONS])
    holders, painted_pieces = _holders(pieces, earlier), set(_pieces_at(pieces, painted).tolist())
    new_numbers = itertools.count(max((lesion.number for lesion in earlier), default=0) + 1)
    lesions = []
    for piece, own in sorted(pieces.items(), key=lambda entry: -entry[1].volume_ml):
        held = [earlier[index] for index in np.flatnonzero(holders == piece).tolist()]
        number = min(lesion.number for lesion in held) if held else next(new_numbers)
        was_candidate = any(lesion.candidate for lesion in held) if held else new_are_candidates
        size = round(own.volume_ml, 2), round(axial_diameter_mm(own.volume), 1)
        is_candidate = was_candidate and piece not in painted_pieces
        mean_hu = None if scan is None else round(float(scan.voxels[own.box][own.voxels].mean()), 1)
        lesions.append(Lesion(number, *size, own.middle(), is_candidate, _segments_of(own, masks), mean_hu))
    return tuple(lesions)


def cells_of(lesion: Lesion) -> list[str]:
    """Its row under `HEADER`."""
    sizes = (
        f"{lesion.diameter_mm:.0f}",
        f"{lesion.volume_ml:.1f}",
        "" if lesion.mean_hu is None else f"{lesion.mean_hu:.0f}",
    )
    return [str(lesion.number), lesion.segment_names, *sizes, "candidate" if lesion.candidate else "accepted"]


def accepted_lesions(result: Result) -> Patch | None:
    """The mask of the lesions that are no longer candidates; None if lesions have not been assessed."""
    if result.are_lesions_assessed and not result.lesions:
        return Patch.zeros(result.segmentation.grid)
    accepted = [lesion for lesion in result.lesions or () if not lesion.candidate]
    if not accepted or not result.has_candidates:
        return result.segmentation.get(LESIONS) if accepted else None
    mask = result.segmentation[LESIONS]
    return _only(mask, set(_holders(_pieces(mask), accepted).tolist()))


def lesion_masks(result: Result) -> dict[int, Patch]:
    """The mask of each lesion, by its number."""
    if not result.lesions:
        return {}
    pieces = _pieces(result.segmentation[LESIONS])
    masks = {}
    for lesion, piece in zip(result.lesions, _holders(pieces, result.lesions).tolist()):
        if not piece:
            raise InputError(f"Lesion {lesion.number} is no longer in the mask. Segment the scan again.")
        masks[lesion.number] = pieces[piece]
    return masks


def without_rejected(masks: Segmentation, record: Record, painted: np.ndarray = NO_VOXELS) -> Segmentation:
    """The masks without the pieces that hold a rejected lesion, unless they hold another lesion or a stroke too."""
    if not record.rejected or LESIONS not in masks:
        return masks
    pieces = _pieces(masks[LESIONS])
    kept = {*_holders(pieces, record.lesions or ()), *_pieces_at(pieces, painted)}
    dropped = set(_holders(pieces, record.rejected)) - kept
    return Segmentation.of(masks.grid, {**masks, LESIONS: _only(masks[LESIONS], set(pieces) - dropped)})


def axial_diameter_mm(lesion: Volume) -> float:
    """The widest caliper reading in any axial slice, from the outer edge of one voxel to that of another."""
    axis = int(np.abs(lesion.grid.affine[2, :3] / lesion.grid.spacing_mm).argmax())
    in_plane = [other for other in range(3) if other != axis]
    indices = np.argwhere(lesion.voxels & ~erode(np.pad(lesion.voxels, 1), 1, in_plane)[1:-1, 1:-1, 1:-1])
    angles = np.linspace(0, np.pi, 90, endpoint=False)
    heights = lesion.grid.points(indices)[:, :2] @ [np.cos(angles), np.sin(angles)]
    widest = max(np.ptp(heights[indices[:, axis] == k], axis=0).max() for k in np.unique(indices[:, axis]))
    return float(widest + lesion.grid.spacing_mm[in_plane].min())


def _segments_of(lesion: Patch, masks: Segmentation) -> tuple[int, ...]:
    shared_ml = {
        number: overlap(lesion, masks[segment]).volume_ml
        for number, segment in enumerate(SEGMENTS, 1)
        if segment in masks
    }
    least_ml = min(_LEAST_SHARE * lesion.volume_ml, _LEAST_ML)
    return tuple(
        number for number in sorted(shared_ml, key=shared_ml.__getitem__)[::-1] if shared_ml[number] >= least_ml
    )


def _pieces(mask: Patch) -> Pieces:
    """They are kept for as long as the mask is."""
    if mask not in _known_pieces:
        numbers = ndimage.label(mask.voxels, np.ones((3, 3, 3)))[0]
        boxes = enumerate(ndimage.find_objects(numbers), 1)
        _known_pieces[mask] = {piece: mask.crop(box).like(numbers[box] == piece) for piece, box in boxes}
    return _known_pieces[mask]


def _only(mask: Patch, numbers: Collection[int]) -> Patch:
    """The mask with these of its pieces alone."""
    return joined(Patch.zeros(mask.grid), *(piece for number, piece in _pieces(mask).items() if number in numbers))


def _pieces_at(pieces: Pieces, indices: np.ndarray) -> np.ndarray:
    """The number of the piece at each index, or 0."""
    numbers = np.zeros(len(indices), int)
    for number, piece in pieces.items() if len(indices) else ():
        numbers[piece.values_at(indices)] = number
    return numbers


def _holders(pieces: Pieces, lesions: Sequence[Lesion]) -> np.ndarray:
    """The piece at each lesion's point or, if an edit took that voxel, within half its radius; 0 if there is none."""
    holders = np.zeros(len(lesions), int)
    points = np.reshape([lesion.point for lesion in lesions], (-1, 3))
    radii_mm = np.array([lesion.diameter_mm / 2 for lesion in lesions])[:, None]
    for direction in np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]) if pieces else ():
        unplaced = holders == 0
        indices = pieces[1].grid.indices(points[unplaced] + direction * radii_mm[unplaced] / 2)
        holders[unplaced] = _pieces_at(pieces, np.rint(indices).astype(int))
    return holders
