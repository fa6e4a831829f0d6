"""The one tagger. Each published model is a choice of its parts."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from nerle.network.batch import Batch
from nerle.network.dropout import Dropout
from nerle.network.embeddings import NameFeatures, TokenInput
from nerle.network.fusion import FrozenStates, Fusion, NoFusion
from nerle.network.recurrent import BiLstm

#: Makes a site's fusion, given the width of the tagger's side.
Site = Callable[..., Fusion | NoFusion]


class Tagger(nn.Module):
    """tokens -> fusion -> BiLSTM -> fusion -> [BiLSTM] -> [narrow layer] -> CRF emissions."""

    def __init__(
        self,
        *,
        tokens: TokenInput,
        states: FrozenStates | None,
        names: Callable[..., NameFeatures] | None,
        at_input: Site,
        at_hidden: Site,
        width: int,
        second_bilstm: bool,
        narrow_layer: bool,
        tags: int,
        dropout: Dropout,
    ) -> None:
        super().__init__()
        self.tokens, self.states = tokens, states
        self.dropout = dropout
        self.input_fusion = at_input(inputs=tokens.width)
        self.names = None if names is None else names(width=self.input_fusion.width)
        self.first = BiLstm(inputs=self.input_fusion.width, width=width)
        self.hidden_fusion = at_hidden(inputs=2 * width)
        self.second = BiLstm(inputs=self.hidden_fusion.width, width=width) if second_bilstm else None
        top = 2 * width if second_bilstm else self.hidden_fusion.width
        narrow = max(1, 2 * width // 6)
        self.narrow = nn.Sequential(nn.Linear(top, narrow), nn.Tanh()) if narrow_layer else nn.Identity()
        self.emit = nn.Linear(narrow if narrow_layer else top, tags)
        #: The CRF's step scores; the last row and column are the start and the end.
        self.transitions = nn.Parameter(torch.zeros(tags + 1, tags + 1))

    def forward(self, batch: Batch, states: Tensor | None = None) -> Tensor:
        """[time, piece, tag] scores. `states` stands in for `self.states(batch)` where that is cached."""
        if states is None and self.states is not None:
            states = self.states(batch)
        hidden = self.input_fusion(self.tokens(batch), states)
        hidden = self.dropout(hidden if self.names is None else hidden + self.names(batch.names))
        hidden = self.dropout(self.hidden_fusion([self.first(hidden, batch.lengths)], states))
        if self.second is not None:
            hidden = self.dropout(self.second(hidden, batch.lengths))
        emissions: Tensor = self.emit(self.narrow(hidden))
        return emissions
