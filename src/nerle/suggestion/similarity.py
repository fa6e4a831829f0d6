"""Near-duplicate sentences, found in constant time each by MinHash."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nerle.arrays import Ints
from nerle.text.vocabulary import pack

#: The Jaccard similarity of their pairs of neighbouring words from which two sentences are near-duplicates.
_ALIKE = 0.5
# Two sentences share a band with probability 1 - (1 - similarity ** rows) ** bands: 0.93 at 0.5, 0.9998 at 0.7.
_BANDS, _ROWS = 20, 3
# A template can put a whole corpus in one bucket, and comparing it all would be quadratic.
_FULLEST_BUCKET = 32
_MULTIPLIERS = np.random.default_rng(0).integers(2**63, size=(_BANDS * _ROWS, 1), dtype=np.uint64) * 2 + 1


def word_hashes(spellings: Sequence[str]) -> Ints:
    """0 for punctuation, which like case and digits' values makes no sentence worth labelling twice."""
    return np.array([zlib.crc32(word.lower().encode()) if any(map(str.isalnum, word)) else 0 for word in spellings])


@dataclass(frozen=True, eq=False, slots=True)
class Fingerprint:
    pairs: Ints
    bands: Ints

    @classmethod
    def of(cls, hashes: Ints) -> "Fingerprint":
        words = np.concatenate(([0], hashes[hashes != 0], [0]))
        pairs = np.unique(pack(words[:-1], words[1:]))
        mixed = pairs.view(np.uint64) * _MULTIPLIERS[0]
        mixed ^= mixed >> np.uint64(32)
        least = (mixed * _MULTIPLIERS).min(axis=1).reshape(_ROWS, _BANDS)
        # The last band is the whole sentence, so that an exact copy is found however full the others are.
        return cls(pairs, np.append(least.sum(axis=0), mixed.sum()))

    def is_like(self, other: "Fingerprint") -> bool:
        shared = len(np.intersect1d(self.pairs, other.pairs, assume_unique=True))
        return shared >= _ALIKE * (len(self.pairs) + len(other.pairs) - shared)


class SimilarityIndex:
    def __init__(self) -> None:
        self._buckets: dict[int, list[Fingerprint]] = defaultdict(list)

    def add(self, fingerprint: Fingerprint) -> None:
        for band in fingerprint.bands.tolist():
            if len(self._buckets[band]) < _FULLEST_BUCKET:
                self._buckets[band].append(fingerprint)

    def remove(self, fingerprint: Fingerprint) -> None:
        for band in fingerprint.bands.tolist():
            if others := [other for other in self._buckets.pop(band, ()) if other is not fingerprint]:
                self._buckets[band] = others

    def like(self, fingerprint: Fingerprint) -> Iterator[Fingerprint]:
        near = dict.fromkeys(other for band in fingerprint.bands.tolist() for other in self._buckets.get(band, ()))
        return filter(fingerprint.is_like, near)
