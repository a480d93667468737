"""Running tasks on a Dask cluster whose workers see the same folders."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import asdict
from pathlib import Path

from ...core.errors import InputError
from ...core.extras import require
from .task import Row, Task
from .work import process

_WAIT_SECONDS = 20


def run_on_cluster(tasks: list[Task], address: str, marker: Path) -> Generator[tuple[Task, Row | None]]:
    """Each task with its row, as they finish. Dask hands a dead worker's task to another, a few times."""
    require("cluster", "--scheduler", "distributed")
    import distributed

    try:
        client = distributed.Client(address, timeout=_WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            "No Dask scheduler answers at that address. Start it, and check the address and port."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except distributed.TimeoutError as error:
            raise InputError("The Dask scheduler has no workers. Start one or more.") from error
        # A worker that cannot see the scans would fail each one, and set its mask aside.
        for path in (marker, Path(tasks[0].folder)):
            if not all(client.run(path.exists).values()):
                raise InputError(
                    "A Dask worker cannot see the input or output folder. Share both under the same paths."
                )
        futures = {client.submit(process, asdict(task), pure=False): task for task in tasks}
        for future in distributed.as_completed(futures, loop=client.loop):
            yield futures.pop(future), future.result() if future.status == "finished" else None
