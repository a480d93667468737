"""The report and exports."""

from __future__ import annotations

from typing import Any, Callable

import qt
import slicer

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
        super().__init__(layout, logic, "5. Report and sign-off")
        self.reference = reference
        self.job: Job[str] | None = None
        self.case = self.add("Case label:", qt.QLineEdit(), "The report's title. Nothing else in it names the patient.")
        self.case.connect("textEdited(QString)", self.setter("case", lambda: self.case.text))
        self.bind("case", lambda text: self.showText(self.case, text))
        tip = "For the report. It is left out unless you give it."
        self.date = self.add("Study date:", qt.QLineEdit(), tip)
        self.date.connect("textEdited(QString)", self.setter("studyDate", lambda: self.date.text))
        self.bind("studyDate", lambda text: self.showText(self.date, text))
        takeDate = self.setter("studyDate", logic.files.studyDate)
        self.ownDate = self.button("Take the DICOM study's date", "Fill in the study date.", takeDate)
        self.report = self.button("Save the report...", "With the plan on page one, and any reference.", self.onReport)
        self.format = self.add("Format:", qt.QComboBox(), "The DICOM formats refer to the CT's own series.")
        self.format.addItems([name for name, _, _ in _EXPORTS])
        self.export = self.button("Export...", "Save the result and the parts of its plan.", self.onExport)
        self.outcome = self.label()

    def showText(self, field: Any, text: str) -> None:
        if text != field.text:  # setting it would move the cursor
            field.text = text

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
        self.box.visible = self.logic.resultNode is not None
        self.ownDate.visible = self.logic.resultNode is not None and bool(self.logic.files.studyDate())
        self.outcome.text = ""
        if self.job is not None and self.job.done:
            self.outcome.text = "Not saved: see the top of the panel." if self.job.error else "Saved."
