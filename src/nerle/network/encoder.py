"""Layers above the language model that read both ways at once, and learn to give a transformer's states."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nerle.network.batch import Batch
from nerle.network.embeddings import TokenInput
from nerle.network.recurrent import BiLstm


class EncoderLayer(nn.Module):
    """h = norm(h + BiLSTM(h)); h = norm(h + W2 gelu(W1 h)). h is [time, piece, width]."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.lstm = BiLstm(inputs=width, width=width // 2)
        self.expand, self.contract = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)

    def forward(self, h: Tensor, lengths: Tensor) -> Tensor:
        # An LSTM's outputs start small, and would be lost beside h.
        h = self._norm(h + self._norm(self.lstm(h, lengths)))
        return self._norm(h + self.contract(functional.gelu(self.expand(h), approximate="tanh")))

    def _norm(self, h: Tensor) -> Tensor:
        return functional.layer_norm(h, (self.width,))


class Encoder(nn.Module):
    """The language model's top states and the tokens' own vectors -> [time, piece, outputs]."""

    def __init__(self, *, tokens: TokenInput, states: int, width: int, layers: int, outputs: int) -> None:
        super().__init__()
        self.tokens, self.outputs = tokens, outputs
        self.project = nn.Linear(states + tokens.width, width)
        self.layers = nn.ModuleList(EncoderLayer(width) for _ in range(layers))
        self.emit = nn.Linear(width, outputs)

    def forward(self, batch: Batch, states: Tensor) -> Tensor:
        hidden = self.project(torch.cat([states, *(part.to(states.dtype) for part in self.tokens(batch))], -1))
        for layer in self.layers:
            hidden = layer(hidden, batch.lengths)
        encoded: Tensor = self.emit(hidden)
        return encoded
