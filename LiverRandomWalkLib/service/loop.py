"""Answering requests, one JSON line each, until the parent closes the pipe."""

from __future__ import annotations

import functools
import json
import os
import sys
import time
from collections.abc import Iterable
from typing import Any, Callable, TextIO

from ..core.errors import Cancelled, LiverRandomWalkError, reason_of, traceback_of
from ..core.progress import Progress
from ..io.limits import check_grid
from .messages import pack, unpack
from .requests import State

_QUIET_SECONDS = 0.1


def serve(lines: Iterable[bytes], replies: TextIO) -> None:
    """Each line has an `id`, a `stem` for its files, and a packed pair of a request and perhaps a new scan."""
    state = State()
    for line in lines:
        message = json.loads(line)
        say = functools.partial(_say, replies, message["id"])
        try:
            request, scan = unpack(message)
            if scan is not None:  # before anything can fail, or the next request would meet the last patient's scan
                state = State()
                check_grid(scan.grid)
                state = State(scan)
            say(pack(request.run(state, _progress(message["stem"], say)), f"{message['stem']}.reply"))
        except Cancelled:
            say({"error": "Cancelled."})
        except LiverRandomWalkError as error:
            say({"error": str(error)})
        except Exception as error:  # the parent must hear of it, and the service must go on
            print(traceback_of(error), file=sys.stderr, flush=True)
            say({"error": f"{reason_of(error)} The application log has the details."})


def _say(replies: TextIO, number: int, fields: dict[str, Any]) -> None:
    print(json.dumps({"id": number, **fields}), file=replies, flush=True)


def _progress(stem: str, say: Callable[[dict[str, Any]], None]) -> Progress:
    """It stops the request once the file `STEM.cancel` is there."""
    said_at = 0.0

    def progress(stage: str, done: float) -> None:
        nonlocal said_at
        if os.path.exists(f"{stem}.cancel"):
            raise Cancelled
        if time.monotonic() - said_at > _QUIET_SECONDS:
            said_at = time.monotonic()
            say({"stage": stage, "done": done})

    return progress
