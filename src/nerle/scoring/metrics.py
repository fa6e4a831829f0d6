"""Exact-match precision, recall and F1."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from nerle.document import Entity


@dataclass(frozen=True)
class Counts:
    correct: int
    predicted: int
    #: Gold entities.
    support: int

    @property
    def precision(self) -> float:
        return self.correct / self.predicted if self.predicted else 0.0

    @property
    def recall(self) -> float:
        return self.correct / self.support if self.support else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.correct / (self.predicted + self.support) if self.correct else 0.0

    def as_dict(self) -> dict[str, Any]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, "support": self.support}


@dataclass(frozen=True)
class Scores(Counts):
    """Over all entities together (the micro average), and for each label."""

    labels: dict[str, Counts]

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"labels": {label: counts.as_dict() for label, counts in self.labels.items()}}


def score(pairs: Iterable[tuple[Iterable[Entity], Iterable[Entity]]]) -> Scores:
    """Takes each text's gold and predicted entities. One is correct if start, end and label all match."""
    correct, predicted, support = Counter[str](), Counter[str](), Counter[str]()
    for pair in pairs:
        gold, found = ({(entity.start, entity.end, entity.label) for entity in entities} for entities in pair)
        for counter, spans in ((correct, gold & found), (predicted, found), (support, gold)):
            counter.update(label for _, _, label in spans)
    labels = {label: Counts(correct[label], predicted[label], support[label]) for label in sorted(support | predicted)}
    return Scores(correct.total(), predicted.total(), support.total(), labels)
