"""Answering requests, one JSON line each, until the parent closes the pipe."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterable
from typing import Any, TextIO

from ...core.errors import Cancelled, LiverRandomWalkError
from ...core.logs import reason_of, traceback_of
from .commands import Commands
from .messages import Message

_QUIET_SECONDS = 0.1


def serve(requests: Iterable[bytes], replies: TextIO) -> None:
    """A request names a method of `Commands`. With a `stem`, it stops when the file `STEM.cancel` appears."""
    commands = Commands()
    for line in requests:
        _answer(commands, json.loads(line), replies)


def _answer(commands: Commands, request: dict[str, Any], replies: TextIO) -> None:
    stem, said_at = request.get("stem"), 0.0

    def say(**fields: Any) -> None:
        replies.write(json.dumps({"id": request["id"], **fields}) + "\n")
        replies.flush()

    def progress(stage: str, done: float) -> None:
        nonlocal said_at
        if stem and os.path.exists(f"{stem}.cancel"):
            raise Cancelled
        if time.monotonic() - said_at > _QUIET_SECONDS:
            said_at = time.monotonic()
            say(stage=stage, done=done)

    try:
        message = Message.load(request)
        commands.receive(message)
        say(**getattr(commands, request["command"])(message, progress).save(f"{stem}.reply"))
    except Cancelled:
        say(error="Cancelled.")
    except LiverRandomWalkError as error:
        say(error=str(error))
    except Exception as error:  # the parent must hear of it, and the service must go on
        print(traceback_of(error), file=sys.stderr, flush=True)
        say(error=f"{reason_of(error)} The application log has the details.")
