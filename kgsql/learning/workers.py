"""Training under `torchrun`. Rank 0 does the whole job, and the others share its batches."""

import os
from collections.abc import Callable
from datetime import timedelta

import torch
from torch import distributed

from kgsql.learning.e_step import EStep
from kgsql.learning.machine import prepare_torch, threads_for
from kgsql.learning.team import Team, TeamBroken
from kgsql.progress import NEVER, log

# The workers wait while rank 0 mines and infers. A process that dies is noticed at once.
LONGEST_WAIT = timedelta(days=7)


def with_workers(job: Callable[[], object]) -> None:
    """Call it in every process. Rank 0 calls `job`, and the others share its training."""
    backend = "gloo"
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
        backend = "cpu:gloo,cuda:nccl"
    distributed.init_process_group(backend, timeout=LONGEST_WAIT)
    team = Team.joined()
    try:
        if team.rank:
            _help(team)
        else:
            log.info("Training is shared by %d processes.", team.size)
            job()
            team.send({})
    finally:
        distributed.destroy_process_group()


def _help(team: Team) -> None:
    prepare_torch(None)
    log.disabled = True
    try:
        while message := team.receive():
            step, epoch = EStep.of_message(message, team)
            with threads_for(step.hyperparameters.batch_work):
                step.run(epoch, NEVER)
    except TeamBroken:
        pass  # Rank 0 has failed and says why, or `torchrun` names the process that has.
