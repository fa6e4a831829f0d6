"""Rows of cells, from CSV or a workbook: either a text in each row, or a token and its tag."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice
from typing import Any
from unicodedata import normalize

from nerle.document import Document
from nerle.errors import NerleError
from nerle.findings import Findings, quoted
from nerle.formats import headings, records, tokenised
from nerle.formats.reading import Reading

Row = tuple[int, Sequence[Any]]

_SAMPLE_ROWS = 200
#: A cell that a spreadsheet would run as a formula, under any number of the apostrophes that stop it.
FORMULA = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r])")


def as_text(cell: Any) -> str:
    return "" if cell is None else str(cell)


def _filled(cells: Sequence[Any]) -> list[str]:
    return [text for cell in cells if (text := as_text(cell).strip())]


def names_text(cells: Sequence[Any], field: str | None) -> bool:
    """Whether a row is plainly the columns' names."""
    names = [name for name in _filled(cells) if len(name) < 200]
    return any(headings.is_text(name, field) for name in names) or (
        any(map(headings.is_token, names)) and any(map(headings.is_tag, names))
    )


def documents(rows: Iterator[Row], name: str, reading: Reading) -> Iterator[Document]:
    rows = dropwhile(lambda row: not _filled(row[1]), rows)
    sample = list(islice(rows, _SAMPLE_ROWS))
    top = [index for index, (_, cells) in enumerate(sample) if _filled(cells)][: headings.MOST_TITLE_ROWS]
    if not top:
        return iter(())
    widths = {index: len(_filled(sample[index][1])) for index in top}
    named = [index for index in top if names_text(sample[index][1], reading.options.field)]
    # A title fills fewer cells than the names under it.
    at = max(named or top, key=lambda index: widths[index] > 1)
    for number, cells in sample[:at]:
        if _filled(cells):
            reading.findings.add(headings.TITLE, f"{name}:{number}", quoted(_filled(cells)[0]))
    number, header = sample[at][0], [as_text(cell).strip() for cell in sample[at][1]]
    tag_column = _tag_column(header, [cells for _, cells in sample[at + 1 :]])
    if tag_column is not None and reading.options.field is None:
        has_header = not tokenised.is_tag(header[tag_column])
        body = chain(sample[at + has_header :], rows)
        pairs = _pairs(body, header if has_header else [""] * len(header), tag_column, name, reading)
        return tokenised.documents(tokenised.sentences(pairs, name), reading)
    if not named and (reading.options.field or not any(map(headings.is_id, filter(None, header))) or widths[at] != 2):
        raise headings.NoTextColumnError(
            f"{name}:{number}: no column is headed {quoted(reading.options.field or 'text')}. Name the text's column "
            f"with --field, or add a row of names. The first row has: {', '.join(map(quoted, _filled(header)[:30]))}."
        )
    return records.documents(_records(chain(sample[at + 1 :], rows), header, name, number, reading), reading)


def _records(
    rows: Iterable[Row], header: list[str], name: str, line: int, reading: Reading
) -> Iterator[tuple[str, dict[str, Any]]]:
    keys: dict[str, int] = {}
    for column, heading in enumerate(header):
        key = heading
        while not key or key in keys:
            key = f"{key or 'column'}_{column + 1}"
        keys[key] = column
    rows = iter(rows)
    sample = list(islice(rows, _SAMPLE_ROWS))
    named = {
        key: max((as_text(cells[column]) for _, cells in sample if column < len(cells)), key=len, default="")
        for key, column in keys.items()
        if header[column]
    }
    is_tokens = "tokens" in keys and not any(headings.is_text(key, reading.options.field) for key in keys)
    text_key = "tokens" if is_tokens else headings.text_key(named, reading.options.field, f"{name}:{line}", Findings())
    is_own = "entities" in keys
    if is_own:
        keys = {_unguarded(key): column for key, column in keys.items()}
    blank = 0
    for number, cells in chain(sample, rows):
        place = f"{name}:{number}"
        if not _filled(cells):
            blank += 1
            continue
        if len(named) == 1 and not reading.needs_labels:  # with one column, an empty row is an empty text
            yield from ((f"{name}:{number - back}", {text_key: ""}) for back in range(blank, 0, -1))
        blank = 0
        if _filled(cells[len(header) :]):
            cause = f"the row has {len(cells)} cells under {len(header)} column names"
            reading.reject(NerleError(f"{place}: {cause}. Put quotes around a cell that holds the separator."), cells)
            continue
        record = {key: cells[column] if column < len(cells) else None for key, column in keys.items()}
        record = {key: cell for key, cell in record.items() if header[keys[key]] or cell not in (None, "")}
        record[text_key] = as_text(record[text_key])
        yield place, {key: _unguarded(cell) for key, cell in record.items()} if is_own else record


