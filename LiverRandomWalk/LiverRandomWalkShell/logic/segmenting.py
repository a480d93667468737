"""Segmenting, and following the seeds."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from LiverRandomWalkLib.core.errors import InputError
from LiverRandomWalkLib.core.formats import MASK_SUFFIXES, suffix_of
from LiverRandomWalkLib.core.labels import Label, Seed
from LiverRandomWalkLib.core.result import Result
from LiverRandomWalkLib.core.structures import Structure
from LiverRandomWalkLib.core.volume import Volume
from LiverRandomWalkLib.io.atomic import Output
from LiverRandomWalkLib.workflows.service.messages import Message

from ..scene import results, roles, seeds, segments, views
from ..scene.frames import Frame
from ..worker import Job
from .base import Base

#: Nodes that describe one result, and go when it changes.
DERIVED = ("Distance", "Metrics", "Chart", "Series", "Histogram", "Sides")
EXPLANATIONS = ("Probability", "Dome", "Cage")


class Segmenting(Base):
    _update: Job | None = None
    #: The seeds node and its stamp, when the last update started and when the last one succeeded.
    _seen: tuple[Any, object] | None = None
    _applied: tuple[Any, object] | None = None

    @property
    def seedsNode(self) -> Any:
        return roles.find(self.volume, seeds.ROLE)

    @property
    def resultNode(self) -> Any:
        return roles.find(self.volume, results.ROLE)

    def segment(self, volume: Any = None, wait: bool = True) -> Any:
        """Segment with the current settings, keeping all strokes. Gives the result node, or None if it failed."""
        if volume is not None:
            self.setVolume(volume)
        return self._segment(dataclasses.asdict(self.options()), wait, centre=True)

    def update(self, wait: bool = True) -> Any:
        """Bring the result up to date with the seeds, by the settings that made them."""
        if self.seedsNode is None:
            raise InputError("There are no seeds yet. Segment the liver first.")
        if wait or not self.worker.isWaiting(self._update):  # a waiting job will read the newest seeds anyway
            outcome = self._segment(self._seedOptions(), wait, centre=False)
            if wait:
                return outcome
            self._update = outcome
        return self._update

    def keepUp(self) -> None:
        """Start an update if the seeds have changed since the last one started, and the setting `followSeeds` is on."""
        node = self.seedsNode
        if node is None or not self.setting("followSeeds") or self.worker.isWaiting(self._update):
            return
        if self._seen is None or self._seen[0] is not node:
            self._seen = node, segments.stamp(node)
        elif self._seen[1] != segments.stamp(node):
            self._seen = node, segments.stamp(node)
            self.update(wait=False)

    def resetSeeds(self, wait: bool = True) -> Any:
        if self.seedsNode is not None:
            seeds.reset(self.seedsNode, Frame(self.volume))
        return self.update(wait)

    def edits(self) -> Volume:
        """The user's edits as a seed image, where the volume's own file lies."""
        frame = Frame(self.volume)
        voxels = np.zeros(frame.grid.shape, np.uint8)
        if self.seedsNode is not None:
            indices, values = seeds.edits(self.seedsNode, frame)
            voxels[tuple(indices.T)] = values
        return Volume(voxels, dataclasses.replace(frame.grid, affine=frame.ownAffine))

    def saveEdits(self, path: str, overwrite: bool = False) -> None:
        """For `segment --seeds`."""
        from LiverRandomWalkLib.io.images import write_image

        if suffix_of(path) not in MASK_SUFFIXES or suffix_of(path) == ".seg.nrrd":
            raise InputError("The name of a seed image must end in .nii.gz, .nii, .nrrd or .mha.")
        self._checkOutput(path)
        write_image(self.edits(), path, overwrite=overwrite, corrected=True)

    def jumpTo(self, point: Any) -> None:
        views.jumpTo(Frame(self.volume), point)

    def _checkOutput(self, path: str) -> None:
        storage = self.volume.GetStorageNode()
        Output(path, [storage.GetFileName()] if storage and storage.GetFileName() else [], overwrite=True).check()

    def _seedOptions(self) -> dict[str, Any]:
        return roles.stored(self.seedsNode, "Options") or dataclasses.asdict(self.options())

    def _segment(self, options: dict[str, Any], wait: bool, centre: bool) -> Any:
        def fill(frame: Frame, request: Message) -> None:
            node = self.seedsNode
            if node is not None and not seeds.fits(node, frame):
                for outdated in filter(None, (node, self.resultNode)):
                    roles.release(outdated, "(of the earlier volume)")
                node = None
            if node is not None:
                roles.followVolume(frame)
                self._seen = node, segments.stamp(node)
            indices, values = seeds.edits(node, frame) if node is not None else seeds.NO_EDITS
            request.arrays.update(indices=indices, values=values)
            request.values.update(options=options, wants_seeds=node is None or centre)

        def finish(frame: Frame, reply: Message) -> Any:
            self._applied = self._seen
            if "seeds" in reply.arrays and reply.values["editable"]:
                current = not self.isOutdated()
                if seeds.setAutomatic(frame, *reply.part("seeds")):
                    if current:
                        self._seen = self._applied = self.seedsNode, segments.stamp(self.seedsNode)
                    roles.remove(frame.volume, *EXPLANATIONS)
                roles.store(self.seedsNode, "Options", options)
            node = self._show(frame, reply)
            if node is not None and centre:
                views.showInSlices(frame.volume)
                views.jumpTo(frame, frame.grid.crop(reply.part("labels")[1]).corners().mean(axis=0))
                views.centre3D()
            return node

        return self._run("segment", fill, finish, wait)

    def isOutdated(self) -> bool:
        """Whether the seeds have changed since the result was made."""
        node = self.seedsNode
        return (
            node is not None
            and self._applied is not None
            and self._applied[0] is node
            and self._applied[1] != segments.stamp(node)
        )

    def _show(self, frame: Frame, reply: Message) -> Any:
        result, old = Result.from_summary(reply.values["summary"]), self.resultNode
        roles.remove(frame.volume, *DERIVED)
        roles.store(frame.volume, "Failure", None if "labels" in reply.arrays else result.summary())
        if "labels" not in reply.arrays:
            if old is not None:
                roles.release(old, "(earlier result)")  # it must not pass for the result of this run
            return None
        if old is not None and result.lesions:  # a lesion that has not changed stays accepted
            accepted = {
                (item.point, item.volume_ml) for item in results.storedResult(old).lesions or () if not item.candidate
            }
            kept = (
                dataclasses.replace(item, candidate=item.candidate and (item.point, item.volume_ml) not in accepted)
                for item in result.lesions
            )
            result = dataclasses.replace(result, lesions=tuple(kept))
        labels, box = reply.part("labels")
        meshes = {
            label: reply.mesh(f"surface{label}")
            for label in range(Label.LIVER, Seed.ERASED)
            if f"surface{label}_points" in reply.arrays
        }
        node = results.write(frame, result, labels, box, meshes, self._otherStructures())
        node.GetDisplayNode().SetVisibility3D(True)
        return node

    def _otherStructures(self) -> dict[int, Structure]:
        """The names and colours of the segments that the user added to the seeds."""
        node = self.seedsNode
        structures = {}
        for segmentId, value in (seeds.seedValues(node) if node is not None else {}).items():
            if value >= Seed.FIRST_OTHER:
                segment = node.GetSegmentation().GetSegment(segmentId)
                red, green, blue = (round(255 * channel) for channel in segment.GetColor())
                structures[value] = Structure(segment.GetName(), (red, green, blue))
        return structures
