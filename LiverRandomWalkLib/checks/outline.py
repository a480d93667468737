"""Whether the stages of `fused` are sure of the outline, and the places to check if they are not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..core.patch import Patch
from ..core.result import Finding
from ..imaging.filters import sigmoid, smooth
from ..imaging.morphology import components, dilate
from ..networks.description import StageLimits

#: A voxel is in doubt if a stage is this little sure of its label, or holds the other.
_UNSURE_LOGIT = 1.0
#: Doubt that is thinner than about twice this is the rim that every outline has.
_RIM_MM = 3.0
#: A place of this size is listed.
_LISTED_ML = 3.0
#: One of this size is itself a reason for review: if it was left out, and if it was taken in and so may be an organ.
_LARGE_GAP_ML, _LARGE_LEAK_ML = 25.0, 12.0
_MOST_PLACES = 4
_DIRECTIONS = (("right", "left"), ("front", "back"), ("lower", "upper"))


class Place(NamedTuple):
    mask: Patch
    is_taken_in: bool  # a leak, if it is wrong

    @property
    def is_large(self) -> bool:
        return self.mask.volume_ml >= (_LARGE_LEAK_ML if self.is_taken_in else _LARGE_GAP_ML)


def outline_doubts(logits: Sequence[np.ndarray], walker: Patch, limits: StageLimits) -> Iterator[Finding]:
    """`logits` are each stage's, from the first net's to the one that the walker was given."""
    halved = Patch.of(walker.volume.thinned((2, 2, 2)))  # every other voxel is enough
    liver, stages = halved.like(halved.voxels > 0.5), [logit[::2, ::2, ::2] for logit in logits]
    places, texts = doubtful_places(stages, liver), []
    chance_of_error, disputed = sigmoid(-np.abs(stages[-1])), liver.like((stages[0] > 0) != liver.voxels)
    if chance_of_error.sum() > limits.uncertain * liver.voxels.sum():
        texts.append("The outline is unusually uncertain. Check all of it.")
    if disputed.volume_ml > limits.disputed * liver.volume_ml:
        texts.append(f"The method's stages disagree on {disputed.volume_ml:.0f} mL. Check the outline.")
    if texts or any(place.is_large for place in places):
        yield from (Finding(text, places[0].mask.middle() if places else None) for text in texts)
        yield from (_finding(number, place, liver) for number, place in enumerate(places, 1))


def doubtful_places(logits: Sequence[np.ndarray], liver: Patch) -> list[Place]:
    """The few thick parts that some stage doubts, largest first. If any was taken in, the largest of those is one."""
    places = []
    for is_taken_in, doubted in (
        (True, liver.voxels & (np.minimum.reduce(logits) < _UNSURE_LOGIT)),
        (False, ~liver.voxels & (np.maximum.reduce(logits) > -_UNSURE_LOGIT)),
    ):
        thick = smooth(doubted, _RIM_MM / liver.grid.spacing_mm) > 0.55
        numbers, sizes = components(dilate(thick) & doubted)
        for number in np.argsort(-sizes)[:_MOST_PLACES]:
            if sizes[number] * liver.grid.voxel_ml >= _LISTED_ML:
                places.append(Place(liver.like(numbers == number).trimmed(), is_taken_in))
    kept = [*places[:1], *sorted(places[1:], key=lambda place: -place.mask.volume_ml)][:_MOST_PLACES]
    return sorted(kept, key=lambda place: -place.mask.volume_ml)


def _finding(number: int, place: Place, liver: Patch) -> Finding:
    point, corners = place.mask.middle(), liver.trimmed().volume.grid.corners()
    offsets = (point - corners.mean(axis=0)) / np.ptp(corners, axis=0)
    words = [names[int(offset > 0)] for names, offset in zip(_DIRECTIONS, offsets) if abs(offset) > 0.15]
    doubt = "may belong to another organ" if place.is_taken_in else "may be liver that was left out"
    where = " ".join(words[::-1]) or "middle"
    return Finding(f"Place {number} to check: {place.mask.volume_ml:.0f} mL at the {where} {doubt}.", point)
