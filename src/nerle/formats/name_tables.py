"""Which part of each line or row of a name list is the name, and which its kind."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from unicodedata import normalize

from nerle.findings import Findings, Problem, quoted
from nerle.formats import headings, tables

HEADING = Problem("list_heading", "rows taken for a name list's title or headings", "skipped")

_SAMPLE_ROWS = 200
_CODE = re.compile(r"[A-Za-z]{0,3}[\d\s.,_-]*\d")
_REMARK = re.compile(r"#\s|```")
_BULLET = re.compile(r"^(\d+[.)]\s|\d+、|[-*•]\s)")
_LAST_WORD = re.compile(r"(.{1,200}?)[\s,;，]{1,9}([^\s,;，]{1,50})")
# A word, its count and perhaps its part of speech, as in jieba's dictionaries.
_COUNTED = re.compile(r"(\S*[\u3400-\u9fff]\S*) \d+( [a-z]+)?")
_QUOTED = re.compile(r'"([^"]+)"|“([^”]+)”')

_Row = tuple[int, list[str]]


def folded(label: str) -> str:
    return headings.plain(normalize("NFKC", label))


def typed_rows(lines: Iterable[tuple[int, str]], labels: Collection[str]) -> Iterator[_Row]:
    """Plain text as cells. Tabs part them, and so does a space or comma before a label; no other comma does."""
    stripped = ((number, _BULLET.sub("", line.strip())) for number, line in lines)
    filled = (row for row in stripped if row[1] and not _REMARK.match(row[1]))
    sample = list(islice(filled, _SAMPLE_ROWS))

    def is_label(word: str) -> bool:
        return folded(word) in labels and not word.istitle()  # Loc is a given name

    last_words = [found[2] for _, line in sample if (found := _LAST_WORD.fullmatch(line))]
    has_labels = 4 * sum(map(is_label, last_words)) > len(sample)
    for number, line in chain(sample, filled):
        found = _LAST_WORD.fullmatch(line)
        if "\t" in line:
            yield number, [cell for cell in line.split("\t") if cell.strip()]
        elif has_labels and found and (is_label(found[2]) or found[2].isupper()):
            yield number, list(found.groups())
        elif len(line) < 200 and (counted := _COUNTED.fullmatch(line)):
            yield number, [counted[1]]
        else:
            yield from ((number, [name]) for name in line.split("、"))


def entries(
    table: Iterable[tables.Row], labels: Collection[str], place: str, findings: Findings
) -> Iterator[tuple[int, str, str]]:
    """Each name with its row's number and its kind, which may be empty. `labels` are the data's, `folded`."""
    texts = ((number, [tables.as_text(cell).strip() for cell in cells]) for number, cells in table)
    rows = (row for row in texts if any(row[1]))
    sample = list(islice(rows, _SAMPLE_ROWS))
    cells = [row for _, row in sample]
    skipped = _heading_rows(cells, labels)
    for number, row in sample[:skipped]:
        findings.add(HEADING, f"{place}:{number}", quoted(max(row, key=len)))
    header = cells[skipped - 1] if skipped else []
    by_label = [(at, cell) for at, cell in enumerate(header) if folded(cell) in labels]
    name_at, kind_at = _columns(header, cells[skipped:], labels)
    for number, row in chain(sample[skipped:], rows):
        for at, kind in by_label or [(name_at, _cell(row, kind_at))]:
            if name := _cell(row, at):
                yield number, found[1] or found[2] if (found := _QUOTED.fullmatch(name)) else name, kind


def _cell(row: Sequence[str], at: int | None) -> str:
    return row[at] if at is not None and at < len(row) else ""


def _heading_rows(rows: Sequence[list[str]], labels: Collection[str]) -> int:
    """How many rows are titles and headings. A title fills one cell, above rows that fill more."""
    widths = [sum(map(bool, row)) for row in rows[: headings.MOST_TITLE_ROWS]]
    for at in dict.fromkeys((next((at for at, width in enumerate(widths) if width > 1), 0), 0)) if rows else ():
        cells = list(filter(None, rows[at]))
        if all(folded(cell) in labels for cell in cells):
            return at + 1
        # Word and Data can be names, but a heading has no label beside it and does not come again.
        below = set(chain.from_iterable(rows[at + 1 :]))
        is_data = any(folded(cell) in labels or cell in below for cell in cells)
        if not is_data and any(headings.name_rank(c) or headings.is_kind(c) or headings.is_id(c) for c in cells):
            return at + 1
    return 0


def _columns(header: list[str], rows: Sequence[list[str]], labels: Collection[str]) -> tuple[int, int | None]:
    """Those of the names and of their kinds, known by what they hold before what they are called."""
    width = max(map(len, rows), default=1)
    columns = [[cell for row in rows if (cell := _cell(row, at))] for at in range(width)]
    worded = [
        at
        for at, cells in enumerate(columns)
        if 2 * sum(not _CODE.fullmatch(cell) for cell in cells) > len(cells)
        and not (_cell(header, at) and headings.is_id(header[at]))
    ]

    def merit_as_kinds(at: int) -> tuple[int, bool, bool]:
        repeats = at != worded[0] and 2 * len(set(columns[at])) <= len(columns[at])
        return sum(folded(cell) in labels for cell in columns[at]), headings.is_kind(_cell(header, at)), repeats

    kinds = max(worded, key=merit_as_kinds) if len(worded) > 1 else None
    kinds = kinds if kinds is not None and any(merit_as_kinds(kinds)) else None
    names = max((at for at in worded if at != kinds), key=lambda at: headings.name_rank(_cell(header, at)), default=0)
    # Names can look like codes: A380, B52.
    if names in worded and all(folded(cell) in labels for cell in columns[names]) and kinds is None and width > 1:
        return int(names == 0), names
    return names, kinds
