"""What the method saw, and the comparison with a reference."""

from __future__ import annotations

import functools
from typing import Any

import qt

from ..logic.logic import LiverRandomWalkLogic as Logic
from ..scene import surfaces
from ..scene.segments import segmentsIn
from .controls import Section, tableText


class ExplainSection(Section):
    def __init__(self, layout: Any, logic: Logic) -> None:
        super().__init__(layout, logic, "What the method saw")
        self.boxes = {
            role: self.tickBox(text, tip, functools.partial(logic.inspecting.showExplanation, role))
            for role, text, tip in (
                ("Probability", "Probability image", "Lay the chance of liver over the slices; white is liver."),
                ("Dome", "Dome", "Mark where the liver rises under the right lung."),
                ("Cage", "Rib cage", "Show the curve through the ribs, in the slices and in 3D."),
            )
        }

    def show(self) -> None:
        self.box.visible = self.logic.seedsNode is not None
        for role, box in self.boxes.items():
            box.enabled = self.logic.seedsNode is not None
            if not self.workspace.worker.busy:
                box.checked = self.logic.inspecting.isShown(role)


class CompareSection(Section):
    def __init__(self, layout: Any, logic: Logic) -> None:
        super().__init__(layout, logic, "Compare")
        tip, noneText = "The segmentation to compare with.", "The result before editing"
        self.reference = self.nodeSelector("Reference:", tip, "vtkMRMLSegmentationNode", noneText)
        self.reference.connect("currentNodeChanged(vtkMRMLNode*)", self.acting())
        self.segment = self.add("Segment:", qt.QComboBox(), "Which part of the reference is the liver.")
        self.choices: list[tuple[str, str]] = []
        tip = "Make a table of metrics, a distance map and its histogram."
        self.compare = self.button("Compare", tip, lambda: logic.inspecting.compare(*self.chosen()))
        self.map = self.tickBox("Show the distance map", "Blue is too small and red too large.", self.onShowMap)
        self.figures = self.label()

    def onShowMap(self, isOn: bool) -> None:
        surfaces.showOnly(self.logic.volume, "Distance" if isOn else None)

    def chosen(self) -> tuple[Any, str]:
        return self.reference.currentNode(), self.choices[self.segment.currentIndex][0] if self.choices else ""

    def show(self) -> None:
        self.box.visible, node = self.logic.resultNode is not None, self.reference.currentNode()
        choices = [("", "The liver and its lesions")]
        choices += [(key, segment.GetName()) for key, segment in (segmentsIn(node) if node else {}).items()]
        if choices != self.choices:
            self.choices = choices
            self.segment.clear()
            self.segment.addItems([name for _, name in choices])
        self.segment.enabled, self.compare.enabled = node is not None, self.logic.resultNode is not None
        table = self.workspace.node("Metrics")
        self.map.enabled, self.map.checked = table is not None, surfaces.isShown(self.logic.volume, "Distance")
        rows = range(table.GetNumberOfRows() if table else 0)
        self.figures.text = tableText((table.GetCellText(n, 0), table.GetCellText(n, 1)) for n in rows)
