"""`nerle evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import nerle
from nerle.cli.options import MODEL, Encoding, Field, InputFormat, Offsets, Overwrite
from nerle.console import printable, show, show_json


def evaluate(
    gold: Annotated[Path, Argument(help="The labelled file to score against.")],
    model: Annotated[str | None, MODEL] = None,
    predicted: Annotated[Path | None, Option(help="Score this file of predictions instead of a model.")] = None,
    train: Annotated[Path | None, Option(help="The training file, for recall on names that are not in it.")] = None,
    report: Annotated[Path | None, Option(help="An HTML page to write, with the errors in context.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object, with scores from 0 to 1.")] = False,
    field: Field = None,
    encoding: Encoding = None,
    offsets: Offsets = None,
    input_format: InputFormat = None,
    overwrite: Overwrite = False,
) -> None:
    """Exact-match precision, recall and F1, with a confidence interval and the kinds of error.

    Example: nerle evaluate test.conll -m model --train train.conll --report errors.html
    """
    options = nerle.ReadOptions(field, encoding, offsets, input_format)
    result = nerle.evaluate(
        gold, model, predicted=predicted, train=train, report=report, options=options, overwrite=overwrite
    )
    if as_json:
        show_json(result.as_dict())
    else:
        show(printable(str(result)))


COMMANDS = (evaluate,)
