"""Training steps on a teacher's probabilities for raw text, with gold steps among them."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, count

import numpy as np
from torch import Tensor

from nerle.arrays import Floats
from nerle.recipes.settings import Schedule
from nerle.runtime.batching import EncodedText, padded_places, plan_batches
from nerle.text.sentences import LONGEST_PIECE, Runs
from nerle.training.corpus import Corpus
from nerle.training.crf_loss import soft_crf_loss
from nerle.training.gold_lessons import GoldLessons, usual_batch_tokens
from nerle.training.learner import Learner
from nerle.training.loop import Step

_USUAL_TOKENS, _MOST_USUAL_EPOCHS = 100_000_000, 30
# Gold text is repeated up to this share of the raw text's size, but no more than this often an epoch.
_GOLD_SHARE, _MOST_GOLD_REPEATS = 0.2, 5


class TeacherLessons:
    def __init__(
        self,
        learner: Learner,
        corpus: Corpus,
        marginals: Floats,
        gold: GoldLessons | None,
        schedule: Schedule,
        seed: int,
    ) -> None:
        """`marginals` runs beside the corpus's stream."""
        self._learner, self._corpus, self._marginals, self._gold, self._seed = learner, corpus, marginals, gold, seed
        self._text = EncodedText(corpus.stream, learner.vocabulary.describe(corpus.spellings), learner.vocabulary)
        self.tokens = corpus.tokens - int(corpus.held_out.lengths.sum())
        self.usual_epochs = min(_MOST_USUAL_EPOCHS, max(1.0, _USUAL_TOKENS / self.tokens))
        self._gold_share = min(_GOLD_SHARE, _MOST_GOLD_REPEATS * gold.tokens / self.tokens) if gold else 0
        self._batch_tokens = schedule.batch_tokens or usual_batch_tokens(self.tokens)

    def steps(self, epoch: int) -> Iterator[Step]:
        generator, gold = np.random.default_rng([self._seed, epoch]), self._gold
        repeats = count(epoch * (_MOST_GOLD_REPEATS + 1))
        gold_steps = chain.from_iterable(map(gold.steps, repeats)) if gold else iter(())
        mean_length, owed = min(LONGEST_PIECE, self._corpus.tokens / int(self._corpus.counts[0])), 0.0
        for block in self._corpus.blocks(generator):
            pieces = self._text.pieces(block)[1]
            for batch in plan_batches(pieces.lengths, self._batch_tokens, generator):
                tokens = int(pieces.lengths[batch].sum())
                owed += self._gold_share * tokens
                while owed > 0:
                    step = next(gold_steps)
                    owed -= step.tokens
                    yield Step(0, step.shards)  # an epoch is counted in raw tokens
                shards = self._learner.device.shards(batch, tokens)
                yield Step(tokens, [partial(self._loss, pieces[shard], mean_length / tokens) for shard in shards])

    def _loss(self, pieces: Runs, scale: float) -> Tensor:
        learner = self._learner
        emissions = learner.network(learner.device.batch(self._text.inputs(pieces)))
        wanted = self._marginals[padded_places(pieces).T]
        return scale * soft_crf_loss(learner.crf, emissions, learner.network.transitions, pieces.lengths, wanted)
