"""Labelled documents, checked and turned into tags."""

from collections.abc import Sequence
from dataclasses import dataclass

from nerle.arrays import Ints
from nerle.console import say
from nerle.document import Document
from nerle.document.tags import TagSet
from nerle.errors import NerleError
from nerle.formats import Labelled, ReadOptions, read_labelled
from nerle.text.alignment import align
from nerle.text.tokens import Tokens, tokenise
from nerle.training.split import hold_out


@dataclass(frozen=True)
class Gold:
    tokens: Tokens
    #: One for each place in the token stream.
    tags: Ints

    @classmethod
    def of(cls, documents: Sequence[Document], tag_set: TagSet, extra: Sequence[Document] = ()) -> "Gold":
        """Reports every span that the tokeniser cannot express, except in the `extra` documents."""
        tokens = tokenise([document.text for document in documents])
        alignment = align(documents, tokens, tag_set)
        entities = sum(len(document.entities) for document in documents)
        say(f"Training on {len(documents):,} texts with {entities:,} entities: {', '.join(tag_set.labels)}.")
        for misfit, spans in alignment.misfits.items():
            document, entity = spans[0]
            example = f"{entity.text[:40]!r} at {document.place}" if document.place else repr(entity.text[:40])
            say(f"Warning: {len(spans):,} of the spans {misfit.value} and cannot be learnt, such as {example}.")
        if not (alignment.tags > 0).any():
            raise NerleError("None of the labelled spans can be learnt (see above). Check the files' offsets.")
        if extra:
            tokens = tokenise([document.text for document in (*documents, *extra)])
            alignment = align([*documents, *extra], tokens, tag_set)
        return cls(tokens, alignment.tags)


def labels_in(documents: Sequence[Document]) -> set[str]:
    return {entity.label for document in documents for entity in document.entities}


def read_train_and_dev(
    labelled: Labelled, dev: Labelled | None, seed: int, options: ReadOptions | None
) -> tuple[list[Document], list[Document]]:
    documents = read_with_entities(labelled, options)
    if dev is None:
        documents, held_out = hold_out(documents, seed)
        say(f"Holding out {len(held_out):,} texts as the dev set.")
    else:
        held_out = read_with_entities(dev, options)
    if unseen := labels_in(held_out) - labels_in(documents):
        say(f"Warning: only the dev set has the label {', '.join(sorted(unseen))}, so it cannot be learnt. Label more.")
    return documents, held_out


def read_with_entities(source: Labelled, options: ReadOptions | None = None) -> list[Document]:
    documents = read_labelled(source, options=options)
    if not labels_in(documents):
        name = documents[0].place.rpartition(":")[0] or "The list of documents"
        raise NerleError(f"{name} has no entities in it. Give sentences in which some names are labelled.")
    for document in documents:
        for entity in document.entities:
            if not entity.label or entity.label.encode("utf-8", "ignore").decode() != entity.label:
                raise NerleError(f"{document.place or 'A document'}: {entity.label!a} is not a label. Give it a name.")
    return documents


def content_of(documents: Sequence[Document]) -> list[object]:
    """What makes two data sets the same, wherever they were read from."""
    return [(document.text, document.entities) for document in documents]
