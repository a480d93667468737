"""Volumes, and the plan."""

from __future__ import annotations

import functools
import html
from typing import Any

import qt
import slicer

from LiverRandomWalkLib.analysis.resection import Resection
from LiverRandomWalkLib.core.errors import LiverRandomWalkError
from LiverRandomWalkLib.core.operations import LIVERS, OPERATIONS, ROMAN, USUAL_MARGIN_MM, WIDEST_MARGIN_MM
from LiverRandomWalkLib.core.plan import Plan

from ..logic.logic import LiverRandomWalkLogic as Logic
from ..scene import plans, surfaces
from .controls import Link, Section, askFile, statusText, tableText


class VolumesSection(Section):
    def __init__(self, layout: Any, logic: Logic) -> None:
        super().__init__(layout, logic, "3. Anatomy")
        self.figures = self.label()

    def show(self) -> None:
        self.box.visible = self.logic.resultNode is not None
        if self.isOpen:
            try:
                self.figures.text = tableText(self.logic.volumetry().rows())
            except LiverRandomWalkError as error:
                self.figures.text = html.escape(str(error))


class PlanSection(Section):
    def __init__(self, layout: Any, logic: Logic) -> None:
        super().__init__(layout, logic, "4. Plan")
        self._addChoices()
        self.figures = self.linkLabel(self.onWedge)
        self.margin = self.add(
            "Wedge margin:", qt.QDoubleSpinBox(), "The tissue that a new wedge takes around its lesion."
        )
        self.margin.decimals, self.margin.suffix = 0, " mm"
        self.margin.setRange(0, WIDEST_MARGIN_MM)
        self.margin.value = USUAL_MARGIN_MM
        self._addPatient()
        self._addPlanes()
        self.undo, self.redo, self.clear, self.save, self.load = self.buttons(
            ("Undo", "Take back the last change of the plan, or decision on a lesion.", logic.history.undo),
            ("Redo", "Make it again.", logic.history.redo),
            ("Clear", "Remove nothing.", lambda: logic.planning.setPlan(Plan(liver=self.workspace.setting("liver")))),
            ("Save...", "Save the plan for the command line's --plan.", self.onSave),
            ("Load...", "Take the plan from a file.", self.onLoad),
            columns=3,
        )

    def _addChoices(self) -> None:
        buttons = [
            (_shortName(own.name), own.name, functools.partial(self.onOperation, own.segments))
            for own in OPERATIONS.values()
        ]
        self.operations = dict(zip(OPERATIONS, self.buttons(*buttons, columns=2)))
        ticks = [(roman, f"Remove segment {roman}.", self.onSegments) for roman in ROMAN]
        self.segments = self.buttons(*ticks, columns=len(ticks))
        for button in (*self.operations.values(), *self.segments):
            button.checkable, button.minimumWidth = True, 30

    def _addPatient(self) -> None:
        kinds = {"": "not chosen", **{key: f"{own.name}: {own.minimum_percent:g} %" for key, own in LIVERS.items()}}
        self.liver = self.choice("Liver:", "It sets the smallest remnant.", "liver", kinds)
        self.height = self.number("Height:", "For the standard liver volume.", "height_cm", (0, 250), 0, " cm")
        self.weight = self.number("Weight:", "For the standard liver volume.", "weight_kg", (0, 400), 1, " kg")
        tip = "The weight of the recipient of the graft, which is the part that goes."
        self.recipient = self.number("Recipient:", tip, "recipient_kg", (0, 400), 1, " kg")
        tip = "Grafts weigh 0.9 to 1.0 g for each mL measured."
        self.density = self.number("Graft density:", tip, "density_g_ml", (0.69, 1.3), 2, " g/mL")
        self.density.specialValueText = "1.00 g/mL"

    def _addPlanes(self) -> None:
        planning = self.logic.planning
        self.addPlane = self.button("Add a plane", "Drag its handles in any view.", planning.addPlane)
        self.bend, self.flip, self.remove = self.buttons(
            ("Bend it", "Give the last plane handles that bend it.", planning.bendLastPlane),
            ("Flip it", "Turn the last plane round, to cut another corner out between two.", planning.flipLastPlane),
            ("Remove it", "Delete the last plane.", planning.removeLastPlane),
            columns=3,
        )
        self.keep = self.choice(
            "Stays (blue):", "The side that is left in the patient.", "keep", {"behind": "", "front": ""}
        )

    def onOperation(self, segments: tuple[int, ...]) -> None:
        self.workspace.configure(remove=() if self.logic.planning.plan().remove == segments else segments)

    def onSegments(self) -> None:
        self.workspace.configure(remove=[number for number, button in enumerate(self.segments, 1) if button.checked])

    def onWedge(self, action: str, number: int) -> None:
        self.logic.planning.setWedge(number, self.margin.value if action == "add" else None)

    def onSave(self) -> None:
        path = askFile("Save the plan", {".json": "Plan"})
        if path:
            self.logic.savePlan(path, overwrite=True)

    def onLoad(self) -> None:
        path = qt.QFileDialog.getOpenFileName(slicer.util.mainWindow(), "Load a plan", "", "Plan (*.json)")
        if path:
            self.logic.loadPlan(path)

    def show(self) -> None:
        logic, resection = self.logic, None
        self.box.visible = logic.resultNode is not None
        logic.planning.showSheets(self.isOpen)
        if self.isOpen and logic.resultNode is not None:
            try:
                plan = logic.planning.plan()
                self._showControls(plan)
                resection = logic.resection() if plan else None
                self.figures.text = self._text(plan, resection)
            except LiverRandomWalkError as error:
                self.figures.text = html.escape(str(error))
        if resection and not surfaces.isShown(logic.volume, "Distance"):
            logic.planning.showSides()
        elif surfaces.isShown(logic.volume, plans.SIDES):
            surfaces.showOnly(logic.volume, None)

    def _showControls(self, plan: Plan) -> None:
        for key, button in self.operations.items():
            button.checked = OPERATIONS[key].segments == plan.remove
        for number, button in enumerate(self.segments, 1):
            button.checked = number in plan.remove
        self.undo.enabled, self.redo.enabled = self.logic.history.canUndo, self.logic.history.canRedo
        self.clear.enabled = self.save.enabled = bool(plan)
        self.bend.visible = self.flip.visible = self.remove.visible = bool(plan.planes)
        isDonor = plan.liver == "donor" or bool(self.workspace.setting("recipient_kg"))
        hasLesions = bool(self.workspace.snapshot().record.lesions)
        for control, isShown in ((self.recipient, isDonor), (self.density, isDonor), (self.margin, hasLesions)):
            self.showRow(control, isShown)
        self.showRow(self.keep, bool(plan.planes))
        if plan.planes:
            names = self.logic.planning.sideNames()
            for index, side in enumerate(("behind", "front")):
                self.keep.setItemText(index, f"the {names[side]} side")
            self.keep.currentIndex = int(plan.keep in ("front", names["front"]))

    def _text(self, plan: Plan, resection: Resection | None) -> str:
        fates = {own.number: str(own) for own in resection.lesions} if resection else {}
        rows: list[list[str | Link]] = []
        for lesion in self.workspace.snapshot().record.lesions or ():
            number = lesion.number
            link = Link("no wedge", "drop", number) if number in dict(plan.wedges) else Link("wedge", "add", number)
            rows.append([f"{'Candidate' if lesion.candidate else 'Lesion'} {number}", fates.get(number, ""), link])
        if resection is None:
            return f"Choose an operation or some segments, cut a wedge, or add a plane.{tableText(rows)}"
        lines = [f"<b>{html.escape(resection.operation)}</b>", statusText(resection.status, resection.reasons)]
        notes = html.escape(" ".join(resection.notes))
        return f"{'<br>'.join(lines)}{tableText(resection.rows())}{tableText(rows)}<small>{notes}</small>"


def _shortName(operation: str) -> str:
    """At most two words, to fit half the panel."""
    return " ".join(operation.split()[:2])
