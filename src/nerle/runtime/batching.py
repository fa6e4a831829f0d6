"""The arrays that the network reads, the same in training and in tagging."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from nerle.arrays import Ints, distinct, ranges
from nerle.text.sentences import Runs, cut_pieces, sentences_of
from nerle.text.tokens import Tokens
from nerle.text.vocabulary import Vocabulary, Words


@dataclass(frozen=True)
class EncodedText:
    """A token stream with what a vocabulary knows of its words."""

    stream: Ints
    words: Words
    vocabulary: Vocabulary

    @classmethod
    def of(cls, tokens: Tokens, vocabulary: Vocabulary) -> "EncodedText":
        return cls(tokens.stream, vocabulary.describe(tokens.spellings), vocabulary)

    def pieces(self, sentences: Runs | None = None) -> tuple[Runs, Runs]:
        """As `cut_pieces` gives them, for `sentences` or else for the whole stream."""
        wanted = sentences_of(self.stream) if sentences is None else sentences
        return cut_pieces(wanted, self.stream, self.words.is_clause_mark)

    def inputs(self, pieces: Runs, wanted: Iterable[str] | None = None) -> dict[str, Ints]:
        """The arguments of `nerle.network.batch.Batch`, or those of them that are `wanted`."""
        words, vocabulary = self.words, self.vocabulary
        steps = np.arange(-1, pieces.lengths.max() + 1)[:, None]
        inside = (steps >= 0) & (steps < pieces.lengths)
        framed = self.stream[(pieces.starts + steps) * inside]  # place 0 always holds a boundary
        rows, tokens = distinct(framed[1:-1])
        keys = words.keys[framed]
        makers: dict[str, Callable[[], Ints]] = {
            "tokens": lambda: tokens,
            "lengths": lambda: pieces.lengths,
            "bigrams": lambda: vocabulary.bigram_ids(keys[:-1], keys[1:]),
            "keys": lambda: words.keys[rows],
            "shapes": lambda: words.shapes[rows],
            "affixes": lambda: words.affixes[rows],
            "characters": lambda: _without_empty_rows(words.characters[rows].T),
            "phrases": lambda: vocabulary.phrases.longest(words.codes[framed[1:-1]]),
            "names": lambda: vocabulary.names.longest(words.codes[framed[1:-1]]),
        }
        return {name: np.ascontiguousarray(makers[name](), np.int64) for name in wanted or makers}


def _without_empty_rows(characters: Ints) -> Ints:
    return characters[: np.count_nonzero(characters.any(axis=1))]


def plan_batches(
    lengths: Ints, tokens: int, generator: np.random.Generator | None = None, pieces: int = 0
) -> list[Ints]:
    """Groups of pieces of like length, each at most `tokens` in size when padded, or else of `pieces` pieces.

    Longest first; with a `generator`, both the members and the order are shuffled.
    """
    order = np.arange(len(lengths)) if generator is None else generator.permutation(len(lengths))
    order = order[np.argsort(-lengths[order], kind="stable")]
    batches: list[Ints] = []
    start = 0
    while start < len(order):
        size = pieces or max(1, tokens // int(lengths[order[start]]))
        batches.append(order[start : start + size])
        start += size
    return batches if generator is None else [batches[index] for index in generator.permutation(len(batches))]


def padded_places(pieces: Runs) -> Ints:
    """[time, piece] places in the stream. Padding repeats a piece's last place."""
    steps = np.arange(pieces.lengths.max())[:, None]
    places: Ints = pieces.starts + np.minimum(steps, pieces.lengths - 1)
    return places


def unpadded_rows(lengths: Ints, skipped: Ints | None = None) -> Ints:
    """Where each piece's tokens lie, piece by piece, in a flattened [time, piece] array."""
    steps = ranges(np.zeros_like(lengths) if skipped is None else skipped, lengths)
    rows: Ints = steps * len(lengths) + np.repeat(np.arange(len(lengths)), lengths)
    return rows
