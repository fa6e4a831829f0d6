"""`nerle check` and `nerle convert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import nerle
from nerle.cli.options import Encoding, Field, InputFormat, Json, Offsets, OutputFormat, Overwrite, Scheme
from nerle.console import printable, show, show_json


def check(
    files: Annotated[list[Path], Argument(help="Labelled or raw files, or folders of them.")],
    examples: Annotated[int, Option(min=1, metavar="N", help="How many cases of each problem to list.")] = 10,
    strict: Annotated[bool, Option("--strict", help="Exit with 1 for any problem, not only for errors.")] = False,
    as_json: Json = False,
    field: Field = None,
    encoding: Encoding = None,
    offsets: Offsets = None,
    input_format: InputFormat = None,
) -> None:
    """What is in a data set, what is wrong with it, and what its files share.

    Example: nerle check train.conll dev.conll test.conll notes.txt
    """
    report = nerle.check(files, options=nerle.ReadOptions(field, encoding, offsets, input_format), examples=examples)
    if as_json:
        show_json(report.as_dict())
    else:
        show(printable(str(report)))
    if report.has_errors or (strict and report.has_problems):
        raise Exit(1)


def convert(
    source: Annotated[Path, Argument(metavar="IN", help="A file, a folder, or - for standard input.")],
    output: Annotated[Path, Argument(metavar="OUT", help="The file to write, or - for standard output.")],
    format: OutputFormat = None,
    scheme: Scheme = None,
    field: Field = None,
    encoding: Encoding = None,
    offsets: Offsets = None,
    input_format: InputFormat = None,
    overwrite: Overwrite = False,
) -> None:
    """Convert between the file formats, saying what the new one cannot hold.

    Example: nerle convert doccano.jsonl train.conll
    """
    options = nerle.ReadOptions(field, encoding, offsets, input_format)
    nerle.convert(source, output, format=format, scheme=scheme, options=options, overwrite=overwrite)


COMMANDS = (check, convert)
