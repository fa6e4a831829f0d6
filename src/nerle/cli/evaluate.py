"""`nerle evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import nerle
from nerle.cli.options import MODEL
from nerle.console import printable


def evaluate(
    gold: Annotated[Path, Argument(help="The labelled file to score against.")],
    model: Annotated[str | None, MODEL] = None,
    predicted: Annotated[Path | None, Option(help="Score this file of predictions instead of a model.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object, with scores from 0 to 1.")] = False,
) -> None:
    """Exact-match precision, recall and F1, for each label and overall.

    Example: nerle evaluate test.conll -m model
    """
    scores = nerle.evaluate(gold, model, predicted=predicted)
    if as_json:
        print(json.dumps(scores.as_dict()))
        return
    print("precision  recall      F1  support  label")
    for label, counts in (*scores.labels.items(), ("overall", scores)):
        print(
            f"{100 * counts.precision:9.2f} {100 * counts.recall:7.2f} {100 * counts.f1:7.2f} "
            f"{counts.support:8}  {printable(label)}"
        )


COMMANDS = (evaluate,)
