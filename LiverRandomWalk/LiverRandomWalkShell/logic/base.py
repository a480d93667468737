"""Settings, the worker, and keeping up with the scene."""

from __future__ import annotations

import dataclasses
import json
from typing import Any, Callable

import slicer

from LiverRandomWalkLib.core.errors import InputError
from LiverRandomWalkLib.core.options import Options
from LiverRandomWalkLib.core.volume import Volume
from LiverRandomWalkLib.workflows.service.messages import Message

from ..scene import roles
from ..scene.frames import Frame
from ..worker import Job, Worker

#: What the parameter node holds, as JSON, with the defaults.
SETTINGS: dict[str, Any] = {**dataclasses.asdict(Options()), "followSeeds": True}
#: What belongs to one patient, and so is stored on the volume.
CASE_SETTINGS: dict[str, Any] = {
    "height_cm": None,
    "weight_kg": None,
    "recipient_kg": None,
    "density_g_ml": 1.0,
    "keep": "behind",
    "case": "",
}


class Base:
    """With `wait`, a method that computes blocks, gives its value and raises on failure. Without, it gives a `Job`."""

    getParameterNode: Callable[[], Any]

    def __init__(self) -> None:
        super().__init__()
        #: Called whenever something that a panel shows may have changed.
        self.listeners: list[Callable[[], None]] = []
        self.worker = Worker(self.notify)
        scene = slicer.mrmlScene
        self._sceneTags = [
            scene.AddObserver(scene.StartCloseEvent, self._onSceneClosing),
            scene.AddObserver(scene.NodeRemovedEvent, self._onNodeRemoved),
        ]
        self._working: Any = None

    @property
    def volume(self) -> Any:
        return self.getParameterNode().GetNodeReference("Volume")

    def setVolume(self, volume: Any) -> None:
        if volume is not self.volume:
            self._stopWorkOnVolume()
            self.getParameterNode().SetNodeReferenceID("Volume", volume.GetID() if volume else None)

    def setting(self, name: str) -> Any:
        if name in CASE_SETTINGS:
            return (roles.stored(self.volume, "Case") or {}).get(name, CASE_SETTINGS[name])
        text = self.getParameterNode().GetParameter(name)
        return json.loads(text) if text else SETTINGS[name]

    def configure(self, **values: Any) -> None:
        """Set any of `SETTINGS` and `CASE_SETTINGS`. They are saved with the scene."""
        for name, value in values.items():
            if name in SETTINGS:
                self.getParameterNode().SetParameter(name, json.dumps(value))
            elif name not in CASE_SETTINGS:
                raise InputError(f"There is no setting '{name}'.")
            else:
                volume = Frame(self.volume).volume
                roles.store(volume, "Case", {**(roles.stored(volume, "Case") or {}), name: value})
        self.notify()

    def options(self) -> Options:
        """Those of the settings that the chosen method takes."""
        values = {field.name: self.setting(field.name) for field in dataclasses.fields(Options)}
        unused = {"fused": ("alpha", "beta"), "anatomy": ("alpha", "model")}.get(values["method"], ())
        return Options(**{name: value for name, value in values.items() if name not in unused})

    def prepare(self) -> None:
        """Start the child process ahead of the first click."""
        self.worker.submit(Job("ready", Message, lambda reply: None))

    def cancel(self) -> None:
        self.worker.cancel()

    def close(self) -> None:
        self.listeners.clear()
        self.worker.close()
        for tag in self._sceneTags:
            slicer.mrmlScene.RemoveObserver(tag)

    def notify(self) -> None:
        for listener in self.listeners:
            listener()

    def _run(
        self, command: str, fill: Callable[[Frame, Message], None], finish: Callable[[Frame, Message], Any], wait: bool
    ) -> Any:
        """A job on the current volume. The scan is sent only if the process does not hold it."""
        volume = self._working = Frame(self.volume).volume
        sent: list[object] = []

        def prepare() -> Message:
            frame, request = Frame(volume), Message()
            fill(frame, request)
            if self.worker.scanKey != frame.key:
                request.put_volume("scan", Volume(slicer.util.arrayFromVolume(volume), frame.grid))
            self.worker.scanKey = frame.key
            sent.append(frame.key)
            return request

        def checked(reply: Message) -> Any:
            frame = Frame(volume)
            if [frame.key] != sent:
                raise InputError("The volume changed during the run, so the result was dropped. Run it again.")
            return finish(frame, reply)

        job = self.worker.submit(Job(command, prepare, checked))
        return self.worker.wait(job) if wait else job

    def _stopWorkOnVolume(self) -> None:
        if self._working is not None:
            self._working = None
            self.cancel()

    def _onSceneClosing(self, caller: Any, event: Any) -> None:
        self._stopWorkOnVolume()
        self.worker.scanKey = None

    def _onNodeRemoved(self, caller: Any, event: Any) -> None:
        if self._working is not None and not slicer.mrmlScene.IsNodePresent(self._working):
            self._stopWorkOnVolume()
