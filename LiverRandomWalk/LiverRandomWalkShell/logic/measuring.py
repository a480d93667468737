"""The figures of the result node as it is now, hand edits included."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import slicer

from LiverRandomWalkLib.core.errors import InputError
from LiverRandomWalkLib.core.result import Result
from LiverRandomWalkLib.core.volume import Volume
from LiverRandomWalkLib.measurement.clinical import Patient
from LiverRandomWalkLib.preprocess.hounsfield import calibrated

from ..scene import results, roles, segments
from ..scene.frames import Frame
from .segmenting import Segmenting

if TYPE_CHECKING:
    from LiverRandomWalkLib.measurement.resection import Cutter
    from LiverRandomWalkLib.measurement.volumetry import Volumetry


class Snapshot:
    """One state of the result node. Each figure is worked out when it is first asked for."""

    def __init__(self, key: object, node: Any, frame: Frame) -> None:
        self.key, self.node, self.frame = key, node, frame

    @cached_property
    def unchanged(self) -> bool:
        return not results.editedByHand(self.node, self.frame)

    @cached_property
    def labels(self) -> Volume:
        labels, box = results.labelsOf(self.node, self.frame)
        return Volume(labels, self.frame.grid.crop(box))

    @cached_property
    def scan(self) -> Volume:
        return calibrated(Volume(slicer.util.arrayFromVolume(self.frame.volume), self.frame.grid))

    @cached_property
    def result(self) -> Result:
        from LiverRandomWalkLib.workflows.saved import remeasured

        return remeasured(self.scan, self.labels, results.storedResult(self.node), self.unchanged)

    @cached_property
    def summary(self) -> dict[str, Any]:
        sameSize = abs(roles.stored(self.node, "VoxelMl") / self.frame.grid.voxel_ml - 1) < 1e-4
        return roles.stored(self.node, "Summary") if sameSize and self.unchanged else self.result.summary()

    @cached_property
    def cutter(self) -> Cutter:
        from LiverRandomWalkLib.measurement.resection import Cutter

        return Cutter(self.result)


class Measuring(Segmenting):
    _snapshot: Snapshot | None = None

    def summary(self) -> dict[str, Any] | None:
        """What `segment --json` prints; None before the first run."""
        return roles.stored(self.volume, "Failure") if self.resultNode is None else self.snapshot().summary

    def patient(self) -> Patient:
        return Patient(**{name: value for name in vars(Patient()) if (value := self.setting(name))})

    def volumetry(self) -> Volumetry:
        from LiverRandomWalkLib.measurement.volumetry import measure

        snapshot = self.snapshot()
        return measure(snapshot.scan, snapshot.result, self.patient())

    def acceptLesions(self) -> None:
        """Count every candidate as a lesion."""
        results.describe(self.resultNode, self.snapshot().result.with_lesions_accepted())
        self.notify()

    def snapshot(self) -> Snapshot:
        node, frame = self.resultNode, Frame(self.volume)
        if node is None:
            raise InputError("There is no result yet. Segment the liver first.")
        roles.followVolume(frame)
        key = frame.key, node.GetID(), segments.stamp(node), roles.stored(node, "Summary")
        if self._snapshot is None or self._snapshot.key != key:
            self._snapshot = Snapshot(key, node, frame)
        return self._snapshot

    def _onSceneClosing(self, caller: Any, event: Any) -> None:
        self._snapshot = None
        super()._onSceneClosing(caller, event)
