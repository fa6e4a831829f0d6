"""Which traditional letters each Cyrillic letter of a word stands for, found by expectation-maximisation."""

from collections.abc import Sequence
from itertools import pairwise

import numba
import numpy as np
from numpy.typing import NDArray

from nerle.arrays import Ints

_LONGEST_CHUNK = 4
_ROUNDS = 6
# Without a prior, a few long chunks explain a word better than its true letters do.
_LENGTH_PRIOR = np.array([0.2, 1.0, 0.3, 0.05, 0.01])

Weights = NDArray[np.float64]


def align_letters(pairs: Sequence[tuple[str, str]]) -> list[list[str] | None]:
    """Cuts each target into one chunk, perhaps empty, for each letter of its source. None if it is too long."""
    letters: dict[str, int] = {}
    chunks: dict[str, int] = {}
    encoded = []
    for source, target in pairs:
        cuts = [target[at : at + size] for at in range(len(target) + 1) for size in range(_LONGEST_CHUNK + 1)]
        chunk_ids = np.array([chunks.setdefault(cut, len(chunks)) for cut in cuts]).reshape(len(target) + 1, -1)
        encoded.append((np.array([letters.setdefault(letter, len(letters)) for letter in source]), chunk_ids))

    prior = _LENGTH_PRIOR[[len(chunk) for chunk in chunks]]
    weights = np.tile(prior, (len(letters), 1))
    for _ in range(_ROUNDS):
        counts = np.full_like(weights, 1e-9)
        for letter_ids, chunk_ids in encoded:
            _add_expected_counts(letter_ids, chunk_ids, weights, counts)
        weights = prior * counts / counts.sum(axis=1, keepdims=True)

    edges = (_likeliest_edges(letter_ids, chunk_ids, weights) for letter_ids, chunk_ids in encoded)
    return [
        None if cuts[0] else [target[start:end] for start, end in pairwise(cuts)]
        for (_, target), cuts in zip(pairs, edges, strict=True)
    ]


@numba.njit()
def _forward(letters: Ints, chunks: Ints, weights: Weights) -> Weights:
    """The weight of all the ways in which the first i letters give the first j of the target."""
    totals = np.zeros((len(letters) + 1, len(chunks)))
    totals[0, 0] = 1
    for i, letter in enumerate(letters):
        for j in range(len(chunks)):
            for size in range(min(_LONGEST_CHUNK + 1, len(chunks) - j)):
                totals[i + 1, j + size] += totals[i, j] * weights[letter, chunks[j, size]]
    return totals


@numba.njit()
def _add_expected_counts(letters: Ints, chunks: Ints, weights: Weights, counts: Weights) -> None:
    before = _forward(letters, chunks, weights)
    if before[-1, -1] == 0:
        return
    after = np.zeros_like(before)
    after[-1, -1] = 1 / before[-1, -1]
    for i in range(len(letters) - 1, -1, -1):
        for j in range(len(chunks)):
            for size in range(min(_LONGEST_CHUNK + 1, len(chunks) - j)):
                onward = weights[letters[i], chunks[j, size]] * after[i + 1, j + size]
                after[i, j] += onward
                counts[letters[i], chunks[j, size]] += before[i, j] * onward


@numba.njit()
def _likeliest_edges(letters: Ints, chunks: Ints, weights: Weights) -> Ints:
    """Walks back from the end. The first edge is 0 only if the target was used up."""
    before = _forward(letters, chunks, weights)
    edges = np.full(len(letters) + 1, len(chunks) - 1)
    for i in range(len(letters) - 1, -1, -1):
        end, best = edges[i + 1], 0.0
        for start in range(max(0, end - _LONGEST_CHUNK), end + 1):
            weight = before[i, start] * weights[letters[i], chunks[start, end - start]]
            if weight > best:
                edges[i], best = start, weight
    return edges
