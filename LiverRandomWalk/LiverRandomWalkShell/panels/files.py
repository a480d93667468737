"""The report, exports and batches."""

from __future__ import annotations

from typing import Any, Callable

import ctk
import qt
import slicer

from LiverRandomWalkLib.core.result import ATTENTION_ORDER

from ..logic.logic import LiverRandomWalkLogic as Logic
from ..worker import Job
from .controls import Section, askFile

_EXPORTS = (
    ("Slicer segmentation", ".seg.nrrd", None),
    ("NIfTI label image", ".nii.gz", None),
    ("STL surface", ".stl", None),
    ("DICOM SEG", ".dcm", "seg"),
    ("DICOM RTSTRUCT", ".dcm", "rtstruct"),
)


class ExportSection(Section):
    def __init__(self, layout: Any, logic: Logic, reference: Callable[[], tuple[Any, str]]) -> None:
        super().__init__(layout, logic, "Report and export")
        self.reference = reference
        self.job: Job[str] | None = None
        self.case = self.add("Case label:", qt.QLineEdit(), "The report's title. Nothing else in it names the patient.")
        self.case.connect("textEdited(QString)", self.setter("case", lambda: self.case.text))
        self.bind("case", self.showCase)
        self.report = self.button("Save the report...", "One page, with any resection and reference.", self.onReport)
        self.format = self.add("Format:", qt.QComboBox(), "The DICOM formats refer to the CT's own series.")
        self.format.addItems([name for name, _, _ in _EXPORTS])
        self.export = self.button("Export...", "Save the result as it is now, with its status.", self.onExport)
        self.outcome = self.label()

    def showCase(self, text: str) -> None:
        if text != self.case.text:  # setting it would move the cursor
            self.case.text = text

    def onReport(self) -> None:
        path = askFile("Save the report", {".html": "Web page"})
        if path:
            self.job = self.logic.files.report(path, *self.reference(), overwrite=True)  # the dialog has asked

    def onExport(self) -> None:
        name, suffix, kind = _EXPORTS[self.format.currentIndex]
        source = ""
        if kind and not self.logic.files.dicomSource():
            source = qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), "Choose the DICOM folder of this CT")
            if not source:
                return
        path = askFile("Export", {suffix: name})
        if path:
            self.job = self.logic.files.export(path, kind, source, overwrite=True)

    def show(self) -> None:
        self.case.enabled = self.report.enabled = self.export.enabled = self.logic.resultNode is not None
        self.outcome.text = ""
        if self.job is not None and self.job.done:
            self.outcome.text = "Not saved: see the top of the panel." if self.job.error else "Saved."


class BatchSection(Section):
    def __init__(self, layout: Any, logic: Logic) -> None:
        super().__init__(layout, logic, "Batch")
        folders = ctk.ctkPathLineEdit.Dirs
        self.source = self.path("Scans:", "A folder of scans at any depth, or the typed path of a CSV table.", folders)
        self.output = self.path("Results:", "The folder for the masks, results.csv and a page of thumbnails.", folders)
        self.start = self.button("Start or resume", "Segment what is missing, then list every row.", self.onStart)
        self.stop = self.button("Stop", "Finished rows are kept.", logic.files.batchWorker.cancel)
        self.progress = self.label()
        self.progress.textFormat = qt.Qt.PlainText
        self.list = self.add("", qt.QListWidget(), "The rows, with failed and review first.")
        self.open = self.button("Open the selected row", "Load its scan and mask for review.", self.onOpen)
        self.rows: list[dict[str, Any]] = []

    def onStart(self) -> None:
        self.logic.files.batch(self.source.currentPath, self.output.currentPath)

    def onOpen(self) -> None:
        if self.list.currentRow >= 0:
            self.logic.files.openRow(self.rows[self.list.currentRow])

    def show(self) -> None:
        worker = self.logic.files.batchWorker
        self.start.enabled, self.stop.enabled = not worker.busy, worker.busy
        self.progress.text = worker.stage if worker.busy else worker.error
        rows = sorted(self.logic.files.batchRows, key=lambda row: ATTENTION_ORDER.index(row["status"]))
        if rows != self.rows:
            self.rows = rows
            self.list.clear()
            self.list.addItems([f"{row['status']}: {row['id'] or row['input']}  {row['reasons']}" for row in rows])
        self.open.enabled = bool(rows)
