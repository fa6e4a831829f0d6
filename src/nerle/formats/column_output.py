"""Writing column files, in any tag scheme."""

import re
from bisect import bisect_left, bisect_right
from itertools import pairwise

from nerle.document import Document
from nerle.document.tags import TokenSpan, tags_from_spans
from nerle.findings import Findings, Problem, quoted
from nerle.formats.tokenised import Offsets

SPACING = Problem("lost_spacing", "texts whose spacing a column file cannot hold", "only their tokens are written")
EMPTY = Problem("lost_empty", "empty texts, which a column file cannot hold", "left out")
OVERLAP = Problem("lost_overlap", "overlapping spans, which a column file cannot hold", "the longest is written")
WIDENED = Problem("widened", "spans that cut one of the file's tokens", "widened to the whole token")
MERGED = Problem("merged", "neighbouring spans of one label, which IO cannot tell apart", "they read back as one")
UNWRITABLE = Problem("unwritable", "tokens or labels that would break a row", "their tabs and line breaks become _")

_BREAKS_ROW = re.compile(r"[\t\r\n]|^-(?=DOCSTART-)|^#(?= [\w.]+ = )")


def format_document(document: Document, scheme: str, findings: Findings) -> str:
    tokens = _tokenised(document) if document.tokens is None else document.tokens
    if not tokens:
        findings.add(EMPTY, document.place)
        return ""
    words = [document.text[start:end] for start, end in tokens]
    if document.text not in ("".join(words), " ".join(words)):
        findings.add(SPACING, document.place)
    spans = _token_spans(document, tokens, findings)
    tags = tags_from_spans(spans, len(tokens), scheme)
    for (_, end, label), (start, _, next_label) in pairwise(spans):
        if scheme == "IO" and (end, label) == (start, next_label):
            findings.add(MERGED, document.place)
    if _BREAKS_ROW.search("".join(words + tags)) or any(word[0] in "#-" and _BREAKS_ROW.match(word) for word in words):
        findings.add(UNWRITABLE, document.place)
        words, tags = ([_BREAKS_ROW.sub("_", cell) for cell in cells] for cells in (words, tags))
    return "".join(f"{word}\t{tag}\n" for word, tag in zip(words, tags, strict=True)) + "\n"


def _tokenised(document: Document) -> Offsets:
    """nerle's own tokens, cut again wherever an entity starts or ends."""
    from nerle.text.tokens import tokenise

    tokens = tokenise([document.text])
    real = tokens.stream != 0
    cuts = sorted({edge for entity in document.entities for edge in (entity.start, entity.end)})
    return tuple(
        piece
        for start, end in zip(tokens.starts[real].tolist(), tokens.ends[real].tolist(), strict=True)
        for piece in pairwise((start, *cuts[bisect_right(cuts, start) : bisect_left(cuts, end)], end))
    )


def _token_spans(document: Document, tokens: Offsets, findings: Findings) -> list[TokenSpan]:
    starts, ends = zip(*tokens, strict=True)
    taken = bytearray(len(tokens))
    spans = []
    for entity in sorted(document.entities, key=lambda entity: entity.start - entity.end):
        first, end = bisect_right(ends, entity.start), bisect_left(starts, entity.end)
        if first >= end or taken.find(1, first, end) >= 0:
            findings.add(OVERLAP, document.place, quoted(entity.text))
            continue
        if starts[first] < entity.start or ends[end - 1] > entity.end:
            findings.add(WIDENED, document.place, quoted(entity.text))
        taken[first:end] = b"\1" * (end - first)
        spans.append((first, end, entity.label))
    return sorted(spans)
