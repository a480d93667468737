"""Laying a user's strokes over a prediction, and walking again where they reach."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.grid import Box
from ..core.patch import Patch, grown, union
from ..core.prediction import Prediction
from ..core.progress import Progress, silent
from ..core.structures import ERASER, LESIONS, LIVER, NOT_LIVER, NOT_OTHER, Structure
from ..core.volume import Volume
from ..imaging.filters import logit_by_depth, sigmoid
from ..imaging.hounsfield import working_copy
from ..imaging.morphology import around_pieces, components, dilate, pieces_where, touching
from ..walker.band import BandParams, walk_band
from .claims import FULL, LIVER_BRUSHES, Automatic, claim_of
from .edits import Stroke
from .priors import liver_priors, other_priors

Probabilities = dict[Structure, Patch]

_OUTSIDE_LOGIT = -8.0
_ERASER_MM = 4.5  # erasing also frees the band beside the erased seeds
#: The weight of the prior where seeds were erased. There the walker decides.
_NO_TRUST = 1e-4
_BAND = BandParams(beta=150.0)  # with the prior weakened, noise must not wall the walker in
_LARGE_PIECE = 0.2  # of the largest


@dataclass(frozen=True, eq=False)
class Claim:
    stroke: Stroke
    logit: Patch

    @property
    def side(self) -> Structure:
        """The walker's label that it speaks for. Both brushes that remove stand for its background."""
        return NOT_LIVER if self.stroke.brush == NOT_OTHER else self.stroke.brush


