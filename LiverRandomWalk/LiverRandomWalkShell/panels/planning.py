"""Volumes and the resection."""

from __future__ import annotations

import html
from typing import Any

from LiverRandomWalkLib.core.errors import LiverRandomWalkError

from ..logic.logic import LiverRandomWalkLogic as Logic
from ..scene import surfaces
from .controls import Section, tableText

_SIDES = {"behind": "Behind the planes", "front": "On the arrows' side"}


class VolumesSection(Section):
    def __init__(self, layout: Any, logic: Logic) -> None:
        super().__init__(layout, logic, "Volumes")
        self.height = self.number("Height:", "For the standard liver volume.", "height_cm", (0, 250), 0, " cm")
        self.weight = self.number("Weight:", "For the standard liver volume.", "weight_kg", (0, 400), 1, " kg")
        self.figures = self.label()
        acceptTip = "Subtract them all. Remove a false one first, with a Liver stroke."
        self.accept = self.button("Accept the lesion candidates", acceptTip, logic.acceptLesions)

    def show(self) -> None:
        if self.isOpen:
            try:
                volumes = self.logic.volumetry()
                self.figures.text, self.accept.enabled = tableText(volumes.rows()), bool(volumes.candidate_ml)
            except LiverRandomWalkError as error:
                self.figures.text, self.accept.enabled = html.escape(str(error)), False


class ResectionSection(Section):
    def __init__(self, layout: Any, logic: Logic) -> None:
        super().__init__(layout, logic, "Resection")
        planning = logic.planning
        self.addPlane = self.button("Add a plane", "Drag its handles. More planes make a wedge.", planning.addPlane)
        self.flip = self.button("Flip the last plane", "Turn it round, for another wedge.", planning.flipLastPlane)
        self.remove = self.button("Remove the last plane", "Delete the newest plane.", planning.removeLastPlane)
        self.keep = self.choice("Stays (blue):", "The side that is left in the patient.", "keep", _SIDES)
        recipientTip = "The weight of the recipient of a living donor's graft, which is the side that goes."
        self.recipient = self.number("Recipient:", recipientTip, "recipient_kg", (0, 400), 1, " kg")
        densityTip = "Grafts weigh 0.9 to 1.0 g for each mL measured."
        self.density = self.number("Graft density:", densityTip, "density_g_ml", (0.69, 1.3), 2, " g/mL")
        self.density.specialValueText = "1.00 g/mL"
        self.figures = self.label()

    def show(self) -> None:
        volume, planes, isCut = self.logic.volume, self.logic.planning.planeNodes, False
        self.addPlane.enabled = self.logic.resultNode is not None
        self.flip.enabled = self.remove.enabled = bool(planes)
        self.figures.text = ""
        if self.isOpen and planes:
            try:
                self.figures.text, isCut = tableText(self.logic.resection().rows()), True
            except LiverRandomWalkError as error:
                self.figures.text = html.escape(str(error))
        if isCut and not surfaces.isShown(volume, "Distance"):
            self.logic.planning.showSides()
        elif surfaces.isShown(volume, "Sides"):
            surfaces.showOnly(volume, None)
