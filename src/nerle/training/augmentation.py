"""Labelled sentences changed to show what the labels lack: other names, and commas."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence

import regex

from nerle.document import Document, Entity
from nerle.formats.name_lists import NameList

_COMMA = regex.compile("[,，、᠂،]")
_WORD_END = regex.compile(r"(?<=\w)(?= \S)")
# Real prose has a comma in most sentences. Text with fewer than one in this many has been stripped of them.
_TEXTS_FOR_A_COMMA = 50
_TEXTS_GIVEN_COMMAS = 0.4
_BETWEEN_NAMES, _BETWEEN_WORDS = 0.8, 0.1


def with_listed_names(documents: Sequence[Document], lists: Sequence[NameList], seed: int) -> list[Document]:
    """A copy of each document that has a label of the lists', with names from them in place of those entities."""
    draw = random.Random(seed)
    pools: dict[str | None, list[str]] = defaultdict(list)
    for each in lists:
        pools[each.label] += each.names
    return [
        _edited(document, edits)
        for document in documents
        if (edits := [(e.start, e.end, draw.choice(pools[e.label])) for e in document.entities if pools[e.label]])
    ]


def with_commas(documents: Sequence[Document], seed: int) -> list[Document]:
    """Puts commas between words, outside entities, if there are next to none. A model would take one for a name."""
    if _TEXTS_FOR_A_COMMA * sum(bool(_COMMA.search(document.text)) for document in documents) > len(documents):
        return list(documents)
    draw = random.Random(seed)
    return [_commas_added(each, draw) if draw.random() < _TEXTS_GIVEN_COMMAS else each for each in documents]


def _commas_added(document: Document, draw: random.Random) -> Document:
    inside = {place for entity in document.entities for place in range(entity.start + 1, entity.end)}
    between = {(e.end, e.label) for e in document.entities} & {(e.start - 1, e.label) for e in document.entities}
    chances = {place: _BETWEEN_NAMES for place, _ in between}
    gaps = (found.start() for found in _WORD_END.finditer(document.text) if found.start() not in inside)
    return _edited(document, [(gap, gap, ",") for gap in gaps if draw.random() < chances.get(gap, _BETWEEN_WORDS)])


def _edited(document: Document, edits: Iterable[tuple[int, int, str]]) -> Document:
    """Each edit is (start, end, new text). One that overlaps an earlier edit is ignored, and an entity cut is lost."""
    parts, done = [], 0
    # Where each old offset lies now. At an insertion an entity ends before the new text, and starts after it.
    starts: dict[int, int] = {}
    ends: dict[int, int] = {}
    last, shift = (len(document.text), len(document.text), ""), 0
    for start, end, text in [*sorted(edits, key=lambda edit: (edit[0], -edit[1])), last]:
        if start >= done:
            for offset in range(done, start + 1):
                starts[offset] = offset + shift
                ends.setdefault(offset, offset + shift)
            parts += [document.text[done:start], text]
            done, shift = end, shift + len(text) - (end - start)
    new = "".join(parts)
    spans = ((starts[e.start], ends[e.end], e.label) for e in document.entities if e.start in starts and e.end in ends)
    entities = (Entity(start, end, label, new[start:end]) for start, end, label in spans)
    return Document(new, tuple(entities), place=document.place)
