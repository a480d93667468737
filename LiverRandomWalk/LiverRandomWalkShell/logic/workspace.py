"""What the parts of the logic share: the current volume, its settings and result, and the worker."""

from __future__ import annotations

import dataclasses
import json
from typing import Any, Callable, TypeVar

import slicer

from LiverRandomWalkLib.analysis.clinical import Patient
from LiverRandomWalkLib.core.errors import InputError
from LiverRandomWalkLib.core.operations import segments_of, wedges_of
from LiverRandomWalkLib.core.options import METHOD_OPTIONS, METHODS, Options, groups_of
from LiverRandomWalkLib.core.volume import Volume
from LiverRandomWalkLib.imaging.hounsfield import calibrated
from LiverRandomWalkLib.io.paths import resolved
from LiverRandomWalkLib.landmarks.overview import Overview
from LiverRandomWalkLib.service.requests import Request, Source

from ..scene import results, roles, seeds, segments
from ..scene.frames import Frame
from ..worker import Job, Worker

#: What the setting `structures` can hold. Lesions have a setting of their own.
ANATOMY = ("segments", "veins", "spleen")
#: What the parameter node holds, as JSON, with the defaults.
SETTINGS: dict[str, Any] = {**vars(Options()), "lesions": True, "structures": ANATOMY, "followSeeds": True}
#: What belongs to one patient, and so is stored on the volume.
CASE_SETTINGS: dict[str, Any] = {**vars(Patient()), "case": "", "studyDate": "", "rejected": []}
CASE_SETTINGS.update(remove=[], wedges=[], keep="behind", liver="")
Reply = TypeVar("Reply")
Value = TypeVar("Value")


class Workspace:
    def __init__(self, parameterNode: Callable[[], Any]) -> None:
        self.parameterNode = parameterNode
        #: Called whenever something that a panel shows may have changed.
        self.listeners: list[Callable[[], None]] = []
        self.worker, scene = Worker(self.notify), slicer.mrmlScene
        self.isDragging = False  # whether the user holds a handle
        self._working: Any = None  # the volume that the worker's jobs are for
        self._cache: dict[str, tuple[object, Any]] = {}
        self._sceneTags = [scene.AddObserver(scene.StartCloseEvent, self._onSceneClosing)]
        self._sceneTags.append(scene.AddObserver(scene.NodeRemovedEvent, self._onNodeRemoved))

    @property
    def volume(self) -> Any:
        return self.parameterNode().GetNodeReference("Volume")

    def setVolume(self, volume: Any) -> None:
        if volume is not self.volume:
            self.stopWorkOnVolume()
            self.parameterNode().SetNodeReferenceID("Volume", volume.GetID() if volume else None)

    def node(self, role: str) -> Any:
        return roles.find(self.volume, role)

    def setting(self, name: str) -> Any:
        if name in CASE_SETTINGS:
            return (roles.stored(self.volume, "Case") or {}).get(name, CASE_SETTINGS[name])
        text = self.parameterNode().GetParameter(name)
        return json.loads(text) if text else SETTINGS[name]

    def configure(self, **values: Any) -> None:
        """Set any of `SETTINGS` and `CASE_SETTINGS`. They are saved with the scene."""
        if "structures" in values:
            groups = groups_of(values["structures"])
            values = {"lesions": "lesions" in groups, **values, "structures": [g for g in groups if g in ANATOMY]}
        for name, parse in (("remove", segments_of), ("wedges", wedges_of)):
            if name in values:
                values[name] = parse(values[name])
        for name, value in values.items():
            if name in SETTINGS:
                self.parameterNode().SetParameter(name, json.dumps(value, default=str))
            elif name in CASE_SETTINGS:
                volume = Frame(self.volume).volume
                roles.store(volume, "Case", {**(roles.stored(volume, "Case") or {}), name: value})
            else:
                raise InputError(f"There is no setting '{name}'.")
        self.notify()

    def options(self) -> Options:
        """The settings for segmenting, without those that belong to other methods than the chosen one."""
        values = {field.name: self.setting(field.name) for field in dataclasses.fields(Options)}
        values["model"] = values["model"] and str(resolved(values["model"]))
        unused = set(METHOD_OPTIONS) - set(METHODS[Options(values["method"]).method].options)
        return Options(**{name: value for name, value in values.items() if name not in unused})

    def source(self, options: Options | None = None) -> Source:
        """What the seeds are laid over. Without `options`, those that made the seeds."""
        stored, correction = roles.stored(self.node(seeds.ROLE), "Options"), self.node(results.CORRECTION)
        start = self.snapshot(results.CORRECTION).result if correction is not None else None
        return Source(options or (Options(**stored) if stored else self.options()), start)

    def patient(self) -> Patient:
        return Patient(**{name: self.setting(name) for name in vars(Patient()) if self.setting(name)})

    def overview(self) -> Overview:
        frame = Frame(self.volume)
        return self.cached("overview", frame.key, lambda: Overview(calibrated(_scanOf(frame))))

    def snapshot(self, role: str = results.RESULT) -> results.Snapshot:
        node, frame = self.node(role), Frame(self.volume)
        if node is None:
            raise InputError("There is no result yet. Segment the liver first.")
        roles.followVolume(frame)
        key = frame.key, segments.stamp(node), roles.stored(node, "Summary"), node.GetTransformNodeID()
        return self.cached(role, key, lambda: results.Snapshot(node, frame, self.overview))

    def cached(self, name: str, key: object, make: Callable[[], Value]) -> Value:
        """The value that was last made under this name, unless its key has changed."""
        if name not in self._cache or self._cache[name][0] != key:
            self._cache[name] = key, make()
        return self._cache[name][1]

    def run(
        self, ask: Callable[[Frame], Request[Reply]], finish: Callable[[Frame, Reply], Value], isQuiet: bool = False
    ) -> Job[Value]:
        """A job on the current volume. The scan is sent only if the process does not hold it."""
        volume = self._working = Frame(self.volume).volume

        def prepare() -> tuple[Request[Reply], Volume | None]:
            frame = Frame(volume)
            request, scan = ask(frame), None if self.worker.scanKey == frame.key else _scanOf(frame)
            self.worker.scanKey = frame.key
            return request, scan

        def checked(reply: Reply) -> Value:
            if Frame(volume).key != self.worker.scanKey:
                raise InputError("The volume changed during the run, so the result was dropped. Run it again.")
            return finish(Frame(volume), reply)

        return self.worker.submit(prepare, checked, isQuiet)

    def notify(self) -> None:
        for listener in self.listeners:
            listener()

    def stopWorkOnVolume(self) -> None:
        if self._working is not None:
            self._working = None
            self.worker.cancel()

    def letGoOfVolume(self) -> None:
        """From now on, the volume's removal stops no job."""
        self._working = None

    def close(self) -> None:
        self.listeners.clear()
        self.worker.close()
        for tag in self._sceneTags:
            slicer.mrmlScene.RemoveObserver(tag)

    def _onSceneClosing(self, caller: Any, event: Any) -> None:
        self.stopWorkOnVolume()
        self.worker.scanKey = None
        self._cache.clear()

    def _onNodeRemoved(self, caller: Any, event: Any) -> None:
        if self._working is not None and not slicer.mrmlScene.IsNodePresent(self._working):
            self.stopWorkOnVolume()


def _scanOf(frame: Frame) -> Volume:
    return Volume(slicer.util.arrayFromVolume(frame.volume), frame.grid)
