"""Texts that occur twice, in one data set or in two."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from nerle.document import Document
from nerle.findings import Findings, Problem
from nerle.scoring.duplicates import fingerprint
from nerle.scoring.mistakes import span_of
from nerle.text.sentences import sentence_ends

DUPLICATE = Problem("duplicate", "texts that repeat an earlier one", "kept, and on one side of the dev split")
CONFLICTING = Problem("conflicting_duplicate", "repeated texts whose labels differ", "all are kept")

# A shorter sentence turns up in any large text by chance.
_SHORTEST_TELLING = 15


class LabelledIndex:
    """The texts of one labelled data set, to be looked for in others."""

    def __init__(self, documents: Sequence[Document], findings: Findings) -> None:
        self.documents = documents
        self.prints = [fingerprint(document.text) for document in documents]
        self.first: dict[str, Document] = {}
        for document, key in zip(documents, self.prints, strict=True):
            earlier = self.first.setdefault(key, document)
            if key and earlier is not document:
                findings.add(DUPLICATE, document.place, f"as at {earlier.place}")
                if _names(earlier) != _names(document):
                    findings.add(CONFLICTING, document.place, f"against {earlier.place}")

    def shared_with(self, other: "LabelledIndex") -> list[tuple[str, str]]:
        """The place of each text that is also in `other`, and its place there."""
        pairs = zip(self.documents, self.prints, strict=True)
        return [(document.place, other.first[key].place) for document, key in pairs if key and key in other.first]


def _names(document: Document) -> list[tuple[str, str]]:
    return [(fingerprint(entity.text), entity.label) for entity in sorted(document.entities, key=span_of)]


class RawScan:
    """Watches raw text go by for labelled texts, which may be one sentence of a paragraph. Keeps 8 bytes a text."""

    def __init__(self, labelled: Sequence[LabelledIndex]) -> None:
        self._wanted: dict[str, list[tuple[int, int]]] = defaultdict(list)
        self._labelled = labelled
        self._found: dict[tuple[int, int], str] = {}
        self._hashes = array("q")
        for which, index in enumerate(labelled):
            for number, (document, key) in enumerate(zip(index.documents, index.prints, strict=True)):
                for part in {key, max(_telling_sentences(document.text), key=len, default="")} - {""}:
                    self._wanted[part].append((which, number))

    def add(self, document: Document) -> None:
        key = fingerprint(document.text)
        if key:
            self._hashes.append(hash(key))
        for part in (key, *_telling_sentences(document.text)) if self._wanted else ():
            for text in self._wanted.pop(part, ()):
                self._found.setdefault(text, document.place)

    def found(self, which: int) -> list[tuple[str, str]]:
        """The place of each text of one labelled set that was seen, and where."""
        documents = self._labelled[which].documents
        return [(documents[text[1]].place, place) for text, place in sorted(self._found.items()) if text[0] == which]

    def repeats(self) -> int:
        return len(self._hashes) - len(np.unique(self._hashes))

    def count_shared(self, other: "RawScan") -> int:
        return int(np.isin(self._hashes, other._hashes).sum())


def _telling_sentences(text: str) -> list[str]:
    edges = [0, *sentence_ends(text).tolist(), len(text)]
    prints = (fingerprint(text[start:end]) for start, end in pairwise(edges) if end - start >= _SHORTEST_TELLING)
    return [key for key in prints if len(key) >= _SHORTEST_TELLING]
