"""Scoring a model, or a file of predictions, against gold labels."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from nerle.document import Document, Entity
from nerle.errors import NerleError
from nerle.formats import Labelled, StrPath, read_labelled
from nerle.scoring.metrics import Scores, score

if TYPE_CHECKING:
    from nerle.runtime.recogniser import Recogniser


def evaluate(
    gold: Labelled, model: "StrPath | Recogniser | None" = None, *, predicted: Labelled | None = None
) -> Scores:
    """Exact-match scores of `model`, or of the `predicted` documents, on the `gold` ones."""
    documents = read_labelled(gold)
    found: Iterable[Sequence[Entity]]
    if model is not None and predicted is None:
        from nerle.runtime.recogniser import Recogniser, load

        recogniser = model if isinstance(model, Recogniser) else load(model)
        found = recogniser.pipe(document.text for document in documents)
    elif predicted is not None and model is None:
        found = _lined_up(documents, read_labelled(predicted))
    else:
        raise NerleError("Give one thing to score: a model (-m) or a file of predictions (--predicted).")
    return score(zip((document.entities for document in documents), found, strict=True))


def _lined_up(gold: list[Document], predicted: list[Document]) -> list[Sequence[Entity]]:
    remedy = "Predictions must be for the gold texts, in the same order."
    for expected, given in zip(gold, predicted, strict=False):
        if expected.text != given.text:
            raise NerleError(f"{given.place}: the text is not the one at {expected.place}. {remedy}")
    if len(gold) != len(predicted):
        raise NerleError(f"There are {len(gold)} gold texts and {len(predicted)} predicted ones. {remedy}")
    return [document.entities for document in predicted]
