"""The table of lesions."""

from __future__ import annotations

from typing import Any

from LiverRandomWalkLib.analysis.lesions import HEADER, cells_of
from LiverRandomWalkLib.core.errors import LiverRandomWalkError
from LiverRandomWalkLib.core.result import Record

from ..logic.logic import LiverRandomWalkLogic as Logic
from ..scene import views
from ..scene.frames import Frame
from .controls import Link, Section, tableText


class LesionsSection(Section):
    def __init__(self, within: Section, logic: Logic) -> None:
        super().__init__(within, logic)
        self.table = self.linkLabel(self.onLink)
        self.accept = self.button("Accept all candidates", "Count them as lesions.", logic.lesions.accept)
        tip = "You have looked, and there are none. It rejects every candidate."
        self.none = self.tickBox("No lesions, confirmed", tip, logic.lesions.confirmNone)

    def onLink(self, action: str, number: int) -> None:
        lesions, record = self.logic.lesions, self.workspace.snapshot().record
        if action == "show":
            (lesion,) = (own for own in (*(record.lesions or ()), *record.rejected) if own.number == number)
            views.jumpTo(Frame(self.logic.volume), lesion.point)
        elif action == "restore":
            lesions.restore(number)
        else:
            {"accept": lesions.accept, "reject": lesions.reject}[action]([number])

    def show(self) -> None:
        record = self._record() if self.isOpen else None
        self.table.visible = self.none.visible = record is not None
        self.accept.visible = record is not None and record.has_candidates
        if record is None:
            return
        self.none.checked = record.no_lesions
        self.none.visible = all(lesion.candidate for lesion in record.lesions or ())
        rows: list[list[Any]] = []
        for lesion in record.lesions or ():
            number, *facts, state = cells_of(lesion)
            accept = Link("accept", "accept", lesion.number) if lesion.candidate else state
            rows.append([Link(number, "show", lesion.number), *facts, accept, Link("reject", "reject", lesion.number)])
        canRestore = {lesion.number for lesion in self.logic.segmenting.rejected()}
        for lesion in record.rejected:
            number, *facts, _ = cells_of(lesion)
            restore = Link("restore", "restore", lesion.number) if lesion.number in canRestore else ""
            rows.append([Link(number, "show", lesion.number), *facts, "rejected", restore])
        nothing = "No lesions are marked. Paint any that you see."
        self.table.text = f"<b>Lesions</b>{tableText([[*HEADER[:-1], '', ''], *rows])}" if rows else nothing

    def _record(self) -> Record | None:
        try:
            return self.workspace.snapshot().record
        except LiverRandomWalkError:
            return None  # the top of the panel says why
