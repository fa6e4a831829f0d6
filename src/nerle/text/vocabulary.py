"""The ids that a model knows words by."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from nerle.arrays import Bools, Ints
from nerle.text import keys
from nerle.text.lookup import Lookup
from nerle.text.phrases import Phrases, key_code
from nerle.text.sentences import CLAUSE_MARKS

BOUNDARY = 0  # also padding, and "no affix"
UNKNOWN = 1
RESERVED = 2

_MOST_REMEMBERED = 200_000


@dataclass(frozen=True)
class Words:
    """One row for each distinct word of a stream; row 0 is the sentence boundary."""

    keys: Ints
    shapes: Ints
    affixes: Ints
    characters: Ints
    is_clause_mark: Bools
    #: The keys as `key_code` gives them.
    codes: Ints


@dataclass(frozen=True)
class Vocabulary:
    """Entry i of each list has id i + RESERVED. Entries are only ever appended, so ids last."""

    fold_case: bool
    keys: Sequence[str] = ()
    affixes: Sequence[str] = ()
    characters: Sequence[str] = ()
    #: Pairs of neighbouring keys, as `pack` gives them.
    bigrams: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    #: Words mined from raw text, and the names of the user's lists. Entry i of either has id i + 1.
    phrases: Phrases = field(default_factory=Phrases)
    names: Phrases = field(default_factory=Phrases)
    #: Spellings that are looked up as others are, such as traditional Chinese characters as simplified ones.
    variants: Mapping[str, str] = field(default_factory=dict)

    def key(self, spelled: str) -> str:
        spelled = self.variants.get(spelled, spelled)
        return spelled.lower() if self.fold_case else spelled

    def describe(self, spellings: Sequence[str]) -> Words:
        remembered = self._remembered_rows
        if len(remembered) > _MOST_REMEMBERED:
            remembered.clear()
        rows = [remembered.get(word) or remembered.setdefault(word, self._row(word)) for word in spellings]
        table = np.frombuffer(b"".join(rows), np.int32).reshape(len(rows), -1)
        characters_from = 3 + keys.MOST_AFFIXES
        return Words(
            keys=table[:, 0].astype(np.int64),
            shapes=table[:, 1],
            is_clause_mark=table[:, 2] != 0,
            affixes=table[:, 3:characters_from],
            characters=table[:, characters_from:-2],
            codes=np.ascontiguousarray(table[:, -2:]).view("<u8")[:, 0],
        )

    def codes_by_id(self) -> Ints:
        return np.frombuffer(b"".join(map(key_code, [*[""] * RESERVED, *self.keys])), "<u8")

    def bigram_ids(self, left: Ints, right: Ints) -> Ints:
        return self._bigram_lookup(pack(left, right)) + RESERVED  # and -1, not found, becomes UNKNOWN

    def _row(self, spelled: str) -> bytes:
        row = [BOUNDARY] * (3 + keys.MOST_AFFIXES + keys.LONGEST_SPELLING)
        key = self.key(spelled)
        if spelled:
            key_ids, affix_ids, character_ids = self._ids
            affixes = [affix_ids[affix] for affix in keys.affixes(key) if affix in affix_ids]
            row[: 3 + len(affixes)] = (key_ids.get(key, UNKNOWN), keys.shape(spelled), key in CLAUSE_MARKS, *affixes)
            for place, character in enumerate(spelled, 3 + keys.MOST_AFFIXES):
                row[place] = character_ids.get(character, UNKNOWN)
        return np.array(row, np.int32).tobytes() + key_code(key)

    @cached_property
    def _remembered_rows(self) -> dict[str, bytes]:
        return {}

    @cached_property
    def _ids(self) -> list[dict[str, int]]:
        lists = (self.keys, self.affixes, self.characters)
        return [dict(zip(entries, range(RESERVED, RESERVED + len(entries)), strict=True)) for entries in lists]

    @cached_property
    def _bigram_lookup(self) -> Lookup:
        return Lookup(self.bigrams)


def pack(left: Ints, right: Ints) -> Ints:
    """Two ids as one integer."""
    return left.astype(np.int64) << 32 | right


def unpack(pairs: Ints) -> tuple[Ints, Ints]:
    return pairs >> 32, pairs & 0xFFFFFFFF
