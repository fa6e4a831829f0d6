"""Gold spans as tags on the token stream."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from nerle.arrays import Ints
from nerle.document import Document, Entity
from nerle.document.tags import TagSet, span_tags
from nerle.text.tokens import Tokens

#: The tag of a token whose true tag cannot be told. Training leaves it free, instead of teaching O.
ANY_TAG = -1


class Misfit(Enum):
    """Why a span cannot be taught as it is."""

    INSIDE_TOKEN = "start or end inside a token"
    ACROSS_SENTENCES = "cross the end of a sentence"
    OVERLAPPING = "overlap a longer span"
    BLANK = "hold no token"


@dataclass(frozen=True)
class Alignment:
    #: One for each place in the stream.
    tags: Ints
    misfits: dict[Misfit, list[tuple[Document, Entity]]]


def align(documents: Sequence[Document], tokens: Tokens, tag_set: TagSet) -> Alignment:
    """`tokens` are the documents' texts'. Whitespace at a span's edge is not part of it."""
    spans = [
        (document, entity, origin)
        for document, origin in zip(documents, tokens.text_starts.tolist(), strict=False)
        for entity in document.entities
    ]
    spans.sort(key=lambda span: span[1].start - span[1].end)
    edges = np.array([(origin + entity.start, origin + entity.end) for _, entity, origin in spans], np.int64)
    span_starts, span_ends = edges.reshape(-1, 2).T
    places = np.flatnonzero(tokens.stream)
    firsts = np.searchsorted(tokens.ends[places], span_starts, side="right")
    afters = np.searchsorted(tokens.starts[places], span_ends)

    tags = np.zeros(len(tokens.stream), np.int64)
    misfits: dict[Misfit, list[tuple[Document, Entity]]] = defaultdict(list)
    for (document, entity, origin), first, after in zip(spans, firsts.tolist(), afters.tolist(), strict=True):
        if first >= after:
            misfits[Misfit.BLANK].append((document, entity))
            continue
        start, last = places[first], places[after - 1]
        covered = tags[start : last + 1]
        if covered.max() > 0:
            misfits[Misfit.OVERLAPPING].append((document, entity))
        elif tokens.starts[start] < origin + entity.start or tokens.ends[last] > origin + entity.end:
            misfits[Misfit.INSIDE_TOKEN].append((document, entity))
            covered[:] = ANY_TAG
        elif len(covered) > after - first:
            misfits[Misfit.ACROSS_SENTENCES].append((document, entity))
            covered[:] = ANY_TAG
        else:
            covered[:] = [tag_set.ids[tag] for tag in span_tags(len(covered), entity.label, tag_set.scheme)]
    return Alignment(tags, dict(misfits))
