"""Volumes and the resection."""

from __future__ import annotations

from typing import Any

import slicer

from .controls import Section, figuresText

_SIDES = {"behind": "Behind the planes", "front": "In front of every plane (the arrows' side)"}


class VolumesSection(Section):
    def __init__(self, layout: Any, logic: Any) -> None:
        super().__init__(layout, logic, "Volumes")
        self.height = self.number(
            "Height:", "The patient's height, for the standard liver volume.", "height_cm", (0, 250), 0, " cm"
        )
        self.weight = self.number(
            "Weight:", "The patient's weight, for the standard liver volume.", "weight_kg", (0, 400), 1, " kg"
        )
        self.figures = self.label()
        self.accept = self.button(
            "Accept the lesion candidates",
            "Subtract them all. Remove a false one first, with a Liver stroke.",
            logic.acceptLesions,
        )

    def show(self) -> None:
        self.showNumber(self.height, "height_cm")
        self.showNumber(self.weight, "weight_kg")
        if self.isOpen:
            self.accept.enabled = False
            self.figures.text = figuresText(self._rows)

    def _rows(self) -> list[tuple[str, str]]:
        volumes = self.logic.volumetry()
        self.accept.enabled = bool(volumes.candidate_ml)
        return volumes.rows()


class ResectionSection(Section):
    def __init__(self, layout: Any, logic: Any) -> None:
        super().__init__(layout, logic, "Resection")
        self.addPlane = self.button(
            "Add a plane", "Drag its handles in any view. Further planes make a wedge or a sector.", logic.addPlane
        )
        self.flip = self.button(
            "Flip the last plane",
            "Turn its arrow round, to choose another wedge.",
            lambda: logic.flipPlane(logic.planeNodes[-1]),
        )
        self.remove = self.button(
            "Remove the last plane",
            "Delete the plane that was added last.",
            lambda: slicer.mrmlScene.RemoveNode(logic.planeNodes[-1]),
        )
        self.keep = self.choice("Stays (blue):", "The side that is left in the patient.", "keep", _SIDES)
        self.recipient = self.number(
            "Recipient's weight:",
            "For a living donor: the side that goes is the graft.",
            "recipient_kg",
            (0, 400),
            1,
            " kg",
        )
        self.density = self.number(
            "Graft density:",
            "Grafts weigh 0.9 to 1.0 g for each mL measured.",
            "density_g_ml",
            (0.69, 1.3),
            2,
            " g/mL",
            "1.00 g/mL",
        )
        self.figures = self.label()

    def onCollapsed(self, collapsed: bool) -> None:
        if collapsed and self.logic.isShown("Sides"):
            self.logic.showModel(None)
        super().onCollapsed(collapsed)

    def show(self) -> None:
        planes, keep = self.logic.planeNodes, self.logic.setting("keep")
        self.addPlane.enabled = self.logic.resultNode is not None
        self.flip.enabled = self.remove.enabled = bool(planes)
        self.keep.currentIndex = list(_SIDES).index(keep) if keep in _SIDES else -1
        self.showNumber(self.recipient, "recipient_kg")
        self.showNumber(self.density, "density_g_ml")
        if self.isOpen:
            self.coloured = False
            self.figures.text = figuresText(self._rows) if planes else ""
            if not self.coloured and self.logic.isShown("Sides"):
                self.logic.showModel(None)

    def _rows(self) -> list[tuple[str, str]]:
        resection = self.logic.resection()
        if not self.logic.isShown("Distance"):
            self.logic.showSides(resection)
            self.coloured = True
        return resection.rows()
