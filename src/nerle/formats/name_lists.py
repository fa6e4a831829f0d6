"""Users' lists of names: one a line or row, perhaps with a label beside it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from nerle.errors import NerleError
from nerle.findings import Problem, quoted
from nerle.formats import delimited, tables, xlsx
from nerle.formats.name_tables import entries, folded, typed_rows
from nerle.formats.paths import StrPath, content_suffix, list_files
from nerle.formats.reading import Reading, ReadOptions, Wanted
from nerle.formats.recognition import NOT_READ, SUFFIXES
from nerle.formats.source import open_source

MOST_LISTS, MOST_NAMES, LONGEST_NAME = 50, 1_000_000, 200

_LONG_NAME = Problem("long_name", f"names of over {LONGEST_NAME} characters", "left out")
_LAYOUT = "Put one name on each line or row, and any label after a tab or in the second column."


@dataclass(frozen=True)
class NameList:
    title: str
    #: One of the labelled data's, if the file or its name gives one.
    label: str | None
    names: list[str]


def read_name_lists(paths: Iterable[StrPath], labels: Collection[str], encoding: str | None = None) -> list[NameList]:
    """One list for each kind of name in each file or sheet. A kind may be one of `labels`, in any case."""
    reading, by_folded = Reading(Wanted.TEXT, ReadOptions(encoding=encoding)), {folded(x): x for x in labels}
    lists: list[NameList] = []
    total = 0
    for file in list_files(paths):
        kinds: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for place, stem, rows in _tables(file, by_folded, reading):
            own_label = by_folded.get(folded(stem))
            for number, name, kind in entries(rows, by_folded, place, reading.findings):
                if len(name) > LONGEST_NAME:
                    reading.findings.add(_LONG_NAME, f"{place}:{number}")
                    continue
                kinds[place, by_folded.get(folded(kind), own_label or kind)][" ".join(name.splitlines())] = None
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


def _tables(file: Path, labels: Collection[str], reading: Reading) -> Iterator[tuple[str, str, Iterator[tables.Row]]]:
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
        # A CSV file of one column is a plain list, in which a comma is part of a name.
        lines = [line for line in source.head_lines() if line.strip()]
        separators = "\t" if format == "tsv" else ",;\t|"
        is_table = format and 2 * sum(any(mark in line for mark in separators) for line in lines) > len(lines)
        yield source.name, stem, delimited.rows(source, None) if is_table else typed_rows(source.lines(), labels)
