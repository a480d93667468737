"""Exports, the report and batches."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import slicer

from LiverRandomWalkLib.batches.task import Row
from LiverRandomWalkLib.core.errors import InputError
from LiverRandomWalkLib.core.formats import MASK_SUFFIXES, check_format, suffix_of
from LiverRandomWalkLib.core.structures import LIVER
from LiverRandomWalkLib.core.volume import Volume
from LiverRandomWalkLib.imaging.resample import nearest
from LiverRandomWalkLib.io.atomic import Output
from LiverRandomWalkLib.io.images import write_image
from LiverRandomWalkLib.io.paths import resolved
from LiverRandomWalkLib.io.seeds import seed_image
from LiverRandomWalkLib.service.requests import Export, OpenedRow, OpenRow, Report, RunBatch

from ..scene import results, seeds, views
from ..scene.frames import Frame
from ..worker import Job, Worker
from .planning import Planning
from .workspace import Workspace


class Files:
    def __init__(self, workspace: Workspace, planning: Planning) -> None:
        self.workspace, self.planning = workspace, planning
        #: A process of its own, so that rows can be reviewed while a batch runs.
        self.batchWorker = Worker(workspace.notify)
        self.batchRows: list[Row] = []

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
        """Write the result as it is now. A `.dcm` refers to the volume's own series, or to `dicomSource`."""
        check_format(path, format)
        output, source = self._output(path), None
        if suffix_of(path) == ".dcm":
            if not (dicomSource or self.dicomSource()):
                raise InputError("A DICOM export needs its series. Use the DICOM database, or give the folder.")
            source = resolved(dicomSource or self.dicomSource())

        def ask(frame: Frame) -> Export:
            return Export(self.workspace.snapshot().result, output, format, overwrite, source, frame.ownGrid)

        return self.workspace.run(ask, lambda frame, reply: path)

    def dicomSource(self) -> str:
        """A file of the volume's series, if Slicer's DICOM database has it."""
        uids = self.workspace.volume.GetAttribute("DICOM.instanceUIDs")
        database = getattr(slicer, "dicomDatabase", None)
        return database.fileForInstance(uids.split()[0]) if uids and database else ""

    def report(self, path: str, reference: Any = None, segmentId: str = "", overwrite: bool = False) -> Job[str]:
        workspace, output = self.workspace, self._output(path)

        def ask(frame: Frame) -> Report:
            truth = None if reference is None else results.referenceOf(reference, frame, segmentId)
            plan = workspace.patient(), self.planning.planes(), workspace.setting("keep")
            return Report(workspace.snapshot().result, output, overwrite, workspace.setting("case"), *plan, truth)

        return workspace.run(ask, lambda frame, reply: path)

    def batch(self, source: str, output: str) -> Job[list[Row]]:
        """Run or resume a batch with the current settings. Each row also has the path of its `mask`."""
        if not source or not output:
            raise InputError("Choose a folder or table of scans, and a folder for the results.")
        request = RunBatch(resolved(source), resolved(output), self.workspace.options())

        def finish(rows: list[Row]) -> list[Row]:
            self.batchRows = [dict(row, mask=row.get("output") and str(request.output / row["output"])) for row in rows]
            return self.batchRows

        return self.batchWorker.submit(lambda: (request, None), finish)

    def openRow(self, row: Row) -> Job[Any]:
        """Load a row's scan and mask, and make them current. Gives the volume node."""
        workspace = self.workspace

        def finish(opened: OpenedRow) -> Any:
            frame = Frame(views.addScan(opened.scan, row["id"] or os.path.basename(row["input"]) or "CT"))
            workspace.parameterNode().SetNodeReferenceID("Volume", frame.volume.GetID())
            workspace.configure(case=row["id"], height_cm=row["height_cm"], weight_kg=row["weight_kg"])
            if opened.result is not None:
                if opened.result.is_corrected:
                    results.write(frame, opened.result, {}, results.CORRECTION).SetDisplayVisibility(False)
                results.write(frame, opened.result, {})
                views.centreOn(frame, opened.result.segmentation[LIVER].volume.grid.corners().mean(axis=0))
            return frame.volume

        workspace.stopWorkOnVolume()
        return workspace.worker.submit(lambda: (OpenRow(row), None), finish)

    def _output(self, path: str) -> Path:
        """The path for the worker, which runs in another folder. It is never that of the volume's own file."""
        storage = Frame(self.workspace.volume).volume.GetStorageNode()
        output = Output(path, [storage.GetFileName()] if storage and storage.GetFileName() else [], overwrite=True)
        output.check()
        return output.path
