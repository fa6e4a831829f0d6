"""Array types, and the index arithmetic that stands in for Python loops over tokens."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Every index of `range(start, start + length)`, for each pair in turn."""
    ends = np.cumsum(lengths)
    indices: Ints = np.repeat(starts - ends + lengths, lengths) + np.arange(lengths.sum())
    return indices


def distinct(ids: Ints) -> tuple[Ints, Ints]:
    """The sorted distinct values of non-negative `ids`, and where each id stands among them."""
    size = int(ids.max(initial=0)) + 1
    if size > 32 * ids.size:
        values, positions = np.unique(ids, return_inverse=True)
        return values, positions.reshape(ids.shape)
    # Marking a table is several times quicker than sorting.
    seen = np.zeros(size, np.bool_)
    seen[ids] = True
    values = np.flatnonzero(seen)
    table = np.empty(size, np.int64)
    table[values] = np.arange(len(values))
    return values, table[ids]
