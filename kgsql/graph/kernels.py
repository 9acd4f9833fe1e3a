"""Compiling the few loops that no library has, and running them on several threads."""

import contextlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba

from kgsql.progress import NEVER, Deadline

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    # With no writable folder, as in a container, each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        compiled.enable_caching()
    return cast(F, compiled)


def in_threads(
    job: Callable[[Any], T], items: Sequence[Any], threads: int, deadline: Deadline = NEVER
) -> list[T]:
    """The result for each item. After the deadline no job starts, except the first."""
    if len(items) == 1:
        return [job(items[0])]

    def in_time(number: int) -> T | None:
        return None if number and deadline.passed() else job(items[number])

    pool = ThreadPoolExecutor(threads)
    try:
        return [done for done in pool.map(in_time, range(len(items))) if done is not None]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # So that Ctrl-C need not wait.
