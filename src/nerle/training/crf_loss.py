"""The CRF's losses, summed over the pieces, with their gradients taken straight from the marginals.

`emissions` is the network's [time, piece, tag]; the targets are [piece, time, tag].
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nerle.arrays import Bools, Floats, Ints
from nerle.runtime.crf import Crf, Expectations
from nerle.text.sentences import Runs


def crf_loss(crf: Crf, emissions: Tensor, transitions: Tensor, lengths: Ints, allowed: Bools) -> Tensor:
    """log Z - log Z(paths through `allowed` tags).

    With one tag allowed at each token this is the negative log-likelihood; with several, it is
    that of a partly labelled sentence.
    """

    def gold(scores: Floats, sentences: Runs, steps: Floats) -> Expectations:
        return crf.expectations(np.where(allowed.reshape(scores.shape), scores, -np.inf), sentences, steps)

    return _loss(crf, emissions, transitions, lengths, gold)


def soft_crf_loss(crf: Crf, emissions: Tensor, transitions: Tensor, lengths: Ints, marginals: Floats) -> Tensor:
    """The cross-entropy from a teacher's distribution over paths, which is log Z - marginals . emissions.

    The teacher's `marginals` of single tags are enough only while `transitions` stay at zero.
    """
    is_token = np.arange(marginals.shape[1]) < lengths[:, None]

    def teacher(scores: Floats, sentences: Runs, steps: Floats) -> Expectations:
        wanted = (marginals.astype(np.float32) * is_token[..., None]).reshape(scores.shape)
        return Expectations(float((wanted * scores).sum(dtype=np.float64)), wanted, np.zeros_like(steps))

    return _loss(crf, emissions, transitions.detach(), lengths, teacher)


def _loss(
    crf: Crf, emissions: Tensor, transitions: Tensor, lengths: Ints, target: Callable[..., Expectations]
) -> Tensor:
    by_piece = emissions.transpose(0, 1).to(transitions.dtype).contiguous()
    pieces, time, tags = by_piece.shape
    scores, sentences = by_piece.detach().cpu().numpy().reshape(-1, tags), Runs(np.arange(pieces) * time, lengths)
    steps = transitions.detach().cpu().numpy()
    free, wanted = crf.expectations(scores, sentences, steps), target(scores, sentences, steps)
    gradients = [
        torch.from_numpy(free.marginals - wanted.marginals).view(by_piece.shape).to(by_piece),
        torch.from_numpy(free.steps - wanted.steps).to(transitions),
    ]
    return _with_gradient(by_piece, transitions, free.log_partition - wanted.log_partition, gradients)


class _KnownGradient(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, emissions: Tensor, transitions: Tensor, loss: float, gradients: list[Tensor]) -> Tensor:
        context.gradients = gradients
        return transitions.new_tensor(loss)

    @staticmethod
    def backward(context: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return *(scale * gradient for gradient in context.gradients), None, None


_with_gradient: Callable[..., Tensor] = _KnownGradient.apply
