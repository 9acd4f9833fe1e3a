"""Where PyTorch works, and with how many threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from kgsql.errors import KgsqlError
from kgsql.settings import Settings

WORK_FOR_A_THREAD = 20_000_000  # Multiplications in one product.


def device_of(settings: Settings) -> torch.device:
    available = torch.cuda.is_available()
    if settings.device == "cuda" and not available:
        raise KgsqlError("--device cuda: PyTorch finds no GPU here. Use --device cpu or auto.")
    return torch.device("cuda" if available and settings.device != "cpu" else "cpu")


def prepare_torch(threads: int | None) -> None:
    if threads:
        torch.set_num_threads(threads)
    # Once malloc has freed a block this large, it keeps smaller ones instead of remapping them.
    torch.empty(31 * 2**20, dtype=torch.uint8)


@contextmanager
def threads_for(work: int) -> Iterator[None]:
    """On small products, threads spend more time waiting for each other than they save."""
    threads = torch.get_num_threads()
    torch.set_num_threads(min(threads, work // WORK_FOR_A_THREAD + 1))
    try:
        yield
    finally:
        torch.set_num_threads(threads)
