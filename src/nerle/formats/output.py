"""Writing documents in the format that a file's name asks for."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO

from nerle.atomic import whole_file
from nerle.document import Document
from nerle.errors import NerleError
from nerle.formats import COLUMN_SUFFIXES, columns, jsonl
from nerle.formats.source import COMPRESSIONS, content_suffix
from nerle.text.tokens import tokenise


def check_output(path: Path, *, overwrite: bool) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise NerleError(f"{path} cannot be written. Give the name of a file in a folder that exists.")
    if path.exists() and not overwrite:
        raise NerleError(f"{path} already exists. Choose another name, or pass --overwrite.")


def write_file(documents: Iterable[Document], path: Path) -> None:
    compression = COMPRESSIONS.get(path.suffix.lower())
    with whole_file(path) as file, compression(file, "wb") if compression else nullcontext(file) as stream:
        write_stream(documents, stream, as_columns=content_suffix(path) in COLUMN_SUFFIXES)


def write_stream(documents: Iterable[Document], stream: BinaryIO, *, as_columns: bool = False) -> None:
    for document in documents:
        text = columns.format_document(document, _tokens(document)) if as_columns else jsonl.format_document(document)
        # In JSON, this writes a lone surrogate as the escape that it came in as.
        stream.write(text.encode("utf-8", "backslashreplace"))


def _tokens(document: Document) -> tuple[tuple[int, int], ...]:
    if document.tokens is not None:
        return document.tokens
    tokens = tokenise([document.text])
    real = tokens.stream != 0
    return tuple(zip(tokens.starts[real].tolist(), tokens.ends[real].tolist(), strict=True))
