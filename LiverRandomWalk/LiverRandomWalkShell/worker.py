"""The child process that does the computing, so that Slicer stays responsive."""

from __future__ import annotations

import contextlib
import itertools
import json
import logging
import os
import shutil
import sys
import tempfile
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Generic, TypeVar

import qt

import LiverRandomWalkLib
from LiverRandomWalkLib.core.errors import LiverRandomWalkError
from LiverRandomWalkLib.core.volume import Volume
from LiverRandomWalkLib.service.messages import pack, unpack
from LiverRandomWalkLib.service.requests import Request, WarmUp

Reply = TypeVar("Reply")
Value = TypeVar("Value")
#: On Windows the launcher of Slicer 5.8 and 5.10 garbles paths in arguments, so the child starts in the folder.
_ARGUMENTS = ["-u", "-m", "LiverRandomWalkLib.service"]
_LIBRARY_FOLDER = str(Path(LiverRandomWalkLib.__file__).parents[1])
_log = logging.getLogger(__name__)


class JobError(LiverRandomWalkError):
    """A job failed, was cancelled, or lost its process."""


@dataclass(eq=False)
class Job(Generic[Value]):
    """`prepare` makes the request, and perhaps a new scan, when its turn comes. `finish` takes the reply."""

    worker: Worker
    prepare: Callable[[], tuple[Request[Any], Volume | None]]
    finish: Callable[[Any], Value]
    number: int
    isQuiet: bool = False  # the user did not ask for it
    done: bool = False
    value: Any = None
    error: str = ""
    whenDone: Callable[[], None] = lambda: None  # called once the process has answered it

    def wait(self) -> Value:
        """Block until the job is over, and give its value."""
        while not self.done:
            self.worker.poll()
        if self.error:
            raise JobError(self.error)
        return self.value


class Worker:
    """Runs jobs one at a time. The process starts on first use and again after a crash."""

    def __init__(self, onChange: Callable[[], None]) -> None:
        self.onChange = onChange
        self.stage, self.done, self.error = "", 0.0, ""
        #: Identifies the scan that the process holds; None when it may hold none.
        self.scanKey: object = None
        self._process: Any = None
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._running: Job[Any] | None = None
        self._waiting: deque[Job[Any]] = deque()
        self._numbers, self._unread, self._hasAnswered = itertools.count(), b"", False

    @property
    def busy(self) -> bool:
        return any(not job.done and not job.isQuiet for job in self._jobs())

    def submit(
        self,
        prepare: Callable[[], tuple[Request[Reply], Volume | None]],
        finish: Callable[[Reply], Value],
        isQuiet: bool = False,
    ) -> Job[Value]:
        job = Job(self, prepare, finish, next(self._numbers), isQuiet)
        if not isQuiet:
            self.error = ""
        self._waiting.append(job)
        self._next()
        return job

    def warmUp(self) -> None:
        """Start the process ahead of the first click."""
        self.submit(lambda: (WarmUp(), None), lambda reply: None, isQuiet=True)

    def isWaiting(self, job: Job[Any]) -> bool:
        return job in self._waiting

    def poll(self) -> None:
        self._process.waitForReadyRead(50)
        self._read()
        if self._jobs() and self._process.state() == qt.QProcess.NotRunning:
            self._lost()

    def cancel(self) -> None:
        """Every job ends at once. The process stops at its next step, and its reply is dropped."""
        if self._running is not None:
            with open(f"{self._stem(self._running)}.cancel", "w"):
                pass
        for job in self._jobs():
            job.done, job.error = True, "Cancelled."
        self._waiting.clear()
        self.onChange()

    def close(self) -> None:
        self.cancel()
        process, self._process, self._running, self.scanKey = self._process, None, None, None
        if process is not None:
            process.blockSignals(True)
            process.closeWriteChannel()  # ends the interpreter even where killing reaches only its launcher
            if not process.waitForFinished(1000):
                process.kill()
                process.waitForFinished(1000)
        if self._folder is not None:
            with contextlib.suppress(OSError):
                self._folder.cleanup()
            self._folder = None

    def _jobs(self) -> list[Job[Any]]:
        return [job for job in (self._running, *self._waiting) if job is not None]

    def _stem(self, job: Job[Any]) -> str:
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="LiverRandomWalk-")
        return os.path.join(self._folder.name, str(job.number))

    def _start(self) -> None:
        if self._process is None:
            self._process = qt.QProcess()
            self._process.connect("readyReadStandardOutput()", self._read)
            self._process.connect("finished(int,QProcess::ExitStatus)", self._lost)
        if self._process.state() == qt.QProcess.NotRunning:
            self.scanKey, self._unread, self._hasAnswered = None, b"", False
            self._process.setWorkingDirectory(_LIBRARY_FOLDER)
            self._process.start(shutil.which("PythonSlicer") or sys.executable, _ARGUMENTS)
            if not self._process.waitForStarted(10000):
                raise JobError("PythonSlicer could not be started. Check that security software does not block it.")

    def _next(self) -> None:
        while self._running is None and self._waiting:
            job = self._waiting.popleft()
            self.stage, self.done = "Starting", 0.0
            with self._failing(job):
                self._start()
                stem = self._stem(job)
                request = {"id": job.number, "stem": stem, **pack(job.prepare(), f"{stem}.request")}
                self._process.write(json.dumps(request).encode() + b"\n")
                self._running = job
        self.onChange()

    @contextlib.contextmanager
    def _failing(self, job: Job[Any]) -> Any:
        """An error ends the job and not the queue. It must not escape into Qt, which would only print it."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, LiverRandomWalkError):
                _log.exception("A job failed")
            self.scanKey = None
            self._end(job, str(error) or type(error).__name__)

    def _end(self, job: Job[Any], error: str) -> None:
        """The user hears nothing of a job that they did not ask for."""
        job.done, job.error = True, error
        if not job.isQuiet:
            self.error = error

    def _read(self) -> None:
        *lines, self._unread = (self._unread + self._process.readAllStandardOutput().data()).split(b"\n")
        for line in lines:
            reply, job = json.loads(line) if line.startswith(b'{"id"') else {}, self._running
            if job is None or reply.get("id") != job.number:
                continue
            self._hasAnswered = True
            if "stage" in reply:
                self.stage, self.done = reply["stage"], reply["done"]
                self.onChange()
                continue
            with self._failing(job):
                if "error" not in reply:
                    value = unpack(reply)  # even if it was cancelled, to remove its file
                    job.value = None if job.done else job.finish(value)
                elif not job.done:
                    self._logErrors()
                    raise JobError(reply["error"])
            job.done, self._running = True, None
            job.whenDone()
            self._next()

    def _lost(self) -> None:
        output = self._logErrors()
        reason = "The computation stopped unexpectedly, perhaps for lack of memory. Your seeds are kept; run it again."
        if output and not self._hasAnswered:
            reason = f"The computing process could not start: {output.splitlines()[-1]} The application log has more."
        for job in self._jobs():
            if not job.done:
                self._end(job, reason)
        self._running, self.scanKey = None, None
        self._waiting.clear()
        self.onChange()

    def _logErrors(self) -> str:
        text = self._process.readAllStandardError().data().decode(errors="replace").strip()
        if text:
            _log.warning("%s", text)
        return text
