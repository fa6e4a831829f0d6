"""`nlp.add_pipe("nerle", config={"model": "zh"})`.

spaCy imports this module for every pipeline, with nerle in it or not, so the runtime is imported on first use.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, Self

import srsly
from spacy.language import Language
from spacy.tokens import Doc, Span, SpanGroup, Token

import nerle
from nerle.document import Entity


class Component:
    """Sets `doc.ents`, and `doc.spans[name]` with its `attrs["scores"]`."""

    def __init__(self, name: str, model: str, overwrite_ents: bool) -> None:
        self.name, self._model, self._overwrite_ents = name, model, overwrite_ents

    @cached_property
    def recogniser(self) -> "nerle.Recogniser":
        # Not loaded sooner: a saved pipeline has its own copy, and the folder in its config may be gone.
        return nerle.load(self._model)

    def __call__(self, doc: Doc) -> Doc:
        return self._annotate(doc, self.recogniser(doc.text))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        docs = iter(docs)
        while batch := list(islice(docs, batch_size)):
            yield from map(self._annotate, batch, self.recogniser.pipe(doc.text for doc in batch))

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        from nerle.runtime.recogniser import save_files

        save_files(self.recogniser.files, Path(path))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        self.recogniser = nerle.load(Path(path))
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return bytes(srsly.msgpack_dumps(self.recogniser.files))

    def from_bytes(self, content: bytes, *, exclude: Iterable[str] = ()) -> Self:
        from nerle.runtime.recogniser import load_files

        self.recogniser = load_files(srsly.msgpack_loads(content))
        return self

    def _annotate(self, doc: Doc, entities: Sequence[Entity]) -> Doc:
        _split_tokens(doc, {edge for entity in entities for edge in (entity.start, entity.end)})
        found = [_span(doc, entity.start, entity.end, entity.label) for entity in entities]
        doc.spans[self.name] = found
        doc.spans[self.name].attrs["scores"] = [entity.score for entity in entities]
        first, second = (found, list(doc.ents)) if self._overwrite_ents else (list(doc.ents), found)
        taken = {place for span in first for place in range(span.start, span.end)}
        doc.set_ents(first + [span for span in second if taken.isdisjoint(range(span.start, span.end))])
        return doc


@Language.factory(
    "nerle", default_config={"overwrite_ents": False}, assigns=["doc.ents", "doc.spans"], retokenizes=True
)
def make_component(nlp: Language, name: str, model: str, overwrite_ents: bool) -> Component:
    return Component(name, model, overwrite_ents)


def _span(doc: Doc, start: int, end: int, label: str, kb_id: str = "", span_id: str = "") -> Span:
    span = doc.char_span(start, end, label, kb_id, span_id=span_id)
    assert span is not None, "tokens are split at every entity's edges"
    return span


def _split_tokens(doc: Doc, edges: set[int]) -> None:
    """Splits each token that has one of the character offsets `edges` inside it."""
    inner = edges - {edge for token in doc for edge in (token.idx, token.idx + len(token))}
    if not inner:
        return
    # spaCy does not move spans along with the tokens, so they are made again from their offsets.
    entities, groups = _places(doc.ents), {key: _places(group) for key, group in doc.spans.items()}
    with doc.retokenize() as retokenizer:
        for token in doc:
            if cuts := [cut for cut in range(1, len(token)) if token.idx + cut in inner]:
                pieces = [token.text[start:end] for start, end in pairwise([0, *cuts, len(token)])]
                heads = [(token, 0) if token.head == token else token.head, *[(token, 0)] * len(cuts)]
                retokenizer.split(token, pieces, heads, _inherited(token, len(cuts)))
    if not doc.has_annotation("DEP"):
        for token in doc:
            if token.idx in inner and token.is_sent_start:
                token.is_sent_start = False
    doc.set_ents([_span(doc, *place) for place in entities], default="missing")
    for key, places in groups.items():
        spans = [_span(doc, *place) for place in places]
        doc.spans[key] = SpanGroup(doc, name=key, attrs=doc.spans[key].attrs, spans=spans)


def _places(spans: Iterable[Span]) -> list[tuple[int, int, str, str, str]]:
    return [(span.start_char, span.end_char, span.label_, span.kb_id_, span.id_) for span in spans]


def _inherited(token: Token, added: int) -> dict[str | int, Any]:
    """Left unset, the new pieces would take these from the tokens that stood in their places."""
    pieces = added + 1
    return {
        "TAG": [token.tag] * pieces,
        "POS": [token.pos] * pieces,
        "MORPH": [str(token.morph)] * pieces,
        "DEP": [token.dep_, *[token.dep_ and "dep"] * added],
    }
