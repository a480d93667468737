"""Moving the borders between segments."""

from __future__ import annotations

from typing import Any

import numpy as np

from LiverRandomWalkLib.analysis.parts import Figures
from LiverRandomWalkLib.case.preview import PartsPreview
from LiverRandomWalkLib.core.border import Border
from LiverRandomWalkLib.core.errors import InputError
from LiverRandomWalkLib.core.structures import LIVER, SEGMENTS
from LiverRandomWalkLib.structures.segments import DIVISIONS

from ..scene import handles, results, roles
from ..scene.frames import Frame
from ..worker import Job
from .planning import Planning
from .segmenting import Segmenting
from .workspace import Workspace


class Borders:
    def __init__(self, workspace: Workspace, segmenting: Segmenting, planning: Planning) -> None:
        self.workspace, self.segmenting, self.planning = workspace, segmenting, planning
        self._asked: object = None  # the borders that the last update was started for

    def current(self) -> dict[str, Border]:
        """The result's borders, through the handles as they lie now. Empty without segments."""
        if self.workspace.node(results.RESULT) is None:
            return {}
        pins = self.segmenting.pins()
        return {own.key: own.pinned(pins.get(own.key, own.pins)) for own in self.workspace.snapshot().record.borders}

    def show(self, key: str | None) -> Any:
        """Show the surface and the handles of one border, or of none. Gives the handles' node."""
        volume, border, shown = self.workspace.volume, self.current().get(key or ""), None
        if border is not None:
            frame, shown = Frame(volume), handles.nodesOf(volume).get(border.key)
            if not self.workspace.isDragging:
                shown = handles.place(frame, border, DIVISIONS[border.key].name)
            drawn = border, frame.key, self.workspace.node(handles.SURFACE_ROLE)
            self.workspace.cached("border", drawn, lambda: handles.drawSurface(frame, border))
        for ownKey, node in handles.nodesOf(volume).items():
            if ownKey in DIVISIONS:
                node.SetDisplayVisibility(node is shown)
        for model in roles.findAll(volume, handles.SURFACE_ROLE):
            model.SetDisplayVisibility(border is not None)
        return shown

    def pin(self, key: str, points: Any) -> Job[Any]:
        """Make a border pass through these points (LPS, mm) instead of its earlier pins. None resets it."""
        if key not in self.current():
            raise InputError(f"There is no border '{key}'. With segments, there are: {', '.join(DIVISIONS)}.")
        border = self.current()[key].pinned(np.reshape([] if points is None else points, (-1, 3)))
        handles.place(Frame(self.workspace.volume), border, DIVISIONS[key].name)
        return self._update()

    def keepUp(self) -> None:
        """Redraw the segments once a handle has been let go."""
        if self.isBehind() and not self.workspace.isDragging and self._asked != self.current():
            self._update()

    def isBehind(self) -> bool:
        """Whether a handle has moved since the segments were drawn."""
        borders = tuple(self.current().values())
        return bool(borders) and borders != self.workspace.snapshot().record.borders

    def figures(self) -> Figures | None:
        """Those of the segments, sections and halves. They follow the handles at once."""
        exact, result = self.planning.volumetry().parts, self.workspace.snapshot().result
        if exact is None or not result.borders:
            return exact
        preview = self.workspace.cached("preview", result, lambda: PartsPreview(result, exact))
        return preview.figures(self.current()) if self.isBehind() else exact

    def setChecked(self, isChecked: bool = True) -> None:
        """Say that the borders have been checked. Moving one takes that back."""
        snapshot = self.workspace.snapshot()
        results.storeRecord(snapshot.node, snapshot.record.with_segments_checked(isChecked))
        self.workspace.notify()

    def showSegments(self, isOn: bool) -> None:
        """In 3D, show the segments in their colours instead of the see-through liver."""
        display = self.workspace.node(results.RESULT).GetDisplayNode()
        for structure in (LIVER, *SEGMENTS):
            display.SetSegmentVisibility3D(structure.segment_id, isOn != (structure == LIVER))

    def areSegmentsShown(self) -> bool:
        return not self.workspace.node(results.RESULT).GetDisplayNode().GetSegmentVisibility3D(LIVER.segment_id)

    def _update(self) -> Job[Any]:
        self._asked = self.current()
        return self.segmenting.update()
