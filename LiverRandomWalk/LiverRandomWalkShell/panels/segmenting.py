"""What shows at first sight, the settings, and correcting the seeds."""

from __future__ import annotations

import html
from typing import Any, Callable

import ctk
import qt
import slicer
import vtk

from LiverRandomWalkLib.analysis.volumetry import amount
from LiverRandomWalkLib.core.errors import LiverRandomWalkError
from LiverRandomWalkLib.core.options import METHOD_OPTIONS, METHODS
from LiverRandomWalkLib.core.result import FAILED, STATUS_MEANINGS, Record
from LiverRandomWalkLib.core.structures import SEGMENTS

from ..logic.logic import LiverRandomWalkLogic as Logic
from ..logic.workspace import ANATOMY
from ..scene import results, views
from ..scene.frames import Frame
from .controls import COLOURS, Section, askFile, statusText
from .lesions import LesionsSection


class MainSection(Section):
    def __init__(self, layout: Any, logic: Logic, beforeSegmenting: Callable[[], None]) -> None:
        super().__init__(layout, logic)
        self.volume = self.nodeSelector("CT:", "The CT to segment, in Hounsfield units.", "vtkMRMLScalarVolumeNode")
        # The box also changes its node by itself, as when a scene opens. Only the user's choice counts.
        self.volume.connect("nodeActivated(vtkMRMLNode*)", self.acting(self.onChosen))
        tip = "Find the liver, then its lesions, segments and veins, and the spleen. Your corrections are kept."
        self.segment = self.button("Segment liver", tip, beforeSegmenting, logic.segmenting.segment)
        self.segment.minimumHeight = 36
        self.progress = self.add("", qt.QProgressBar(), "How far the computation is.")
        self.cancel = self.button("Cancel", "Stop the computation. Nothing is lost.", self.workspace.worker.cancel)
        self.status = self.label()
        self.status.connect("linkActivated(QString)", self.onLink)
        self.places: list[Any] = []

    def onChosen(self) -> None:
        self.workspace.setVolume(self.volume.currentNode())
        if self.logic.volume is not None:
            views.showVolume(self.logic.volume)

    def onLink(self, link: str) -> None:
        views.jumpTo(Frame(self.logic.volume), self.places[int(link)])

    def showChecking(self) -> None:
        self._showProgress()
        self.status.text = "The result was edited. Its figures follow in a moment."

    def _showProgress(self) -> None:
        worker = self.workspace.worker
        self.segment.enabled = self.logic.volume is not None and not worker.busy
        self.progress.visible = self.cancel.visible = worker.busy
        self.progress.value, self.progress.format = round(100 * worker.done), worker.stage

    def show(self) -> None:
        worker = self.workspace.worker
        if self.volume.currentNode() is not self.logic.volume:  # setting it would close its open list
            self.volume.setCurrentNode(self.logic.volume)
        self._showProgress()
        try:
            record, problem = self.logic.segmenting.record(), worker.error
        except LiverRandomWalkError as error:
            record, problem = None, str(error)
        lines = [f'<font color="{COLOURS[FAILED]}">{html.escape(problem)}</font>'] if problem else []
        if self.logic.volume is None:
            lines.append("Load a CT, or the liver phantom from <i>Sample Data</i>.")
        if record and not worker.busy and self.logic.segmenting.isOutdated():
            lines.append("<b>The seeds have changed since this result. Click Update or Segment liver.</b>")
        self.status.text = "<br>".join(lines + (self._lines(record) if record else []))

    def _lines(self, record: Record) -> list[str]:
        self.places, lines = [finding.point for finding in record.findings], []
        if record.liver_ml is not None:
            lines.append(f"<big><b>Liver: {amount(f'{record.liver_ml:.0f} mL', record.cut_off)}</b></big>")
        lines.append(f"Outline {statusText(record.status)}: {STATUS_MEANINGS[record.status]}")
        for index, finding in enumerate(record.findings):
            lines.append(
                f"&bull; {html.escape(finding.text)}" + (f' <a href="{index}">Show</a>' if finding.point else "")
            )
        if record.status == FAILED and self.logic.seedsNode is not None:
            lines.append("If there is a liver, paint a stroke in it under <i>Check and correct</i>.")
        lines += [*self._planLines(record), *map(html.escape, _found(record))]
        return lines + [f"<i>{html.escape(note)}</i>" for note in record.notes]

    def _planLines(self, record: Record) -> list[str]:
        plan, lines = self.logic.planning.plan(), []
        if plan:
            try:
                lines.append(f"Plan {statusText(self.logic.resection().status)}: {html.escape(str(plan))}")
            except LiverRandomWalkError:
                lines.append(f"Plan {statusText(FAILED)}: see <i>Plan</i>.")
        if record.approval:
            what = "Approved" if plan.checksum in (0, record.approval.plan) else "Outlines, but not this plan, approved"
            lines.append(f"<b>{what} by {html.escape(record.approval.reviewer)} on {record.approval.date}.</b>")
        return lines


