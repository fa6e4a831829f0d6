"""Forward and backward LSTM language models."""

from collections.abc import Mapping
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from nerle.network.batch import Batch
from nerle.network.dropout import Dropout
from nerle.network.embeddings import Table, WordEmbedding
from nerle.network.recurrent import Lstm

Direction = Literal["forward", "backward"]
DIRECTIONS: tuple[Direction, ...] = ("forward", "backward")


class LanguageModel(nn.Module):
    """Every piece is read from a zero state. `embeddings` has one entry a direction, or "shared".

    With `residual`, each LSTM's output is normalised and added to that of the LSTM below.
    """

    def __init__(
        self,
        *,
        embeddings: Mapping[str, WordEmbedding],
        bigrams: Table | None,
        directions: tuple[Direction, ...],
        width: int,
        layers: int,
        residual: bool,
        dropout: float,
    ) -> None:
        super().__init__()
        self.directions, self.width, self.layers = directions, width, layers
        self.embeddings = nn.ModuleDict({f"{name}_words": module for name, module in embeddings.items()})
        self.bigrams, self.residual = bigrams, residual
        self.dropout = Dropout(dropout)
        inputs = next(iter(embeddings.values())).width + (0 if bigrams is None else bigrams.width)
        self.stacks = nn.ModuleDict()
        for direction in directions:
            sizes = [inputs] + [width] * (layers - 1)
            lstms = (Lstm(inputs=size, width=width, backward=direction == "backward") for size in sizes)
            self.stacks[f"{direction}_layers"] = nn.ModuleList(lstms)

    def forward(self, batch: Batch, direction: Direction) -> list[Tensor]:
        """The token layer, then each LSTM layer's states: [time, piece, width] each."""
        embedding = self.embeddings["shared_words" if "shared_words" in self.embeddings else f"{direction}_words"]
        tokens = functional.embedding(batch.tokens, embedding(batch))
        if self.bigrams is not None:
            # Only the bigram already read: the other holds the word to be predicted.
            read = batch.bigrams[:-1] if direction == "forward" else batch.bigrams[1:]
            tokens = torch.cat([tokens, self.bigrams(read)], -1)
        states = [tokens]
        for lstm in self.stacks[f"{direction}_layers"].children():
            output = lstm(self.dropout(states[-1]), batch.lengths)
            if self.residual:
                output = functional.layer_norm(output, (self.width,))
                output = output + states[-1] if len(states) > 1 else output
            states.append(output)
        return states


class NextWord(nn.Module):
    """Scores the next word's key, and its shape, so that the states know where capitals come."""

    def __init__(self, *, inputs: int, width: int, keys: int, shapes: int, dropout: float) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.project = nn.Linear(inputs, width)
        # Ids run from common to rare, so most words need only the first, small softmax.
        cutoffs = [cutoff for cutoff in (640, 2_560, 10_240) if cutoff < keys] or [keys - 1]
        self.keys = nn.AdaptiveLogSoftmaxWithLoss(width, keys, cutoffs, div_value=1.5, head_bias=True)
        self.shapes = nn.Linear(width, shapes)

    def forward(self, states: Tensor, keys: Tensor, shapes: Tensor) -> tuple[Tensor, Tensor]:
        """[token, inputs] states give the summed negative log-likelihood of `keys`, and of `shapes`."""
        hidden = self.project(self.dropout(states))
        shape_loss = functional.cross_entropy(self.shapes(hidden).float(), shapes, reduction="sum")
        if hidden.is_cuda:  # autocast takes the log-softmax in float32 there, and the module needs one type
            hidden = hidden.float()
        return -self.keys(hidden, keys).output.float().sum(), shape_loss
