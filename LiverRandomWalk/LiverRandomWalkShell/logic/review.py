"""Batches, and going through their rows to approve them."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from LiverRandomWalkLib.batches.task import Row
from LiverRandomWalkLib.core.errors import InputError
from LiverRandomWalkLib.core.formats import suffix_of
from LiverRandomWalkLib.core.result import ATTENTION_ORDER, Result
from LiverRandomWalkLib.core.structures import LIVER, Structure
from LiverRandomWalkLib.imaging.mesh import Mesh
from LiverRandomWalkLib.io.atomic import digest_of
from LiverRandomWalkLib.io.paths import resolved
from LiverRandomWalkLib.service.requests import Export, OpenedRow, OpenRow, RunBatch, WarmUp

from ..scene import results, roles, views
from ..scene.frames import Frame
from ..worker import Job, Worker
from .borders import Borders
from .planning import Planning
from .segmenting import Segmenting
from .workspace import Workspace


class Review:
    def __init__(self, workspace: Workspace, segmenting: Segmenting, borders: Borders, planning: Planning) -> None:
        self.workspace, self.segmenting, self.borders, self.planning = workspace, segmenting, borders, planning
        #: A process of its own, so that rows can be reviewed while a batch runs.
        self.worker = Worker(workspace.notify)
        self.rows: list[Row] = []
        self._request: RunBatch | None = None
        self._resuming: Job[list[Row]] | None = None
        self._opened: dict[Any, tuple[Row, str]] = {}  # each volume's row, and the digest of its mask then
        self._approved: set[str] = set()  # the masks that the table may not show as approved yet

    @property
    def row(self) -> Row | None:
        """The row that the current volume was opened from, if it has a mask."""
        return self._opened.get(self.workspace.volume, (None, ""))[0]

    def inOrder(self) -> list[Row]:
        """Those that need a look first."""
        return sorted(self.rows, key=lambda row: ATTENTION_ORDER.index(row["status"]))

    def batch(self, source: str, output: str) -> Job[list[Row]]:
        """Run or resume a batch with the current settings. Each row also has the path of its `mask`."""
        if not source or not output:
            raise InputError("Choose a folder or table of scans, and a folder for the results.")
        self._request, self._approved = RunBatch(resolved(source), resolved(output), self.workspace.options()), set()
        return self._run(self._request)

    def openRow(self, row: Row) -> Job[Any]:
        """Load a row's scan, mask and plan, ready to paint. Gives the volume node."""
        self.workspace.stopWorkOnVolume()
        return self._open(row)

    def approve(self, reviewer: str) -> None:
        """Record today's approval of the result and its plan."""
        if self.segmenting.isOutdated() or self.borders.isBehind():
            raise InputError("The result does not show your last changes yet. Update it, then approve it.")
        snapshot = self.workspace.snapshot()
        results.storeApproval(snapshot, snapshot.record.approved_by(reviewer, self.planning.plan().checksum))
        self.workspace.notify()

    def approveSaveAndNext(self, reviewer: str) -> Job[Any]:
        """Gives the job that opens the next row that is not approved, or None after the last."""
        volume = self.workspace.volume
        if volume not in self._opened:
            raise InputError("This scan was not opened from a batch row with a mask.")
        row, digest = self._opened[volume]

        def ask(frame: Frame) -> Export:
            if _digest(row) != digest:
                raise InputError("Someone has changed this row's mask since it was opened. Open it again.")
            self.approve(reviewer)
            if self.planning.plan():
                self.planning.savePlan(str(_planPath(row)), overwrite=True)
            else:
                _planPath(row).unlink(missing_ok=True)
            return Export(self.workspace.snapshot().result, Path(row["mask"]), None, True, None, frame.ownGrid)

        def finish(frame: Frame, reply: None) -> Job[Any] | None:
            self._opened[volume] = row, _digest(row)
            self._approved.add(row["mask"])
            following = self._following(row)
            self.workspace.letGoOfVolume()
            if following is None:
                self._updateTable()
                return None
            return self._open(following, replacing=volume)

        return self.workspace.run(ask, finish)

    def _following(self, row: Row) -> Row | None:
        rows = [own for own in self.inOrder() if own["mask"]]
        start = next((index for index, own in enumerate(rows) if own["mask"] == row["mask"]), 0)
        waiting = (own for own in rows[start:] + rows[:start] if own["mask"] not in self._approved)
        return next((own for own in waiting if not own["approved_by"]), None)

    def _updateTable(self) -> None:
        if self._request is not None and not (self._resuming and self.worker.isWaiting(self._resuming)):
            self._resuming = self._run(self._request)

    def _run(self, request: RunBatch) -> Job[list[Row]]:
        def finish(rows: list[Row]) -> list[Row]:
            self.rows = [dict(row, mask=row.get("output") and str(request.output / row["output"])) for row in rows]
            return self.rows

        return self.worker.submit(lambda: (request, None), finish)

    def _open(self, row: Row, replacing: Any = None) -> Job[Any]:
        workspace, digest = self.workspace, _digest(row)

        def showScan(opened: OpenedRow) -> tuple[Any, Result | None, dict[Structure, Mesh]]:
            volume = views.addScan(opened.scan, row["id"] or os.path.basename(row["input"]) or "CT")
            workspace.parameterNode().SetNodeReferenceID("Volume", volume.GetID())
            workspace.configure(case=row["id"], height_cm=row["height_cm"], weight_kg=row["weight_kg"])
            if replacing is not None:  # it is saved, and a cohort would fill the memory
                del self._opened[replacing]
                roles.removeWithVolume(replacing)
            return volume, opened.result, opened.surfaces

        def showMask(reply: None) -> Any:
            volume, result, surfaces = reading.wait()
            if result is not None and volume is workspace.volume:
                frame = Frame(volume)
                self._opened[volume] = row, digest
                results.write(frame, result, {}, results.CORRECTION).SetDisplayVisibility(False)
                results.write(frame, result, surfaces)
                views.centreOn(frame, result.segmentation[LIVER].volume.grid.corners().mean(axis=0))
                self.segmenting.prepareToPaint()
                if _planPath(row).exists():
                    self.planning.loadPlan(str(_planPath(row)))
            return volume

        # Two jobs, so that Slicer handles its events between the scan and the mask.
        reading = workspace.worker.submit(lambda: (OpenRow(row), None), showScan)
        job = workspace.worker.submit(lambda: (WarmUp(), None), showMask)
        if replacing is not None:
            job.whenDone = self._updateTable  # not before, when it would slow the opening
        return job


def _digest(row: Row) -> str:
    with suppress(OSError):
        return digest_of(Path(row["mask"]).read_bytes()) if row.get("mask") else ""
    return ""


def _planPath(row: Row) -> Path:
    return Path(row["mask"][: -len(suffix_of(row["mask"]))] + "_plan.json")
