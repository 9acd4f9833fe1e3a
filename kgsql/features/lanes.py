"""Two lanes of work side by side. Between its kernels, one lane would leave cores idle."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from kgsql.graph.arrays import Array
from kgsql.graph.directions import relation_of

T = TypeVar("T")
R = TypeVar("R")
Batch = tuple[int, Array]  # A directed relation, and the entities that it is asked of.
MOST_IN_A_LANE = 0.7  # Past this share of the work, one lane with all the threads is faster.


def in_lanes(
    job: Callable[[T], R], items: Sequence[T], lanes: Sequence[int] | None = None
) -> Iterator[R]:
    """Each item's result, in order. By default the items take turns at the two lanes."""
    threads, lanes = torch.get_num_threads(), lanes or [n % 2 for n in range(len(items))]
    if threads == 1 or len(set(lanes)) < 2:
        yield from map(job, items)
        return
    pools = [ThreadPoolExecutor(1) for _ in range(2)]
    torch.set_num_threads(threads // 2)
    try:
        waiting = [pools[lane].submit(job, item) for lane, item in zip(lanes, items, strict=True)]
        waiting.reverse()
        while len(waiting) > 1:
            yield waiting.pop().result()
        last = waiting.pop().result()
    finally:
        torch.set_num_threads(threads)
        for pool in pools:
            pool.shutdown(wait=False, cancel_futures=True)  # So that Ctrl-C need not wait.
    yield last


def by_relation(job: Callable[[Batch], R], batches: Sequence[Batch]) -> Iterator[R]:
    """A relation keeps to one lane, so its caches fill in one order, and a run repeats exactly."""
    sizes: Counter[int] = Counter()
    for directed, entities in batches:
        sizes[relation_of(directed)] += len(entities)
    loads, lanes = [0, 0], {}
    for relation, size in sizes.most_common():
        lanes[relation] = lane = int(loads[1] < loads[0])
        loads[lane] += size
    if max(loads) > MOST_IN_A_LANE * sum(loads):
        return map(job, batches)
    return in_lanes(job, batches, [lanes[relation_of(directed)] for directed, _ in batches])
