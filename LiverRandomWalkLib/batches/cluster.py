"""Running tasks on a Dask cluster whose workers see the same folders."""

from __future__ import annotations

import time
from collections.abc import Generator
from pathlib import Path
from typing import Any, Callable

from ..core.errors import InputError, require
from .task import Row, Task, failed_row, process_task

_CONNECT_SECONDS = 20
_POLL_SECONDS = 0.1
_LOST = "The connection to the Dask scheduler was lost. Start it, and run the batch again to resume."


def run_on_cluster(
    tasks: list[Task], address: str, source: Path, on_waiting: Callable[[str], None]
) -> Generator[tuple[Task, Row]]:
    """Each task with its row, as they finish. Dask hands a dead worker's task to another, a few times."""
    require("cluster", "--scheduler", "distributed")
    import distributed

    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError("No Dask scheduler answers at that address. Start it, and check the port.") from error
    with client:
        _wait_for_workers(client, on_waiting)
        for path in (source, Path(tasks[0].folder)):
            if not all(client.run(path.exists).values()):
                raise InputError("A Dask worker cannot see the input or output folder. Share both at the same paths.")
        futures = {client.submit(process_task, task, pure=False): task for task in tasks}
        finished = distributed.as_completed(futures, loop=client.loop)
        while futures:
            if not finished.has_ready():
                _wait_for_workers(client, on_waiting)
                time.sleep(_POLL_SECONDS)
                continue
            future = next(finished)
            task = futures.pop(future)
            if future.status not in ("finished", "error"):
                raise InputError(_LOST)
            if future.status == "finished":
                yield task, future.result()
            else:
                kind = type(future.exception()).__name__
                yield task, failed_row(task, f"Dask gave this case up with {kind}. The workers' logs tell why.")


def _wait_for_workers(client: Any, on_waiting: Callable[[str], None]) -> None:
    try:
        while client.status == "running" and not client.nthreads():
            on_waiting("waiting for a Dask worker")
            time.sleep(5 * _POLL_SECONDS)
    except (OSError, RuntimeError) as error:
        raise InputError(_LOST) from error
    if client.status != "running":
        raise InputError(_LOST)
