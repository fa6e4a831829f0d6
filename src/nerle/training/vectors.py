"""Vectors for keys, bigrams and mined words: which contexts they learn from, and how they fit a table."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from nerle.arrays import Floats, Ints
from nerle.console import say
from nerle.recipes.settings import Recipe, VectorSettings
from nerle.text.vocabulary import BOUNDARY, RESERVED, Vocabulary
from nerle.training.clock import Clock
from nerle.training.corpus import Corpus
from nerle.training.glove import Meetings, glove
from nerle.training.mining import MOST_MINED_TOKENS, mine_phrases

_BIGRAM_WINDOW = 2
_MINED_TOKENS_A_SECOND = 700_000
#: The root mean square of the numbers in a table of vectors.
_SPREAD = 0.3


def learn_vectors(
    corpus: Corpus, vocabulary: Vocabulary, settings: VectorSettings, folder: Path, clock: Clock, seed: int
) -> dict[str, Floats]:
    """Under "keys" and, if the vocabulary has any, "bigrams": one row for each id."""
    generator = np.random.default_rng(seed)
    key_ids = vocabulary.describe(corpus.spellings).keys
    keys, bigrams = len(vocabulary.keys) + RESERVED, len(vocabulary.bigrams) + RESERVED
    learn = partial(glove, epochs=settings.epochs, folder=folder, generator=generator)

    def streams() -> Iterator[Ints]:
        return (key_ids[stream] for stream in corpus.block_streams(generator))

    rows, columns = learn(
        (_key_meetings(stream, settings.window) for stream in streams()),
        title="Word vectors",
        shape=(keys, keys),
        most_meetings=2 * settings.window * corpus.tokens,
        width=settings.width,
        clock=clock.share(0.35 if len(vocabulary.bigrams) else 1),
    )
    vectors = {"keys": standardised(rows + columns)}
    if len(vocabulary.bigrams):
        rows, _ = learn(
            (_bigram_meetings(stream, vocabulary) for stream in streams()),
            title="Bigram vectors",
            shape=(bigrams, 2 * _BIGRAM_WINDOW * keys),
            most_meetings=2 * _BIGRAM_WINDOW * corpus.tokens,
            width=settings.bigram_width,
            clock=clock,
        )
        vectors["bigrams"] = standardised(rows)
    return vectors


def with_mined_phrases(
    corpus: Corpus, vocabulary: Vocabulary, recipe: Recipe, clock: Clock, seed: int
) -> tuple[Vocabulary, dict[str, Floats]]:
    """The vocabulary with the words of as much of the text as there is time for, and their vectors."""
    generator = np.random.default_rng(seed)
    key_ids = vocabulary.describe(corpus.spellings).keys.astype(np.min_scalar_type(len(vocabulary.keys) + RESERVED))
    room, blocks = min(MOST_MINED_TOKENS, clock.left * _MINED_TOKENS_A_SECOND), []
    for block in corpus.block_streams(generator):
        blocks.append(key_ids[block])
        if (room := room - len(block)) <= 0:
            break
    most, width = recipe.vocabulary.most_phrases, recipe.vectors.phrase_width
    phrases, vectors = mine_phrases(np.concatenate(blocks), vocabulary, most=most, width=width, generator=generator)
    say(f"Found {len(phrases):,} words of several tokens.")
    return replace(vocabulary, phrases=phrases), {"phrases": vectors} if phrases else {}


def _key_meetings(stream: Ints, window: int) -> Iterator[Meetings]:
    """Both neighbours at each distance d within a sentence, weighted 1/d."""
    is_token = stream != BOUNDARY
    unbroken = is_token
    for distance in range(1, window + 1):
        unbroken = unbroken[:-1] & is_token[distance:]
        left, right = stream[:-distance][unbroken], stream[distance:][unbroken]
        yield left, right, 1 / distance
        yield right, left, 1 / distance


def _bigram_meetings(stream: Ints, vocabulary: Vocabulary) -> Iterator[Meetings]:
    """The keys around each bigram, told apart by position, since a name's two sides differ."""
    bigrams = vocabulary.bigram_ids(stream[:-1], stream[1:])
    padded = np.pad(stream, _BIGRAM_WINDOW)
    offsets = [*range(-_BIGRAM_WINDOW, 0), *range(2, _BIGRAM_WINDOW + 2)]
    for position, offset in enumerate(offsets):
        context = padded[_BIGRAM_WINDOW + offset :][: len(bigrams)]
        yield bigrams, context * len(offsets) + position, 1.0


def standardised(vectors: Floats) -> Floats:
    centred: Floats = vectors - vectors.mean(0)
    return centred * np.float32(_SPREAD / max(float(centred.std()), 1e-9))


def narrowed(vectors: Floats, width: int) -> Floats:
    """At most `width` columns: the principal components, where there are more."""
    if vectors.shape[1] <= width:
        return vectors
    _, axes = np.linalg.eigh(vectors.T @ vectors)
    return standardised(vectors @ axes[:, -width:])
