"""Excel workbooks."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from nerle.document import Document
from nerle.errors import NerleError
from nerle.findings import Problem, quoted
from nerle.formats import limits, tables
from nerle.formats.headings import NoTextColumnError
from nerle.formats.reading import Reading
from nerle.formats.source import unreadable

OTHER_SHEET = Problem("other_sheets", "sheets that are hidden or have no column of texts", "skipped")


def read(path: Path, reading: Reading) -> Iterator[Document]:
    refusals, has_texts = [], False
    for name, title, rows in sheets(path, reading):
        try:
            for document in tables.documents(rows, name, reading):
                has_texts = True
                yield document
        except NoTextColumnError as error:
            refusals.append(error)
            reading.findings.add(OTHER_SHEET, str(path), quoted(title))
    if refusals and not has_texts:
        raise refusals[0]
    reading.advance(path.stat().st_size)


def sheets(path: Path, reading: Reading) -> Iterator[tuple[str, str, Iterator[tables.Row]]]:
    """Each visible sheet's name for messages, its title and its rows."""
    from openpyxl import load_workbook

    with _damage_named(path):
        with zipfile.ZipFile(path) as archive:
            limits.check_expansion(str(path), path.stat().st_size, sum(part.file_size for part in archive.infolist()))
        workbook = load_workbook(path, read_only=True, data_only=True, keep_links=False)
    with closing(workbook):
        for sheet in workbook.worksheets:
            name = f"{path}[{sheet.title}]" if len(workbook.worksheets) > 1 else str(path)
            if sheet.sheet_state == "visible":
                yield name, sheet.title, _rows(sheet, path)
            else:
                reading.findings.add(OTHER_SHEET, str(path), quoted(sheet.title))


def _rows(sheet: Any, path: Path) -> Iterator[tables.Row]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some programs write a wrong size, which would hide rows
    rows = enumerate(sheet.iter_rows(values_only=True), 1)
    while True:
        with _damage_named(path):
            row = next(rows, None)
        if row is None:
            return
        # Excel stores a carriage return as _x000D_.
        yield row[0], [unescape(cell) if isinstance(cell, str) else cell for cell in row[1]]


@contextmanager
def _damage_named(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            yield
    except NerleError:
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged file
        raise unreadable(str(path), error) from None
