"""Finding many 64-bit codes at once among a fixed set."""

import numpy as np

from nerle.arrays import Ints

#: Multiplying by it spreads any codes evenly over the top bits.
SPREADER = np.uint64(0x9E3779B97F4A7C15)
_CROWDED = -1


class Lookup:
    """A hash table in arrays, several times quicker than a binary search, which settles only its collisions."""

    def __init__(self, codes: Ints) -> None:
        # The entry added at the end is what an empty slot, or a search past the last code, lands on.
        self._codes = np.append(codes.view(np.uint64), np.uint64(0))
        self._shift = np.uint64(64 - (4 * len(self._codes)).bit_length())
        slots, places = self._slots_of(self._codes[:-1]), np.arange(len(codes), dtype=np.int32)
        self._table = np.full(2 ** (64 - int(self._shift)), len(codes), np.int32)
        self._table[slots] = places
        self._table[slots[self._table[slots] != places]] = _CROWDED
        crowded = np.flatnonzero(self._table[slots] == _CROWDED)
        self._crowded_places = np.append(crowded[np.argsort(self._codes[crowded])], len(codes))
        self._crowded_codes = self._codes[self._crowded_places[:-1]]

    def __call__(self, codes: Ints) -> Ints:
        """Each code's place in the set, or -1."""
        codes = codes.view(np.uint64)
        places = self._table[self._slots_of(codes)]
        is_crowded = places == _CROWDED
        places[is_crowded] = self._crowded_places[np.searchsorted(self._crowded_codes, codes[is_crowded])]
        return np.where((self._codes[places] == codes) & (places < len(self._codes) - 1), places, -1)

    def _slots_of(self, codes: Ints) -> Ints:
        slots: Ints = (codes * SPREADER >> self._shift).view(np.int64)
        return slots
