"""One group of texts on its way from strings to entities, whichever engine runs the network."""

from collections.abc import Iterable, Sequence

import numpy as np

from nerle.arrays import Floats, Ints, ranges
from nerle.document import Entity
from nerle.runtime.batching import EncodedText, plan_batches, unpadded_rows
from nerle.runtime.crf import Crf
from nerle.text.sentences import sentences_of
from nerle.text.tokens import tokenise
from nerle.text.vocabulary import Vocabulary


class TaggingJob:
    def __init__(self, texts: Sequence[str], vocabulary: Vocabulary, batch_tokens: int) -> None:
        self.texts = texts
        self.tokens = tokenise(texts)
        self.encoded = EncodedText.of(self.tokens, vocabulary)
        self.read, self.kept = self.encoded.pieces()
        #: Indices into `read` and `kept`.
        self.batches = plan_batches(self.read.lengths, batch_tokens)

    def inputs(self, batch: Ints, wanted: Iterable[str] | None = None) -> dict[str, Ints]:
        return self.encoded.inputs(self.read[batch], wanted)

    def stitch(self, outputs: Iterable[Floats], tags: int) -> Floats:
        """Each batch's [time, piece, tag] scores, as one row for each place in the stream."""
        emissions = np.zeros((len(self.tokens.stream), tags), np.float32)
        for batch, output in zip(self.batches, outputs, strict=True):
            kept = self.kept[batch]
            rows = unpadded_rows(kept.lengths, skipped=kept.starts - self.read.starts[batch])
            emissions[ranges(kept.starts, kept.lengths)] = output.reshape(-1, tags).take(rows, axis=0)
        return emissions

    def entities(self, outputs: Iterable[Floats], crf: Crf, transitions: Floats) -> list[list[Entity]]:
        return self.decode(self.stitch(outputs, len(transitions) - 1), crf, transitions)

    def decode(self, emissions: Floats, crf: Crf, transitions: Floats) -> list[list[Entity]]:
        """The CRF reads whole sentences, so an entity may cross the cut between two pieces."""
        tokens = self.tokens
        spans = crf.decode(emissions, sentences_of(tokens.stream), transitions)
        starts, ends = tokens.starts[spans.firsts], tokens.ends[spans.lasts]
        owners = np.searchsorted(tokens.text_starts, starts, side="right") - 1
        origins = tokens.text_starts[owners]
        found: list[list[Entity]] = [[] for _ in self.texts]
        columns = (owners, starts - origins, ends - origins, spans.scores)
        for label, owner, start, end, score in zip(spans.labels, *(c.tolist() for c in columns), strict=True):
            found[owner].append(Entity(start, end, label, self.texts[owner][start:end], score))
        return found
