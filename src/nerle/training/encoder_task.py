"""What the training loop needs to make the encoder give a teacher's states."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from nerle.network.encoder import Encoder
from nerle.training.device import Device, ParallelMap
from nerle.training.encoder_examples import StoredBatch
from nerle.training.loop import Step
from nerle.training.team import team

_HELD_OUT_BATCHES = 12


def batches_in_step() -> int:
    return max(2, team().size)


class EncoderTask:
    title = "Encoder"
    score_name = "held-out squared error"
    higher_is_better = False

    def __init__(
        self, encoder: Encoder, batches: Sequence[StoredBatch], device: Device, epochs: int, seed: int
    ) -> None:
        self.network, self.device, self._seed = encoder, device, seed
        self.usual_epochs: float = epochs
        shuffled = [batches[number] for number in np.random.default_rng(seed).permutation(len(batches))]
        held_out = min(_HELD_OUT_BATCHES, len(batches) // 20 + 1)
        self._held_out, self._batches = shuffled[:held_out], shuffled[held_out:] or shuffled
        self.validation_tokens = sum(batch.tokens for batch in self._held_out)
        self.epoch_tokens = sum(batch.tokens for batch in self._batches)

    def steps(self, epoch: int) -> Iterator[Step]:
        order = np.random.default_rng([self._seed, epoch]).permutation(len(self._batches))
        for first in range(0, len(order), batches_in_step()):
            batches = [self._batches[number] for number in order[first : first + batches_in_step()]]
            tokens = sum(batch.tokens for batch in batches)
            yield Step(tokens, [partial(self._error, batch, tokens) for batch in batches])

    def validate(self, parallel: ParallelMap) -> float:
        """As a percentage of the variance of the teacher's states."""

        def share(batch: StoredBatch) -> float:
            with torch.no_grad(), self.device.autocast():
                return float(self._error(batch, self.validation_tokens))

        return 100 * sum(parallel(share, self._held_out))

    def _error(self, stored: StoredBatch, all_tokens: int) -> Tensor:
        batch, states, wanted = stored.load(self.device)
        errors: Tensor = (self.network(batch, states) - wanted).float().square().mean(-1)
        is_token = torch.arange(len(errors), device=errors.device)[:, None] < batch.lengths
        return (errors * is_token).sum() / all_tokens
