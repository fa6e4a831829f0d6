"""Writing documents in the format that a file's name, or the user, asks for."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

from nerle.atomic import remove_leftovers, whole_file
from nerle.console import printable, show, standard_output
from nerle.document import Document
from nerle.document.tags import SCHEMES
from nerle.errors import NerleError
from nerle.findings import Findings, Problem
from nerle.formats import column_output, delimited, doccano, jsonl, label_studio
from nerle.formats.paths import COMPRESSIONS, STANDARD_STREAM, content_suffix
from nerle.formats.recognition import SUFFIXES

FORMATS = ("jsonl", "json", "conll", "csv", "tsv", "parquet", "doccano", "label-studio", "html")
_BY_SUFFIX = SUFFIXES | {".json": "json", ".html": "html", ".htm": "html", ".txt": "jsonl", "": "jsonl"}

LOST_SCORES = Problem("lost_scores", "texts with scores, which this format cannot hold", "scores left out")
LOST_TOKENS = Problem("lost_tokens", "texts with their own tokens, which this format cannot hold", "tokens left out")
LOST_FIELDS = Problem("lost_fields", "texts with other fields, which this format cannot hold", "fields left out")
AS_STRINGS = Problem("lost_types", "texts with fields that are not strings", "CSV reads them back as strings")
SURROGATES = Problem("lost_surrogates", "texts with half of a surrogate pair, which is no character", "written as ?")
_NOT_JSON = ("conll", "csv", "tsv", "html")
_LOSSES = {
    "conll": (LOST_SCORES, LOST_FIELDS),
    "doccano": (LOST_SCORES, LOST_TOKENS),
    "label-studio": (LOST_TOKENS,),
    "html": (LOST_TOKENS, LOST_FIELDS),
    "csv": (AS_STRINGS,),
    "tsv": (AS_STRINGS,),
}
# How far to look for a sign of whether entities are predictions.
_SAMPLE_DOCUMENTS = 10_000
_STANDARD_OUTPUT = Path("/dev/stdout")


def choose_format(path: Path | None, format: str | None = None) -> str:
    choices = f"Give --format with one of {', '.join(FORMATS)}."
    if format is None:
        format = _BY_SUFFIX.get(content_suffix(path) if path else "")
        if format not in FORMATS:
            raise NerleError(f"{path} does not have the suffix of a format that nerle writes. {choices}")
    if format not in FORMATS:
        raise NerleError(f"{format!r} is not an output format. {choices}")
    if format == "parquet" and path and path.suffix.lower() in COMPRESSIONS:
        raise NerleError(f"{path}: Parquet compresses itself. Leave {path.suffix} off the name.")
    return format


def names_format(path: Path) -> bool:
    """Whether `path` is plainly meant as a file, not a folder."""
    return content_suffix(path) in _BY_SUFFIX.keys() - {""} or path.suffix.lower() in COMPRESSIONS


def check_output(path: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise NerleError(f"{path} cannot be written. Give the name of a file in a folder that exists.")
    if path.is_file():
        if any(_is_same_file(path, file) for file in inputs):
            raise NerleError(f"{path} is also an input, and would be lost. Choose another name for the output.")
        if not overwrite:
            raise NerleError(f"{path} already exists. Choose another name, or pass --overwrite.")
    remove_leftovers(path.parent)


def _is_same_file(path: Path, source: Path) -> bool:
    with suppress(OSError, ValueError):  # standard input may be no file at all
        if str(source) == STANDARD_STREAM:
            return os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()))
        return path.samefile(source) or (source.suffix == ".ann" and path.samefile(source.with_suffix(".txt")))
    return False


def write_file(
    documents: Iterable[Document],
    path: Path,
    *,
    format: str | None = None,
    scheme: str | None = None,
    model_version: str | None = None,
    findings: Findings | None = None,
    overwrite: bool = True,
) -> None:
    """The file appears only when it is whole. The other options are `write_stream`'s."""
    format = choose_format(path, format)
    scheme = scheme or ("BMES" if content_suffix(path) == ".bmes" else None)
    compression = COMPRESSIONS.get(path.suffix.lower())
    with (
        whole_file(path, overwrite=overwrite) as file,
        compression(file, "wb") if compression else nullcontext(file) as stream,
    ):
        write_stream(documents, stream, format=format, scheme=scheme, model_version=model_version, findings=findings)


