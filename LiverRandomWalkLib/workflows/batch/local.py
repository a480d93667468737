"""Running tasks in child processes on this computer, each on one thread."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import subprocess
import sys
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict

from ..service.launch import SERVE_ARGUMENTS
from .task import Row, Task

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
)


class _Child:
    """A worker that is started again after it dies. It ends by itself if this process does."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None

    def do(self, task: Task) -> Row | None:
        if self.process is None or self.process.poll() is not None:
            self.stop()
            environment = {**os.environ, **dict.fromkeys(_THREAD_VARIABLES, "1")}
            self.process = subprocess.Popen(
                [sys.executable, *SERVE_ARGUMENTS], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
            )
        requests, replies = self.process.stdin, self.process.stdout
        assert requests is not None and replies is not None
        with contextlib.suppress(OSError, ValueError):
            requests.write(json.dumps({"id": 0, "command": "batch_row", "values": asdict(task)}).encode() + b"\n")
            requests.flush()
            return json.loads(replies.readline()).get("values")
        self.stop()
        return None

    def stop(self) -> None:
        process, self.process = self.process, None
        if process is not None:
            with contextlib.suppress(OSError, ValueError), process:
                process.kill()


def run_locally(tasks: list[Task], workers: int) -> Generator[tuple[Task, Row | None]]:
    """Each task with its row, as they finish. The row is None if its worker died."""
    children = [_Child() for _ in range(workers)]
    idle: queue.SimpleQueue[_Child] = queue.SimpleQueue()
    for child in children:
        idle.put(child)

    def do(task: Task) -> tuple[Task, Row | None]:
        child = idle.get()
        try:
            return task, child.do(task)
        finally:
            idle.put(child)

    pool = ThreadPoolExecutor(workers)
    try:
        for future in as_completed([pool.submit(do, task) for task in tasks]):
            yield future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for child in children:
            child.stop()
