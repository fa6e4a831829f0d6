"""Spans as a file states them, made into true entities."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from nerle.document import Entity
from nerle.errors import NerleError
from nerle.findings import Findings, Problem, quoted
from nerle.formats import limits
from nerle.formats.reading import CODE_POINTS, UTF16

EDGE_WHITESPACE = Problem("edge_whitespace", "spans with whitespace at an edge", "trimmed")
BLANK = Problem("blank_span", "spans that are empty or only whitespace", "left out")
UNSORTED = Problem("unsorted", "texts with unsorted spans", "sorted")
REPEATED = Problem("repeated_span", "spans given twice", "kept once")
OVERLAPPING = Problem("overlapping", "overlapping or nested spans", "kept, but training learns only the longest")
MISQUOTED = Problem("misquoted", "spans whose offsets disagree with their quoted text", "moved onto the quoted text")
IN_UTF16 = Problem("utf16_offsets", "texts whose offsets count UTF-16 units", "converted to code points")

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


class Span(NamedTuple):
    start: int
    end: int
    label: str
    #: What the file says that the span covers.
    quote: str | None = None
    score: float | None = None


def stated_span(start: Any, end: Any, label: Any, quote: Any = None, score: Any = None) -> Span | None:
    """None unless the values are two whole numbers and a name."""
    edges = [_whole_number(start), _whole_number(end)]
    if edges[0] is None or edges[1] is None or not isinstance(label, str) or not label.strip():
        return None
    is_score = type(score) in (int, float) and 0 <= score <= 1
    return Span(
        edges[0], edges[1], label.strip(), quote if isinstance(quote, str) else None, score if is_score else None
    )


def _whole_number(value: Any) -> int | None:
    if isinstance(value, str):
        return int(value) if value.strip().isdecimal() and len(value) < 20 else None
    return int(value) if type(value) is int or (type(value) is float and value.is_integer()) else None


def astral_positions(text: str) -> list[int]:
    """Where the characters are that UTF-16 counts twice."""
    return [found.start() for found in _ASTRAL.finditer(text)]


def to_utf16(offset: int, astral: Sequence[int]) -> int:
    return offset + bisect_left(astral, offset)


def possible_readings(text: str, spans: list[Span]) -> dict[str, list[Span]]:
    """The spans in code points, for each unit that they could be counting. Empty where the unit does not matter."""
    astral = astral_positions(text) if spans else []
    if not astral or max(span.end for span in spans) <= astral[0]:
        return {}
    second_halves = [position + number for number, position in enumerate(astral, 1)]
    readings = {CODE_POINTS: spans}
    if set(second_halves).isdisjoint(edge for span in spans for edge in span[:2]):
        readings[UTF16] = [
            span._replace(
                start=span.start - bisect_left(second_halves, span.start),
                end=span.end - bisect_left(second_halves, span.end),
            )
            for span in spans
        ]
    return readings


def fits(text: str, span: Span) -> bool:
    return 0 <= span.start <= span.end <= len(text) and _agrees(text, span)


def _agrees(text: str, span: Span) -> bool:
    if span.quote is None:
        return True
    covered = text[span.start : span.end]
    # Label Studio quotes a line break as a backslash and an n, and brat as a space.
    return covered == span.quote or covered.split() == span.quote.replace("\\n", " ").split()


def place_spans(text: str, spans: Sequence[Span], place: str, findings: Findings) -> tuple[Entity, ...]:
    """Applies the treatments above. A span that cannot be placed is an error."""
    # Each entity holds its own text, so spans piled on one another would cost the square of the record's size.
    if sum(min(abs(span.end - span.start), len(text)) for span in spans) > limits.MOST_COVERED:
        raise NerleError(f"{place}: the spans add up to over {limits.MOST_COVERED:,} characters. Split the text up.")
    placed = [span if fits(text, span) else _moved(text, span, place, findings) for span in spans]
    if any(left.start > right.start for left, right in pairwise(placed)):
        findings.add(UNSORTED, place)
    entities: dict[tuple[int, int, str], Entity] = {}
    for start, end, label, _, score in placed:
        covered = text[start:end]
        name = covered.strip()
        if not name:
            findings.add(BLANK, place, f"{start}-{end}")
            continue
        if name != covered:
            findings.add(EDGE_WHITESPACE, place, quoted(covered))
            start += len(covered) - len(covered.lstrip())
            end = start + len(name)
        if (start, end, label) in entities:
            findings.add(REPEATED, place, quoted(name))
        entities[start, end, label] = Entity(start, end, label, name, score)
    ordered = tuple(entities[key] for key in sorted(entities))
    reached = 0
    for entity in ordered:
        if entity.start < reached:
            findings.add(OVERLAPPING, place, quoted(entity.text))
        reached = max(reached, entity.end)
    return ordered


def _moved(text: str, span: Span, place: str, findings: Findings) -> Span:
    """The one occurrence of the quoted text that the offsets touch."""
    start, end, _, quote, _ = span
    if quote and 0 <= start < end:
        low, high = max(0, start - len(quote) + 1), end + len(quote) - 1
        found = text.find(quote, low, high)
        if found >= 0 and text.find(quote, found + 1, high) < 0:
            findings.add(MISQUOTED, place, f"{quoted(quote)} is not at {start}-{end}")
            return span._replace(start=found, end=found + len(quote))
    if 0 <= start <= end <= len(text):
        cause = f"covers {quoted(text[start:end])}, but the file quotes it as {quoted(quote)}"
    else:
        cause = f"does not lie in a text of {len(text)} characters"
    raise NerleError(
        f"{place}: the span {quoted(start)}-{quoted(end)} {cause}. Correct its offsets: "
        "count code points from 0, with the end one past the last."
    )
