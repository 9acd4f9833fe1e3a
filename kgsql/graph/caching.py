"""A cache that goes when its owner does."""

import functools
import weakref
from collections.abc import Callable
from typing import TypeVar, cast

T = TypeVar("T")


def remembered(method: Callable[[int], T], most: int | None = None) -> Callable[[int], T]:
    """Caching a bound method would make a cycle, and keep gigabytes until the collector runs."""
    reference = weakref.WeakMethod(method)
    return functools.lru_cache(most)(lambda key: cast(Callable[[int], T], reference())(key))
