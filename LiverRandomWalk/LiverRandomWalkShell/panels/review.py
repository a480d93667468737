"""Sign-off, and batches."""

from __future__ import annotations

from typing import Any

import ctk
import qt

from ..logic.logic import LiverRandomWalkLogic as Logic
from .controls import Section


class ApprovalSection(Section):
    def __init__(self, within: Section, logic: Logic) -> None:
        super().__init__(within, logic)
        # The name is not saved with the scene, or the next person to open it would approve as this one.
        self.reviewer = self.add("Reviewer:", qt.QLineEdit(), "Your name, which is recorded with the date.")
        self.reviewer.connect("textChanged(QString)", self.acting())
        tip = "Record your approval of the result and its plan. A later change voids it."
        self.approve = self.button("Approve", tip, self.onApprove)

    def onApprove(self) -> None:
        review = self.logic.review
        (review.approve if review.row is None else review.approveSaveAndNext)(self.reviewer.text)

    def show(self) -> None:
        self.approve.text = "Approve" if self.logic.review.row is None else "Approve, save and next"
        self.approve.enabled = bool(self.reviewer.text.strip()) and not self.workspace.worker.busy


class BatchSection(Section):
    def __init__(self, layout: Any, logic: Logic) -> None:
        super().__init__(layout, logic, "Batch")
        folders = ctk.ctkPathLineEdit.Dirs
        self.source = self.path("Scans:", "A folder of scans at any depth, or the typed path of a CSV table.", folders)
        self.output = self.path("Results:", "The folder for the masks, results.csv and a page of thumbnails.", folders)
        self.start, self.stop = self.buttons(
            ("Start or resume", "Segment what is missing, then list every row.", self.onStart),
            ("Stop", "Finished rows are kept.", logic.review.worker.cancel),
            columns=2,
        )
        self.progress = self.label()
        self.progress.textFormat = qt.Qt.PlainText
        self.list = self.add("", qt.QListWidget(), "The rows, with failed and review first.")
        self.open = self.button("Open the selected row", "Load its scan and mask for review.", self.onOpen)
        self.rows: list[dict[str, Any]] = []
        self._opened: dict[str, Any] | None = None  # the row that the list last followed

    def onStart(self) -> None:
        self.logic.review.batch(self.source.currentPath, self.output.currentPath)

    def onOpen(self) -> None:
        if self.list.currentRow >= 0:
            self.logic.review.openRow(self.rows[self.list.currentRow])

    def show(self) -> None:
        worker, rows = self.logic.review.worker, self.logic.review.inOrder()
        self.start.enabled, self.stop.enabled = not worker.busy, worker.busy
        self.progress.text = worker.stage if worker.busy else worker.error
        if rows != self.rows:
            self.rows = rows
            self.list.clear()
            self.list.addItems([_line(row) for row in rows])
            self.list.currentRow, self._opened = 0, None
        if self.logic.review.row is not self._opened:
            self._opened, masks = self.logic.review.row, [row["mask"] for row in rows]
            if self._opened is not None and self._opened["mask"] in masks:
                self.list.currentRow = masks.index(self._opened["mask"])
        self.list.visible = self.open.visible = bool(rows)


def _line(row: dict[str, Any]) -> str:
    state = f"{row['status']}, approved" if row.get("approved_by") else row["status"]
    return f"{state}: {row['id'] or row['input']}  {row['reasons']}"
