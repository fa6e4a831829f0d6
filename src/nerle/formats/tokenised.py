"""Tokens and their tags as text and spans, whichever kind of file they came in."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, islice, pairwise
from typing import NamedTuple

from nerle.document import Document
from nerle.document.tags import OUTSIDE, parse_tag, spans_from_tags
from nerle.errors import NerleError
from nerle.findings import Findings, Problem, quoted
from nerle.formats import limits
from nerle.formats.offsets import Span, place_spans
from nerle.formats.reading import Reading, Wanted

NO_BEGINNING = Problem("no_beginning", "I- tags with no B- before them", "each starts an entity, as in IOB1 and IO")
LOWER_CASE = Problem("lower_case_tags", "entities with tags in lower case", "b-per is read as B-PER")

#: How many sentences settle whether a file is tokenised by character.
SAMPLE_SENTENCES = 200
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
# Shared between documents, since a corpus of characters would otherwise hold millions of equal pairs.
_ONE_EACH = tuple(pairwise(range(1025)))

Offsets = tuple[tuple[int, int], ...]


class Sentence(NamedTuple):
    name: str
    #: The first token's.
    line: int
    tokens: list[str]
    tags: list[str]


@lru_cache(maxsize=4096)
def is_tag(tag: str) -> bool:
    try:
        return bool(parse_tag(tag)) and tag == tag.strip()
    except ValueError:
        return False


def not_a_tag(place: str, value: object) -> NerleError:
    return NerleError(f"{place}: {quoted(value)} is not a tag. Write the letter O, or a tag such as B-PER.")


def has_bare_labels(tags: Sequence[str]) -> bool:
    """Whether these are IO tags without their prefix: `PERSON`, `O`."""
    labels = set(tags) - {OUTSIDE}
    return len(tags) > tags.count(OUTSIDE) >= len(tags) / 3 and all(
        label.isupper() and label.isalpha() and len(label) > 1 for label in labels
    )


def by_character(sentences: Iterable[Sequence[str]]) -> bool:
    tokens = list(chain.from_iterable(sentences))
    unspaced = [len(token) for token in tokens if _UNSPACED.match(token)]
    # Chinese by character may be mixed with any amount of English by word.
    if 5 * len(unspaced) >= len(tokens) and unspaced.count(1) >= 0.97 * len(unspaced):
        return True
    return sum(len(token) == 1 for token in tokens) >= 0.8 * len(tokens)


def join(tokens: Sequence[str], *, characters: bool) -> tuple[str, Offsets]:
    """The text that the tokens make, and where each lies in it."""
    text = "".join(tokens)
    if characters and len(text) == len(tokens) <= len(_ONE_EACH):
        return text, _ONE_EACH[: len(tokens)]
    pieces = [left + " " * (not characters or _are_words(left, right)) for left, right in pairwise(tokens)]
    starts = accumulate(map(len, pieces), initial=0)
    offsets = tuple((start, start + len(token)) for start, token in zip(starts, tokens, strict=False))
    return "".join([*pieces, *tokens[-1:]]), offsets


def _are_words(left: str, right: str) -> bool:
    """Even among characters, `New` and `York` are two words."""
    return len(left) + len(right) > 2 and all(
        edge.isdigit() or edge.lower() != edge.upper() for edge in (left[-1], right[0])
    )


def locate(tokens: Sequence[str], text: str) -> Offsets | None:
    """Where the tokens lie in a text that was given with them, or None if they are not its tokens."""
    for characters in (True, False):
        joined, offsets = join(tokens, characters=characters)
        if joined == text:
            return offsets
    found, end = [], 0
    for token in tokens:
        start = text.find(token, end)
        if start < 0:
            return None
        end = start + len(token)
        found.append((start, end))
    return tuple(found)


def tagged_spans(
    tags: Sequence[str], offsets: Offsets, place: str, findings: Findings, first_line: int | None = None
) -> list[Span]:
    """With `first_line`, `place` is a file with one token a line."""
    spans = []
    for first, end, label in spans_from_tags(tags):
        tag = tags[first]
        if tag[0] not in "BSU":
            where = place if first_line is None else f"{place}:{first_line + first}"
            if tag[0] not in "bsu":
                findings.add(NO_BEGINNING, where, quoted(tag))
            if tag.islower():
                findings.add(LOWER_CASE, where, quoted(tag))
                label = label.upper()
        spans.append(Span(offsets[first][0], offsets[end - 1][1], label))
    return spans


def documents(sentences: Iterator[Sentence], reading: Reading) -> Iterator[Document]:
    reading.has_labels = True
    findings, is_wanted = reading.findings, reading.wanted is not Wanted.TEXT
    sample = list(islice(sentences, SAMPLE_SENTENCES))
    characters = by_character(sentence.tokens for sentence in sample)
    for name, line, tokens, tags in chain(sample, sentences):
        place = f"{name}:{line}"
        text, offsets = join(tokens, characters=characters)
        if len(text) > limits.LONGEST_RECORD:
            raise limits.too_long(place)
        has_spans = is_wanted and tags.count(OUTSIDE) < len(tags)
        spans = tagged_spans(tags, offsets, name, findings, line) if has_spans else ()
        yield Document(text, place_spans(text, spans, place, findings) if spans else (), offsets, place)


def sentences(rows: Iterable[tuple[int, tuple[str, str] | None]], name: str) -> Iterator[Sentence]:
    """Groups numbered pairs of token and tag. None ends a sentence."""
    tokens: list[str] = []
    tags: list[str] = []
    first = 0
    for number, row in chain(rows, [(0, None)]):
        if row is None:
            if tokens:
                yield Sentence(name, first, tokens, tags)
                tokens, tags = [], []
            continue
        if not tokens:
            first = number
        elif number - first > limits.LONGEST_RECORD:
            raise limits.too_long(f"{name}:{first}")
        tokens.append(row[0])
        tags.append(row[1])
