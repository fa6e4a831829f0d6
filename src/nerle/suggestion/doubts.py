"""Preferring doubts that recur in the raw text, and not asking about the same one twice."""

import heapq
from collections.abc import Sequence

import numpy as np

from nerle.arrays import Floats, Ints
from nerle.suggestion.shortlist import Candidate
from nerle.text.tokens import Tokens
from nerle.text.vocabulary import pack

# A prime. Terms are hashed into a fixed table, so memory does not grow with the text.
_SLOTS = 4_194_301


def terms_of(tokens: Tokens, hashes: Ints) -> Ints:
    """What each token stands for: a word for itself, and a lone character together with the one before it."""
    is_lone = np.array([len(spelled) == 1 for spelled in tokens.spellings])[tokens.stream]
    return pack(np.roll(hashes, 1) * is_lone, hashes) % _SLOTS


def doubts_of(marginals: Floats, stream: Ints) -> Floats:
    """The chance that two draws from the model would tag each token differently."""
    doubts: Floats = (1 - np.square(marginals).sum(axis=1)).clip(0) * (stream != 0)
    return doubts


class DoubtTally:
    def __init__(self) -> None:
        self._totals = np.zeros(_SLOTS)

    def add(self, terms: Ints, doubts: Floats) -> None:
        np.add.at(self._totals, terms, doubts.astype(np.float64))

    def most_telling(self, candidates: Sequence[Candidate], count: int) -> list[Candidate]:
        """Picks greedily by worth times the weight of the doubted terms, which falls as they are picked."""
        weights = np.sqrt(1 + self._totals)

        def ranked(number: int) -> tuple[float, int]:
            one = candidates[number]
            return -one.worth * float(weights[one.terms] @ one.doubts / (one.doubts.sum() + 1e-9)), number

        # Weights only fall, so a stale rank is an upper bound and only the top one needs renewing.
        heap = sorted(map(ranked, range(len(candidates))))
        chosen: list[Candidate] = []
        while heap and len(chosen) < count:
            renewed = ranked(heapq.heappop(heap)[1])
            if heap and renewed > heap[0]:
                heapq.heappush(heap, renewed)
            else:
                chosen.append(best := candidates[renewed[1]])
                np.multiply.at(weights, best.terms, np.square(1 - best.doubts))
        return chosen
