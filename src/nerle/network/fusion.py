"""Joining a frozen language model's states to the tagger's."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from nerle.network.batch import Batch
from nerle.network.dropout import Dropout
from nerle.network.encoder import Encoder
from nerle.network.language_model import LanguageModel

# The encoder's output tells more than the wider states beside it, which a few sentences would overfit.
_ENCODER, _BESIDE_ENCODER = 2.0, 0.2


def repeat_to(vectors: Tensor, width: int) -> Tensor:
    have = vectors.shape[-1]
    return vectors if have == width else torch.cat([vectors] * -(-width // have), -1)[..., :width]


class FrozenStates(nn.Module):
    """The language model's layers, its directions side by side, then the encoder's output: [layer, time, piece, width].

    Nothing here is trained, so a token's states need computing only once.
    """

    def __init__(
        self, model: LanguageModel, *, layers: Literal["top", "mix"], layer_norm: bool, encoder: Encoder | None = None
    ) -> None:
        super().__init__()
        self.model, self.encoder = model, encoder
        self.requires_grad_(False).eval()
        self.layers = 1 if layers == "top" else model.layers + 1
        self.width = model.width * len(model.directions) + (0 if encoder is None else encoder.outputs)
        self.layer_norm = layer_norm

    def train(self, mode: bool = True) -> "FrozenStates":
        return super().train(False)

    def forward(self, batch: Batch) -> Tensor:
        states = self._of_language_model(batch)
        if self.encoder is None:
            return states
        encoded = self.encoder(batch, states[-1] if self.layer_norm else _normalised(states[-1]))
        return torch.cat([_BESIDE_ENCODER * states, _ENCODER * encoded.expand(self.layers, -1, -1, -1)], -1)

    def _of_language_model(self, batch: Batch) -> Tensor:
        stacks = [self.model(batch, direction)[-self.layers :] for direction in self.model.directions]
        layers = [
            torch.cat([repeat_to(states, self.model.width) for states in layer], -1)
            for layer in zip(*stacks, strict=True)
        ]
        states = torch.stack(layers)
        return _normalised(states) if self.layer_norm else states


def _normalised(states: Tensor) -> Tensor:
    return functional.layer_norm(states, states.shape[-1:])


class LayerMix(nn.Module):
    """ELMo = gamma * sum_j softmax(s)_j * h_j: [layer, ...] -> [...]."""

    def __init__(self, layers: int) -> None:
        super().__init__()
        self.s = nn.Parameter(torch.zeros(layers))
        self.gamma = nn.Parameter(torch.ones(1))

    def forward(self, layers: Tensor) -> Tensor:
        weights = self.gamma * self.s.softmax(0)
        terms = [weights[j] * layers[j] for j in range(len(self.s))]
        return sum(terms[1:], terms[0])


class Gate(nn.Module):
    """z = sigmoid(W1 tanh(W2 H + W3 M)); Y = z * H + (1 - z) * M. H, M and Y are [..., width]."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.w1, self.w2, self.w3 = (nn.Linear(width, width, bias=False) for _ in range(3))
        for weight in self.parameters():
            nn.init.uniform_(weight, -0.1, 0.1)

    def forward(self, h: Tensor, m: Tensor) -> Tensor:
        z = torch.sigmoid(self.w1(torch.tanh(self.w2(h) + self.w3(m))))
        return z * h + (1 - z) * m


class Fusion(nn.Module):
    """At one site, joins the tagger's H with M, made from the frozen states: [time, piece, width]."""

    def __init__(
        self,
        *,
        inputs: int,
        states: FrozenStates,
        operator: Literal["concatenation", "gate"],
        projection: int,
        dropout: Dropout,
    ) -> None:
        super().__init__()
        self.mix = LayerMix(states.layers) if states.layers > 1 else None
        self.dropout = dropout
        self.gate = Gate(inputs) if operator == "gate" else None
        if self.gate is not None:
            projection = 0 if inputs in (states.width, 2 * states.width) else inputs
        self.project = nn.Linear(states.width, projection, bias=False) if projection else nn.Identity()
        self.width = inputs if self.gate is not None else inputs + (projection or states.width)

    def forward(self, parts: list[Tensor], states: Tensor) -> Tensor:
        m = self.project(self.dropout(states.squeeze(0) if self.mix is None else self.mix(states)))
        if self.gate is None:
            return torch.cat([*(part.to(m.dtype) for part in parts), m], -1)
        joined: Tensor = self.gate(torch.cat(parts, -1), repeat_to(m, self.width))
        return joined


class NoFusion(nn.Module):
    def __init__(self, *, inputs: int) -> None:
        super().__init__()
        self.width = inputs

    def forward(self, parts: list[Tensor], states: Tensor | None) -> Tensor:
        return parts[0] if len(parts) == 1 else torch.cat(parts, -1)
