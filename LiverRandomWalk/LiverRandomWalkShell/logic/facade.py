"""Files and batches, which complete the logic."""

from __future__ import annotations

import dataclasses
import os
from typing import Any

import slicer

from LiverRandomWalkLib.core.errors import InputError
from LiverRandomWalkLib.core.formats import check_format, suffix_of
from LiverRandomWalkLib.core.volume import Volume
from LiverRandomWalkLib.workflows.service.messages import Message

from ..scene import results, views
from ..scene.frames import RAS_TO_LPS, SWAP, Frame
from ..worker import Job, Worker
from .planning import Planning


class Logic(Planning):
    def __init__(self) -> None:
        super().__init__()
        #: A process of its own, so that rows can be reviewed while a batch runs.
        self.batchWorker = Worker(self.notify)
        self.batchRows: list[dict[str, Any]] = []

    def export(
        self, path: str, format: str | None = None, dicomSource: str = "", wait: bool = True, overwrite: bool = False
    ) -> Any:
        """Write the result as it is now. A `.dcm` refers to the volume's own series, or to `dicomSource`."""
        check_format(path, format)
        self._checkOutput(path)
        source = (dicomSource or self.dicomSource()) if suffix_of(path) == ".dcm" else ""
        if suffix_of(path) == ".dcm" and not source:
            raise InputError(
                "A DICOM export needs its source series. Load the CT from the DICOM database, or give its folder."
            )

        def fill(frame: Frame, request: Message) -> None:
            self._putResult(request)
            request.values.update(
                path=path, format=format, source=source, overwrite=overwrite, own_affine=frame.ownAffine.tolist()
            )

        return self._run("export", fill, lambda frame, reply: path, wait)

    def dicomSource(self) -> str:
        """A file of the volume's series, if Slicer's DICOM database has it."""
        uids, database = self.volume.GetAttribute("DICOM.instanceUIDs"), getattr(slicer, "dicomDatabase", None)
        return database.fileForInstance(uids.split()[0]) if uids and database else ""

    def report(
        self, path: str, reference: Any = None, segmentId: str = "", wait: bool = True, overwrite: bool = False
    ) -> Any:
        self._checkOutput(path)

        def fill(frame: Frame, request: Message) -> None:
            self._putResult(request)
            planes = [dataclasses.astuple(plane) for plane in self.planes()]
            request.values.update(
                path=path,
                overwrite=overwrite,
                case=self.setting("case"),
                patient=vars(self.patient()),
                planes=planes,
                keep=self.setting("keep"),
            )
            if reference is not None:
                request.put_volume("reference", results.referenceOf(reference, frame, segmentId))

        return self._run("report", fill, lambda frame, reply: path, wait)

    def batch(self, source: str, output: str, wait: bool = True) -> Any:
        """Run or resume a batch with the current settings. Gives its rows."""
        if not source or not output:
            raise InputError("Choose a folder or table of scans, and a folder for the results.")
        request = Message({"source": source, "output": output, **dataclasses.asdict(self.options())})

        def finish(reply: Message) -> Any:
            self.batchRows = [
                {**row, "mask": row.get("output") and os.path.join(output, row["output"])}
                for row in reply.values["rows"]
            ]
            return self.batchRows

        job = self.batchWorker.submit(Job("batch", lambda: request, finish))
        return self.batchWorker.wait(job) if wait else job

    def openRow(self, row: dict[str, Any], wait: bool = True) -> Any:
        """Load a row's scan and mask, and make them current. Gives the volume node."""

        def finish(reply: Message) -> Any:
            scan: Volume = reply.volume("scan")
            name = slicer.mrmlScene.GenerateUniqueName(row["id"] or os.path.basename(row["input"]) or "CT")
            volume = slicer.util.addVolumeFromArray(scan.voxels, RAS_TO_LPS @ scan.grid.affine @ SWAP, name)
            volume.GetDisplayNode().SetAutoWindowLevel(False)
            volume.GetDisplayNode().SetWindowLevel(400, 40)
            self._working = None  # nothing is left to cancel, and this job must go on
            self.setVolume(volume)
            views.showInSlices(volume)
            views.jumpTo(Frame(volume), scan.grid.corners().mean(axis=0))
            if "labels" in reply.arrays:
                self._show(Frame(volume), reply)
                views.jumpTo(Frame(volume), scan.grid.crop(reply.part("labels")[1]).corners().mean(axis=0))
                views.centre3D()
            return volume

        self._stopWorkOnVolume()
        request = Message(
            {"path": row["path"], "series": row.get("chosen_series"), "files": row["files"], "mask": row["mask"]}
        )
        job = self.worker.submit(Job("open_row", lambda: request, finish))
        return self.worker.wait(job) if wait else job

    def close(self) -> None:
        super().close()
        self.batchWorker.close()

    def _putResult(self, request: Message) -> None:
        snapshot = self.snapshot()
        request.put_volume("labels", snapshot.labels)
        request.values.update(summary=snapshot.summary, unchanged=snapshot.unchanged)