def _unguarded(cell: Any) -> Any:
    return cell[1:] if isinstance(cell, str) and cell.startswith("'") and FORMULA.match(cell) else cell


def _tag_column(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> int | None:
    is_named = any(map(headings.is_token, header))
    found = []
    for column in range(min(len(header), 50) if len(header) > 1 else 0):
        tags = _filled([cells[column] for cells in (header, *rows) if column < len(cells)])
        tags = tags if tags and tokenised.is_tag(tags[0]) else tags[1:]
        if is_named and headings.is_tag(header[column]) and not any(tag.startswith("[") for tag in tags):
            found.append((True, column))
        elif tags and sum(map(tokenised.is_tag, tags)) >= 0.9 * len(tags) and any(len(tag) > 2 for tag in tags):
            # Beside a column of texts, `B-52` and `O` are more likely codes than tags.
            texts = [as_text(cells[0]).strip() for cells in rows if cells]
            others = [name for name in header if headings.is_text(name, None)]
            if is_named or not others or (len(header) == 2 and "O" in tags and not any(" " in text for text in texts)):
                found.append((False, column))
        elif tags and set(tags) == {"O"} and tokenised.is_tag(header[column]):
            found.append((False, column))
    return max(found)[1] if found else None


def _pairs(
    rows: Iterable[Row], header: Sequence[str], tag_column: int, name: str, reading: Reading
) -> Iterator[tuple[int, tuple[str, str] | None]]:
    groups = [column for column, heading in enumerate(header) if headings.is_sentence_number(heading)]
    tokens = [column for column, heading in enumerate(header) if headings.is_token(heading)]
    tokens = tokens or [column for column in range(tag_column or 2) if column not in (*groups, tag_column)]
    if not tokens or (len(tokens) > 1 and not headings.is_token(header[tokens[0]])):
        raise NerleError(f"{name}: no column is plainly the tokens. Head the columns sentence, token and tag.")
    groups = groups or [column for column, heading in enumerate(header) if heading and headings.is_id(heading)]
    # An id that changes with every row numbers the tokens, not the sentences.
    rows = iter(rows)
    sample = list(islice(rows, _SAMPLE_ROWS))
    for column in [column for column in groups if not headings.is_sentence_number(header[column])]:
        values = [as_text(cells[column]) for _, cells in sample if column < len(cells)]
        if all(map(str.__ne__, values, values[1:])):
            groups.remove(column)
    current = [""] * len(groups)
    is_numbered = any(headings.plain(header[column]).startswith("sent") for column in groups)
    for number, cells in chain(sample, rows):
        padded = [*map(as_text, cells), *[""] * (len(header) - len(cells))]
        token, tag = padded[tokens[0]], padded[tag_column].strip()
        if not (token.strip() or tag) or token == "-DOCSTART-":
            if not is_numbered:
                yield number, None
            continue
        # A sentence's number may be written on its first row only.
        group = [
            normalize("NFKC", padded[column]).strip() or last for column, last in zip(groups, current, strict=True)
        ]
        if group != current:
            current = group
            yield number, None
        if tokenised.is_tag(tag):
            yield number, (token.strip(" ") or " ", tag)
        else:
            reading.reject(tokenised.not_a_tag(f"{name}:{number}", tag), cells)
