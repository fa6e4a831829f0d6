"""Where training runs, and in what precision."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from nerle.arrays import Ints
from nerle.network.batch import Batch
from nerle.recipes.settings import Schedule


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

    def autocast(self) -> AbstractContextManager[Any]:
        # The cast cache is shared between threads, and would hand one thread another's graph.
        return torch.autocast(self.where.type, torch.bfloat16, enabled=self.bfloat16, cache_enabled=False)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.where, non_blocking=True)

    def batch(self, inputs: Mapping[str, Ints]) -> Batch:
        return Batch(**{name: self.tensor(array) for name, array in inputs.items()})
