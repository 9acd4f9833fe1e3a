"""What the processes of one `torchrun` say to each other. Rank 0 leads, and the others help."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed

from kgsql.errors import KgsqlError


class TeamBroken(KgsqlError):
    pass


@contextmanager
def _exchange() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise TeamBroken(
            f"Training lost one of its processes ({str(error).splitlines()[0]}). The previous "
            "results are kept. Start them all again: `kgsql run` goes on from its last checkpoint."
        ) from None


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    @staticmethod
    def joined() -> "Team":
        """This process alone, unless it is in a process group."""
        if distributed.is_available() and distributed.is_initialized():
            return Team(distributed.get_rank(), distributed.get_world_size())
        return Team()

    @_exchange()
    def send(self, message: dict[str, Any]) -> None:
        """From the leader to the others: tensors and plain values."""
        file = io.BytesIO()
        torch.save(message, file)
        distributed.broadcast(torch.tensor(file.tell()), 0)
        distributed.broadcast(torch.frombuffer(file.getbuffer(), dtype=torch.uint8), 0)

    @_exchange()
    def receive(self) -> dict[str, Any]:
        """Loading it runs no code, as `broadcast_object_list` would."""
        length = torch.tensor(0)
        distributed.broadcast(length, 0)
        content = torch.empty(int(length), dtype=torch.uint8)
        distributed.broadcast(content, 0)
        return torch.load(io.BytesIO(content.numpy().data), "cpu", weights_only=True)

    @_exchange()
    def sum(self, tensors: list[Tensor]) -> list[Tensor]:
        """Each tensor's sum over the team, in one exchange."""
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        distributed.all_reduce(flat)
        parts = flat.split([tensor.numel() for tensor in tensors])
        return [part.view_as(tensor) for part, tensor in zip(parts, tensors, strict=True)]
