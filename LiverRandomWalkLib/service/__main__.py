"""Slicer's child process."""

import os
import sys

from ..core.threads import take_over_the_cores

if __name__ == "__main__":
    take_over_the_cores()
    from .loop import serve

    # Replies get a stream of their own, so that nothing a library prints can break one.
    with os.fdopen(os.dup(1), "w") as own_stream:
        os.dup2(2, 1)
        serve(sys.stdin.buffer, own_stream)
