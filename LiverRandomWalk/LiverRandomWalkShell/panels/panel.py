"""The whole panel: its sections, and the events that make them refresh."""

from __future__ import annotations

from typing import Any

import qt
import slicer
import vtk

from LiverRandomWalkLib.core.errors import LiverRandomWalkError
from LiverRandomWalkLib.core.result import DEFINITION, DISCLAIMER

from ..scene import roles
from .controls import Section
from .correct import CorrectSection
from .files import BatchSection, ExportSection
from .inspect import CompareSection, ExplainSection
from .main import MainSection, SettingsSection
from .plan import ResectionSection, VolumesSection

#: One stroke fires several events; they are taken together.
_SETTLE_MS = 15


class Panel:
    def __init__(self, layout: Any, logic: Any) -> None:
        self.logic = logic
        self.main = MainSection(layout, logic)
        self.settings = SettingsSection(layout, logic)
        self.correct = CorrectSection(layout, logic)
        self.volumes = VolumesSection(layout, logic)
        self.resection = ResectionSection(layout, logic)
        self.explain = ExplainSection(layout, logic)
        self.compare = CompareSection(layout, logic)
        self.export = ExportSection(layout, logic, self.compare.chosen)
        self.batch = BatchSection(layout, logic)
        self.sections = [value for value in vars(self).values() if isinstance(value, Section)]
        Section(layout, logic).label(f"<small>{DEFINITION} {DISCLAIMER}</small>")
        layout.addStretch(1)

        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.interval = _SETTLE_MS
        self._timer.connect("timeout()", self.refresh)
        self._observed: dict[tuple[Any, int], int] = {}
        logic.listeners.append(self.schedule)
        self.refresh()

    def enter(self) -> None:
        self.correct.entered = True
        self.logic.prepare()
        self.refresh()

    def exit(self) -> None:
        self.correct.entered = False
        self.correct.refresh()

    def cleanup(self) -> None:
        self.exit()
        self.logic.listeners.remove(self.schedule)
        self._timer.stop()
        self._observe([])

    def schedule(self, *_: Any) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def refresh(self) -> None:
        scene, logic = slicer.mrmlScene, self.logic
        if scene.IsBatchProcessing():  # closing or loading; its end schedules another refresh
            return
        if logic.volume is None:
            scans = [node for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode") if _isScan(node)]
            logic.setVolume(scans[-1] if scans else None)
        events = [
            (scene, event) for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent)
        ]
        events.append((logic.getParameterNode(), vtk.vtkCommand.ModifiedEvent))
        try:
            self._observe(events + self._nodeEvents())
            logic.keepUp()
        except LiverRandomWalkError as error:
            self._observe(events)
            logic.worker.error = str(error)
            self.main.refresh()
            return
        for section in self.sections:
            section.refresh()

    def _nodeEvents(self) -> list[tuple[Any, int]]:
        logic, segmentation = self.logic, slicer.vtkSegmentation
        edited = (segmentation.SourceRepresentationModified, segmentation.SegmentRemoved, segmentation.SegmentModified)
        moved = (slicer.vtkMRMLMarkupsNode.PointModifiedEvent, vtk.vtkCommand.ModifiedEvent)
        pairs = [(node, event) for node in (logic.seedsNode, logic.resultNode) for event in edited]
        pairs += [(node, event) for node in logic.planeNodes for event in moved]
        pairs.append((logic.volume, slicer.vtkMRMLTransformableNode.TransformModifiedEvent))
        return [pair for pair in pairs if pair[0] is not None]

    def _observe(self, pairs: list[tuple[Any, int]]) -> None:
        for pair in set(self._observed) - set(pairs):
            pair[0].RemoveObserver(self._observed.pop(pair))
        for subject, event in set(pairs) - set(self._observed):
            self._observed[subject, event] = subject.AddObserver(event, self.schedule)


def _isScan(node: Any) -> bool:
    return (
        node.GetClassName() == "vtkMRMLScalarVolumeNode"
        and not node.GetHideFromEditors()
        and not node.GetAttribute(roles.ROLE)
    )
