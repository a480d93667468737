"""liver-random-walk serve"""

from __future__ import annotations

import argparse
import os
import sys

SUMMARY = "Internal: the worker behind the Slicer panel. It talks on its standard streams only."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(args: argparse.Namespace) -> int:
    # Replies get a stream of their own, so that nothing a library prints can break one.
    with os.fdopen(os.dup(1), "w") as replies:
        os.dup2(2, 1)
        from ..workflows.service.loop import serve

        serve(sys.stdin.buffer, replies)
    return 0
