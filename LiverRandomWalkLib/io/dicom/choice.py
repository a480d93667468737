"""Choosing the series to segment."""

from __future__ import annotations

import itertools
from typing import Callable

from ...core.errors import InputError
from ...core.grid import THICK_SLICES_MM
from ...core.progress import Progress
from ...core.volume import Glimpse
from .descriptions import ARTERIAL, LATE, PORTAL, UNENHANCED, UNFIT
from .stacks import Stack, listing

_PHASE_ORDER = (PORTAL, "", LATE, ARTERIAL, UNENHANCED)
_SHORTEST_MM = 100.0  # a shorter run tracks the bolus
#: Two reconstructions of one pass differ by less than this in the liver; two phases by more.
_SAME_PHASE_HU = 8.0


def choose(
    stacks: list[Stack], wanted: str | None, look: Callable[[Stack], Glimpse], progress: Progress
) -> tuple[Stack, str]:
    """The best of the stacks with the wanted name, number or UID, and why it is the best.

    Stacks are looked at in the order of what their headers promise, until one shows the whole liver.
    """
    if wanted is not None:
        named = [s for s in stacks if wanted in (s.name, str(s.slices[0].series_number), s.slices[0].series)]
        if not named:
            raise InputError(f"The study has no such series. It has: {listing(stacks)}.")
        stacks = named
    if len({stack.slices[0].study for stack in stacks}) > 1:
        raise InputError(
            "There is more than one study, perhaps of different patients. Give one study's folder, "
            f"choose a series with --series, or use batch. It has: {listing(stacks)}."
        )
    if len(stacks) == 1:
        return stacks[0], "it was asked for"
    stacks = [stack for stack in stacks if stack.slices[0].processing not in UNFIT] or stacks
    if len(stacks) == 1:
        return stacks[0], "the others are projections, or do not hold the scanned values"

    glimpses: dict[Stack, Glimpse] = {}
    for _, equals in itertools.groupby(sorted(stacks, key=_promise), _promise):
        whole = []
        for stack in equals:
            progress("Choosing a series", len(glimpses) / len(stacks))
            glimpses[stack] = look(stack)
            if glimpses[stack].is_whole:
                whole.append(stack)
        if whole:
            return _best_of_whole(whole, glimpses)
    most_ml = max(glimpse.liver_ml for glimpse in glimpses.values())
    best = next(stack for stack, glimpse in glimpses.items() if glimpse.liver_ml >= 0.9 * most_ml)
    return best, "no series shows the whole liver, and this one shows the most of it"


def _promise(stack: Stack) -> tuple[object, ...]:
    """Lower is better."""
    first = stack.slices[0]
    is_short, is_thick = stack.length_mm < _SHORTEST_MM, stack.step_mm > THICK_SLICES_MM
    return is_short, not stack.is_axial, is_thick, _PHASE_ORDER.index(first.phase), bool(first.processing)


def _best_of_whole(whole: list[Stack], glimpses: dict[Stack, Glimpse]) -> tuple[Stack, str]:
    """The liver is brightest in the portal phase. Among equals, the thinnest and then the last acquired wins."""
    brightest_hu = max(glimpses[stack].liver_hu for stack in whole)
    enhanced = [stack for stack in whole if glimpses[stack].liver_hu > brightest_hu - _SAME_PHASE_HU]
    best = min(reversed(enhanced), key=lambda stack: round(stack.step_mm, 1))
    reasons = ["it shows the whole liver"]
    if best.slices[0].phase == PORTAL:
        reasons.append("is described as portal phase")
    if len(enhanced) < len(whole):
        reasons.append("has the most enhanced liver")
    if any(round(stack.step_mm, 1) > round(best.step_mm, 1) for stack in enhanced):
        reasons.append("has the thinnest slices")
    if len(reasons) == 1:
        reasons.append("no other is better in that, in phase or in slices")
    return best, ", and ".join(reasons)
