"""Undo and redo for the plan and for decisions on lesions."""

from __future__ import annotations

import dataclasses
import time
from typing import Any

from LiverRandomWalkLib.core.plan import Plan

from ..scene import results
from ..worker import Job
from .lesions import Decisions, Lesions
from .planning import Planning
from .workspace import Workspace

#: Moves of a plane that follow each other within this time are one drag.
_ONE_DRAG_SECONDS = 0.6


class History:
    """The states of the current volume, as `note` has seen them."""

    def __init__(self, workspace: Workspace, planning: Planning, lesions: Lesions) -> None:
        self.workspace, self.planning, self.lesions = workspace, planning, lesions
        self._volume: Any = None
        self._states: list[tuple[Plan, Decisions]] = []
        self._at, self._movedAt = 0, float("-inf")

    @property
    def canUndo(self) -> bool:
        return self._at > 0

    @property
    def canRedo(self) -> bool:
        return self._at < len(self._states) - 1

    def note(self) -> None:
        """Make a step of whatever has changed since the last call."""
        if self.workspace.volume is not self._volume or self.workspace.node(results.RESULT) is None:
            self._volume, self._states, self._at = self.workspace.volume, [], 0
        if self.workspace.node(results.RESULT) is None or self.workspace.worker.busy:
            return
        state = self._state()
        if not self._states:
            self._states = [state]
        elif state != self._states[self._at]:
            (plan, decisions), earlier = state, self._states[self._at]
            isMove = len(plan.planes) == len(earlier[0].planes)
            isMove = isMove and (dataclasses.replace(plan, planes=earlier[0].planes), decisions) == earlier
            goesOn = isMove and time.monotonic() - self._movedAt < _ONE_DRAG_SECONDS
            if not goesOn:
                self._at += 1
            self._states[self._at :] = [state]
            self._movedAt = time.monotonic() if isMove else float("-inf")

    def undo(self) -> Job[Any] | None:
        self.note()
        return self._go(-1) if self.canUndo else None

    def redo(self) -> Job[Any] | None:
        self.note()
        return self._go(1) if self.canRedo else None

    def _state(self) -> tuple[Plan, Decisions]:
        """The plan is rounded, so that placing its planes again is no change."""
        return Plan.from_summary(self.planning.plan().summary()), self.lesions.decisions()

    def _go(self, steps: int) -> Job[Any] | None:
        self._at, self._movedAt = self._at + steps, float("-inf")
        plan, decisions = self._states[self._at]
        self.planning.setPlan(plan)
        return self.lesions.decide(decisions)
