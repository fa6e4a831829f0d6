"""Keeping a model's old labels while it learns from data that does not mark them.

Its own predictions stand in for them: in the new sentences, and in babble made from its
vocabulary, which goes over the many words that a few sentences never touch.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nerle.console import say
from nerle.document import Document
from nerle.runtime.recogniser import Recogniser
from nerle.text.vocabulary import BOUNDARY, RESERVED, Vocabulary, unpack
from nerle.training.gold import labels_in
from nerle.training.lexicon import encode_names

_BABBLED_TOKENS, _LINE_TOKENS = 240_000, 40
_GOLD_SHARE = 0.7
#: The new sentences are repeated within an epoch, so a few epochs are enough.
REHEARSAL_EPOCHS = 4


def rehearse(
    model: Recogniser, documents: list[Document], dev: list[Document], seed: int
) -> tuple[list[Document], list[Document], list[Document]]:
    """The documents and dev set with the unmarked labels filled in, and the extra documents to train on."""
    marked = labels_in(documents)
    if not (unmarked := [label for label in model.labels if label not in marked]):
        return documents, dev, []
    say(f"The data does not mark {', '.join(unmarked)}: the model's own predictions stand in for those labels.")
    documents, dev = _filled_in(documents, model, marked), _filled_in(dev, model, marked | labels_in(dev))
    size = min(_BABBLED_TOKENS, 100 * len(model.vocabulary.keys))
    mentions = sorted({e.text for document in documents for e in document.entities if e.label in marked})
    babble = _filled_in([Document(text) for text in _babble(model.vocabulary, size, mentions, seed)], model, set())
    repeats = _GOLD_SHARE * _characters(babble) / _characters(documents)
    return documents, dev, [*babble, *documents * int(repeats)]


def _characters(documents: Sequence[Document]) -> int:
    return sum(len(document.text) for document in documents)


def _filled_in(documents: Sequence[Document], model: Recogniser, marked: set[str]) -> list[Document]:
    filled = []
    for document, found in zip(documents, model.pipe(document.text for document in documents), strict=True):
        is_free = np.ones(len(document.text), np.bool_)
        for entity in document.entities:
            is_free[entity.start : entity.end] = False
        added = [replace(e, score=None) for e in found if e.label not in marked and is_free[e.start : e.end].all()]
        merged = sorted([*document.entities, *added], key=lambda entity: entity.start)
        filled.append(replace(document, entities=tuple(merged)))
    return filled


def _babble(vocabulary: Vocabulary, tokens: int, avoided: Sequence[str], seed: int) -> list[str]:
    """Random walks over the bigrams or, where there are none, random words. Both lists run from common to rare."""
    generator, shape = np.random.default_rng(seed), (_LINE_TOKENS, tokens // _LINE_TOKENS)
    words = [*["\n"] * RESERVED, *vocabulary.keys]
    if len(vocabulary.bigrams):
        order = np.argsort(vocabulary.bigrams)
        left, right = unpack(vocabulary.bigrams[order])
        edges = np.append(0, np.cumsum((order + 2_000.0) ** -0.7))
        ids = np.full(shape, BOUNDARY)
        for step in range(_LINE_TOKENS):
            low, high = (edges[np.searchsorted(left, ids[step - 1], side)] for side in ("left", "right"))
            ids[step] = right[
                (np.searchsorted(edges, generator.uniform(low, high), "right") - 1).clip(max=len(right) - 1)
            ]
    else:
        ids = RESERVED - 1 + np.exp(generator.uniform(0, np.log(len(vocabulary.keys)), shape)).astype(np.int64)
    # The model's predictions for the names being taught would contradict their labels.
    ids[encode_names(avoided, vocabulary).longest(vocabulary.codes_by_id()[ids]).any(0)] = BOUNDARY
    # Keys have lost their capitals, without which a cased script has no names.
    is_capital = generator.random(shape) < 0.2
    return [
        " ".join(words[key].title() if capital else words[key] for key, capital in zip(*line, strict=True))
        for line in zip(ids.T.tolist(), is_capital.T.tolist(), strict=True)
    ]
