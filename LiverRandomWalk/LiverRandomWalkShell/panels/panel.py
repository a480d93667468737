"""The whole panel: its sections, and the events that make them refresh. While hidden it leaves the scene alone."""

from __future__ import annotations

import contextlib
import functools
import time
from collections.abc import Iterator
from typing import Any

import qt
import slicer
import vtk

from LiverRandomWalkLib.core.errors import LiverRandomWalkError
from LiverRandomWalkLib.core.result import DEFINITION, DISCLAIMER

from ..logic.logic import LiverRandomWalkLogic
from ..scene import handles
from .borders import SegmentsSection
from .controls import Section
from .files import ExportSection
from .inspecting import CompareSection, ExplainSection
from .planning import PlanSection, VolumesSection
from .review import ApprovalSection, BatchSection
from .segmenting import CorrectSection, MainSection, SettingsSection

#: One stroke fires several events; they are taken together.
_SETTLE_MS = 15
#: After working for this long, the panel lets Slicer handle its events.
_LONGEST_STEP_SECONDS = 0.04


class Panel:
    def __init__(self, layout: Any) -> None:
        self.logic = logic = LiverRandomWalkLogic()
        self.main = MainSection(layout, logic, beforeSegmenting=lambda: self.settings.takeModel())
        self.correct = CorrectSection(layout, logic)
        self.lesions, self.volumes = self.correct.lesions, VolumesSection(layout, logic)
        self.segments, self.resection = SegmentsSection(self.volumes, logic), PlanSection(layout, logic)
        self.export = ExportSection(layout, logic, lambda: self.compare.chosen())
        self.approval = ApprovalSection(self.export, logic)
        layout.addSpacing(12)
        self.batch, self.settings = BatchSection(layout, logic), SettingsSection(layout, logic)
        self.explain, self.compare = ExplainSection(layout, logic), CompareSection(layout, logic)
        self.sections = [value for value in vars(self).values() if isinstance(value, Section)]
        Section(layout, logic).label(f"<small>{DEFINITION} {DISCLAIMER}</small>")
        layout.addStretch(1)

        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.interval = _SETTLE_MS
        self._timer.connect("timeout()", self.refresh)
        self._row: Any = None
        self._observed: dict[tuple[Any, int], int] = {}

    def enter(self) -> None:
        self.logic.workspace.listeners[:] = [self.schedule]
        self.logic.workspace.worker.warmUp()
        self.refresh()

    def exit(self) -> None:
        self.logic.workspace.listeners.clear()
        self.correct.detach()
        self.logic.workspace.isDragging = False
        self._observe([])
        self._timer.stop()

    def schedule(self, *_: Any) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def refresh(self) -> None:
        scene, workspace = slicer.mrmlScene, self.logic.workspace
        changes = scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent
        events = [(scene, event) for event in changes]
        if scene.IsBatchProcessing():  # closing or loading; its end schedules another refresh
            self._observe(events)
            return
        if workspace.volume is None:
            scans = [node for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode") if _isScan(node)]
            workspace.setVolume(scans[-1] if scans else None)
        events.append((workspace.parameterNode(), vtk.vtkCommand.ModifiedEvent))
        try:
            self._observe(events + self._nodeEvents())
            self.logic.segmenting.keepUp()
            if not self._isReady():
                return
        except LiverRandomWalkError as error:
            self._observe(events)
            workspace.worker.error = str(error)
            self.main.refresh()
            return
        with contextlib.suppress(LiverRandomWalkError):  # the main section shows it
            self.logic.history.note()
        if self.logic.review.row is not self._row:  # a row opens ready to paint and to approve
            self._row = self.logic.review.row
            if self._row is not None:
                self.correct.box.collapsed = self.export.box.collapsed = False
        for section in self.sections:
            section.refresh()
        with contextlib.suppress(LiverRandomWalkError):  # the main section shows it
            self._observe(events + self._nodeEvents())  # a section may have made handles
            self.logic.borders.keepUp()
            self.logic.segmenting.getAhead()

    def _isReady(self) -> bool:
        """Whether the sections can be shown without a long wait. If not, another refresh will come."""
        isChecking = self.logic.segmenting.isChecking()
        for section in self.sections[1:]:
            section.box.enabled = not isChecking  # their figures are of the result before the edit
        if isChecking:
            self.main.showChecking()
            return False
        if self.logic.resultNode is not None:
            workspace, start = self.logic.workspace, time.monotonic()
            needs = workspace.snapshot(), self.volumes.isOpen, self.resection.isOpen, bool(self.logic.planning.plan())
            for _ in workspace.cached("preparations", needs, lambda: self._preparations(*needs[1:])):
                if time.monotonic() - start > _LONGEST_STEP_SECONDS:
                    self.schedule()
                    return False
        return True

    def _preparations(self, showsVolumes: bool, showsPlan: bool, hasPlan: bool) -> Iterator[object]:
        with contextlib.suppress(LiverRandomWalkError):  # a section shows it
            if showsVolumes:
                yield self.logic.volumetry()
            if hasPlan:
                yield from self.logic.planning.preparations(showsPlan)

    def _onEvent(self, caller: Any, event: Any, kind: int) -> None:
        markups = slicer.vtkMRMLMarkupsNode
        if kind in (markups.PointStartInteractionEvent, markups.PointEndInteractionEvent):
            self.logic.workspace.isDragging = kind == markups.PointStartInteractionEvent
        self.schedule()

    def _nodeEvents(self) -> list[tuple[Any, int]]:
        logic, segmentation = self.logic, slicer.vtkSegmentation
        edited = (segmentation.SourceRepresentationModified, segmentation.SegmentRemoved, segmentation.SegmentModified)
        moved = (slicer.vtkMRMLMarkupsNode.PointModifiedEvent, vtk.vtkCommand.ModifiedEvent)
        pairs = [(node, event) for node in (logic.seedsNode, logic.resultNode) for event in edited]
        pairs += [(node, event) for node in logic.planning.planeNodes for event in moved]
        markups = slicer.vtkMRMLMarkupsNode
        dragged = [markups.PointStartInteractionEvent, markups.PointEndInteractionEvent, markups.PointModifiedEvent]
        dragged += [markups.PointPositionDefinedEvent, markups.PointRemovedEvent]
        pairs += [(node, event) for node in handles.nodesOf(logic.volume).values() for event in dragged]
        pairs.append((logic.volume, slicer.vtkMRMLTransformableNode.TransformModifiedEvent))
        return [pair for pair in pairs if pair[0] is not None]

    def _observe(self, pairs: list[tuple[Any, int]]) -> None:
        for pair in set(self._observed) - set(pairs):
            pair[0].RemoveObserver(self._observed.pop(pair))
        for subject, event in set(pairs) - set(self._observed):
            self._observed[subject, event] = subject.AddObserver(event, functools.partial(self._onEvent, kind=event))


def _isScan(node: Any) -> bool:
    return node.GetClassName() == "vtkMRMLScalarVolumeNode" and not node.GetHideFromEditors()
