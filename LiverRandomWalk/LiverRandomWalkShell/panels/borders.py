"""The segments: their figures, and their borders."""

from __future__ import annotations

import html

import qt

from LiverRandomWalkLib.analysis.parts import HEADER, rows_of
from LiverRandomWalkLib.core.errors import LiverRandomWalkError
from LiverRandomWalkLib.structures.segments import DIVISIONS

from ..logic.logic import LiverRandomWalkLogic as Logic
from .controls import Section, tableText

_KEYS = ["right_left", *(key for key in DIVISIONS if key not in ("right_left", "caudate")), "caudate"]


class SegmentsSection(Section):
    def __init__(self, within: Section, logic: Logic) -> None:
        super().__init__(within, logic)
        self.label(
            "<b>Segments.</b> Drag a handle in any view. One drag moves the whole border; more tilt and bend it."
        )
        self.border = self.add("Border:", qt.QComboBox(), "The border whose handles are shown.")
        self.border.addItems([DIVISIONS[key].name for key in _KEYS])
        self.border.connect("currentIndexChanged(int)", self.acting())
        self.reset = self.button("Reset this border", "Undo its drags.", lambda: logic.borders.pin(self.key, None))
        tip = "Instead of the see-through liver."
        self.colours = self.tickBox("Colour the segments in 3D", tip, logic.borders.showSegments)
        tip = "Until then their volumes are called an estimate."
        self.checked = self.tickBox("I have checked the borders", tip, logic.borders.setChecked)
        self.figures = self.label()

    @property
    def key(self) -> str:
        return _KEYS[self.border.currentIndex]

    def show(self) -> None:
        borders = self.logic.borders
        try:
            borders.show(self.key if self.isOpen else None)
            figures = borders.figures() if self.isOpen and self.logic.resultNode is not None else None
        except LiverRandomWalkError:
            figures = None  # the top of the panel says why
        self.colours.enabled = figures is not None
        self.checked.enabled = figures is not None and not borders.isBehind()
        self.border.enabled = self.reset.enabled = figures is not None and bool(borders.current())
        self.figures.text = "There are no segments yet. <i>Segment liver</i> finds them, unless they are switched off."
        if figures is not None:
            volumes = self.logic.volumetry()
            self.colours.checked, self.checked.checked = borders.areSegmentsShown(), volumes.segments_checked
            self.figures.text = f"{tableText([HEADER, *rows_of(figures)])}<i>{html.escape(volumes.parts_note)}</i>"
