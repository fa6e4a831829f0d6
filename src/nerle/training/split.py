"""Holding documents out."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from nerle.document import Document
from nerle.errors import NerleError
from nerle.scoring.duplicates import fingerprint

_MOST_DEV_TEXTS = 2_000


def hold_out(
    documents: Sequence[Document], seed: int, share: float = 0.1, most: float = _MOST_DEV_TEXTS
) -> tuple[list[Document], list[Document]]:
    """The documents to train on, and the rest. Copies of one text stay together, however spaced or cased."""
    keyed = [(fingerprint(document.text), document) for document in documents]
    has_entities = {text: False for text, _ in keyed} | {text: True for text, document in keyed if document.entities}
    texts = list(has_entities)
    if sum(has_entities.values()) < 2:
        raise NerleError("Only one text has entities, so none can be held out. Label more, or give --dev.")
    # Texts with entities and texts without are drawn apart, so that both sides have entities.
    shuffled = [texts[index] for index in np.random.default_rng(seed).permutation(len(texts))]
    share = min(share, most / len(texts))
    held: set[str] = set()
    for wanted, rounded in ((True, math.ceil), (False, math.floor)):
        kind = [text for text in shuffled if has_entities[text] == wanted]
        held.update(kind[: rounded(share * len(kind))])
    taught = {entity.label for text, document in keyed if text not in held for entity in document.entities}
    for text, document in keyed:
        labels = {entity.label for entity in document.entities}
        if text in held and not labels <= taught:  # a label's only examples are worth more in training
            taught |= labels
            held.remove(text)
            if not any(has_entities[other] for other in held):
                held.add(_spare_text(keyed, shuffled) or text)
    return (
        [document for text, document in keyed if text not in held],
        [document for text, document in keyed if text in held],
    )


def _spare_text(keyed: list[tuple[str, Document]], shuffled: list[str]) -> str | None:
    """One with entities, all of whose labels some other text has too."""
    labels: dict[str, set[str]] = defaultdict(set)
    for text, document in keyed:
        labels[text].update(entity.label for entity in document.entities)
    uses = Counter(label for each in labels.values() for label in each)
    return next((text for text in shuffled if labels[text] and all(uses[label] > 1 for label in labels[text])), None)
