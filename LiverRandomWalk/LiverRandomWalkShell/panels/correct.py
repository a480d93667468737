"""Slicer's paint, erase and undo on the seeds."""

from __future__ import annotations

from typing import Any

import slicer

from .controls import Section, askFile


class CorrectSection(Section):
    def __init__(self, layout: Any, logic: Any) -> None:
        super().__init__(layout, logic, "Correct")
        self.entered = self.active = False
        self.label(
            "Choose <i>Liver</i>, <i>Not liver</i> or <i>Lesion</i>, then paint a dab in the error. "
            "Add a segment for another organ."
        )
        self.editor = self.add(
            "", slicer.qMRMLSegmentEditorWidget(), "Paint and erase seeds. The result follows each stroke."
        )
        editor = self.editor
        editor.segmentationNodeSelectorVisible = editor.sourceVolumeNodeSelectorVisible = False
        editor.switchToSegmentationsButtonVisible = editor.show3DButtonVisible = False
        editor.specifyGeometryButtonVisible = editor.maskingSectionVisible = editor.autoShowSourceVolumeNode = False
        editor.setEffectNameOrder(["Paint", "Erase"])
        editor.unorderedEffectsVisible = False
        editor.maximumNumberOfUndoStates = 10
        editor.setMRMLScene(slicer.mrmlScene)
        self.follow = self.tickBox(
            "Follow each stroke",
            "Update the result by itself after every stroke.",
            lambda on: logic.configure(followSeeds=on),
        )
        self.update = self.button(
            "Update", "Bring the result up to date with the seeds.", lambda: logic.update(wait=False)
        )
        self.reset = self.button(
            "Reset to the automatic seeds", "Remove every stroke. Undo brings them back.", self.onReset
        )
        self.save = self.button(
            "Save edits...", "Save your strokes as an image for the command line's --seeds.", self.onSave
        )

    def onReset(self) -> None:
        self.editor.saveStateForUndo()
        self.logic.resetSeeds(wait=False)

    def onSave(self) -> None:
        path = askFile("Save edits", {".nii.gz": "NIfTI", ".nrrd": "NRRD"})
        if path:
            self.logic.saveEdits(path, overwrite=True)

    def show(self) -> None:
        seeds = self.logic.seedsNode
        active = self.entered and self.isOpen and seeds is not None
        self.follow.checked = self.logic.setting("followSeeds")
        self.update.visible = not self.follow.checked
        self.editor.enabled = self.update.enabled = self.reset.enabled = self.save.enabled = seeds is not None
        if self.active and (not active or self.editor.segmentationNode() is not seeds):
            self.detach()
        if active and not self.active:
            self.attach(seeds)

    def attach(self, seeds: Any) -> None:
        scene = slicer.mrmlScene
        node = scene.GetSingletonNode("LiverRandomWalk", "vtkMRMLSegmentEditorNode")
        if node is None:
            node = slicer.vtkMRMLSegmentEditorNode()
            node.SetSingletonTag("LiverRandomWalk")
            node = scene.AddNode(node)
        self.editor.setMRMLSegmentEditorNode(node)
        self.editor.setSegmentationNode(seeds)
        self.editor.setSourceVolumeNode(self.logic.volume)
        self.editor.effectByName("Erase").setParameter("EraseAllSegments", 1)
        self.editor.installKeyboardShortcuts()
        self.editor.setupViewObservations()
        seeds.SetDisplayVisibility(True)
        self.active = True

    def detach(self) -> None:
        self.active = False
        self.editor.setActiveEffect(None)
        self.editor.uninstallKeyboardShortcuts()
        self.editor.removeViewObservations()
        if self.editor.segmentationNode() is not None:
            self.editor.segmentationNode().SetDisplayVisibility(False)
