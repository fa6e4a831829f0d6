"""Users' lists of names: one a line or row, perhaps with a label beside it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from nerle.errors import NerleError
from nerle.findings import Problem, quoted
from nerle.formats import delimited, headings, tables, xlsx
from nerle.formats.paths import StrPath, content_suffix, list_files
from nerle.formats.reading import Reading, ReadOptions, Wanted
from nerle.formats.recognition import NOT_READ, SUFFIXES
from nerle.formats.source import open_source

MOST_LISTS, MOST_NAMES, LONGEST_NAME = 100, 2_000_000, 200

_LONG_NAME = Problem("long_name", f"names of over {LONGEST_NAME} characters", "left out")
_LAYOUT = "Put one name on each line or row, and any label after a tab or in the second column."
_SAMPLE_ROWS = 200
_NUMBER = re.compile(r"[\d.,\s]*")

_Row = tuple[int, list[str]]


@dataclass(frozen=True)
class NameList:
    title: str
    #: One of the labelled data's, if the file or its name gives one.
    label: str | None
    names: list[str]


def read_name_lists(paths: Iterable[StrPath], labels: Collection[str], encoding: str | None = None) -> list[NameList]:
    """One list for each kind of name in each file or sheet. A kind may be one of `labels`, in any case."""
    reading, by_folded = Reading(Wanted.TEXT, ReadOptions(encoding=encoding)), {x.casefold(): x for x in labels}
    lists, total = [], 0
    for file in list_files(paths):
        kinds: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for place, stem, rows in _tables(file, reading):
            for number, name, kind in _entries(rows, by_folded):
                if len(name) > LONGEST_NAME:
                    reading.findings.add(_LONG_NAME, f"{place}:{number}")
                    continue
                kinds[place, by_folded.get((kind or stem).casefold(), kind)][name] = None
                if (total := total + 1) > MOST_NAMES:
                    raise NerleError(f"{place}:{number}: the limit is {MOST_NAMES:,} names. Give the commoner ones.")
                if len(lists) + len(kinds) > MOST_LISTS:
                    raise NerleError(f"{place}:{number}: {quoted(kind)} makes over {MOST_LISTS} lists. {_LAYOUT}")
        if not kinds:
            raise NerleError(f"{file} holds no names. {_LAYOUT}")
        for (place, kind), names in kinds.items():
            title = f"{place} ({kind})" if kind else place
            lists.append(NameList(title, kind if kind in labels else None, list(names)))
    reading.findings.report()
    return lists


def _tables(file: Path, reading: Reading) -> Iterator[tuple[str, str, Iterator[tables.Row]]]:
    """Each table's place, the name that may be its label, and its rows."""
    suffix, stem = content_suffix(file), file.name.partition(".")[0]
    format = SUFFIXES.get(suffix)
    if format not in (None, "csv", "tsv", "xlsx") or suffix in NOT_READ:
        raise NerleError(f"{file}: a list of names is a text, CSV, TSV or xlsx file. {_LAYOUT}")
    if format == "xlsx":
        for place, title, rows in xlsx.sheets(file, reading):
            yield place, stem if place == str(file) else title, rows
        return
    with open_source(file, reading) as source:
        if format:
            yield source.name, stem, delimited.rows(source, None)
        else:  # in plain text a comma is part of a name
            yield source.name, stem, ((number, line.split("\t")) for number, line in source.lines())


def _entries(table: Iterator[tables.Row], labels: Collection[str]) -> Iterator[tuple[int, str, str]]:
    """Each row's number, name and kind."""
    filled = ((number, [tables.as_text(cell).strip() for cell in cells]) for number, cells in table)
    rows = (row for row in filled if any(row[1]))
    sample = list(islice(rows, _SAMPLE_ROWS))
    if sample and all(len(cells) == 1 for _, cells in sample):
        # Typed by hand: a label after a space or a comma.
        labelled = re.compile(rf"(.*[^\s,;，])[\s,;，]+({'|'.join(map(re.escape, labels))})", re.IGNORECASE)
        if 2 * sum(bool(labelled.fullmatch(cells[0][: 2 * LONGEST_NAME])) for _, cells in sample) > len(sample):
            sample, rows = list(_split(sample, labelled)), _split(rows, labelled)
    skipped, name_at, kind_at = _columns(sample, labels)
    for number, cells in chain(sample[skipped:], rows):
        name, kind = (cells[at] if 0 <= at < len(cells) else "" for at in (name_at, kind_at))
        if name:
            yield number, name, kind


def _split(rows: Iterable[_Row], labelled: re.Pattern[str]) -> Iterator[_Row]:
    for number, cells in rows:
        found = len(cells[0]) <= 2 * LONGEST_NAME and labelled.fullmatch(cells[0])
        yield number, list(found.groups()) if found else cells


def _columns(sample: Sequence[_Row], labels: Collection[str]) -> tuple[int, int, int]:
    """How many rows are headings, and the columns of the names and of their kinds, or -1 for none."""
    for row, (_, cells) in enumerate(sample[: headings.MOST_TITLE_ROWS]):
        named = [at for at, cell in enumerate(cells) if headings.is_name(cell)]
        if named and (row == 0 or sum(map(bool, cells)) > 1):
            return row + 1, named[0], next((at for at, cell in enumerate(cells) if headings.is_kind(cell)), -1)
    # With no headings: a column of counts or ids is neither, and one of labels is the kinds wherever it stands.
    width = max((len(cells) for _, cells in sample), default=0)
    columns = [[cells[at] for _, cells in sample if at < len(cells) and cells[at]] for at in range(width)]
    worded = [at for at, cells in enumerate(columns) if 2 * sum(not _NUMBER.fullmatch(c) for c in cells) > len(cells)]
    worded.sort(key=lambda at: 2 * sum(cell.casefold() in labels for cell in columns[at]) > len(columns[at]))
    return 0, worded[0] if worded else 0, worded[1] if len(worded) > 1 else -1
