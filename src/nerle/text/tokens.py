"""The one tokeniser: unspaced scripts by character, spaced ones by word."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import regex

from nerle.arrays import Ints, distinct
from nerle.text import mongolian
from nerle.text.keys import spelling
from nerle.text.sentences import sentence_ends

#: Goes up with any change to tokens, sentences or keys, since that changes what a model's ids mean.
PIPELINE_VERSION = 1

# Korean is spaced, but its particles join the name before them.
_BY_CHARACTER = (
    r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Bopomofo}\p{Yi}"
    r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
)
# The plain range comes first because it rules out most Chinese text in one comparison.
_LETTER = rf"[[^\u3000-\u9fff]&&\p{{L}}--[{_BY_CHARACTER}\p{{Mongolian}}]]"
_INSIDE_WORD = r"[\p{M}\u00ad\u200c\u200d\u2060]"
# Only tokens that may be longer than one character are matched; the rest are found with arrays.
_WORD = regex.compile(
    rf"({_LETTER}(?:{_LETTER}++|{_INSIDE_WORD}++|_(?={_LETTER}))*+|\p{{Nd}}++|{mongolian.WORD})", regex.VERSION1
)

_cached_spelling = lru_cache(maxsize=200_000)(spelling)


@dataclass(frozen=True)
class Tokens:
    """Several texts as one stream of tokens, with a 0 before and after every sentence.

    `stream` indexes `spellings`. `starts` and `ends` run beside it and count code points of the
    texts laid end to end, the first character of text i being at `text_starts[i]`.
    """

    stream: Ints
    spellings: list[str]
    starts: Ints
    ends: Ints
    text_starts: Ints


def tokenise(texts: Sequence[str]) -> Tokens:
    joined = "\n".join(texts)
    codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.int64)

    parts = _WORD.split(joined)  # gap, word, gap, ..., gap
    edges = np.cumsum(np.fromiter(map(len, parts), np.int64, len(parts)))
    word_starts, word_ends = edges[:-1:2], edges[1::2]
    words: dict[str, int] = {}
    word_numbers = [words.setdefault(word, len(words)) for word in parts[1::2]]

    # A candidate token starts at each word, and at each character outside one.
    depth = np.zeros(len(codes) + 1, np.int8)
    depth[word_starts + 1] = 1
    depth[word_ends] -= 1
    candidates = np.flatnonzero(np.cumsum(depth, dtype=np.int8) == 0)
    starts, ends = candidates[:-1], candidates[1:]

    codes += len(words)
    codes[word_starts] = word_numbers
    kinds, stream = distinct(codes[starts])
    characters = map(chr, (kinds[len(words) :] - len(words)).tolist())
    spellings = ["", *map(_cached_spelling, (*words, *characters))]
    stream += 1
    visible = np.fromiter(map(bool, spellings), np.bool_, len(spellings))[stream]
    stream, starts, ends = stream[visible], starts[visible], ends[visible]

    opens_sentence = np.zeros(len(stream) + 1, np.bool_)
    opens_sentence[[0, -1]] = True
    opens_sentence[np.searchsorted(starts, sentence_ends(joined))] = True
    places = np.arange(len(stream)) + np.cumsum(opens_sentence[:-1])
    columns = np.zeros((3, len(stream) + np.count_nonzero(opens_sentence)), np.int64)
    for column, values in zip(columns, (stream, starts, ends), strict=True):
        column[places] = values

    text_starts = np.cumsum([0, *(len(text) + 1 for text in texts)])
    return Tokens(columns[0], spellings, columns[1], columns[2], text_starts)


def chunked(texts: Iterable[str], first: int, largest: int) -> Iterator[list[str]]:
    """Groups of about `first` characters, doubling up to `largest`."""
    chunk: list[str] = []
    room = size = first
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(f"A text must be a str, not {type(text).__name__}.")
        chunk.append(text)
        room -= len(text) + 1
        if room <= 0:
            yield chunk
            chunk = []
            room = size = min(2 * size, largest)
    if chunk:
        yield chunk
