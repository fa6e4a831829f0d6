"""Cyrillic sentences into traditional script, with their labels carried across.

The case suffixes that hang on a name's last word lie outside the name; those within it stay: [ulus-un yeqe qural]-un.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import regex

from nerle import Document, Entity

from .converter import Converter, spell_letters
from .romanisation import SUFFIX_MARK, to_script
from .suffixes import ENDINGS, SURE_ENDINGS, inflect

INITIAL_DOT = "·"

_CYRILLIC = "[А-яЁёӨөҮү]"
_CYRILLIC_WORD = regex.compile(f"{_CYRILLIC}+")
_UNIT = regex.compile(
    rf"""
      (?P<initial> \b (?=\p{{Lu}}) {_CYRILLIC} ) \. \ ? (?=\p{{Lu}})
    | (?: (?P<word> {_CYRILLIC}++ ) | [0-9A-Za-z]++ | (?P<quote> ["“”«»] ) )
      (?: (?: - (?P<ending> \L<endings> | р ) | \ (?P<ending> \L<sure> ) ) \b )?
    | (?P<hyphen> (?<={_CYRILLIC}) - (?={_CYRILLIC}) )
    | (?P<mark> [.,:] (?=[\s"”»]|$) )
    | .
    """,
    regex.VERBOSE | regex.DOTALL,
    endings=list(ENDINGS),
    sure=list(SURE_ENDINGS),
)
_MARKS = {".": "᠃", ",": "᠂", ":": "᠄"}


def count_words(texts: Iterable[str]) -> Counter[str]:
    return Counter(word for text in texts for word in _CYRILLIC_WORD.findall(text))


def project(documents: Sequence[Document], converter: Converter) -> list[Document]:
    spellings = converter.convert(count_words(document.text for document in documents))
    return [_project(document, spellings) for document in documents]


def _project(document: Document, spellings: Mapping[str, str]) -> Document:
    text = ""
    # For each character of the source, where its unit's stem starts and ends in `text`.
    stems: list[tuple[int, int]] = []
    for unit in _UNIT.finditer(document.text):
        stem, suffixes = _write(unit, spellings)
        stems += [(len(text), len(text) + len(stem))] * len(unit[0])
        text += stem + suffixes
    spans = ((stems[entity.start][0], stems[entity.end - 1][1], entity.label) for entity in document.entities)
    return Document(text, tuple(Entity(start, end, label, text[start:end]) for start, end, label in spans))


def _write(unit: regex.Match[str], spellings: Mapping[str, str]) -> tuple[str, str]:
    """The unit in traditional script: its stem, and the suffixes that end it."""
    if unit["initial"]:
        return to_script(spell_letters(unit["initial"])) + INITIAL_DOT, ""
    if unit["hyphen"]:
        return " ", ""
    if unit["mark"]:
        return _MARKS[unit["mark"]], ""
    cases = ENDINGS.get(unit["ending"], ["ordinal"]) if unit["ending"] else []
    if unit["word"]:
        # The lyrics hang the negative on its word; other text writes it apart.
        written = inflect(spellings[unit["word"]], cases).replace("-ügei", " ügei")
        head, space, last = written.rpartition(" ")
        stem, mark, suffixes = last.partition(SUFFIX_MARK)
        return to_script(head + space + stem), to_script(mark + suffixes)
    stem = unit[0][: -len(unit["ending"]) - 1] if cases else unit[0]
    if unit["quote"]:
        stem = "》" if unit.string[: unit.start()][-1:].strip(" (") else "《"
    # How a number or a foreign word is said is unknown, so it takes the suffixes of a stem in -an.
    return stem, to_script(inflect("an", cases).removeprefix("an"))
