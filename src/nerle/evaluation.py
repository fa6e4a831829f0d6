"""Scoring a model, or a file of predictions, against gold labels."""

import os
import re
from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nerle.atomic import write_whole
from nerle.console import say
from nerle.document import Document, Entity
from nerle.errors import NerleError
from nerle.findings import Findings, quoted
from nerle.formats import Labelled, ReadOptions, StrPath, list_files, read_labelled
from nerle.formats.output import check_output
from nerle.scoring.analysis import Evaluation, analyse
from nerle.scripts import known_scripts, watch_scripts

if TYPE_CHECKING:
    from nerle.runtime.recogniser import Recogniser

# Neither whitespace nor one of the usual zero-width characters.
_VISIBLE = re.compile(r"[^\s\u180e\u200b-\u200f\u2060\ufe0f\ufeff]")


def evaluate(
    gold: Labelled,
    model: "StrPath | Recogniser | None" = None,
    *,
    predicted: Labelled | None = None,
    train: Labelled | None = None,
    report: StrPath | None = None,
    options: ReadOptions | None = None,
    overwrite: bool = False,
) -> Evaluation:
    """Exact-match scores of `model`, or of the `predicted` documents, on the `gold` ones.

    With `train`, recall is also split by whether a name is labelled there. `report` is an HTML page to write.
    """
    if (model is None) == (predicted is None):
        raise NerleError("Give one thing to score: a model (-m) or a file of predictions (--predicted).")
    if report is not None:
        paths = [source for source in (gold, predicted, train) if isinstance(source, str | os.PathLike)]
        check_output(Path(report), overwrite=overwrite, inputs=list_files(paths))
    documents = read_labelled(gold, options=options)
    training = None if train is None else read_labelled(train, options=options)
    if model is not None:
        found = _tagged(documents, model)
    else:
        found = _lined_up(documents, read_labelled(predicted or [], options=options, predicted=True))
    result = analyse(documents, found, training)
    if result.support and result.predicted and not any(row.support and row.predicted for row in result.labels.values()):
        ours = ", ".join(label for label, row in result.labels.items() if row.predicted)
        say(f"Warning: none of the predicted labels ({ours}) is a gold label, so nothing can match.")
    if report is not None:
        from nerle.scoring.report import report_page

        title = f"Evaluation on {Path(gold).name}" if isinstance(gold, str | os.PathLike) else "Evaluation"
        write_whole(Path(report), report_page(result, title).encode("utf-8", "replace"))
    return result


def _tagged(documents: list[Document], model: "StrPath | Recogniser") -> list[Sequence[Entity]]:
    from nerle.runtime.recogniser import Recogniser, load

    recogniser = model if isinstance(model, Recogniser) else load(model)
    findings = Findings()
    watched = watch_scripts(documents, known_scripts(recogniser.vocabulary.keys), findings)
    found: list[Sequence[Entity]] = list(recogniser.pipe(document.text for document in watched))
    findings.report()
    return found


def _lined_up(gold: list[Document], predicted: list[Document]) -> list[Sequence[Entity]]:
    """Only whitespace and blank texts may differ, since a column file keeps neither."""
    remedy = "Predictions must be for the gold texts, in the same order."
    expected, given = ([document for document in side if _VISIBLE.search(document.text)] for side in (gold, predicted))
    moved = []
    for number, (wanted, found) in enumerate(zip(expected, given, strict=False), 1):
        entities = found.entities if wanted.text == found.text else _respaced(found, wanted.text)
        if entities is None:
            raise NerleError(
                f"{found.place or f'Predicted text {number}'}: the text {quoted(found.text, 30)} is not "
                f"{quoted(wanted.text, 30)}, the one at {wanted.place or f'gold text {number}'}. {remedy}"
            )
        moved.append(entities)
    if len(expected) != len(given):
        extra = max(expected, given, key=len)[len(moved)]
        raise NerleError(
            f"There are {len(expected):,} gold texts and {len(given):,} predicted ones, and "
            f"{extra.place or quoted(extra.text)} has no partner. {remedy}"
        )
    in_order = iter(moved)
    return [next(in_order) if _VISIBLE.search(document.text) else () for document in gold]


def _visible(text: str) -> list[int]:
    """Where the characters are that any format keeps."""
    return [found.start() for found in _VISIBLE.finditer(text)]


def _respaced(document: Document, text: str) -> list[Entity] | None:
    """The document's entities at their places in `text`, if that is its text spaced another way."""
    old, new = _visible(document.text), _visible(text)
    if [document.text[index] for index in old] != [text[index] for index in new]:
        return None
    entities = []
    for entity in document.entities:
        first, after = bisect_left(old, entity.start), bisect_left(old, entity.end)
        if first < after:
            start, end = new[first], new[after - 1] + 1
            entities.append(Entity(start, end, entity.label, text[start:end], entity.score))
    return entities
