"""Which reader a file needs: its suffix says or, failing that, its first lines."""

import re
from collections.abc import Iterator
from pathlib import Path

from nerle.document import Document
from nerle.errors import NerleError
from nerle.formats import brat, columns, delimited, headings, jsonl, label_studio, records, tables, token_lists, xlsx
from nerle.formats.paths import content_suffix, display_name
from nerle.formats.reading import Reading, Wanted
from nerle.formats.source import Source, open_source

SUFFIXES = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".conll", ".bio", ".iob", ".iob2", ".bioes", ".bmes"), "conll"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    ".csv": "csv",
    ".tsv": "tsv",
}
NOT_READ = {
    **dict.fromkeys((".xls", ".ods", ".numbers"), "Save it as .xlsx or CSV."),
    **dict.fromkeys((".doc", ".docx", ".odt", ".pdf", ".rtf"), "Save its text as a plain .txt file."),
    **dict.fromkeys((".zip", ".7z", ".rar", ".tar", ".tgz", ".zst"), "Unpack it first."),
}
_JSON_OPENING = re.compile(r'\s*(\[\s*)?\{\s*"')


def read_file(path: Path, reading: Reading) -> Iterator[Document]:
    suffix = content_suffix(path)
    format = reading.options.format or SUFFIXES.get(suffix)
    reading.has_labels = False
    if format is None and suffix in NOT_READ:
        raise NerleError(f"{path}: nerle does not read {suffix} files. {NOT_READ[suffix]}")
    if format is None and (path.suffix == ".ann" or _has_annotations(path, reading)):
        yield from brat.read(path.with_suffix(".ann"), reading)
    elif format in ("xlsx", "parquet") and not path.is_file():
        raise NerleError(f"{display_name(path)}: {format} cannot be read from a stream. Save it to a file.")
    elif format == "xlsx":
        yield from xlsx.read(path, reading)
    elif format == "parquet":
        from nerle.formats import parquet

        yield from records.documents(parquet.records(path, reading), reading)
    else:
        with open_source(path, reading) as source:
            yield from _read_text(source, reading.options.format or _recognise(source, format, reading), reading)


def _has_annotations(path: Path, reading: Reading) -> bool:
    return reading.wanted is not Wanted.TEXT and path.suffix == ".txt" and path.with_suffix(".ann").is_file()


def _read_text(source: Source, format: str, reading: Reading) -> Iterator[Document]:
    match format:
        case "jsonl":
            return records.documents(jsonl.records(source, reading), reading)
        case "conll":
            return columns.read(source, reading)
        case "csv" | "tsv":
            return delimited.read(source, reading)
    if reading.needs_labels:
        raise NerleError(f"{source.name} is read as plain text, which has no labels. Give a labelled file.")
    return (Document(line, place=f"{source.name}:{number}") for number, line in source.lines())


def _recognise(source: Source, by_suffix: str | None, reading: Reading) -> str:
    if by_suffix == "jsonl":
        return by_suffix
    lines = source.head_lines()
    filled = [line for line in lines if line.strip()][:200]
    mistyped = 0.02 if reading.wanted is Wanted.TEXT else 0.25
    is_columns = columns.is_unmistakable(lines, mistyped) or (reading.needs_labels and columns.has_tags(lines))
    if by_suffix in ("csv", "tsv"):
        # In a column file a token may be a lone quote, which CSV would take for the start of a cell.
        is_plain = all(len(columns.cells(line)) == 2 for line in filled) or not _has_heading(filled)
        has_tabs = any("\t" in line for line in filled)
        return "conll" if is_columns and is_plain and has_tabs and not reading.options.field else by_suffix
    if by_suffix is None and filled and _is_json(source.head, filled, reading):
        return "jsonl"
    is_labelled = reading.needs_labels or by_suffix == "conll"
    if is_labelled and not columns.has_tags(lines) and _has_separated_tags(filled):
        return "csv"
    if reading.needs_labels and _has_heading(filled) and (len(columns.cells(filled[0])) > 2 or not is_columns):
        return "csv" if re.search("[,;\t]", filled[0]) else "conll"
    if is_labelled or is_columns:
        return "conll"
    return "csv" if reading.options.field and _has_heading(filled, reading.options.field) else "text"


def _has_heading(lines: list[str], field: str | None = None) -> bool:
    rows = (re.split(r'"?[,;\t|]"?|^"|"$', line[:10_000]) for line in lines[: headings.MOST_TITLE_ROWS])
    return any(tables.names_text(row, field) for row in rows)


def _has_separated_tags(lines: list[str]) -> bool:
    return columns.has_tags([re.sub("[,;|]", "\t", line) for line in lines])


def _is_json(head: str, lines: list[str], reading: Reading) -> bool:
    """Prose may quote JSON, so where text is wanted the file must be records through and through."""
    if not _JSON_OPENING.match(head):
        return False
    if reading.needs_labels or reading.options.field:
        return True
    first = jsonl.parsed_or_none(lines[0])
    if first is None:  # spread over lines, broken, or longer than the head
        is_unfinished = lines[0].strip() in ("[", "{", "[{") or len(lines[0]) >= len(head) - 1 > 60_000
        is_unfinished = is_unfinished or (lines[0].lstrip().startswith("[") and lines[0].rstrip().endswith("},"))
        return is_unfinished and bool(re.search(r'"(text|tokens|data)"\s*:', head))
    if 2 * sum(line.lstrip().startswith(("{", "[{")) for line in lines) <= len(lines):
        return False
    record = first[0] if isinstance(first, list) else first
    # Many objects are data even with no text field, and the reader will ask which field is meant.
    is_all_records = len(lines) > 1 and all(isinstance(jsonl.parsed_or_none(line), dict) for line in lines[:20])
    has_text = any(headings.is_text(key, None) for key in record) or token_lists.tokens_of(record)
    return bool(is_all_records or has_text or label_studio.is_task(record))
