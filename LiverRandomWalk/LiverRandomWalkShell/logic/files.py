"""Exports and the report."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import slicer

from LiverRandomWalkLib.core.errors import InputError
from LiverRandomWalkLib.core.formats import MASK_SUFFIXES, check_format, suffix_of
from LiverRandomWalkLib.core.volume import Volume
from LiverRandomWalkLib.imaging.resample import nearest
from LiverRandomWalkLib.io.atomic import Output
from LiverRandomWalkLib.io.images import write_image
from LiverRandomWalkLib.io.paths import resolved
from LiverRandomWalkLib.io.seeds import seed_image
from LiverRandomWalkLib.service.requests import Export, Report

from ..scene import results, seeds
from ..scene.frames import Frame
from ..worker import Job
from .planning import Planning
from .workspace import Workspace


class Files:
    def __init__(self, workspace: Workspace, planning: Planning) -> None:
        self.workspace, self.planning = workspace, planning

    def edits(self) -> Volume:
        """The user's edits as a seed image, where the volume's own files lie."""
        frame = Frame(self.workspace.volume)
        image = seed_image(seeds.edits(self.workspace.node(seeds.ROLE), frame), frame.ownGrid)
        return nearest(image, image.grid.evenly_spaced())

    def saveEdits(self, path: str, overwrite: bool = False) -> None:
        """For `segment --seeds`."""
        if suffix_of(path) not in MASK_SUFFIXES or suffix_of(path) == ".seg.nrrd":
            raise InputError("The name of a seed image must end in .nii.gz, .nii, .nrrd or .mha.")
        write_image(self.edits(), self._output(path), overwrite=overwrite, corrected=True)

    def export(self, path: str, format: str | None = None, dicomSource: str = "", overwrite: bool = False) -> Job[str]:
        """Write the result and its plan. A `.dcm` refers to the volume's own series, or to `dicomSource`."""
        check_format(path, format)
        output, source = self._output(path), None
        if suffix_of(path) == ".dcm":
            if not (dicomSource or self.dicomSource()):
                raise InputError("A DICOM export needs its series. Use the DICOM database, or give the folder.")
            source = resolved(dicomSource or self.dicomSource())

        def ask(frame: Frame) -> Export:
            return Export(
                self.workspace.snapshot().result, output, format, overwrite, source, frame.ownGrid, self.planning.plan()
            )

        return self.workspace.run(ask, lambda frame, reply: path)

    def dicomSource(self) -> str:
        """A file of the volume's series, if Slicer's DICOM database has it."""
        uids = self.workspace.volume.GetAttribute("DICOM.instanceUIDs")
        database = getattr(slicer, "dicomDatabase", None)
        return database.fileForInstance(uids.split()[0]) if uids and database else ""

    def studyDate(self) -> str:
        """That of the volume's study in Slicer's subject hierarchy, if it has one."""
        hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
        study = hierarchy.GetItemParent(hierarchy.GetItemByDataNode(self.workspace.volume))
        date = hierarchy.GetItemAttribute(study, "DICOM.StudyDate") if study else ""
        return f"{date[:4]}-{date[4:6]}-{date[6:]}" if len(date) == 8 else ""

    def report(self, path: str, reference: Any = None, segmentId: str = "", overwrite: bool = False) -> Job[str]:
        workspace, output = self.workspace, self._output(path)

        def ask(frame: Frame) -> Report:
            truth = None if reference is None else results.referenceOf(reference, frame, segmentId)
            plan = workspace.patient(), self.planning.plan(), workspace.setting("studyDate")
            return Report(workspace.snapshot().result, output, overwrite, workspace.setting("case"), *plan, truth)

        return workspace.run(ask, lambda frame, reply: path)

    def _output(self, path: str) -> Path:
        """The path for the worker, which runs in another folder. It is never that of the volume's own file."""
        storage = Frame(self.workspace.volume).volume.GetStorageNode()
        output = Output(path, [storage.GetFileName()] if storage and storage.GetFileName() else [], overwrite=True)
        output.check()
        return output.path