def write_standard_output(
    documents: Iterable[Document], *, format: str, inputs: Iterable[Path] = (), **settings: Any
) -> None:
    if sys.stdout.isatty():
        if format == "parquet":
            raise NerleError("Parquet is not for a terminal. Give a file to write.")
        text = io.BytesIO()
        write_stream(documents, text, format=format, **settings)
        show(printable(text.getvalue().decode().replace("\r\n", "\n").removesuffix("\n")))
        return
    # After `>> input`, the command would read its own output for ever.
    if _STANDARD_OUTPUT.is_file() and any(_is_same_file(_STANDARD_OUTPUT, file) for file in inputs):
        raise NerleError("Standard output goes to one of the input files. Send it to another.")
    with standard_output() as stream:
        write_stream(documents, stream, format=format, **settings)


def write_stream(
    documents: Iterable[Document],
    stream: BinaryIO,
    *,
    format: str = "jsonl",
    scheme: str | None = None,
    model_version: str | None = None,
    findings: Findings | None = None,
) -> None:
    """`model_version` says that the entities are a model's. What the format cannot hold is counted in `findings`."""
    scheme = (scheme or "BIO").upper()
    if scheme not in SCHEMES:
        raise NerleError(f"{scheme!r} is not a tag scheme. Give one of {', '.join(SCHEMES)}.")
    if findings is not None and format in _LOSSES:
        documents = _counting_losses(documents, _LOSSES[format], findings)
    if format == "parquet":
        from nerle.formats import parquet

        parquet.write(((jsonl.as_record(document), document.fields) for document in documents), stream)
        return
    for text in _pieces(iter(documents), choose_format(None, format), scheme, model_version, findings or Findings()):
        try:
            stream.write(text.encode())
        except UnicodeEncodeError:
            # Half of a surrogate pair: JSON writes the escape that it came in as, and the others keep offsets true.
            stream.write(text.encode("utf-8", "replace" if format in _NOT_JSON else "backslashreplace"))
            if findings is not None and format in _NOT_JSON:
                findings.add(SURROGATES, "")


def _pieces(
    documents: Iterator[Document], format: str, scheme: str, model_version: str | None, findings: Findings
) -> Iterable[str]:
    match format:
        case "conll":
            return (column_output.format_document(document, scheme, findings) for document in documents)
        case "csv" | "tsv":
            return delimited.format_rows(map(jsonl.as_record, documents), "," if format == "csv" else "\t")
        case "html":
            from nerle.formats import html

            return html.format_page(documents)
        case "json":
            return _json_list(map(jsonl.as_record, documents))
        case "label-studio":
            return _json_list(_tasks(documents, model_version))
    as_record = doccano.as_record if format == "doccano" else jsonl.as_record
    return (jsonl.dumps(as_record(document)) + "\n" for document in documents)


def _json_list(records: Iterable[dict[str, Any]]) -> Iterator[str]:
    yield "["
    for index, record in enumerate(records):
        yield (",\n" if index else "\n") + jsonl.dumps(record)
    yield "\n]\n"


def _tasks(documents: Iterator[Document], model_version: str | None) -> Iterator[dict[str, Any]]:
    """Entities with scores are predictions, and raw text is not a finished annotation of nothing."""
    sample = list(islice(documents, _SAMPLE_DOCUMENTS))
    entities = [entity for document in sample for entity in document.entities]
    if model_version is None and any(entity.score is not None for entity in entities):
        model_version = "nerle"
    for document in chain(sample, documents):
        yield label_studio.as_task(document, model_version, is_labelled=bool(entities or document.entities))


def _counting_losses(
    documents: Iterable[Document], losses: tuple[Problem, ...], findings: Findings
) -> Iterator[Document]:
    for document in documents:
        has = {
            LOST_SCORES: any(entity.score is not None for entity in document.entities),
            LOST_TOKENS: document.tokens is not None,
            LOST_FIELDS: bool(document.fields),
            AS_STRINGS: not all(isinstance(value, str | None) for value in document.fields.values()),
        }
        for loss in losses:
            if has[loss]:
                findings.add(loss, document.place)
        yield document
