"""Where training runs, and in what precision."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from nerle.arrays import Ints
from nerle.cores import usable_cores
from nerle.network.batch import Batch
from nerle.recipes.settings import Schedule
from nerle.training.team import team

#: On a CPU each step is two shards that run on threads of their own, which an LSTM's small
#: operations repay better than sharing each one. The number is fixed so that results are.
_CPU_SHARDS = 2
# A smaller step is mostly Python, which two threads would only take turns at.
_FEWEST_SHARDED_TOKENS = 700

ParallelMap = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


@dataclass(frozen=True)
class Device:
    where: torch.device
    bfloat16: bool

    @classmethod
    def best(cls, schedule: Schedule) -> "Device":
        """CUDA if PyTorch sees one; bfloat16 only where the hardware has it, since emulation is slow."""
        cuda = torch.cuda.is_available()
        native = torch.cuda.is_bf16_supported(False) if cuda else torch.cpu._is_avx512_bf16_supported()
        return cls(torch.device("cuda" if cuda else "cpu"), native and schedule.precision == "auto")

    @property
    def is_cpu(self) -> bool:
        return self.where.type == "cpu"

    @property
    def loss_scale(self) -> float:
        """Under autocast cuDNN runs LSTMs in float16, in which unscaled gradients would vanish."""
        return 256.0 if self.bfloat16 and not self.is_cpu else 1.0

    def autocast(self) -> AbstractContextManager[Any]:
        # The cast cache is shared between threads, and would hand one thread another's graph.
        return torch.autocast(self.where.type, torch.bfloat16, enabled=self.bfloat16, cache_enabled=False)

    @contextmanager
    def threads(self) -> Iterator[ParallelMap]:
        """A `map` that runs shards side by side, each with its part of the cores."""
        before = torch.get_num_threads()
        cores = min(before, usable_cores())
        if not self.is_cpu or cores == 1:
            yield map
            return
        torch.set_num_threads(max(1, cores // _CPU_SHARDS))
        try:
            with ThreadPoolExecutor(_CPU_SHARDS) as pool:
                yield pool.map
        finally:
            torch.set_num_threads(before)

    def shards(self, batch: Ints, tokens: int) -> list[Ints]:
        most = max(team().size, _CPU_SHARDS if self.is_cpu else 1)
        return np.array_split(batch, min(len(batch), most if tokens >= _FEWEST_SHARDED_TOKENS else 1))

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.where, non_blocking=True)

    def floats(self, values: torch.Tensor) -> torch.Tensor:
        return values.to(torch.bfloat16 if self.bfloat16 else torch.float32)

    def batch(self, inputs: Mapping[str, Ints]) -> Batch:
        return Batch(**{name: self.tensor(array) for name, array in inputs.items()})
