"""The public lists of Cyrillic words with their traditional spellings."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import regex

from nerle.formats.source import numbered_lines

from .romanisation import LETTERS, to_latin

_CYRILLIC_WORD = regex.compile("[а-яёөү]+")
_ROMANISED_WORD = regex.compile(f"[{regex.escape(LETTERS)}]+")


@dataclass(frozen=True)
class Pairs:
    """From a lower-case Cyrillic word to its romanised traditional spelling."""

    words: dict[str, str]
    #: Typed for their look, and far noisier than `words`.
    names: dict[str, str]

    @classmethod
    def read(cls, folder: Path) -> "Pairs":
        words = _commonest([*rows(folder / "pairs-lyrics.tsv.gz"), *rows(folder / "pairs-dictionary.tsv.gz")])
        return cls(words, _commonest(rows(folder / "pairs-names.tsv.gz")))

    def where(self, is_kept: Callable[[str], bool]) -> "Pairs":
        tables = (self.words, self.names)
        return Pairs(*({word: spelled for word, spelled in table.items() if is_kept(word)} for table in tables))


def rows(path: Path) -> Iterator[tuple[str, str, int]]:
    """The rows that pair one word with one word: Cyrillic, romanised, count."""
    for _, line in numbered_lines(path):
        cyrillic, traditional, *count = line.split("\t")
        cyrillic, romanised = cyrillic.lower(), to_latin(traditional)
        if _CYRILLIC_WORD.fullmatch(cyrillic) and _ROMANISED_WORD.fullmatch(romanised):
            yield cyrillic, romanised, int(count[0]) if count else 1


def _commonest(counted: Iterable[tuple[str, str, int]]) -> dict[str, str]:
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for cyrillic, romanised, count in counted:
        spellings[cyrillic][romanised] += count
    return {cyrillic: counts.most_common(1)[0][0] for cyrillic, counts in spellings.items()}
