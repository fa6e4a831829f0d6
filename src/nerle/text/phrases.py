"""Runs of tokens that a model knows as wholes: words mined from unspaced text, and users' names."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from nerle.arrays import Ints
from nerle.text.lookup import SPREADER, Lookup

#: A token can be a phrase's first, an inner one, or its last.
FIRST, INNER, LAST = PARTS = range(3)


def key_code(key: str) -> bytes:
    """Eight bytes that stand for a key, whether or not a vocabulary holds it."""
    return hashlib.blake2b(key.encode(), digest_size=8).digest()


def extended(phrases: Ints, tokens: Ints) -> Ints:
    """The codes of phrases with one more token each. The empty phrase's code is 0."""
    mixed = (phrases ^ tokens) * SPREADER
    codes: Ints = mixed ^ mixed >> np.uint64(32)
    return codes


def codes_at(tokens: Ints, starts: Ints, length: int) -> Ints:
    """The codes of the phrases of `length` that begin at `starts`, given the tokens' codes."""
    codes: Ints = np.zeros(len(starts), np.uint64)
    for step in range(length):
        codes = extended(codes, tokens[starts + step])
    return codes


@dataclass(frozen=True)
class Phrases:
    """Only codes are kept, so a phrase cannot be read back, and its words need no ids."""

    codes: Ints = field(default_factory=lambda: np.empty(0, np.uint64))
    #: In tokens.
    lengths: Ints = field(default_factory=lambda: np.empty(0, np.uint8))

    def __len__(self) -> int:
        return len(self.codes)

    def _matches(self, tokens: Ints) -> Iterator[tuple[int, Ints]]:
        """For each length in turn, the phrase that begins at each place of `tokens`' first axis, or -1."""
        codes: Ints = np.zeros_like(tokens)
        for length in range(1, min(len(tokens), max(self._lengths, default=0)) + 1):
            codes = extended(codes[: len(tokens) - length + 1], tokens[length - 1 :])
            if length in self._lengths:
                yield length, self._lookup(codes)

    def longest(self, tokens: Ints) -> Ints:
        """[part, *tokens.shape]: the id of the longest phrase of which each token is each of the `PARTS`, or 0."""
        found = np.zeros((len(PARTS), *tokens.shape), np.int64)
        for length, phrases in self._matches(tokens):
            places = np.nonzero(phrases >= 0)
            matched = phrases[places] + 1
            for part, step in ((FIRST, 0), *((INNER, step) for step in range(1, length - 1)), (LAST, length - 1)):
                found[part, step:][places] = matched
        return found

    @cached_property
    def _lengths(self) -> set[int]:
        return set(np.flatnonzero(np.bincount(self.lengths)).tolist())

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.codes)
