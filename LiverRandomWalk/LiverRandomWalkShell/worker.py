"""The child process that does the computing, so that Slicer stays responsive."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import shutil
import sys
import tempfile
from collections import deque
from dataclasses import dataclass
from typing import Any, Callable

import qt

from LiverRandomWalkLib.core.errors import LiverRandomWalkError
from LiverRandomWalkLib.workflows.service.launch import SERVE_ARGUMENTS
from LiverRandomWalkLib.workflows.service.messages import Message

CRASHED = "The computation stopped unexpectedly, perhaps for lack of memory. Your seeds are kept; run it again."
_log = logging.getLogger(__name__)


class JobError(LiverRandomWalkError):
    """A job failed, was cancelled, or lost its process."""


@dataclass(eq=False)
class Job:
    """`prepare` makes the request when the job's turn comes, and `finish` takes the reply into the scene."""

    command: str
    prepare: Callable[[], Message]
    finish: Callable[[Message], Any]
    number: int = 0
    done: bool = False
    cancelled: bool = False
    value: Any = None
    error: str = ""


class Worker:
    """Runs jobs one at a time. The process starts on first use and again after a crash."""

    def __init__(self, onChange: Callable[[], None]) -> None:
        self.onChange = onChange
        self.stage, self.share, self.error = "", 0.0, ""
        #: Identifies the scan that the process holds; None when it may hold none.
        self.scanKey: object = None
        self._process: Any = None
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._running: Job | None = None
        self._waiting: deque[Job] = deque()
        self._count, self._unread = 0, b""

    @property
    def busy(self) -> bool:
        return any(not job.done and job.command != "ready" for job in self._jobs())

    def submit(self, job: Job) -> Job:
        self.error = ""
        self._waiting.append(job)
        self._next()
        return job

    def isWaiting(self, job: Job | None) -> bool:
        return job in self._waiting

    def wait(self, job: Job) -> Any:
        """Block until the job is over, and give its value."""
        while not job.done:
            self._process.waitForReadyRead(50)
            self._read()
            if not job.done and self._process.state() == qt.QProcess.NotRunning:
                self._lost()
        if job.error:
            raise JobError(job.error)
        return job.value

    def cancel(self) -> None:
        """Every job ends at once. The process stops at its next step, and its reply is dropped."""
        if self._running is not None:
            with open(f"{self._stem(self._running)}.cancel", "w"):
                pass
        for job in self._jobs():
            job.done, job.cancelled, job.error = True, True, "Cancelled."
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

    def _jobs(self) -> list[Job]:
        return [job for job in (self._running, *self._waiting) if job is not None]

    def _stem(self, job: Job) -> str:
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="LiverRandomWalk-")
        return os.path.join(self._folder.name, str(job.number))

    def _start(self) -> None:
        if self._process is None:
            self._process = qt.QProcess()
            self._process.connect("readyReadStandardOutput()", self._read)
            self._process.connect("finished(int,QProcess::ExitStatus)", self._lost)
        if self._process.state() == qt.QProcess.NotRunning:
            self.scanKey, self._unread = None, b""
            self._process.start(shutil.which("PythonSlicer") or sys.executable, list(SERVE_ARGUMENTS))
            if not self._process.waitForStarted(10000):
                raise JobError("PythonSlicer could not be started. Check that security software does not block it.")

    def _next(self) -> None:
        while self._running is None and self._waiting:
            job = self._waiting.popleft()
            self._count += 1
            job.number, self.stage, self.share = self._count, "Starting", 0.0
            with self._failing(job):
                self._start()
                request = {"id": job.number, "command": job.command, "stem": self._stem(job)}
                request.update(job.prepare().save(f"{self._stem(job)}.request"))
                self._process.write(json.dumps(request).encode() + b"\n")
                self._running = job
        self.onChange()

    @contextlib.contextmanager
    def _failing(self, job: Job) -> Any:
        """An error ends the job and not the queue. It must not escape into Qt, which would only print it."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, LiverRandomWalkError):
                _log.exception("A job failed")
            self.scanKey = None
            job.done = True
            self.error = job.error = str(error) or type(error).__name__

    def _read(self) -> None:
        *lines, self._unread = (self._unread + self._process.readAllStandardOutput().data()).split(b"\n")
        for line in lines:
            reply, job = json.loads(line) if line.startswith(b'{"id"') else {}, self._running
            if job is None or reply.get("id") != job.number:
                continue
            if "stage" in reply:
                self.stage, self.share = reply["stage"], reply["done"]
                self.onChange()
                continue
            with self._failing(job):
                if "error" not in reply:
                    message = Message.load(reply)
                    job.value = None if job.cancelled else job.finish(message)
                elif not job.cancelled:
                    self._logErrors()
                    raise JobError(reply["error"])
            job.done, self._running = True, None
            self._next()

    def _lost(self) -> None:
        self._logErrors()
        for job in self._jobs():
            if not job.done:
                job.done = True
                self.error = job.error = CRASHED
        self._running, self.scanKey = None, None
        self._waiting.clear()
        self.onChange()

    def _logErrors(self) -> None:
        text = self._process.readAllStandardError().data().decode(errors="replace").strip()
        if text:
            _log.warning("%s", text)
