"""Users' files, recognised without flags, as Documents."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from nerle.document import Document
from nerle.errors import NerleError
from nerle.findings import Problem
from nerle.formats.headings import NoTextColumnError
from nerle.formats.paths import StrPath, list_files
from nerle.formats.reading import Reading, ReadOptions, Wanted, stop
from nerle.formats.recognition import read_file
from nerle.formats.records import UNREVIEWED

__all__ = ["Labelled", "ReadOptions", "StrPath", "list_files", "read_files", "read_labelled", "read_texts"]

#: A file, a folder, or documents already in memory.
Labelled = StrPath | Iterable[Document]

_OWN_FIELD = Problem("own_field", "labelled files without the field that --field names", "their own text is read")


def read_labelled(source: Labelled, *, options: ReadOptions | None = None, predicted: bool = False) -> list[Document]:
    """All the documents of a labelled data set, saying what had to be put right. An empty one is an error.

    With `predicted`, a Label Studio task gives its prediction in place of its annotation.
    """
    reading = Reading(Wanted.PREDICTIONS if predicted else Wanted.LABELS, options or ReadOptions())
    if not isinstance(source, str | os.PathLike):
        documents, name = list(source), "The list of documents"
    else:
        documents, name = list(read_files(list_files([source]), reading)), os.fspath(source)
    reading.findings.report()
    if not documents and UNREVIEWED in reading.findings.counts:
        raise NerleError(f"{name} holds only texts that nobody has labelled. Label and submit some, then export again.")
    if not documents:
        raise NerleError(f"{name} is empty. Give a column file or JSONL with labelled sentences in it.")
    return documents


def read_texts(paths: Iterable[StrPath], *, options: ReadOptions | None = None) -> Iterator[Document]:
    """One document for each line or record, lazily. Labels in the files are not needed."""
    return read_files(list_files(paths), Reading(Wanted.TEXT, options or ReadOptions()))


def read_files(
    files: list[Path], reading: Reading, give_up: Callable[[NerleError, Any], None] = stop
) -> Iterator[Document]:
    """`give_up` takes a fault that ends a file, and the file. If it returns, reading goes on with the next."""
    brat_folders = {file.parent for file in files if file.suffix == ".ann"}
    for file in files:
        if reading.wanted is not Wanted.TEXT and file.suffix == ".txt" and file.parent in brat_folders:
            reading.findings.add(UNREVIEWED, str(file))
            continue
        try:
            yield from _read_sharing_field(file, reading)
        except NerleError as error:
            give_up(error, file)


def _read_sharing_field(file: Path, reading: Reading) -> Iterator[Document]:
    """`train` has one --field for its labelled and raw files, and often only the raw ones need it."""
    try:
        yield from read_file(file, reading)
    except NoTextColumnError:
        if not (reading.needs_labels and reading.options.field and file.is_file()):
            raise
        reading.findings.add(_OWN_FIELD, str(file))
        yield from read_file(file, replace(reading, options=replace(reading.options, field=None)))
