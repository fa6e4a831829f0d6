"""What the training loop needs to train the tagger."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from torch import Tensor

from nerle.arrays import Bools, Ints
from nerle.document import Document
from nerle.document.tags import TagSet, parse_tag
from nerle.network.tagger import Tagger
from nerle.recipes.settings import Schedule
from nerle.runtime.batching import EncodedText, padded_places, plan_batches
from nerle.runtime.crf import Crf
from nerle.text.alignment import ANY_TAG
from nerle.text.sentences import Runs
from nerle.text.vocabulary import Vocabulary
from nerle.training.crf_loss import crf_loss
from nerle.training.dev_set import DevSet
from nerle.training.device import Device, ParallelMap
from nerle.training.gold import Gold
from nerle.training.loop import Step
from nerle.training.state_cache import StateCache


def usual_epochs(tokens: int) -> int:
    """About 40 for 500 sentences, and 10 for 50,000."""
    return min(100, max(6, round(10 * (2e6 / tokens) ** 0.3)))


class TaggerTask:
    title = "Tagger"
    score_name = "dev F1"
    higher_is_better = True

    def __init__(
        self,
        network: Tagger,
        vocabulary: Vocabulary,
        tag_set: TagSet,
        gold: Gold,
        dev: Sequence[Document],
        schedule: Schedule,
        seed: int,
        cache: Path,
        *,
        shared_cache: bool = False,
    ) -> None:
        self.network, self.vocabulary, self.tag_set = network, vocabulary, tag_set
        self.device = device = Device.best(schedule)
        self._crf, self._seed = Crf(tag_set), seed
        self._text = text = EncodedText.of(gold.tokens, vocabulary)
        self._pieces = pieces = text.pieces()[1]
        self._tags = _free_cut_entities(gold.tags, pieces, tag_set)
        # A row for each tag, and a last one for ANY_TAG.
        self._allowed: Bools = np.vstack([np.eye(len(tag_set.tags)), np.ones(len(tag_set.tags))]).astype(np.bool_)
        self.epoch_tokens = int(pieces.lengths.sum())
        self.usual_epochs: float = usual_epochs(self.epoch_tokens)
        self._mean_length = self.epoch_tokens / max(1, len(pieces))
        self._batch_tokens = schedule.batch_tokens or min(2_048, max(96, round(3.4 * math.sqrt(self.epoch_tokens))))
        self._batch_sentences = schedule.batch_sentences

        self.dev = DevSet(dev, network, vocabulary, self._crf, device, cache, shared=shared_cache)
        self.validation_tokens = self.dev.tokens
        states = network.states
        self._cache = None if states is None else StateCache(states, text, pieces, device, cache, shared=shared_cache)

    def steps(self, epoch: int) -> Iterator[Step]:
        generator = np.random.default_rng([self._seed, epoch])
        for batch in plan_batches(self._pieces.lengths, self._batch_tokens, generator, self._batch_sentences):
            tokens = int(self._pieces.lengths[batch].sum())
            # The loss of a sentence of average length, so that long and short batches weigh alike.
            scale = self._mean_length / tokens
            yield Step(tokens, [partial(self._loss, shard, scale) for shard in self.device.shards(batch)])

    def validate(self, parallel: ParallelMap) -> float:
        return 100 * self.dev.f1(parallel)

    def _loss(self, shard: Ints, scale: float) -> Tensor:
        pieces = self._pieces[shard]
        states = None if self._cache is None else self._cache[shard]
        emissions = self.network(self.device.batch(self._text.inputs(pieces)), states)
        allowed = self._allowed[self._tags[padded_places(pieces).T]]
        return scale * crf_loss(self._crf, emissions, self.network.transitions, pieces.lengths, allowed)


def _free_cut_entities(tags: Ints, pieces: Runs, tag_set: TagSet) -> Ints:
    """An entity cut by the edge of a piece has no legal tags on either side, so it is left free."""
    continues = np.array([*(parse_tag(tag)[0] in "IE" for tag in tag_set.tags), False])[tags]
    freed = tags.copy()
    for cut in pieces.starts[continues[pieces.starts]].tolist():
        start = end = cut
        while continues[start]:
            start -= 1
        while continues[end]:
            end += 1
        freed[start:end] = ANY_TAG
    return freed
