"""Column files: a token and its tag on each line, and a blank line between sentences."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from nerle.document import Document
from nerle.document.tags import OUTSIDE
from nerle.errors import NerleError
from nerle.findings import Problem, quoted
from nerle.formats import headings, tokenised
from nerle.formats.reading import Reading
from nerle.formats.source import Source

COMMENT = Problem("comments", "comment lines", "skipped")

_SAMPLE_LINES = 1000
_DOCUMENT_START = "-DOCSTART-"
_METADATA = re.compile(r"# [\w.]+ = ")


def cells(line: str) -> list[str]:
    """Only tabs and ASCII spaces part columns: U+202F is a token's. A line with a tag alone has a blank token."""
    line = line.rstrip(" \t")
    if "\t" not in line:
        found = [cell for cell in line.split(" ") if cell]
        return found if len(found) > 1 else [" ", *found]
    found = [cell.strip(" ") for cell in line.split("\t")]
    filled = [cell for cell in found if cell]
    return filled if len(filled) > 1 else [" ", *filled]


def _rows(lines: Sequence[str]) -> list[list[str]]:
    return [
        cells(line)
        for line in lines[:_SAMPLE_LINES]
        if line.strip() and not line.startswith(_DOCUMENT_START) and not _is_comment(line)
    ]


def _is_comment(line: str) -> bool:
    return line.startswith("#") and bool(_METADATA.match(line) or not tokenised.is_tag(cells(line)[-1]))


def has_tags(lines: Sequence[str]) -> bool:
    """Whether a file that should hold labels seems to hold them in columns."""
    tags = [row[-1] for row in _rows(lines)]
    return 2 * sum(map(tokenised.is_tag, tags)) >= len(tags) or tokenised.has_bare_labels(tags)


def is_unmistakable(lines: Sequence[str], mistyped: float) -> bool:
    """Whether these lines could not be prose, even prose about `Type O` and the `B-52`.

    `mistyped` is the share of them that need not be rows.
    """
    rows = _rows(lines)
    if rows and headings.is_tag(rows[0][-1]):
        del rows[0]
    tags = [row[-1] for row in rows]
    odd = sum(len(row) != len(rows[-1]) or not tokenised.is_tag(row[-1]) for row in rows)
    if odd > mistyped * len(rows) or OUTSIDE not in map(str.upper, tags):
        return False
    has_label = any(tag[2:3].isalpha() for tag in tags)
    has_layout = len(rows) >= 5 or "\t" in lines[0] or not lines[-1].strip()
    return (has_label and has_layout) or (len(rows) >= 50 and not all(map(str.strip, lines)))


def read(source: Source, reading: Reading) -> Iterator[Document]:
    return tokenised.documents(tokenised.sentences(_pairs(source, reading), source.name), reading)


def _pairs(source: Source, reading: Reading) -> Iterator[tuple[int, tuple[str, str] | None]]:
    head = source.head_lines()
    skipped = _heading_lines(head)
    sample = _rows(head[skipped:])
    is_bare = tokenised.has_bare_labels([row[-1] for row in sample])
    is_numbered = len(sample) > 1 and all(len(row) > 2 and row[0].isdigit() for row in sample)

    @lru_cache(maxsize=2**16)
    def parse(line: str) -> tuple[str, str] | None:
        row = cells(line)
        tag = row[-1].strip()
        if is_bare and tag.isalpha() and tag.isupper() and tag != OUTSIDE:
            tag = f"I-{tag}"
        if tokenised.is_tag(tag) and not line.startswith(_DOCUMENT_START) and not _METADATA.match(line):
            return row[is_numbered and len(row) > 2], tag
        return None

    if any(line.strip() and not headings.is_tag(cells(line)[-1]) for line in head[:skipped]):
        reading.findings.add(headings.TITLE, f"{source.name}:1", quoted(head[0]))
    for number, line in islice(source.lines(), skipped, None):
        pair = parse(line)
        if pair or not line.strip() or line.startswith(_DOCUMENT_START):
            yield number, pair
        elif _is_comment(line):
            reading.findings.add(COMMENT, f"{source.name}:{number}", quoted(line))
        else:
            remedy = "Write the token, a tab or a space, then the letter O or a tag such as B-PER."
            reading.reject(NerleError(f"{source.name}:{number}: {quoted(line)} does not end in a tag. {remedy}"), line)


def _heading_lines(lines: Sequence[str]) -> int:
    """How many lines are a title or the columns' names. A lone row with a mistyped tag is neither."""
    count = 0
    for number, line in enumerate(lines[: headings.MOST_TITLE_ROWS], 1):
        last = cells(line)[-1]
        if line.strip() and (tokenised.is_tag(last) or line.startswith(_DOCUMENT_START)):
            break
        if not line.strip() or headings.is_tag(last):
            count = number
    else:
        return 0
    return 0 if tokenised.has_bare_labels([row[-1] for row in _rows(lines)]) else count
