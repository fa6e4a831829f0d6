"""brat's standoff files: NAME.txt, and its spans in NAME.ann."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path

from nerle.document import Document
from nerle.errors import NerleError
from nerle.findings import Problem, quoted
from nerle.formats import limits, offsets
from nerle.formats.label_studio import NOT_SPANS
from nerle.formats.offsets import Span
from nerle.formats.reading import UTF16, Reading, Wanted
from nerle.formats.source import open_source

DISCONTINUOUS = Problem("discontinuous", "spans in separate pieces", "each piece is an entity")
NO_SPANS = Problem("empty_annotations", "brat files with no spans", "read as texts without entities")
WITHOUT_RETURNS = Problem("crlf_offsets", "texts whose offsets count CRLF as one character", "converted")

_SPAN = re.compile(r"T\S*\s+(\S+) (\d{1,12} \d{1,12}(?:;\d{1,12} \d{1,12})*)(?:[\t ](.*))?")
_OTHER_KINDS = "REAMN#*"


def read(annotations: Path, reading: Reading) -> Iterator[Document]:
    text_file = annotations.with_suffix(".txt")
    if not text_file.is_file():
        raise NerleError(f"{annotations} has no {text_file.name} beside it. brat needs both files.")
    text = _whole_text(text_file, reading)
    if reading.wanted is Wanted.TEXT:
        yield Document(text, place=f"{text_file}:1")
        return
    reading.has_labels = True
    stated = list(_stated(annotations, reading))
    pieces = iter(_in_code_points(text, [piece for _, pieces, _ in stated for piece in pieces], annotations, reading))
    spans: list[Span] = []
    for place, given, quote in stated:
        try:
            joined = _joined(text, [next(pieces) for _ in given], quote, place, reading)
            # One at a time, so that a fault is reported with its own line.
            entities = offsets.place_spans(text, joined, place, reading.findings)
        except NerleError as error:
            reading.reject(error, quote)
        else:
            spans += [Span(entity.start, entity.end, entity.label) for entity in entities]
    place = f"{annotations}:1"
    if not stated:
        reading.findings.add(NO_SPANS, place)
    yield Document(text, offsets.place_spans(text, sorted(spans), place, reading.findings), place=place)


def _whole_text(path: Path, reading: Reading) -> str:
    blocks, size = [], 0
    with open_source(path, reading) as source:
        for block in source.blocks():
            blocks.append(block)
            if (size := size + len(block)) > limits.LONGEST_RECORD:
                raise limits.too_long(source.name)
    return "".join(blocks)


def _stated(path: Path, reading: Reading) -> Iterator[tuple[str, list[Span], str | None]]:
    with open_source(path, reading) as source:
        for number, line in source.lines():
            place, line = f"{source.name}:{number}", line.strip(" \t")
            if found := _SPAN.fullmatch(line):
                label, edges, quote = found.groups()
                yield place, _pieces(label, edges, quote), quote
            elif line and line[0] in _OTHER_KINDS:
                reading.findings.add(NOT_SPANS, place, quoted(line))
            elif line.strip():
                remedy = "Write a span as T1, a tab, PER 0 3, a tab and its text."
                reading.reject(NerleError(f"{place}: {quoted(line)} is not a brat annotation. {remedy}"), line)


def _pieces(label: str, edges: str, quote: str | None) -> list[Span]:
    """The quote is the pieces' texts with a space between them."""
    pairs = [tuple(map(int, pair.split())) for pair in edges.split(";")]
    pieces, at = [], 0
    for start, end in pairs:
        pieces.append(Span(start, end, label, quote and quote[at : at + end - start] if len(pairs) > 1 else quote))
        at += end - start + 1
    return pieces


def _in_code_points(text: str, spans: list[Span], path: Path, reading: Reading) -> list[Span]:
    """The quoted texts show whether offsets count UTF-16 units, or were made before the lines ended in CRLF."""
    line_ends = [found.start() - number for number, found in enumerate(re.finditer("\r\n", text))]
    with_returns = [
        span._replace(
            start=span.start + bisect_left(line_ends, span.start), end=span.end + bisect_left(line_ends, span.end)
        )
        for span in spans
    ]
    in_utf16 = offsets.possible_readings(text, spans).get(UTF16, spans)
    best = max((spans, with_returns, in_utf16), key=lambda found: sum(offsets.fits(text, span) for span in found))
    if best is not spans:
        reading.findings.add(offsets.IN_UTF16 if best is in_utf16 else WITHOUT_RETURNS, str(path))
    return best


def _joined(text: str, pieces: list[Span], quote: str | None, place: str, reading: Reading) -> list[Span]:
    """brat also cuts a span at a line break, which leaves it one name."""
    if len(pieces) == 1 or not all(offsets.fits(text, piece) for piece in pieces):
        return pieces
    whole = Span(pieces[0].start, pieces[-1].end, pieces[0].label)
    words = [word for piece in pieces for word in text[piece.start : piece.end].split()]
    if words == text[whole.start : whole.end].split():
        return [whole]
    reading.findings.add(DISCONTINUOUS, place, quoted(quote))
    return pieces
