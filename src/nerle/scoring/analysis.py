"""Scores with what explains them: how sure they are, and where the errors lie."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from nerle.document import Document, Entity
from nerle.scoring.metrics import Scores, score
from nerle.scoring.mistakes import Kind, Mistake, find_mistakes, span_of

_RESAMPLES = 2_000


class Recall(NamedTuple):
    correct: int
    support: int

    @property
    def recall(self) -> float:
        return self.correct / self.support if self.support else 0.0


@dataclass(frozen=True)
class Evaluation(Scores):
    #: F1's 95% confidence interval. There is none for a single text.
    interval: tuple[float, float] | None
    #: Each with its gold document.
    mistakes: list[tuple[Document, Mistake]] = field(repr=False)
    #: Of names that are, and are not, labelled in the training data, where that was given.
    seen: Recall | None
    unseen: Recall | None

    @property
    def errors(self) -> dict[Kind, int]:
        counts = Counter(mistake.kind for _, mistake in self.mistakes)
        return {kind: counts[kind] for kind in Kind}

    def as_dict(self) -> dict[str, Any]:
        parts = {"seen": self.seen, "unseen": self.unseen}
        return (
            super().as_dict()
            | {"f1_interval": self.interval and list(self.interval)}
            | {"errors": {kind.value: count for kind, count in self.errors.items()}}
            | {name: {"recall": part.recall, "support": part.support} for name, part in parts.items() if part}
        )

    def explanations(self) -> list[str]:
        lines = ["Errors: " + ", ".join(f"{count:,} {kind}" for kind, count in self.errors.items()) + "."]
        if self.interval:
            low, high = self.interval
            lines.insert(0, f"95% confidence interval of F1: {100 * low:.2f} to {100 * high:.2f}.")
        for name, part in (("seen", self.seen), ("unseen", self.unseen)):
            if part and part.support:
                lines.append(f"Recall on names {name} in training: {100 * part.recall:.2f} of {part.support:,}.")
        return lines

    def __str__(self) -> str:
        rows = [
            f"{100 * counts.precision:9.2f} {100 * counts.recall:7.2f} {100 * counts.f1:7.2f} "
            f"{counts.support:8}  {label}"
            for label, counts in (*self.labels.items(), ("overall", self))
        ]
        return "\n".join(["precision  recall      F1  support  label", *rows, "", *self.explanations()])


def analyse(
    gold: Sequence[Document], predicted: Sequence[Sequence[Entity]], training: Sequence[Document] | None = None
) -> Evaluation:
    scores = score(zip((document.entities for document in gold), predicted, strict=True))
    names = {entity.text for document in training or () for entity in document.entities}
    mistakes = []
    tallies = Counter[tuple[int, int]]()
    outcomes = Counter[tuple[bool, bool]]()
    for document, entities in zip(gold, predicted, strict=True):
        wanted, found = {span_of(entity): entity for entity in document.entities}, set(map(span_of, entities))
        tallies[len(found & wanted.keys()), len(wanted) + len(found)] += 1
        outcomes.update((entity.text in names, span in found) for span, entity in wanted.items())
        mistakes += [(document, mistake) for mistake in find_mistakes(document.entities, entities)]
    seen, unseen = (
        None if training is None else Recall(outcomes[known, True], outcomes[known, True] + outcomes[known, False])
        for known in (True, False)
    )
    return Evaluation(
        scores.correct, scores.predicted, scores.support, scores.labels, _interval(tallies), mistakes, seen, unseen
    )


def _interval(tallies: Counter[tuple[int, int]]) -> tuple[float, float] | None:
    """A percentile bootstrap over texts. Takes how many texts have each (correct, gold + predicted) count.

    Texts with equal counts are interchangeable, so a resample is one multinomial draw whatever the data's size.
    """
    texts = tallies.total()
    if texts < 2:
        return None
    kinds = sorted(tallies)
    drawn = np.random.default_rng(0).multinomial(texts, [tallies[kind] / texts for kind in kinds], _RESAMPLES)
    correct, entities = (drawn @ np.array(kinds)).T
    if not entities.any():
        return 0.0, 0.0
    low, high = np.percentile(2 * correct[entities > 0] / entities[entities > 0], [2.5, 97.5])
    return float(low), float(high)
