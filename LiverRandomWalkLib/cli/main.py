"""Parsing the arguments, and turning errors into exit codes."""

from __future__ import annotations

import argparse
import io
import json
import sys
from collections.abc import Sequence

from .. import __version__
from ..core.errors import LiverRandomWalkError
from . import batch, demo, evaluate, export, measure, report, segment, serve, train
from .console import UsageError

_COMMANDS = (segment, evaluate, measure, report, export, batch, train, demo, serve)
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    parser = argparse.ArgumentParser(
        "liver-random-walk", description="Segment and measure the liver in CT. Research software, not a medical device."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in _COMMANDS:
        command = commands.add_parser(
            module.__name__.rpartition(".")[2], help=module.SUMMARY, description=module.SUMMARY
        )
        command.set_defaults(run=module.run, parser=command)
        module.add_arguments(command)
    args = parser.parse_args(arguments)
    try:
        return args.run(args)
    except UsageError as error:
        args.parser.error(str(error))
    except (LiverRandomWalkError, MemoryError) as error:
        reason = (
            "There is not enough memory. Close other programs, or crop the scan."
            if isinstance(error, MemoryError)
            else str(error)
        )
        if getattr(args, "json", False):
            print(json.dumps({"status": "failed", "reasons": [reason], "liver_ml": None}))
        print(f"failed: {reason}", file=sys.stderr)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return _INTERRUPTED
    return 1
