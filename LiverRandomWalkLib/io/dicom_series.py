"""Sorting slices into stacks, and choosing the stack to segment."""

from __future__ import annotations

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.errors import InputError
from .dicom_headers import PASS_TAGS, Slice

SAME_PLACE_MM = 0.05
MIN_SLICES = 4


@dataclass(frozen=True)
class Stack:
    """Parallel slices of one pass over the patient, in order along their normal."""

    slices: tuple[Slice, ...]
    name: str = ""

    @classmethod
    def of(cls, slices: Iterable[Slice]) -> Stack:
        loose = cls(tuple(slices))
        return cls(tuple(loose.slices[i] for i in np.argsort(loose.heights_mm, kind="stable")))

    @cached_property
    def normal(self) -> np.ndarray:
        return np.cross(self.slices[0].orientation[:3], self.slices[0].orientation[3:])

    @cached_property
    def heights_mm(self) -> np.ndarray:
        return np.array([item.position for item in self.slices]) @ self.normal

    @cached_property
    def places(self) -> list[list[Slice]]:
        """The slices, with those that share a position together."""
        starts = [0, *(np.flatnonzero(np.diff(self.heights_mm) > SAME_PLACE_MM) + 1), len(self.slices)]
        return [list(self.slices[a:b]) for a, b in zip(starts, starts[1:])]

    @property
    def length_mm(self) -> float:
        return float(np.ptp(self.heights_mm))

    @property
    def step_mm(self) -> float:
        steps = np.diff(self.heights_mm)
        return float(np.median(steps[steps > SAME_PLACE_MM])) if len(self.places) > 1 else 0.0

    @property
    def is_axial(self) -> bool:
        return bool(abs(self.normal[2]) > 0.7)

    def __str__(self) -> str:
        facts = [
            self.slices[0].phase,
            "" if self.is_axial else "not axial",
            f"{len(self.places)} slices {self.step_mm:.3g} mm apart",
        ]
        return f"{self.name} ({', '.join(filter(None, facts))})"


def stacks_of(slices: list[Slice]) -> list[Stack]:
    """Every stack, named by its series number, with .1, .2 and so on where they share one."""
    groups: dict[object, list[list[Slice]]] = defaultdict(list)
    for item in slices:
        alike = groups[item.study, item.series, item.size]
        group = next((group for group in alike if _parallel(group[0], item)), None)
        if group is None:
            alike.append([item])
        else:
            group.append(item)
    stacks = [part for alike in groups.values() for group in alike for part in _passes(Stack.of(group))]
    stacks = [stack for stack in stacks if len(stack.places) >= MIN_SLICES]
    stacks.sort(key=lambda stack: (stack.slices[0].series_number, stack.slices[0].series))
    named = []
    for number, members in itertools.groupby(stacks, lambda stack: stack.slices[0].series_number):
        shared = list(members)
        for index, stack in enumerate(shared, 1):
            named.append(dataclasses.replace(stack, name=f"{number}.{index}" if len(shared) > 1 else str(number)))
    return named


def choose(stacks: list[Stack], wanted: str | None) -> Stack:
    """The best of the stacks with the wanted name, number or UID.

    Best is: axial; then named portal, or at least not named as another phase; then within 15 % of
    the longest; then the thinnest; then the last acquired, as the portal phase follows the arterial.
    """
    if wanted is not None:
        wanted = str(wanted).strip()
        matching = [s for s in stacks if wanted in (s.name, str(s.slices[0].series_number), s.slices[0].series)]
        if not matching:
            raise InputError(f"The folder has no such series. It has: {listing(stacks)}.")
        stacks = matching
    if len({stack.slices[0].study for stack in stacks}) > 1:
        raise InputError(
            "The folder holds more than one study, perhaps of different patients. Give one study's folder, "
            f"choose a series with --series, or use batch. It has: {listing(stacks)}."
        )
    stacks = [stack for stack in stacks if stack.length_mm >= 100] or stacks  # not a bolus-tracking run
    for rank in (lambda s: s.is_axial, lambda s: s.slices[0].phase == "portal", lambda s: not s.slices[0].phase):
        stacks = list(filter(rank, stacks)) or stacks
    longest = max(stack.length_mm for stack in stacks)
    long_enough = [stack for stack in stacks if stack.length_mm >= 0.85 * longest]
    return min(reversed(long_enough), key=lambda stack: round(stack.step_mm, 1))


def listing(stacks: Iterable[Stack]) -> str:
    return "; ".join(map(str, stacks))


def _parallel(a: Slice, b: Slice) -> bool:
    return all(abs(x - y) < 2e-3 for x, y in zip(a.orientation + a.pixel_mm, b.orientation + b.pixel_mm))


def _passes(stack: Stack) -> list[Stack]:
    """Split a series that covers the same anatomy more than once.

    One pass may change its acquisition number or time from slab to slab, so an attribute splits
    the series only if the parts overlap.
    """
    for index in range(len(PASS_TAGS)):
        groups = defaultdict(list)
        for item in stack.slices:
            groups[item.passes[index]].append(item)
        parts = [Stack(tuple(groups[key])) for key in sorted(groups, key=lambda key: (len(key), key))]
        if 1 < len(parts) <= 20 and any(_overlap(a, b) for a, b in itertools.combinations(parts, 2)):
            return [piece for part in _joined(parts) for piece in _passes(part)]
    return [stack]


def _overlap(a: Stack, b: Stack) -> bool:
    shared_mm = min(a.heights_mm[-1], b.heights_mm[-1]) - max(a.heights_mm[0], b.heights_mm[0])
    return bool(shared_mm > 0.5 * min(a.length_mm, b.length_mm) > 0)


def _joined(parts: list[Stack]) -> list[Stack]:
    """Join each part to the one before it, where it carries on instead of repeating."""
    passes = [parts[0]]
    for part in parts[1:]:
        if _overlap(passes[-1], part):
            passes.append(part)
        else:
            passes[-1] = Stack.of(passes[-1].slices + part.slices)
    return passes
