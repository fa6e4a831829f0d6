"""Where sentences end, and how long ones are cut for the network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import regex

from nerle.arrays import Bools, Ints
from nerle.text.mongolian import FINAL_VOWEL, ORNAMENT

#: The most tokens that the network reads at once.
LONGEST_PIECE = 200
#: Context that a window shares with its neighbour, on each side of the cut.
_MARGIN = 25

CLAUSE_MARKS = frozenset(",;:")

_CLOSERS = r"[\p{Pe}\p{Pf}]*+"
_LINE_BREAKS = r"\n\r\v\f\x85\u2028\u2029"
# A full stop after an initial or a short capitalised word is an abbreviation's.
_LAST_WORD = (
    r'(?: \p{Ll}{5} | \b\p{Ll}{2,4} | [\p{Pe}\p{Pf}"]'
    rf" | (?: \p{{Lo}} {ORNAMENT}{{0,8}} \p{{Lo}} | {FINAL_VOWEL} ) {ORNAMENT}{{0,8}} )"
)
# No alternative looks past a line break, so a text is split the same whatever is joined to it.
_SENTENCE_END = regex.compile(
    rf"""
    [{_LINE_BREAKS}。｡᠃᠉︒︕︖।！？!?.]
    (?: (?<=[{_LINE_BREAKS}]) \s*+
      | (?<=[。｡᠃᠉︒︕︖।]) [。！？︕︖!?]*+ {_CLOSERS}
      # A title may hold ! or ?, so before a closing bracket they end nothing.
      | (?<=[！？]|\p{{Han}}[!?]) [。！？!?]{{0,16}}+ (?![》〉）)」』】]) \p{{Pf}}*+
      | (?<= [!?] | {_LAST_WORD} \. )
        ["']? {_CLOSERS} (?= [^\S\n\r]{{1,8}}+ [\p{{Pi}}"]? {ORNAMENT}{{0,8}} [\p{{Lu}}\p{{Lo}}] )
    )
    """,
    regex.VERBOSE,
)


def sentence_ends(text: str) -> Ints:
    return np.array([end.end() for end in _SENTENCE_END.finditer(text)], np.int64)


@dataclass(frozen=True)
class Runs:
    """Stretches of a token stream."""

    starts: Ints
    lengths: Ints

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, which: Ints | Bools | slice) -> "Runs":
        return Runs(self.starts[which], self.lengths[which])

    @classmethod
    def joined(cls, parts: Sequence["Runs"]) -> "Runs":
        return cls(np.concatenate([part.starts for part in parts]), np.concatenate([part.lengths for part in parts]))


def sentences_of(stream: Ints) -> Runs:
    """The stretches between a stream's zeros."""
    boundaries = np.flatnonzero(stream == 0)
    return Runs(boundaries[:-1] + 1, np.diff(boundaries) - 1)


def cut_pieces(sentences: Runs, stream: Ints, is_clause_mark: Bools) -> tuple[Runs, Runs]:
    """What the network reads, and the part of each reading that is kept.

    The kept parts tile the sentences. A long sentence is cut at clause marks or, failing
    those, into windows that overlap. `is_clause_mark` is indexed by the stream's ids.
    """
    is_long = sentences.lengths > LONGEST_PIECE
    if not is_long.any():
        return sentences, sentences
    long, short = sentences[is_long], sentences[~is_long]
    pieces = [
        piece
        for start, length in zip(long.starts.tolist(), long.lengths.tolist(), strict=True)
        for piece in _cut(start, start + length, stream, is_clause_mark)
    ]
    read_start, keep_start, keep_end, read_end = np.array(pieces).T
    read, kept = Runs(read_start, read_end - read_start), Runs(keep_start, keep_end - keep_start)
    return Runs.joined([short, read]), Runs.joined([short, kept])


def _cut(start: int, end: int, stream: Ints, is_clause_mark: Bools) -> Iterator[tuple[int, int, int, int]]:
    read_from = start
    while end - read_from > LONGEST_PIECE:
        limit = read_from + LONGEST_PIECE
        marks = np.flatnonzero(is_clause_mark[stream[start:limit]])
        cut = start + int(marks[-1]) + 1 if len(marks) else limit - _MARGIN
        margin = 0 if len(marks) else _MARGIN
        yield read_from, start, cut, cut + margin
        read_from, start = cut - margin, cut
    yield read_from, start, end, end
