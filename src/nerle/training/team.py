"""The processes that `torchrun` started, or else this one alone.

Each runs the whole command and takes its share of every step. The first of them, the leader,
alone writes files, reads the clock and scores dev, so the others need its output folder too.
"""

import atexit
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

import torch
from torch import Tensor, distributed

from nerle.console import keep_quiet
from nerle.errors import NerleError

# The others wait while the leader reads the raw text and learns vectors. If one dies, torchrun stops them all.
_PATIENCE = timedelta(days=1)


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def wait(self) -> None:
        if self.size > 1:
            try:
                distributed.barrier()
            except RuntimeError:
                raise NerleError("Another process of this run has stopped. Its own message gives the cause.") from None

    @contextmanager
    def leader_first(self) -> Iterator[None]:
        """For a stage that is skipped once its files are there."""
        if not self.leads:
            self.wait()
        yield
        if self.leads:
            self.wait()

    def agree(self, value: float) -> float:
        """The leader's value, once all have come this far."""
        return self.total(value if self.leads else 0.0)

    def total(self, value: float) -> float:
        if self.size == 1:
            return value
        values = torch.tensor(value, dtype=torch.float64)
        distributed.all_reduce(values)
        return float(values)

    def copy_from_leader(self, weights: Iterable[Tensor]) -> None:
        for weight in weights if self.size > 1 else ():
            distributed.broadcast(weight.detach(), 0)

    def sum_gradients(self, dense: Sequence[Tensor], sparse: Sequence[Tensor]) -> None:
        """Gives each weight the sum of the processes' gradients, or none if no process has one.

        DistributedDataParallel cannot do it: it misses gradients that threads take with
        `autograd.grad`, and sparse ones on CUDA.
        """
        if self.size == 1:
            return
        has_gradient = dense[0].new_tensor([weight.grad is not None for weight in dense])
        gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in dense]
        flat = torch.cat([*(gradient.flatten() for gradient in gradients), has_gradient])
        distributed.all_reduce(flat)
        *sums, counts = flat.split([*(weight.numel() for weight in dense), len(dense)])
        for weight, summed, count in zip(dense, sums, counts.tolist(), strict=True):
            weight.grad = summed.view_as(weight) if count else None
        for weight in sparse:
            no_rows = torch.empty(1, 0, dtype=torch.int64), torch.empty(0, weight.shape[1])
            nothing = torch.sparse_coo_tensor(*no_rows, weight.shape, check_invariants=False)
            rows = nothing if weight.grad is None else weight.grad.cpu()
            distributed.all_reduce(rows)
            weight.grad = rows.to(weight.device)


@cache
def team() -> Team:
    if not (distributed.is_available() and distributed.is_torchelastic_launched()):
        return Team()
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    if not distributed.is_initialized():
        distributed.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo", timeout=_PATIENCE)
        atexit.register(distributed.destroy_process_group)
    if distributed.get_rank():
        keep_quiet()
    return Team(distributed.get_rank(), distributed.get_world_size())
