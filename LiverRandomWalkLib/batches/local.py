"""Running tasks in child processes on this computer, each on one thread."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
import types
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from multiprocessing.context import SpawnContext, SpawnProcess

from ..core.threads import BLAS_VARIABLES, take_over_the_cores
from .task import Row, Task, failed_row, process_task

_THREAD_VARIABLES = (*BLAS_VARIABLES, "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS")
_DIED = "The worker process was killed on this case, or crashed. If memory is short, use fewer workers."


class _Worker(SpawnProcess):
    def start(self) -> None:
        """Start without the caller's script, which a spawned process would run again."""
        script, sys.modules["__main__"] = sys.modules["__main__"], types.ModuleType("__main__")
        try:
            super().start()
        finally:
            sys.modules["__main__"] = script

    def run(self) -> None:
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))  # numpy is not loaded yet
        take_over_the_cores()
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
        threading.Thread(target=_end_with_parent, daemon=True).start()
        super().run()


class _Context(SpawnContext):
    Process = _Worker


def _end_with_parent() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    while True:  # the first signal may only unwind a write
        os.kill(os.getpid(), signal.SIGTERM)
        threading.Event().wait(1)


def run_locally(tasks: list[Task], workers: int) -> Generator[tuple[Task, Row]]:
    """Each task with its row, as they finish. Each worker is a pool of its own, so that its death costs one row."""
    waiting = tasks[::-1]
    idle = [ProcessPoolExecutor(1, _Context()) for _ in tasks[:workers]]
    running: dict[Future[Row], tuple[Task, ProcessPoolExecutor]] = {}
    others = set(multiprocessing.active_children())
    try:
        while waiting or running:
            while waiting and idle:
                task, pool = waiting.pop(), idle.pop()
                running[pool.submit(process_task, task)] = task, pool
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                task, pool = running.pop(future)
                died = isinstance(future.exception(), (BrokenExecutor, SystemExit))
                if died:
                    pool.shutdown()
                idle.append(ProcessPoolExecutor(1, _Context()) if died else pool)
                yield task, failed_row(task, _DIED) if died else future.result()
    finally:
        for child in set(multiprocessing.active_children()) - others:
            if isinstance(child, _Worker):
                child.terminate()
        for pool in [*idle, *(pool for _, pool in running.values())]:
            pool.shutdown()