class Editor:
    """Keeps the claim of each stroke. The result follows from the prediction and the current strokes alone."""

    def __init__(self, scan: Volume, prediction: Prediction) -> None:
        self.scan, self.prediction, self.grid = scan, prediction, prediction.image.grid
        self.automatic = {structure: prediction.image.like(p) for structure, p in prediction.probabilities.items()}
        self._claims: dict[object, Claim] = {}

    def apply(self, strokes: list[Stroke], progress: Progress = silent) -> Probabilities:
        claims: dict[object, Claim] = {}
        for number, stroke in enumerate(strokes):
            progress("Following the strokes", 0.6 * number / len(strokes))
            key = stroke.key, stroke.brush in LIVER_BRUSHES or self._probability_under(stroke)
            claims[key] = self._claims.get(key) or Claim(stroke, self._claim(stroke))
        self._claims = claims
        # Structures that no stroke can change keep their own boxes, which spares the liver's edits their size.
        has_others = any(stroke.brush not in LIVER_BRUSHES for stroke in strokes)
        edited = {s: patch for s, patch in self.automatic.items() if has_others or s in LIVER_BRUSHES}
        reached = (grown(item.logit.box, 2, self.grid.shape) for item in claims.values())
        box = union([*(patch.box for patch in edited.values()), *reached])
        probabilities = {structure: patch.on(box) for structure, patch in edited.items()}
        if LESIONS in probabilities:
            _dismiss_candidates(probabilities[LESIONS], strokes)
        for group in _groups(list(claims.values())):
            progress("Random walker", 0.7)
            on_liver = [item for item in group if item.stroke.brush in LIVER_BRUSHES]
            if on_liver:
                self._walk(on_liver, probabilities, on_liver=True)
            if len(on_liver) < len(group):  # other structures never change the liver
                self._walk([c for c in group if c.stroke.brush not in (LIVER, LESIONS, ERASER)], probabilities, False)
        if any(stroke.brush in (NOT_LIVER, ERASER) for stroke in strokes):
            self._drop_islands(probabilities, strokes)
        return self.automatic | probabilities

    def _hu(self, box: Box) -> np.ndarray:
        if self.prediction.image.covers(box):
            return self.prediction.image.view(box)
        return working_copy(self.scan, self.grid.crop(box)).voxels

    def _logit(self, structure: Structure, box: Box) -> np.ndarray:
        return self.prediction.image.like(self.prediction.logits[structure]).on(box, _OUTSIDE_LOGIT).voxels

    def _automatic_under(self, stroke: Stroke) -> Automatic:
        image, logits = self.prediction.image, self.prediction.logits
        if stroke.brush in LIVER_BRUSHES:
            liver = image.like(logits[LIVER]) if image.voxels.size else None
            return Automatic(liver, image.like(logits[LESIONS]) if LESIONS in logits else None)
        probability = self._probability_under(stroke)
        return Automatic(probability and probability.like(logit_by_depth(probability.voxels, self.grid.spacing_mm)))

    def _probability_under(self, stroke: Stroke) -> Patch | None:
        """That of the structure beyond the liver which the stroke adds to or takes from, if it was found."""
        if stroke.brush != NOT_OTHER:
            return self.automatic.get(stroke.brush)
        others = (patch for structure, patch in self.automatic.items() if structure not in LIVER_BRUSHES)
        return next((p for p in others if (p.on(stroke.mask.box).voxels[stroke.mask.voxels] > 0.5).any()), None)

    def _claim(self, stroke: Stroke) -> Patch:
        if stroke.brush != ERASER:
            return claim_of(stroke, self.scan, self._automatic_under(stroke))
        steps = round(_ERASER_MM / self.grid.spacing_mm.min())
        erased = stroke.mask.on(grown(stroke.mask.box, np.ceil(_ERASER_MM / self.grid.spacing_mm), self.grid.shape))
        return erased.like(np.where(dilate(erased.voxels, steps), FULL, -FULL).astype(np.float32))

    def _walk(self, claims: list[Claim], probabilities: Probabilities, on_liver: bool) -> None:
        """Solve where these claims reach, for the liver and its lesions or for the others, and keep the answer."""
        box = grown(union(item.logit.box for item in claims), 2, self.grid.shape)
        seeds, logits = Patch.zeros(self.grid, box, np.uint8), dict[Structure, np.ndarray]()
        for item in claims:
            logit = item.logit.on(box, -FULL).voxels
            logits[item.side] = np.maximum(logits.get(item.side, logit), logit)
        unclaimed = np.full(seeds.voxels.shape, -FULL, np.float32)
        erased = logits.pop(ERASER, unclaimed) > 0
        strongest = np.maximum.reduce([unclaimed, *logits.values()])
        reached = (strongest > -FULL / 2) | erased
        current = {structure: patch.view(box) for structure, patch in probabilities.items()}
        if on_liver:
            priors = liver_priors(self._logit(LIVER, box), current.get(LESIONS), logits, erased)
        else:
            priors = other_priors(current, logits)
        numbers = {brush: number for number, brush in enumerate(priors, 1)}

        settled, best = ~dilate(reached), np.maximum.reduce(list(priors.values()))
        for brush, prior in priors.items():
            seeds.voxels[(prior > sigmoid(np.array(_BAND.sure_logit))) | (settled & (prior == best))] = numbers[brush]
        for item in (item for item in claims if item.side != ERASER):
            seeds.view(item.stroke.mask.box)[item.stroke.mask.voxels] = numbers[item.side]
        trust = np.where(erased & (strongest < 0), np.float32(_NO_TRUST), np.float32(1))
        scan = seeds.like(self._hu(box)).volume
        walked = walk_band(scan, seeds.voxels, list(priors.values()), 1 - priors[NOT_LIVER], trust, _BAND)

        found = {brush: walked.probability(number) for brush, number in numbers.items() if brush != NOT_LIVER}
        if LESIONS in found:
            found[LIVER] += found[LESIONS]
        for structure, probability in found.items():
            patch = probabilities.setdefault(structure, Patch.zeros(self.grid, probabilities[LIVER].box, np.float32))
            np.copyto(patch.view(box), probability, where=reached)

    def _drop_islands(self, probabilities: Probabilities, strokes: list[Stroke]) -> None:
        """What a stroke cuts loose goes too, unless it is a large part of the liver or holds a stroke of its own."""
        liver = probabilities[LIVER]
        found = liver.voxels > 0.5
        labels, sizes = components(found)
        keep = sizes > _LARGE_PIECE * sizes.max()
        keep[labels[_painted(strokes, liver, LIVER, LESIONS)]] = True
        keep[0] = False
        kept = pieces_where(keep, labels)
        loose = found & ~kept
        if loose.any():  # a part that lay apart before any stroke was not cut loose
            liver.voxels[loose & touching(self.automatic[LIVER].on(liver.box).voxels > 0.5, kept)] = 0


def _dismiss_candidates(lesions: Patch, strokes: list[Stroke]) -> None:
    """A stroke of liver or not liver in an automatic lesion removes all of it, unless a lesion stroke keeps it."""
    found = lesions.voxels > 0.5
    dismissed = touching(found, _painted(strokes, lesions, LIVER, NOT_LIVER))
    if dismissed.any():
        dismissed &= ~touching(found, _painted(strokes, lesions, LESIONS))
        lesions.voxels[around_pieces(dismissed, found)] = 0


def _painted(strokes: list[Stroke], place: Patch, *brushes: Structure) -> np.ndarray:
    """The voxels of `place` under the strokes of these brushes."""
    painted = Patch.zeros(place.grid, place.box)
    for stroke in strokes:
        if stroke.brush in brushes:
            painted.view(stroke.mask.box)[...] |= stroke.mask.voxels
    return painted.voxels


def _groups(claims: list[Claim]) -> list[list[Claim]]:
    """Claims whose boxes touch are solved together."""
    groups: list[list[Claim]] = []
    for item in claims:
        near = [group for group in groups if any(_touch(item.logit.box, other.logit.box) for other in group)]
        groups = [group for group in groups if group not in near]
        groups.append([*(other for group in near for other in group), item])
    return groups


def _touch(a: Box, b: Box) -> bool:
    return all(p.start <= q.stop + 2 and q.start <= p.stop + 2 for p, q in zip(a, b))