def _found(record: Record) -> list[str]:
    """What there is beyond the liver, in a line for each kind."""
    lines = []
    for kind, isCandidate in (("Lesions", False), ("Lesion candidates", True)):
        volumes = [lesion.volume_ml for lesion in record.lesions or () if lesion.candidate == isCandidate]
        lines += [f"{kind}: {len(volumes)}, {sum(volumes):.1f} mL"] if volumes else []
    segments = [f"{own.name.split()[-1]}\xa0{ml:.0f}" for own, ml in record.structures_ml.items() if own in SEGMENTS]
    lines += [f"Segments, mL: {', '.join(segments)}"] if segments else []
    others = [f"{own.name}\xa0{ml:.0f}\xa0mL" for own, ml in record.structures_ml.items() if own not in SEGMENTS]
    return lines + ([", ".join(others)] if others else [])


class SettingsSection(Section):
    def __init__(self, layout: Any, logic: Logic) -> None:
        super().__init__(layout, logic, "Method and parameters")
        described = "\n".join(f"{name}: {method.description}" for name, method in METHODS.items())
        self.method = self.choice("Method:", described, "method", {name: name for name in METHODS})
        self.lesions = self.switch("Find lesion candidates", "Mark what may be lesions. It is no diagnosis.", "lesions")
        self.groups = {name: self.tickBox(f"Find the {name}", "After the liver.", self.onGroups) for name in ANATOMY}
        alphaTip = "The share of the probability image in the walker's weights."
        self.alpha = self.number("Alpha:", alphaTip, "alpha", (-0.01, 1), 2)
        self.beta = self.number("Beta:", "How strongly edges stop the walker.", "beta", (-1, 20000), 0)
        self.model = self.path("Model:", "One that you trained; empty for the shipped one.", ctk.ctkPathLineEdit.Files)
        self.model.connect("currentPathChanged(QString)", self.acting(self.takeModel))
        self.bind("model", lambda path: setattr(self.model, "currentPath", path or ""))
        self.label("Changes take effect at the next <i>Segment liver</i>.")

    def onGroups(self, isOn: bool) -> None:
        chosen = [name for name, box in self.groups.items() if box.checked]
        self.workspace.configure(structures=chosen, lesions=self.lesions.checked)

    def takeModel(self) -> None:
        """The field sends no signal when it is emptied, so this is also called before each run."""
        self.workspace.configure(model=self.model.currentPath or None)

    def show(self) -> None:
        for name, box in self.groups.items():
            box.checked = name in self.workspace.setting("structures")
        for name in METHOD_OPTIONS:
            getattr(self, name).enabled = name in METHODS[self.workspace.setting("method")].options


