"""Laying a user's strokes over a method's draft, and walking again where they reach."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.draft import Draft
from ..core.grid import Box, shape_of
from ..core.labels import LABEL_OF_SEED, Label, Seed
from ..core.progress import Progress, silent
from ..core.shares import Shares
from ..core.volume import Volume
from ..preprocess.intensity import sigmoid, working_copy
from ..preprocess.morphology import bounds, components, dilate, grown, moved, nested, touching, union, within
from ..seeds.claims import FULL, ClaimParams, Surroundings, claim, depth_mm, reach_mm
from ..seeds.edits import Stroke
from ..seeds.priors import priors_of
from ..walker.band import BandParams, walk_band

_OUTSIDE_LOGIT = -8.0
_DEPTH_SEARCH_MM = 24.0
_ERASER_MM = 4.5  # erasing also frees the band beside the erased seeds
_WEAK_TRUST = 0.03
_BAND = BandParams(beta=150.0)  # with the prior weakened, noise must not wall the walker in


@dataclass(frozen=True, eq=False)
class Claim:
    stroke: Stroke
    box: Box
    logit: np.ndarray


class Editor:
    """Keeps the claim of each stroke. The result follows from the draft and the current strokes alone."""

    def __init__(self, scan: Volume, draft: Draft, params: ClaimParams = ClaimParams()) -> None:
        self.scan, self.draft, self.params = scan, draft, params
        self._claims: dict[object, Claim] = {}

    def automatic(self) -> Shares:
        draft = self.draft
        lesion = {} if draft.lesion is None else {int(Label.LESION): draft.lesion}
        return Shares(draft.box, {Label.LIVER: draft.liver, **lesion})

    def apply(self, strokes: list[Stroke], progress: Progress = silent) -> Shares:
        claims: dict[object, Claim] = {}
        for number, stroke in enumerate(strokes):
            progress("Following the strokes", 0.6 * number / len(strokes))
            claims[stroke.key] = self._claims.get(stroke.key) or self._claim(stroke)
        self._claims = claims
        draft = self.draft
        whole = union([draft.box, *(grown(c.box, 2, draft.lattice.shape) for c in claims.values())])
        shares = {label: moved(share, draft.box, whole) for label, share in self.automatic().of.items()}
        if draft.lesion is not None:
            self._dismiss_candidates(shares[Label.LESION], whole, strokes)
        for group in _groups(list(claims.values())):
            progress("Random walker", 0.7)
            self._walk(group, shares, whole)
        self._drop_islands(shares, whole, strokes)
        return Shares(whole, shares)

    @cached_property
    def _liver_hu(self) -> float | None:
        values = self.draft.hu[::2, ::2, ::2][self.draft.liver[::2, ::2, ::2] > 0.5]
        return float(np.median(values)) if values.size else None

    def _hu(self, box: Box) -> np.ndarray:
        if union([box, self.draft.box]) == self.draft.box:
            return self.draft.hu[within(box, self.draft.box)]
        return working_copy(self.scan, self.draft.lattice.crop(box)).voxels

    def _confidence(self, box: Box) -> np.ndarray:
        return moved(self.draft.confidence, self.draft.box, box, _OUTSIDE_LOGIT)

    def _around(self, stroke: Stroke, margin_mm: float) -> Box:
        return grown(stroke.box, np.ceil(margin_mm / self.draft.lattice.spacing_mm), self.draft.lattice.shape)

    def _claim(self, stroke: Stroke) -> Claim:
        draft, spacing_mm = self.draft, self.draft.lattice.spacing_mm
        if stroke.value == Seed.ERASED:
            box = self._around(stroke, _ERASER_MM)
            freed = dilate(stroke.on(box), round(_ERASER_MM / spacing_mm.min()))
            return Claim(stroke, box, np.where(freed, FULL, -FULL).astype(np.float32))
        box = self._around(stroke, _DEPTH_SEARCH_MM)
        wrong = (self._confidence(box) > 0) == (stroke.value == Seed.BACKGROUND)
        depth = depth_mm(wrong, stroke.on(box), spacing_mm)
        length_mm = float(np.max(stroke.mask.shape * spacing_mm))
        reach = reach_mm(stroke.value, length_mm, depth, self._liver_hu is not None, self.params)
        box = self._around(stroke, reach + 3)
        hint = None if draft.lesion_hint is None else moved(draft.lesion_hint, draft.box, box, _OUTSIDE_LOGIT)
        around = Surroundings(stroke.on(box), self._hu(box), self._confidence(box), hint, spacing_mm, self._liver_hu)
        logit = claim(stroke.value, around, depth, reach, self.params)
        used = bounds(logit > -FULL / 2, 1)
        return Claim(stroke, nested(used, box), logit[used].copy())

    def _dismiss_candidates(self, lesion: np.ndarray, whole: Box, strokes: list[Stroke]) -> None:
        """A liver or background stroke in an automatic lesion removes all of it, unless a lesion stroke keeps it."""
        found = lesion > 0.5
        dismissed = touching(found, _marks(strokes, whole, Seed.LIVER, Seed.BACKGROUND))
        if dismissed.any():
            dismissed &= ~touching(found, _marks(strokes, whole, Seed.LESION))
            lesion[dilate(dismissed, 2) & (dismissed | ~found)] = 0

    def _walk(self, claims: list[Claim], shares: dict[int, np.ndarray], whole: Box) -> None:
        """Solve for every label where these claims reach, and write the answer into `shares`."""
        box = grown(union([c.box for c in claims]), 2, self.draft.lattice.shape)
        part = within(box, whole)
        logits: dict[int, np.ndarray] = {}
        for item in claims:
            logit = moved(item.logit, item.box, box, -FULL)
            logits[item.stroke.value] = np.maximum(logits.get(item.stroke.value, logit), logit)
        erased = logits.pop(Seed.ERASED, np.array(-FULL)) > 0
        strongest = np.maximum.reduce([np.full(shares[Label.LIVER][part].shape, -FULL, np.float32), *logits.values()])
        reached = (strongest > -FULL / 2) | erased
        lesion = shares[Label.LESION][part] if Label.LESION in shares else None
        priors = priors_of(self._confidence(box), lesion, logits, erased)
        values = list(priors)

        stacked = np.array(list(priors.values()))
        sure = float(sigmoid(np.array(_BAND.sure_logit)))
        seeds = np.zeros(reached.shape, np.uint8)
        settled = ~dilate(reached)
        best = stacked.max(axis=0)
        for number, prior in enumerate(stacked, 1):
            seeds[(prior > sure) | (settled & (prior == best))] = number
        for item in claims:
            if item.stroke.value != Seed.ERASED:
                seeds[within(item.stroke.box, box)][item.stroke.mask] = values.index(item.stroke.value) + 1
        # The walker decides where a claim fades out, and wherever seeds were erased.
        trust = np.where(reached & (strongest < FULL / 2), np.float32(_WEAK_TRUST), np.float32(1))
        trust[erased & (strongest < 0)] = 1e-4
        scan = Volume(self._hu(box), self.draft.lattice.crop(box))
        walked = walk_band(scan, seeds, list(stacked), 1 - priors[Seed.BACKGROUND], trust, _BAND)

        found = {
            value: walked.probability(number) for number, value in enumerate(values, 1) if value != Seed.BACKGROUND
        }
        found[Seed.LIVER] = found[Seed.LIVER] + found.get(Seed.LESION, 0)
        for value, share in found.items():
            label = int(LABEL_OF_SEED[value])
            if label not in shares:
                shares[label] = np.zeros_like(shares[Label.LIVER])
            np.copyto(shares[label][part], share, where=reached)

    def _drop_islands(self, shares: dict[int, np.ndarray], whole: Box, strokes: list[Stroke]) -> None:
        """What a stroke cuts loose goes too, unless it is a large part of the liver or holds a stroke of its own."""
        if all(stroke.value in (Seed.LIVER, Seed.LESION) for stroke in strokes):
            return
        found = shares[Label.LIVER] > 0.5
        labels, sizes = components(found)
        keep = sizes > 0.2 * sizes.max()
        keep[labels[_marks(strokes, whole, Seed.LIVER, Seed.LESION)]] = True
        keep[0] = False
        loose = found & ~keep[labels]
        if loose.any():  # a part that lay apart before any stroke was not cut loose
            loose &= touching(moved(self.draft.liver, self.draft.box, whole) > 0.5, keep[labels])
            for label in set(shares) & {Label.LIVER, Label.LESION}:
                shares[label][loose] = 0


def _marks(strokes: list[Stroke], box: Box, *values: int) -> np.ndarray:
    marks = np.zeros(shape_of(box), bool)
    for stroke in strokes:
        if stroke.value in values:
            marks[within(stroke.box, box)] |= stroke.mask
    return marks


def _groups(claims: list[Claim]) -> list[list[Claim]]:
    """Claims whose boxes touch are solved together."""
    groups: list[list[Claim]] = []
    for item in claims:
        near = [any(_touch(item.box, other.box) for other in group) for group in groups]
        joined = [other for group, is_near in zip(groups, near) if is_near for other in group]
        groups = [group for group, is_near in zip(groups, near) if not is_near] + [[*joined, item]]
    return groups


def _touch(a: Box, b: Box) -> bool:
    return all(p.start <= q.stop + 2 and q.start <= p.stop + 2 for p, q in zip(a, b))
