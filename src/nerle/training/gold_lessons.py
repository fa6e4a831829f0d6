"""Training steps on labelled sentences."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from torch import Tensor

from nerle.arrays import Bools, Ints
from nerle.document.tags import TagSet, parse_tag
from nerle.recipes.settings import Schedule
from nerle.runtime.batching import EncodedText, padded_places, plan_batches
from nerle.text.alignment import ANY_TAG
from nerle.text.sentences import Runs
from nerle.training.crf_loss import crf_loss
from nerle.training.gold import Gold
from nerle.training.learner import Learner
from nerle.training.loop import Step


def usual_epochs(tokens: int) -> int:
    """About 40 for 500 sentences, and 10 for 50,000."""
    return min(100, max(6, round(10 * (2e6 / tokens) ** 0.3)))


def usual_batch_tokens(tokens: int) -> int:
    """About 500 for 500 sentences, and 2,048 from 8,000 up."""
    return min(2_048, max(96, round(3.4 * math.sqrt(tokens))))


class GoldLessons:
    def __init__(self, learner: Learner, gold: Gold, schedule: Schedule, seed: int) -> None:
        self._learner, self._seed = learner, seed
        self._text = EncodedText.of(gold.tokens, learner.vocabulary)
        self._pieces = self._text.pieces()[1]
        self._cache = learner.state_cache(self._text, self._pieces)
        self._tags = _free_cut_entities(gold.tags, self._pieces, learner.tag_set)
        tags = len(learner.tag_set.tags)
        # A row for each tag, and a last one for ANY_TAG.
        self._allowed: Bools = np.vstack([np.eye(tags), np.ones(tags)]).astype(np.bool_)
        self.tokens = int(self._pieces.lengths.sum())
        self.usual_epochs: float = usual_epochs(self.tokens)
        self._batch_tokens = schedule.batch_tokens or usual_batch_tokens(self.tokens)
        self._batch_sentences = schedule.batch_sentences

    def steps(self, epoch: int) -> Iterator[Step]:
        generator, lengths = np.random.default_rng([self._seed, epoch]), self._pieces.lengths
        for batch in plan_batches(lengths, self._batch_tokens, generator, self._batch_sentences):
            tokens = int(lengths[batch].sum())
            # The loss of a sentence of average length, so that long and short batches weigh alike.
            scale = self.tokens / len(lengths) / tokens
            shards = self._learner.device.shards(batch, tokens)
            yield Step(tokens, [partial(self._loss, shard, scale) for shard in shards])

    def _loss(self, shard: Ints, scale: float) -> Tensor:
        learner, pieces = self._learner, self._pieces[shard]
        states = None if self._cache is None else self._cache[shard]
        emissions = learner.network(learner.device.batch(self._text.inputs(pieces)), states)
        allowed = self._allowed[self._tags[padded_places(pieces).T]]
        return scale * crf_loss(learner.crf, emissions, learner.network.transitions, pieces.lengths, allowed)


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
