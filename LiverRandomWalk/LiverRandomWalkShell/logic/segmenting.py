"""Segmenting, and following the seeds."""

from __future__ import annotations

import dataclasses
from typing import Any

from LiverRandomWalkLib.core.border import Points
from LiverRandomWalkLib.core.errors import InputError
from LiverRandomWalkLib.core.options import Options
from LiverRandomWalkLib.core.result import Lesion, Record
from LiverRandomWalkLib.core.structures import LIVER
from LiverRandomWalkLib.service.requests import Check, Prepare, Segment, Segmented, Source
from LiverRandomWalkLib.structures.segments import DIVISIONS

from ..scene import handles, plans, results, roles, seeds, segments, surfaces, views
from ..scene.frames import Frame
from ..worker import Job
from .inspecting import COMPARISON, removeExplanations
from .workspace import Workspace


class Segmenting:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._update: Job[Any] | None = None
        #: The stamp of the seeds when the last update started, and when the last one succeeded.
        self._seen: tuple[object, ...] = (None,)
        self._applied: tuple[object, ...] = (None,)

    def segment(self) -> Job[Any]:
        """Segment with the current settings, keeping all strokes. Gives the result node, or None if it failed."""
        options, saved = self.workspace.options(), self.workspace.node(results.CORRECTION)
        if saved is not None and not results.storedRecord(saved).is_corrected:
            roles.remove(self.workspace.volume, results.CORRECTION)
        if not options.structures or self.workspace.node(results.RESULT) is not None:
            return self._run(options, isNew=True)
        self._run(options, isNew=True, liverAlone=True)  # it is shown while the rest is found
        return self._run(options)

    def getAhead(self) -> None:
        """Have the worker find the liver of a volume without a result while the user reaches for the button."""
        workspace = self.workspace
        if workspace.worker.busy or workspace.node(results.RESULT) is not None:
            return
        source = workspace.source(workspace.options().liver_alone)

        def start() -> Job[None]:
            return workspace.run(lambda frame: Prepare(source), lambda frame, reply: None, isQuiet=True)

        workspace.cached("ahead", (Frame(workspace.volume).key, source.options), start)

    def prepareToPaint(self) -> Job[Any]:
        """Make seeds from the mask of an opened row. The mask stays as it is."""
        return self._run(self.workspace.options().liver_alone)

    def update(self) -> Job[Any]:
        """Bring the result up to date with the seeds, by the settings that made them."""
        if self.workspace.node(seeds.ROLE) is None and self.workspace.node(results.CORRECTION) is not None:
            return self.prepareToPaint()
        if self.workspace.node(seeds.ROLE) is None:
            raise InputError("There are no seeds yet. Segment the liver first.")
        if self._update is None or not self.workspace.worker.isWaiting(self._update):  # it reads the newest seeds
            self._update = self._run()
        return self._update

    def keepUp(self) -> None:
        """Start an update if the seeds have changed since the last one started, and `followSeeds` is on."""
        node = self.workspace.node(seeds.ROLE)
        if node is not None and self.workspace.setting("followSeeds"):
            seen, self._seen = self._seen, segments.stamp(node)
            if seen[0] is node and seen != self._seen:
                self.update()

    def isChecking(self) -> bool:
        """Have the worker check a result that was edited by hand. True until it has answered."""
        workspace = self.workspace
        if workspace.node(results.RESULT) is None or not workspace.snapshot().needsCheck:
            return False
        snapshot = workspace.snapshot()

        def start() -> Job[None]:
            request = Check(snapshot.reading())
            return workspace.run(lambda frame: request, lambda frame, result: snapshot.setChecked(result))

        return not workspace.cached("check", snapshot, start).done

    def resetSeeds(self) -> Job[Any]:
        if self.workspace.node(seeds.ROLE) is not None:
            seeds.setEdits(self.workspace.node(seeds.ROLE), Frame(self.workspace.volume), {})
        return self.update()

    def dropCorrection(self) -> Job[Any]:
        """Segment a corrected batch row afresh. Its file stays as it is."""
        roles.remove(self.workspace.volume, results.CORRECTION)
        handles.remove(self.workspace.volume, DIVISIONS)
        return self.segment()

    def isOutdated(self) -> bool:
        """Whether the seeds have changed since the result was made."""
        node = self.workspace.node(seeds.ROLE)
        return node is not None and self._applied[0] is node and self._applied != segments.stamp(node)

    def record(self) -> Record | None:
        """The facts of the result as it is now; None before the first run."""
        if self.workspace.node(results.RESULT) is not None:
            return self.workspace.snapshot().record
        failure = roles.stored(self.workspace.volume, "Failure")
        return failure and Record.from_summary(failure)

    def pins(self) -> dict[str, Points]:
        """The points that the user has put each border through."""
        volume = self.workspace.volume
        return {key: handles.pinsOf(node, Frame(volume)) for key, node in handles.nodesOf(volume).items()}

    def rejected(self) -> tuple[Lesion, ...]:
        return tuple(map(Lesion.of, self.workspace.setting("rejected")))

    def _run(self, options: Options | None = None, isNew: bool = False, liverAlone: bool = False) -> Job[Any]:
        """`isNew` brings new automatic seeds, and centres the views."""
        workspace, source = self.workspace, self.workspace.source(options)

        def ask(frame: Frame) -> Segment:
            node = workspace.node(seeds.ROLE)
            if node is not None and not seeds.fits(node, frame):
                for role in (seeds.ROLE, results.RESULT, results.CORRECTION):
                    roles.release(workspace.node(role), "(of the earlier volume)")
                handles.remove(frame.volume, DIVISIONS)
                node, source.start = None, None
            roles.followVolume(frame)
            self._seen = (None,) if node is None else segments.stamp(node)
            asked = Source(source.options.liver_alone, source.start) if liverAlone else source
            edits, wantsSeeds = seeds.edits(node, frame), node is None or isNew
            return Segment(asked, edits, self._earlierLesions(), wantsSeeds, self.pins(), self.rejected())

        def finish(frame: Frame, reply: Segmented) -> Any:
            self._applied = self._seen
            if reply.automatic_seeds is not None:
                isCurrent = not self.isOutdated()
                if seeds.setAutomatic(frame, reply.automatic_seeds):
                    removeExplanations(frame.volume)
                if isCurrent:
                    self._seen = self._applied = segments.stamp(workspace.node(seeds.ROLE))
                roles.store(workspace.node(seeds.ROLE), "Options", vars(source.options))
            node = self._show(frame, reply)
            if node is not None and isNew:
                views.centreOn(frame, reply.result.segmentation[LIVER].volume.grid.corners().mean(axis=0))
            return node

        return workspace.run(ask, finish)

    def _earlierLesions(self) -> tuple[Lesion, ...]:
        """Those of the last result. One that only a stroke accepted is a candidate again once the stroke is undone."""
        node = self.workspace.node(results.RESULT)
        record = Record("") if node is None else results.storedRecord(node)
        lesions = (*(record.lesions or ()), *record.rejected)
        painted = roles.stored(node, "Painted") or []
        return tuple(dataclasses.replace(item, candidate=item.candidate or item.number in painted) for item in lesions)

    def _show(self, frame: Frame, reply: Segmented) -> Any:
        result, old = reply.result, self.workspace.node(results.RESULT)
        accepted = {lesion.number for lesion in self._earlierLesions() if not lesion.candidate}
        if surfaces.isShown(frame.volume, plans.SIDES):
            surfaces.showOnly(frame.volume, None)
        roles.remove(frame.volume, *COMPARISON, plans.SIDES, plans.SLICES)
        roles.store(frame.volume, "Failure", None if result.segmentation else result.summary())
        if not result.segmentation:
            roles.release(old, "(earlier result)")  # it must not pass for the result of this run
            return None
        if old is not None and results.storedRecord(old).borders == result.borders:
            result = result.with_segments_checked(results.storedRecord(old).segments_checked)
        if old is not None:
            result = result.with_no_lesions(results.storedRecord(old).no_lesions and not result.lesions)
        if old is not None and self.workspace.snapshot().isEditedByHand:
            roles.release(old, "(edited by hand)")
        node = results.write(frame, result, reply.surfaces)
        nowAccepted = {lesion.number for lesion in result.lesions or () if not lesion.candidate}
        roles.store(node, "Painted", sorted(nowAccepted - accepted))
        return node
