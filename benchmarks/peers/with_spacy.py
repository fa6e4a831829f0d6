"""spaCy's default CPU NER model, with nothing else in the pipeline."""

from pathlib import Path
from typing import Any

import spacy
from common import Peer, Spans, spans_of
from spacy.training import Example


def tagger(job: dict[str, Any], folder: Path) -> Peer:
    """It is trained only until it finds entities."""
    nlp = spacy.blank("zh")
    nlp.add_pipe("ner")
    train = job["train"][:600]
    examples = [Example.from_dict(nlp.make_doc(text), {"entities": spans_of(tags)}) for text, tags in train]
    nlp.initialize(lambda: examples)
    for batch in spacy.util.minibatch(examples, 4):
        nlp.update(batch)

    def tag(texts: list[str]) -> list[Spans]:
        return [[(span.start_char, span.end_char, span.label_) for span in doc.ents] for doc in nlp.pipe(texts)]

    return Peer(f"spaCy {spacy.__version__}", tag, timed_texts=3_000, uses_one_core=True)
