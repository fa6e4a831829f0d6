"""The best few of a stream of sentences, no two of them alike."""

import heapq
from dataclasses import dataclass, field
from itertools import islice

from nerle.arrays import Floats, Ints
from nerle.suggestion.similarity import Fingerprint, SimilarityIndex


@dataclass(frozen=True, order=True)
class Candidate:
    worth: float
    text: str
    fingerprint: Fingerprint = field(compare=False)
    #: One of each for each token.
    terms: Ints = field(compare=False)
    doubts: Floats = field(compare=False)


class Shortlist:
    def __init__(self, size: int) -> None:
        self._size = size
        self._members: dict[Fingerprint, Candidate] = {}
        self._index = SimilarityIndex()
        # May also hold former members, but never at its top.
        self._heap: list[Candidate] = []

    @property
    def bar(self) -> float:
        """The worth that a candidate must exceed."""
        return self._heap[0].worth if len(self._members) == self._size else -1.0

    def offer(self, candidate: Candidate) -> None:
        rivals = [self._members[fingerprint] for fingerprint in islice(self._index.like(candidate.fingerprint), 2)]
        # One in the place of two would leave a gap that the sentences already passed over cannot fill.
        if len(rivals) > 1 or candidate.worth <= (rivals[0].worth if rivals else self.bar):
            return
        if rivals or len(self._members) == self._size:
            leaving = (rivals or self._heap)[0].fingerprint
            del self._members[leaving]
            self._index.remove(leaving)
        self._members[candidate.fingerprint] = candidate
        self._index.add(candidate.fingerprint)
        heapq.heappush(self._heap, candidate)
        while self._heap[0].fingerprint not in self._members:
            heapq.heappop(self._heap)

    def best_first(self) -> list[Candidate]:
        return sorted(self._members.values(), reverse=True)
