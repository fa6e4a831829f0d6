"""The CRF's negative log-likelihood, with its gradient taken straight from the marginals."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nerle.arrays import Bools, Ints
from nerle.runtime.crf import Crf
from nerle.text.sentences import Runs


class _KnownGradient(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, emissions: Tensor, transitions: Tensor, loss: float, gradients: list[Tensor]) -> Tensor:
        context.gradients = gradients
        return transitions.new_tensor(loss)

    @staticmethod
    def backward(context: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return *(scale * gradient for gradient in context.gradients), None, None


_with_gradient: Callable[..., Tensor] = _KnownGradient.apply


def crf_loss(crf: Crf, emissions: Tensor, transitions: Tensor, lengths: Ints, allowed: Bools) -> Tensor:
    """log Z - log Z(paths through `allowed` tags), summed over the pieces.

    `emissions` and `allowed` are [piece, time, tag]. With one tag allowed at each token this is the
    usual likelihood; with several, it is that of a partly labelled sentence.
    """
    pieces, time, tags = emissions.shape
    scores = emissions.detach().cpu().contiguous().numpy().reshape(-1, tags)
    steps = transitions.detach().cpu().numpy()
    sentences = Runs(np.arange(pieces) * time, lengths)
    free = crf.expectations(scores, sentences, steps)
    gold = crf.expectations(np.where(allowed.reshape(-1, tags), scores, -np.inf), sentences, steps)
    gradients = [
        torch.from_numpy(free.marginals - gold.marginals).view(emissions.shape).to(emissions),
        torch.from_numpy(free.steps - gold.steps).to(transitions),
    ]
    return _with_gradient(emissions, transitions, free.log_partition - gold.log_partition, gradients)
