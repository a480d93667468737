"""The logic as scripts see it. Each method waits for its answer; the panel starts the same jobs through the parts."""

from __future__ import annotations

from typing import Any

from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from LiverRandomWalkLib.analysis.metrics import Metrics
from LiverRandomWalkLib.batches.task import Row

from ..scene import results, seeds
from ..worker import Job
from .borders import Borders
from .files import Files
from .history import History
from .inspecting import Inspecting
from .lesions import Lesions
from .planning import Planning
from .review import Review
from .segmenting import Segmenting
from .workspace import Workspace


class LiverRandomWalkLogic(ScriptedLoadableModuleLogic):
    def __init__(self) -> None:
        super().__init__()
        self.workspace = Workspace(self.getParameterNode)
        self.segmenting, self.inspecting = Segmenting(self.workspace), Inspecting(self.workspace)
        self.planning = Planning(self.workspace)
        self.borders = Borders(self.workspace, self.segmenting, self.planning)
        self.lesions, self.files = Lesions(self.workspace, self.segmenting), Files(self.workspace, self.planning)
        self.history = History(self.workspace, self.planning, self.lesions)
        self.review = Review(self.workspace, self.segmenting, self.borders, self.planning)
        # These need no worker, so they are the parts' own.
        self.configure, self.saveEdits = self.workspace.configure, self.files.saveEdits
        self.volumetry, self.resection = self.planning.volumetry, self.planning.resection
        self.acceptLesions, self.acceptSegments = self.lesions.accept, self.borders.setChecked
        self.addPlane, self.approve = self.planning.addPlane, self.review.approve
        self.savePlan, self.loadPlan = self.planning.savePlan, self.planning.loadPlan

    @property
    def volume(self) -> Any:
        return self.workspace.volume

    @property
    def seedsNode(self) -> Any:
        return self.workspace.node(seeds.ROLE)

    @property
    def resultNode(self) -> Any:
        return self.workspace.node(results.RESULT)

    def segment(self, volume: Any = None) -> Any:
        self.workspace.setVolume(volume or self.volume)
        return self.segmenting.segment().wait()

    def update(self) -> Any:
        return self.segmenting.update().wait()

    def resetSeeds(self) -> Any:
        return self.segmenting.resetSeeds().wait()

    def pinBorder(self, key: str, points: Any) -> Any:
        return self.borders.pin(key, points).wait()

    def rejectLesions(self, numbers: list[int]) -> None:
        _waitFor(self.lesions.reject(numbers))

    def confirmNoLesions(self) -> None:
        _waitFor(self.lesions.confirmNone())

    def summary(self) -> dict[str, Any] | None:
        """What `segment --json` prints; None before the first run."""
        record = self.segmenting.record()
        return None if record is None else record.summary()

    def compare(self, reference: Any = None, segmentId: str = "") -> Metrics:
        return self.inspecting.compare(reference, segmentId).wait()

    def report(self, path: str, reference: Any = None, segmentId: str = "", overwrite: bool = False) -> str:
        return self.files.report(path, reference, segmentId, overwrite).wait()

    def export(self, path: str, format: str | None = None, dicomSource: str = "", overwrite: bool = False) -> str:
        return self.files.export(path, format, dicomSource, overwrite).wait()

    def batch(self, source: str, output: str) -> list[Row]:
        return self.review.batch(source, output).wait()

    def openRow(self, row: Row) -> Any:
        return self.review.openRow(row).wait()

    def approveSaveAndNext(self, reviewer: str) -> Any:
        """Gives the next row's volume, or None after the last."""
        return _waitFor(self.review.approveSaveAndNext(reviewer).wait())

    def close(self) -> None:
        self.workspace.close()
        self.review.worker.close()


def _waitFor(job: Job[Any] | None) -> Any:
    return job and job.wait()
