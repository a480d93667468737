"""Spreading array work over the cores. The results are the same with any number of threads."""

from __future__ import annotations

import atexit
import ctypes
import functools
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
#: Sharing out less work than one pass over so many values costs more than it saves.
_FEWEST_VALUES = 200_000
_owns_the_cores = False


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def take_over_the_cores() -> None:
    """Use threads of our own, which share out more than matrix products, in place of numpy's.

    This is for a process that the library owns. Nothing changes once numpy is loaded. A user's limit on threads holds.
    """
    global _owns_the_cores
    if "numpy" in sys.modules:
        return
    reuse_freed_memory()
    atexit.register(gc.freeze)  # or Python would search all of SciPy for garbage as it leaves
    if _may_use_threads():
        os.environ.update(dict.fromkeys(BLAS_VARIABLES, "1"))
        _owns_the_cores = True
        sys.setswitchinterval(_LONGEST_TURN_SECONDS)


def reuse_freed_memory() -> None:
    """By default glibc gives each thread a heap, and hands arrays back to the system, which must clear them again."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        for option, value in _MALLOC_OPTIONS.items():
            libc.mallopt(option, value)


def in_parallel(function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
    """The function's value for each item, in order."""
    return _mapped(function, list(items), _owns_the_cores)


def in_parallel_without_blas(function: Callable[[Item], Value], items: Iterable[Item], values: int) -> list[Value]:
    """For work on so many values with no dense matrix product. That leaves numpy's threads idle, in any process."""
    return _mapped(function, list(items), values >= _FEWEST_VALUES and _may_use_threads())


@contextmanager
def meanwhile(preparation: Callable[[], object]) -> Iterator[None]:
    """Prepare something on another thread during the block. With none to spare it is left until it is needed."""
    future = _pool(os.getpid()).submit(preparation) if _owns_the_cores else None
    try:
        yield
    finally:
        if future is not None:
            future.exception()  # waits for it. A failure will come again when the work is needed


def _may_use_threads() -> bool:
    return _owns_the_cores or (core_count() > 1 and not any(name in os.environ for name in BLAS_VARIABLES))


def _mapped(function: Callable[[Item], Value], items: list[Item], is_shared_out: bool) -> list[Value]:
    """Work on any thread but the main one stays there: it is being shared out already."""
    if not is_shared_out or len(items) < 2 or threading.current_thread() is not threading.main_thread():
        return [function(item) for item in items]
    return list(_pool(os.getpid()).map(function, items))


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Each process has its own, since a forked one inherits no threads."""
    return ThreadPoolExecutor(min(core_count(), _MOST_THREADS), "LiverRandomWalk")
