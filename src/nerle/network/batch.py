"""The network's input."""

from typing import NamedTuple

from torch import Tensor

PADDING = 0
UNKNOWN = 1
PHRASE_PARTS = 3


class Batch(NamedTuple):
    """Whatever depends on a word alone is given, and computed, once for each distinct word."""

    tokens: Tensor  # [time, piece], indexing the distinct words
    lengths: Tensor  # [piece]
    bigrams: Tensor  # [time + 1, piece]; row t pairs token t - 1 with token t
    keys: Tensor  # [word]
    shapes: Tensor  # [word]
    affixes: Tensor  # [word, affix]
    characters: Tensor  # [character, word]
    phrases: Tensor  # [part, time, piece]; the mined word that a token begins, is inside, and ends
    names: Tensor  # the same, for the names of the user's lists
