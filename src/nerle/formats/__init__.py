"""Users' files, recognised without flags, as Documents."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from nerle.document import Document
from nerle.errors import NerleError
from nerle.formats import columns, jsonl
from nerle.formats.source import StrPath, content_suffix, display_name, list_files, numbered_lines

__all__ = ["Labelled", "StrPath", "list_files", "read_labelled", "read_texts"]

#: A file, a folder, or documents already in memory.
Labelled = StrPath | Iterable[Document]

COLUMN_SUFFIXES = {".conll", ".bio", ".iob", ".bmes"}
_SAMPLE_LINES = 20


def read_labelled(source: Labelled) -> list[Document]:
    """All the documents of a labelled data set. An empty one is an error."""
    if not isinstance(source, str | os.PathLike):
        documents, name = list(source), "The list of documents"
    else:
        documents = [document for file in list_files([source]) for document in _read(file, labelled=True)]
        name = os.fspath(source)
    if not documents:
        raise NerleError(f"{name} is empty. Give a column file or JSONL with labelled sentences in it.")
    return documents


def read_texts(paths: Iterable[StrPath]) -> Iterator[Document]:
    """One document for each line or record, lazily. Labels in the files are not needed."""
    files = list_files(paths)
    return (document for file in files for document in _read(file, labelled=False))


def _read(path: Path, *, labelled: bool) -> Iterator[Document]:
    name, suffix = display_name(path), content_suffix(path)
    lines = numbered_lines(path)
    sample = list(islice(lines, _SAMPLE_LINES))
    filled = [line for _, line in sample if line.strip()]
    everything = chain(sample, lines)
    if suffix in (".jsonl", ".json") or (filled and filled[0].lstrip().startswith('{"')):
        return jsonl.read(everything, name, labelled=labelled)
    if labelled or suffix in COLUMN_SUFFIXES or (len(filled) > 1 and all(map(columns.is_row, filled))):
        return columns.read(everything, name)
    return (Document(line, place=f"{name}:{number}") for number, line in everything)
