"""The real text that is kept for testing, and how its near repeats are kept out of training."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

import regex

from nerle.formats.source import numbered_lines
from nerle.text import mongolian

SPEECH = "raw-speech.txt.gz"
_EVERY = 10
_FEWEST_SHARED = 3

_WORD = regex.compile(mongolian.WORD)
_key = cache(mongolian.fold)


def held_out_lines(folder: Path) -> dict[int, str]:
    """Every tenth line of the speech transcripts, by its number from 1."""
    return {number: line for number, line in numbered_lines(folder / SPEECH) if number % _EVERY == 0}


def without_near_repeats(lines: Iterable[str], held_out: Iterable[str]) -> Iterator[str]:
    """Drops a line that shares with a held-out one half the word pairs of the shorter, and three or all of them."""
    held_pairs = list(map(_word_pairs, held_out))
    holders = defaultdict(list)
    for index, pairs in enumerate(held_pairs):
        for pair in pairs:
            holders[pair].append(index)
    for line in lines:
        pairs = _word_pairs(line)
        shared = Counter(index for pair in pairs for index in holders.get(pair, ()))
        if not any(_is_near(count, len(pairs), len(held_pairs[index])) for index, count in shared.items()):
            yield line


def _is_near(shared: int, first: int, second: int) -> bool:
    return shared == first == second or (shared >= _FEWEST_SHARED and 2 * shared >= min(first, second))


def _word_pairs(line: str) -> set[tuple[str, str]]:
    """Of keys, so that a repeat is found however it is typed or punctuated."""
    return set(pairwise(["", *map(_key, _WORD.findall(line)), ""]))
