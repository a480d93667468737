"""What a plan does to a liver and its lesions."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.errors import InputError
from ..core.patch import Patch
from ..core.plan import Plan
from ..core.result import Result
from ..core.segmentation import Segmentation, overlap
from ..core.structures import LIVER, SEGMENTS
from ..imaging.morphology import components
from .cuts import WHOLE, Cut, MaskCut, PlaneCut, side_names, wedge
from .distances import Surface
from .lesions import lesion_masks
from .parts import is_divided, not_functional
from .supply import Supply

REMOVED, CUT, STAYS = "removed", "cut", "stays"
_SAMPLE_MM = 3.0
#: A smaller piece of the remnant is a sliver at the cut's edge.
_SMALLEST_PIECE_ML = 10.0


@dataclass(frozen=True)
class Fate:
    number: int
    fate: str
    margin_mm: float | None  # only if it is removed
    candidate: bool

    def __str__(self) -> str:
        return self.fate if self.margin_mm is None else f"{self.fate}, margin {self.margin_mm:.1f} mm"


@dataclass(frozen=True, eq=False)
class Split:
    """`removed` and `remnant` lie where the liver does, and add up to it."""

    removed: Patch
    remnant: Patch
    freehand: Patch | None  # what planes and wedges take
    removed_ml: float
    lost_removed_ml: float  # of lesions and veins
    sides: tuple[str, str] | None  # what the sides of the planes that stay and go are called


@dataclass(frozen=True, eq=False)
class Outcome(Split):
    fates: tuple[Fate, ...]
    doubts: tuple[str, ...]


class Planner:
    """A result made ready for any number of plans. Inflow and outflow are checked on its own veins, or on `veins`."""

    def __init__(self, result: Result, veins: Segmentation | None = None) -> None:
        self._veins = veins or result.segmentation
        self.result, self.liver = result, result.segmentation[LIVER]
        self.total_ml, self.lost = self.liver.volume_ml, overlap(not_functional(result), self.liver)
        self.lost_ml, self.lesions = self.lost.volume_ml, lesion_masks(result)
        self._sample = self.liver.grid.sample(_SAMPLE_MM)
        self._wedges: dict[tuple[int, float], Patch] = {}
        self._last: tuple[Plan, Outcome] | None = None

    @cached_property
    def supply(self) -> Supply:
        return Supply(self._veins)

    @cached_property
    def surface(self) -> Surface:
        return Surface(self.liver)

    def side_names(self, plan: Plan) -> dict[str, str]:
        return side_names(plan.planes, self._points)

    def outcome(self, plan: Plan) -> Outcome:
        plan = dataclasses.replace(plan, liver="")
        if self._last is None or self._last[0] != plan:
            self._last = plan, self._worked_out(plan)
        return self._last[1]

    def split(self, plan: Plan) -> Split:
        if not plan:
            raise InputError("The plan removes nothing. Give an operation, segments, a wedge or a plane.")
        liver, share = self.liver, Patch.zeros(self.liver.grid, self.liver.box, np.uint8)
        cuts: list[Cut] = [MaskCut(self._wedge(*own)) for own in plan.wedges]
        sides = None
        if plan.planes:
            names = self.side_names(plan)
            cut = PlaneCut.keeping(plan.keep, plan.planes, names)
            cuts.append(cut)
            sides = (names["front"], names["behind"]) if cut.front_stays else (names["behind"], names["front"])
        for own in cuts:
            own.apply(share)
        np.multiply(share.voxels, liver.voxels, out=share.voxels)
        removed = freehand = liver.like(share.voxels > WHOLE // 2)
        if plan.remove:
            for mask in self._segments(plan.remove):
                MaskCut(overlap(mask, liver)).apply(share)
            freehand, removed = freehand.trimmed(), liver.like(share.voxels > WHOLE // 2)
        remnant = liver.like(liver.voxels > removed.voxels)
        if not remnant.voxels.any():
            raise InputError("The plan removes the whole liver.")
        lost = self.lost.like(share.on(self.lost.box).voxels * self.lost.voxels)
        return Split(removed, remnant, freehand if cuts else None, _ml(share), _ml(lost), sides)

    def _worked_out(self, plan: Plan) -> Outcome:
        split = self.split(plan)
        removed, remnant, freehand = split.removed, split.remnant, split.freehand
        surface = Surface(remnant.trimmed())
        fates = tuple(
            self._fate(lesion.number, lesion.candidate, removed, surface) for lesion in self.result.lesions or ()
        )
        doubts = list(self.supply.doubts(removed, freehand, remnant, surface))
        pieces_ml = self._pieces_ml(remnant)
        if len(pieces_ml) > self._liver_pieces:
            doubts.append(f"The remnant falls into pieces, of {' and '.join(f'{ml:.0f}' for ml in pieces_ml)} mL.")
        return Outcome(**vars(split), fates=fates, doubts=tuple(doubts))

    @cached_property
    def _points(self) -> np.ndarray:
        steps = [span.step for span in self._sample]
        return self.liver.volume.grid.points(np.argwhere(self.liver.voxels[self._sample]) * steps)

    @cached_property
    def _lesion_surfaces(self) -> dict[int, Surface]:
        return {number: Surface(mask) for number, mask in self.lesions.items()}

    @cached_property
    def _liver_pieces(self) -> int:
        return max(len(self._pieces_ml(self.liver)), 1)

    @cached_property
    def _has_segments(self) -> bool:
        return is_divided(self.result.segmentation)

    def _segments(self, numbers: tuple[int, ...]) -> list[Patch]:
        if numbers and not self._has_segments:
            raise InputError("The result has no segments to remove. Segment it again with them.")
        masks = self.result.segmentation
        return [masks[SEGMENTS[number - 1]] for number in numbers if SEGMENTS[number - 1] in masks]

    def _wedge(self, number: int, margin_mm: float) -> Patch:
        if number not in self.lesions:
            known = ", ".join(map(str, sorted(self.lesions))) or "none"
            raise InputError(f"There is no lesion {number} to cut a wedge around. The lesions are: {known}.")
        if (number, margin_mm) not in self._wedges:
            self._wedges[number, margin_mm] = wedge(self.lesions[number], margin_mm, self.surface)
        return self._wedges[number, margin_mm]

    def _fate(self, number: int, candidate: bool, removed: Patch, remnant: Surface) -> Fate:
        goes = removed.view(self.lesions[number].box)[self.lesions[number].voxels]
        if goes.all():
            return Fate(number, REMOVED, remnant.gap_mm(self._lesion_surfaces[number]), candidate)
        return Fate(number, CUT if goes.any() else STAYS, None, candidate)

    def _pieces_ml(self, mask: Patch) -> list[float]:
        sizes_ml = components(mask.voxels[self._sample])[1] * self.total_ml / max(len(self._points), 1)
        return sorted(sizes_ml[sizes_ml >= _SMALLEST_PIECE_ML].tolist(), reverse=True)


def _ml(share: Patch) -> float:
    sums = share.voxels.sum(axis=(1, 2), dtype=np.uint32)
    return float(sums @ share.grid.widths(0)[share.box[0]]) * share.grid.voxel_ml / WHOLE