class CorrectSection(Section):
    def __init__(self, layout: Any, logic: Logic) -> None:
        super().__init__(layout, logic, "2. Check and correct")
        self.lesions = LesionsSection(self, logic)
        self._attached: tuple[Any, int] | None = None  # the editor's parameter node, and our observer of it
        self.label(
            "<b>Outlines.</b> Choose a brush, then paint a dab in the error. On a vein, a dab takes the whole branch."
        )
        self.editor = editor = self.add("", slicer.qMRMLSegmentEditorWidget(), "Paint and erase seeds.")
        editor.segmentationNodeSelectorVisible = editor.sourceVolumeNodeSelectorVisible = False
        editor.switchToSegmentationsButtonVisible = editor.show3DButtonVisible = False
        editor.specifyGeometryButtonVisible = editor.maskingSectionVisible = editor.autoShowSourceVolumeNode = False
        editor.setEffectNameOrder(["Paint", "Erase"])
        editor.unorderedEffectsVisible = False
        editor.maximumNumberOfUndoStates = 10
        editor.setMRMLScene(slicer.mrmlScene)
        self.follow = self.switch("Follow each stroke", "Update the result after every stroke.", "followSeeds")
        self.update = self.button("Update", "Bring the result up to date with the seeds.", logic.segmenting.update)
        resetTip = "Remove every stroke. Undo brings them back."
        actions = editor.saveStateForUndo, logic.segmenting.resetSeeds
        self.reset = self.button("Reset to the automatic seeds", resetTip, *actions)
        dropTip = "Segment this batch row afresh. Its file changes only if you export over it."
        self.drop = self.button("Drop the saved correction", dropTip, logic.segmenting.dropCorrection)
        self.save = self.button("Save edits...", "Save your strokes for the command line's --seeds.", self.onSave)

    def onSave(self) -> None:
        path = askFile("Save edits", {".nii.gz": "NIfTI", ".nrrd": "NRRD"})
        if path:
            self.logic.saveEdits(path, overwrite=True)

    def show(self) -> None:
        seeds = self.logic.seedsNode
        self.box.visible = seeds is not None or self.logic.resultNode is not None
        self.update.visible = not self.follow.checked
        saved = self.workspace.node(results.CORRECTION)
        self.drop.visible = saved is not None and results.storedRecord(saved).is_corrected
        self.editor.enabled = self.update.enabled = self.reset.enabled = self.save.enabled = seeds is not None
        if not self.isOpen or seeds is None or self.editor.segmentationNode() is not seeds:
            self.detach()
        if self.isOpen and seeds is not None and self._attached is None:
            self.attach(seeds)

    def attach(self, seeds: Any) -> None:
        node = slicer.mrmlScene.GetSingletonNode("LiverRandomWalk", "vtkMRMLSegmentEditorNode")
        if node is None:
            node = slicer.vtkMRMLSegmentEditorNode()
            node.SetSingletonTag("LiverRandomWalk")
            node = slicer.mrmlScene.AddNode(node)
        # The key I turns on an intensity mask, which this panel has no control to show.
        tag = node.AddObserver(vtk.vtkCommand.ModifiedEvent, lambda *_: node.SetSourceVolumeIntensityMask(False))
        self._attached = node, tag
        node.SetSourceVolumeIntensityMask(False)
        self.editor.setMRMLSegmentEditorNode(node)
        self.editor.setSegmentationNode(seeds)
        self.editor.setSourceVolumeNode(self.logic.volume)
        self.editor.effectByName("Erase").setParameter("EraseAllSegments", 1)
        self.editor.installKeyboardShortcuts()
        self.editor.setupViewObservations()
        seeds.SetDisplayVisibility(True)

    def detach(self) -> None:
        if self._attached is None:
            return
        self._attached[0].RemoveObserver(self._attached[1])
        self._attached = None
        self.editor.setActiveEffect(None)
        self.editor.uninstallKeyboardShortcuts()
        self.editor.removeViewObservations()
        if self.editor.segmentationNode() is not None:
            self.editor.segmentationNode().SetDisplayVisibility(False)
