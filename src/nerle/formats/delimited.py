"""CSV and TSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from nerle.document import Document
from nerle.errors import NerleError
from nerle.formats import headings, jsonl, limits, tables
from nerle.formats.reading import Reading
from nerle.formats.source import Source

_SEPARATORS = ",;\t|"
# In a table of one column, a comma parts nothing.
_NO_SEPARATOR = "\udcfe"
_EXCEL_HINT = re.compile(r'"?sep=([^\r\n"])"?[\r\n]')
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")
_SAMPLE_ROWS = 10_000


def read(source: Source, reading: Reading) -> Iterator[Document]:
    return tables.documents(rows(source, reading.options.field), source.name, reading)


def rows(source: Source, field: str | None) -> Iterator[tables.Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LONGEST_RECORD))
    hint = _EXCEL_HINT.match(source.head)
    separator = hint[1] if hint else _separator(source.head, field)
    # Typed by hand: `id, text`.
    is_padded = bool(re.match(rf"\w+({re.escape(separator)} \w+)+\r?\n", source.head))
    return islice(_rows(source, separator, is_padded), bool(hint), None)


def _separator(head: str, field: str | None) -> str:
    """The one that soonest gives a row of known names or, failing that, the most rows of one width."""

    def merit(separator: str) -> tuple[bool, int, int]:
        try:
            rows = list(islice(filter(None, csv.reader(io.StringIO(head, newline=""), delimiter=separator)), 100))
        except csv.Error:
            return False, 0, 0
        top = enumerate(rows[: headings.MOST_TITLE_ROWS])
        named = [(len(row) > 1, headings.MOST_TITLE_ROWS - at) for at, row in top if tables.names_text(row, field)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return *max(named, default=(False, 0)), max(widths.values(), default=0)

    best = max(_SEPARATORS, key=merit)
    is_wide, is_named, _ = merit(best)
    return _NO_SEPARATOR if is_named and not is_wide else best


def _rows(source: Source, separator: str, is_padded: bool) -> Iterator[tables.Row]:
    lines = source.lines(keep_ends=True)
    for number, line in lines:
        if '"' not in line and not is_padded:
            yield number, line.rstrip("\r\n").split(separator)
            continue
        taken = [line]
        try:
            more = (taken.append(later) or later for _, later in lines)  # type: ignore[func-returns-value]
            cells = next(csv.reader(chain([line], more), delimiter=separator, strict=True, skipinitialspace=is_padded))
        except csv.Error as error:
            if "field limit" in str(error):
                raise limits.too_long(f"{source.name}:{number}") from None
            # Tab-separated files are often written with no quoting, so a text may just begin with a quote.
            if len(taken) > 1 or separator not in ("\t", _NO_SEPARATOR):
                raise NerleError(
                    f"{source.name}:{number}: a cell opens with a quote and does not end with one. "
                    'Put quotes around the whole cell and double those inside it: "a ""b"" c".'
                ) from None
            cells = line.rstrip("\r\n").split(separator)
        yield number, cells


def format_rows(records: Iterable[dict[str, Any]], separator: str) -> Iterator[str]:
    """One row for each record. The byte-order mark is what tells Excel that the file is UTF-8."""
    records = iter(records)
    sample = list(islice(records, _SAMPLE_ROWS))
    names = dict.fromkeys(chain(*sample, ("text", "entities")))
    yield "\ufeff" + _row(names, separator)
    for record in chain(sample, records):
        if not record.keys() <= names.keys():
            raise late_field(next(key for key in record if key not in names))
        yield _row(map(record.get, names), separator)


def late_field(name: str) -> NerleError:
    return NerleError(
        f"The field {name!r} first appears, or changes its type, after the output's columns were fixed. "
        "Write JSONL, which has no fixed columns."
    )


def _row(values: Iterable[Any], separator: str) -> str:
    row = io.StringIO(newline="")
    csv.writer(row, delimiter=separator).writerow(map(_cell, values))
    return row.getvalue()


def _cell(value: Any) -> str:
    text = jsonl.dumps(value) if isinstance(value, list | dict | bool | bytes) else tables.as_text(value)
    return f"'{text}" if tables.FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
