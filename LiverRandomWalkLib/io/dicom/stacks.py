"""Sorting slices into stacks."""

from __future__ import annotations

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.errors import InputError
from ...core.grid import Grid, Triple
from .descriptions import UNFIT
from .headers import PASS_TAGS, Slice

SAME_PLACE_MM = 0.05
JITTER_MM = 0.1
MIN_SLICES = 4


@dataclass(frozen=True, eq=False)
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

    def grid(self) -> Grid:
        first, positions = self.slices[0], np.array([place[0].position for place in self.places])
        return grid_through(positions, first.orientation, first.pixel_mm, first.size)

    def thinned(self, step_mm: float) -> Stack:
        """The stack with only so many of its slices that they lie at most this far apart."""
        stride = max(1, min(int(step_mm / self.step_mm), len(self.places) // MIN_SLICES))
        return Stack(tuple(place[0] for place in self.places[::stride]), self.name)

    def __str__(self) -> str:
        facts = [self.slices[0].phase, self.slices[0].processing, "" if self.is_axial else "not axial"]
        facts.append(f"{len(self.places)} slices {self.step_mm:.3g} mm apart")
        return f"{self.name} ({', '.join(filter(None, facts))})"


def stacks_of(slices: list[Slice]) -> list[Stack]:
    """Every stack, named by its series number, with .1, .2 and so on where they share one."""
    groups: dict[object, list[list[Slice]]] = defaultdict(list)
    for item in slices:
        alike = groups[item.study, item.series, item.size, item.processing in UNFIT]
        group = next((group for group in alike if _parallel(group[0], item)), None)
        if group is None:
            alike.append([item])
        else:
            group.append(item)
    stacks = [own for alike in groups.values() for group in alike for own in _passes(Stack.of(group))]
    stacks = [stack for stack in stacks if len(stack.places) >= MIN_SLICES]
    stacks.sort(key=lambda stack: (stack.slices[0].series_number, stack.slices[0].series))
    named = []
    for number, members in itertools.groupby(stacks, lambda stack: stack.slices[0].series_number):
        shared = list(members)
        for index, stack in enumerate(shared, 1):
            named.append(dataclasses.replace(stack, name=f"{number}.{index}" if len(shared) > 1 else str(number)))
    return named


def grid_through(positions: np.ndarray, orientation: Triple, pixel_mm: Triple, size: tuple[int, int]) -> Grid:
    """The grid of parallel images at these positions, which are in order along their normal."""
    across, down = np.reshape(orientation, (2, 3))
    normal, offsets = np.cross(across, down), positions - positions[0]
    step = offsets[-1] / (len(offsets) - 1)  # not along the normal if the gantry was tilted
    coordinates = offsets @ normal / (step @ normal)
    if np.abs(offsets - np.outer(coordinates, step)).max() > max(pixel_mm):
        raise InputError("The slices shift sideways from one to the next. Export one acquisition.")
    if np.abs(np.cross(offsets[-1], normal)).max() < JITTER_MM:
        step = normal * (step @ normal)
    affine = np.eye(4)
    affine[:3] = np.column_stack([step, down * pixel_mm[0], across * pixel_mm[1], positions[0]])
    is_even = np.abs(coordinates - np.arange(len(offsets))).max() * np.linalg.norm(step) < JITTER_MM
    return Grid((len(offsets), *size), affine, None if is_even else coordinates)


def listing(stacks: Iterable[Stack]) -> str:
    return "; ".join(map(str, stacks))


def _parallel(a: Slice, b: Slice) -> bool:
    return all(abs(x - y) < 2e-3 for x, y in zip(a.orientation + a.pixel_mm, b.orientation + b.pixel_mm))


def _passes(stack: Stack) -> list[Stack]:
    """Split a series that covers the same anatomy more than once.

    One pass may change its acquisition number or time from slab to slab, so an attribute splits
    the series only if the slabs overlap.
    """
    for index in range(len(PASS_TAGS)):
        groups = defaultdict(list)
        for item in stack.slices:
            groups[item.passes[index]].append(item)
        slabs = [Stack(tuple(groups[key])) for key in sorted(groups, key=lambda key: (len(key), key))]
        if 1 < len(slabs) <= 20 and any(_overlap(a, b) for a, b in itertools.combinations(slabs, 2)):
            return [piece for joined in _joined(slabs) for piece in _passes(joined)]
    return [stack]


def _overlap(a: Stack, b: Stack) -> bool:
    shared_mm = min(a.heights_mm[-1], b.heights_mm[-1]) - max(a.heights_mm[0], b.heights_mm[0])
    return bool(shared_mm > 0.5 * min(a.length_mm, b.length_mm) > 0)


def _joined(slabs: list[Stack]) -> list[Stack]:
    """Join each slab to the one before it, where it carries on instead of repeating."""
    passes = [slabs[0]]
    for slab in slabs[1:]:
        if _overlap(passes[-1], slab):
            passes.append(slab)
        else:
            passes[-1] = Stack.of(passes[-1].slices + slab.slices)
    return passes
