"""`nerle tag`."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import tee
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, style

import nerle
from nerle.cli.options import Model, Overwrite
from nerle.console import printable
from nerle.document import Document
from nerle.errors import NerleError

_COLOURS = ("cyan", "green", "yellow", "magenta", "blue", "red")


def tag(
    model: Model,
    files: Annotated[list[Path] | None, Argument(help="Text, JSONL or column files, or folders of them.")] = None,
    text: Annotated[list[str] | None, Option(help="A text to tag, in place of files.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A .jsonl or .conll file to write.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Find entities. Reads standard input when given neither files nor --text.

    Example: nerle tag -m zh --text "李克强总理访问了蒙古国。"
    """
    from nerle.formats import read_texts
    from nerle.formats.output import check_output, write_file, write_stream

    if files and text:
        raise NerleError("Both files and --text were given. Give one or the other.")
    if output is not None:
        check_output(output, overwrite=overwrite)
    documents = map(Document, text) if text else read_texts(files or ["-"])
    recogniser = nerle.load(model)
    tagged = _tagged(recogniser, documents)
    if output is not None:
        write_file(tagged, output)
    elif sys.stdout.isatty():
        for document in tagged:
            print(_coloured(document, recogniser.labels))
    else:
        write_stream(tagged, sys.stdout.buffer)
        sys.stdout.flush()


def _tagged(recogniser: "nerle.Recogniser", documents: Iterable[Document]) -> Iterator[Document]:
    ahead, behind = tee(documents)
    for entities, document in zip(recogniser.pipe(document.text for document in ahead), behind, strict=True):
        yield replace(document, entities=tuple(entities))


def _coloured(document: Document, labels: tuple[str, ...]) -> str:
    parts, done = [], 0
    for entity in document.entities:
        colour = _COLOURS[labels.index(entity.label) % len(_COLOURS)]
        parts += [
            printable(document.text[done : entity.start]),
            style(f"[{printable(entity.text)}", fg=colour, bold=True),
            style(f" {printable(entity.label)} {entity.score:.2f}]", fg=colour),
        ]
        done = entity.end
    return "".join([*parts, printable(document.text[done:])])


COMMANDS = (tag,)
