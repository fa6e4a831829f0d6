"""Growing a vocabulary from counts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from nerle.arrays import Ints
from nerle.text import keys
from nerle.text.tokens import tokenise
from nerle.text.vocabulary import UNKNOWN, Vocabulary, pack, unpack

# Past this many distinct bigrams, counting forgets the rarer half.
_MOST_COUNTED = 8_000_000


def is_by_character(texts: Sequence[str]) -> bool:
    """Whether most of the tokens with letters in them are single characters of an unspaced script."""
    tokens = tokenise(texts)
    single = words = 0
    for spelled, count in zip(tokens.spellings, np.bincount(tokens.stream).tolist(), strict=False):
        if spelled[:1].isalpha():
            words += count
            single += count * (len(spelled) == 1 and keys.shape(spelled) == keys.Shape.UNCASED)
    return 2 * single > words


class Limits(Protocol):
    @property
    def most_words(self) -> int: ...

    @property
    def most_affixes(self) -> int: ...


def with_words(
    vocabulary: Vocabulary, spellings: Sequence[str], counts: Ints, min_count: int, limits: Limits
) -> Vocabulary:
    """Appends, commonest first, the keys, affixes and characters that `vocabulary` lacks."""
    words, affixes = limits.most_words, limits.most_affixes
    key_counts, affix_counts, character_counts = Counter[str](), Counter[str](), Counter[str]()
    for spelled, count in zip(spellings, counts.tolist(), strict=False):
        if spelled and count:
            key_counts[vocabulary.key(spelled)] += count
            for character in spelled:
                character_counts[character] += count
    # An affix earns its place by the number of different words that share it.
    for key in key_counts if affixes else ():
        affix_counts.update(keys.affixes(key))
    return replace(
        vocabulary,
        keys=_appended(vocabulary.keys, key_counts, min_count, words),
        affixes=_appended(vocabulary.affixes, affix_counts, 2, affixes),
        characters=_appended(vocabulary.characters, character_counts, 2, 10_000),
    )


def with_bigrams(vocabulary: Vocabulary, key_streams: Iterable[Ints], *, min_count: int, most: int) -> Vocabulary:
    """Appends the `most` commonest pairs of known keys that `vocabulary` lacks."""
    if not most:
        return vocabulary
    pairs, counts = np.empty(0, np.int64), np.empty(0, np.float64)
    for stream in key_streams:
        left, right = stream[:-1], stream[1:]
        new, new_counts = np.unique(pack(left, right)[(left != UNKNOWN) & (right != UNKNOWN)], return_counts=True)
        pairs, places = np.unique(np.concatenate([pairs, new]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([counts, new_counts])).astype(np.float64)
        if len(pairs) > _MOST_COUNTED:
            kept = np.argpartition(-counts, _MOST_COUNTED // 2)[: _MOST_COUNTED // 2]
            pairs, counts = pairs[kept], counts[kept]
    wanted = (counts >= min_count) & (vocabulary.bigram_ids(*unpack(pairs)) == UNKNOWN)
    commonest = np.argsort(-counts[wanted], kind="stable")[:most]
    return replace(vocabulary, bigrams=np.concatenate([vocabulary.bigrams, pairs[wanted][commonest]]))


def _appended(known: Sequence[str], counts: Counter[str], min_count: int, most: int) -> list[str]:
    present = set(known)
    new = [entry for entry, count in counts.most_common() if count >= min_count and entry not in present]
    return [*known, *new[:most]]
