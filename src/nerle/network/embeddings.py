"""What a token is to the network before it has any context."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nerle.network.batch import PADDING, PHRASE_PARTS, UNKNOWN, Batch
from nerle.network.dropout import keep_mask
from nerle.network.recurrent import BiLstm

# Above this many numbers, updating only the rows that a batch used is quicker.
_LARGEST_DENSE = 500_000
_WORDS_IN_BLOCK = 32


class Table(nn.Module):
    """Vectors by id. Ids past its end, and in training a `dropout` share of all ids, read row `fallback`."""

    def __init__(self, *, rows: int, width: int, fallback: int = UNKNOWN, dropout: float = 0.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(rows, width) * 0.1)
        self.width = width
        self.fallback = fallback
        self.dropout = dropout
        self.sparse = rows * width > _LARGEST_DENSE

    def forward(self, ids: Tensor) -> Tensor:
        known = ids < len(self.weight)
        if self.training and self.dropout:
            known = known & keep_mask(ids.shape, self.dropout, ids.device)
        return functional.embedding(torch.where(known, ids, self.fallback), self.weight, sparse=self.sparse)


class WordEmbedding(nn.Module):
    """The sum of vectors for a word's key, shape and affixes: [word, width].

    An unseen word has no key of its own, but it still has the other two.
    """

    def __init__(self, *, keys: int, shapes: int, affixes: int, width: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.width = width
        self.keys = Table(rows=keys, width=width, dropout=dropout)
        self.shapes = Table(rows=shapes, width=width)
        self.affixes = Table(rows=affixes, width=width, fallback=PADDING, dropout=dropout) if affixes else None

    def forward(self, batch: Batch) -> Tensor:
        vectors: Tensor = self.keys(batch.keys) + self.shapes(batch.shapes)
        return vectors if self.affixes is None else vectors + self.affixes(batch.affixes).sum(1) / 2


class CharacterEncoder(nn.Module):
    """The two final states of a BiLSTM over a word's characters: [word, 2 * hidden]."""

    def __init__(self, *, characters: int, embedding: int, hidden: int) -> None:
        super().__init__()
        self.width = 2 * hidden
        self.table = Table(rows=characters, width=embedding)
        nn.init.normal_(self.table.weight)
        self.lstm = BiLstm(inputs=embedding, width=hidden)

    def forward(self, batch: Batch) -> Tensor:
        characters = batch.characters
        if not torch.onnx.is_in_onnx_export():
            # The CPU's LSTM is compiled anew for each shape, which costs more than a few spare words.
            characters = functional.pad(characters, (0, -characters.shape[1] % _WORDS_IN_BLOCK), value=PADDING)
        lengths = (characters != PADDING).sum(0).clamp(min=1)
        vectors = self.table(characters)
        forward, backward = (direction(vectors, lengths) for direction in self.lstm.directions)
        last = forward.gather(0, (lengths - 1)[None, :, None].expand(1, -1, self.width // 2))
        return torch.cat([last[0], backward[0]], -1)


class PhraseVectors(nn.Module):
    """The vectors of the phrases that a token begins, is inside and ends: [part, time, piece, width]. Made frozen."""

    sparse = True

    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self.width = vectors.shape[1]
        #: Row 0, for no phrase, stays zero.
        self.weight = nn.Parameter(functional.pad(vectors, (0, 0, 1, 0)), requires_grad=False)

    def forward(self, ids: Tensor) -> Tensor:
        return functional.embedding(ids, self.weight, padding_idx=0, sparse=self.sparse)


class NameFeatures(nn.Module):
    """A vector for each of the user's lists that a token's names are in: [time, piece, width].

    It starts at zero, so a trained model can be given lists. In training some pieces are shown
    no names, or the tagger would learn to find nothing that the lists lack.
    """

    def __init__(self, *, membership: Tensor, width: int, dropout: float) -> None:
        super().__init__()
        self.membership = PhraseVectors(membership)
        self.weight = nn.Parameter(torch.zeros(PHRASE_PARTS, self.membership.width, width))
        self.dropout = dropout

    def forward(self, ids: Tensor) -> Tensor:
        if self.training:
            ids = ids * keep_mask(ids.shape[-1:], self.dropout, ids.device)
        lists: Tensor = self.membership(ids)
        return lists.permute(1, 2, 0, 3).flatten(2) @ self.weight.flatten(0, 1)


class TokenInput(nn.Module):
    """Each word encoder's vector, then those of the token's two bigrams and its phrases: [time, piece, width]."""

    def __init__(
        self,
        *,
        words: WordEmbedding | None,
        characters: CharacterEncoder | None,
        bigrams: Table | None,
        phrases: PhraseVectors | None,
    ) -> None:
        super().__init__()
        self.words, self.characters, self.bigrams, self.phrases = words, characters, bigrams, phrases
        parts = (words, characters, bigrams, bigrams, *[phrases] * PHRASE_PARTS)
        self.width = sum(part.width for part in parts if part is not None)

    def forward(self, batch: Batch) -> list[Tensor]:
        """The parts, still apart, so that the caller joins everything in one copy."""
        encoders = [encoder for encoder in (self.words, self.characters) if encoder is not None]
        parts = [functional.embedding(batch.tokens, encoder(batch)) for encoder in encoders]
        if self.bigrams is not None:
            pairs = self.bigrams(batch.bigrams)
            parts += [pairs[:-1], pairs[1:]]
        if self.phrases is not None:
            parts += self.phrases(batch.phrases).unbind()
        return parts
