"""Parsing the arguments, and turning errors into exit codes."""

from __future__ import annotations

import argparse
import io
import json
import logging
import sys
import tempfile
from collections.abc import Sequence

from .. import __version__
from ..core.errors import AnonymousFormatter, LiverRandomWalkError, reason_of, traceback_of
from ..core.threads import take_over_the_cores
from ..io.atomic import unwinding_on_termination
from .batch import BATCH
from .console import UsageError
from .masks import EVALUATE, EXPORT, MEASURE, REPORT
from .segment import DEMO, SEGMENT
from .train import TRAIN

_COMMANDS = (SEGMENT, EVALUATE, MEASURE, REPORT, EXPORT, BATCH, TRAIN, DEMO)
_INTERRUPTED = 130
_log = logging.getLogger("LiverRandomWalkLib")


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    description = "Segment and measure the liver in CT. Research software, not a medical device."
    parser = argparse.ArgumentParser("liver-random-walk", description=description)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in _COMMANDS:
        own = commands.add_parser(command.name, help=command.summary, description=command.summary)
        own.set_defaults(run=command.run, parser=own)
        command.add_arguments(own)
        own.add_argument("--verbose", action="store_true", help="log each step and any traceback to standard error")
    args = parser.parse_args(arguments)
    if args.run is not TRAIN.run:  # PyTorch has threads of its own
        take_over_the_cores()
    handler = logging.StreamHandler() if args.verbose else logging.NullHandler()
    handler.setFormatter(AnonymousFormatter("%(asctime)s %(name)s: %(message)s"))
    _log.addHandler(handler)
    _log.setLevel(logging.DEBUG if args.verbose else logging.WARNING)
    try:
        with unwinding_on_termination():
            return args.run(args)
    except UsageError as error:
        args.parser.error(str(error))
    except Exception as error:
        _log.debug("The command failed", exc_info=True)
        reason = str(error) if isinstance(error, LiverRandomWalkError) else f"{reason_of(error)} {_crash_log(error)}"
        if getattr(args, "json", False):
            print(json.dumps({"status": "failed", "reasons": [reason], "liver_ml": None}))
        print(f"failed: {reason}", file=sys.stderr)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return _INTERRUPTED
    finally:
        _log.removeHandler(handler)
    return 1


def _crash_log(error: Exception) -> str:
    """Save the traceback, and say where."""
    try:
        with tempfile.NamedTemporaryFile("wb", prefix="LiverRandomWalk-", suffix=".log", delete=False) as file:
            file.write(traceback_of(error).encode("utf-8", "replace"))
    except OSError:
        return "Run it with --verbose for the details."
    return f"To report it, send {file.name}; it names no patient."
