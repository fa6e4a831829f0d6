"""Dropout that is quick on a CPU, and repeatable when several threads train one network."""

import threading

import torch
from torch import Tensor, nn

_thread = threading.local()


def seed_this_thread(seed: int, device: torch.device) -> None:
    _thread.generator = torch.Generator(device).manual_seed(seed)


def keep_mask(shape: torch.Size, rate: float, device: torch.device) -> Tensor:
    """True with probability 1 - rate, to the nearest 1/256: one random draw serves eight places."""
    draws = torch.empty(shape.numel() // 8 + 1, dtype=torch.int64, device=device)
    draws.random_(-(2**63), None, generator=getattr(_thread, "generator", None))
    return draws.view(torch.uint8)[: shape.numel()].view(shape) >= round(256 * rate)


class Dropout(nn.Module):
    """A `variational` one drops the same numbers at every step of a piece."""

    def __init__(self, rate: float, *, variational: bool = False) -> None:
        super().__init__()
        self.variational = variational
        self.rate = round(256 * rate) / 256

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return inputs
        kept = keep_mask(inputs.shape[self.variational :], self.rate, inputs.device)
        return inputs * kept.view(torch.uint8).to(inputs.dtype).div_(1 - self.rate)
