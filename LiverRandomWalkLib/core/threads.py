"""Spreading array work over the cores. The results are the same with any number of threads."""

from __future__ import annotations

import atexit
import ctypes
import gc
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Callable, TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")

#: Each limits the threads of one of the libraries that numpy may be built on.
BLAS_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
#: More gain little, and each holds a slab of the scan.
_MOST_THREADS = 4
#: M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX.
_MALLOC_OPTIONS = {-1: 128 << 20, -3: 32 << 20, -8: 1}
#: After each call into numpy or zlib a thread may wait this long for its turn. Python's 5 ms would stall it.
_LONGEST_TURN_SECONDS = 2e-4
_NAME = "LiverRandomWalk"
_pool: ThreadPoolExecutor | None = None


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def take_over_the_cores() -> None:
    """Use threads of our own, which share out more than matrix products, in place of numpy's.

    This is for a process that the library owns. Nothing changes once numpy is loaded. A user's limit on threads holds.
    """
    global _pool
    if "numpy" in sys.modules:
        return
    reuse_freed_memory()
    atexit.register(gc.freeze)  # or Python would search all of SciPy for garbage as it leaves
    if core_count() > 1 and not any(name in os.environ for name in BLAS_VARIABLES):
        os.environ.update(dict.fromkeys(BLAS_VARIABLES, "1"))
        _pool = ThreadPoolExecutor(min(core_count(), _MOST_THREADS), _NAME)
        sys.setswitchinterval(_LONGEST_TURN_SECONDS)


def reuse_freed_memory() -> None:
    """By default glibc gives each thread a heap, and hands arrays back to the system, which must clear them again."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        for option, value in _MALLOC_OPTIONS.items():
            libc.mallopt(option, value)


def in_parallel(function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
    """The function's value for each item, in order."""
    items = list(items)
    if _pool is None or len(items) < 2 or threading.current_thread().name.startswith(_NAME):
        return [function(item) for item in items]
    return list(_pool.map(function, items))


@contextmanager
def meanwhile(preparation: Callable[[], object]) -> Iterator[None]:
    """Prepare something on another thread during the block. With none to spare it is left until it is needed."""
    future = None if _pool is None else _pool.submit(preparation)
    try:
        yield
    finally:
        if future is not None:
            future.exception()  # waits for it. A failure will come again when the work is needed
