"""Choosing the raw sentences that are most worth a slow teacher's time."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from nerle.runtime.tagging import TaggingJob
from nerle.text.tokens import chunked
from nerle.text.vocabulary import UNKNOWN, Vocabulary
from nerle.training.clock import Clock

_CHUNK_CHARACTERS = 500_000
# The sentences are chosen from about this many times as many, at most.
_WIDEST_CHOICE = 10
_RARITY_POWER = 3


def choose_sentences(
    texts: Iterable[str], vocabulary: Vocabulary, *, tokens: int, wanted: int, clock: Clock, seed: int
) -> list[str]:
    """About `wanted` of the texts' `tokens`, shuffled. Sentences with rare words are likelier: names are such words."""
    generator, stride = np.random.default_rng(seed), max(1, tokens // (wanted * _WIDEST_CHOICE))
    share = stride * wanted / tokens
    sentences: list[str] = []
    for chunk in chunked(islice(filter(str.strip, texts), 0, None, stride), _CHUNK_CHARACTERS, _CHUNK_CHARACTERS):
        job = TaggingJob(chunk, vocabulary, _CHUNK_CHARACTERS)
        stream, words, pieces = job.tokens.stream, job.encoded.words, job.kept
        # Ids run from common to rare.
        ranks = np.where(words.keys == UNKNOWN, len(vocabulary.keys), words.keys)[stream]
        totals = np.cumsum(np.sqrt(np.maximum(ranks, vocabulary.phrases.longest(words.codes[stream])[0])))
        lasts = pieces.starts + pieces.lengths - 1
        rarity = (totals[lasts] - totals[pieces.starts - 1]) / pieces.lengths
        order = np.argsort(-_RARITY_POWER * np.log(rarity) - generator.gumbel(size=len(rarity)))
        before = np.cumsum(pieces.lengths[order]) - pieces.lengths[order]
        chosen = order[before < min(wanted, share * pieces.lengths.sum())]
        joined, starts, ends = "\n".join(chunk), job.tokens.starts[pieces.starts], job.tokens.ends[lasts]
        sentences += [joined[start:end] for start, end in zip(starts[chosen], ends[chosen], strict=True)]
        wanted -= int(pieces.lengths[chosen].sum())
        if wanted <= 0 or (sentences and clock.left < 0):
            break
    generator.shuffle(sentences)
    return sentences
