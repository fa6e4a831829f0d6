"""What the training loop needs to train the language model."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
import torch
from torch import Tensor, nn

from nerle.arrays import ranges
from nerle.network.language_model import DIRECTIONS, Direction, LanguageModel
from nerle.recipes.settings import Schedule
from nerle.runtime.batching import EncodedText, plan_batches, unpadded_rows
from nerle.text.sentences import Runs
from nerle.text.vocabulary import Vocabulary
from nerle.training.corpus import Corpus
from nerle.training.device import Device, ParallelMap
from nerle.training.loop import Step
from nerle.training.team import team

_USUAL_TOKENS, _MOST_USUAL_EPOCHS = 30_000_000, 10


class LanguageTask:
    title = "Language model"
    score_name = "held-out perplexity"
    higher_is_better = False

    def __init__(
        self,
        model: LanguageModel,
        predictors: nn.ModuleList,
        corpus: Corpus,
        vocabulary: Vocabulary,
        schedule: Schedule,
        seed: int,
    ) -> None:
        self.network = nn.ModuleDict({"model": model, "predictors": predictors})
        self.device = Device.best(schedule)
        self._model, self._predictors, self._corpus, self._seed = model, predictors, corpus, seed
        self._text = EncodedText(corpus.stream, vocabulary.describe(corpus.spellings), vocabulary)
        self._held_out = self._text.pieces(corpus.held_out)[1]
        self.validation_tokens = int(self._held_out.lengths.sum())
        self.epoch_tokens = corpus.tokens - self.validation_tokens
        self.usual_epochs = min(_MOST_USUAL_EPOCHS, max(1.0, _USUAL_TOKENS / self.epoch_tokens))
        # Two processes take a direction each; more divide the batch too.
        self._parts = -(-team().size // len(DIRECTIONS))
        largest = self._parts * (4_096 if self.device.is_cpu else 32_768)
        self._batch_tokens = schedule.batch_tokens or min(largest, max(256, self.epoch_tokens // 200))
        self._batch_sentences = schedule.batch_sentences

    def steps(self, epoch: int) -> Iterator[Step]:
        generator = np.random.default_rng([self._seed, epoch])
        for block in self._corpus.blocks(generator):
            pieces = self._text.pieces(block)[1]
            for batch in plan_batches(pieces.lengths, self._batch_tokens, generator, self._batch_sentences):
                tokens = int(pieces.lengths[batch].sum())
                shards = product(np.array_split(batch, min(len(batch), self._parts)), DIRECTIONS)
                yield Step(tokens, [partial(self._share, pieces[part], way, tokens) for part, way in shards])

    def validate(self, parallel: ParallelMap) -> float:
        """Per key, both directions together. A sentence's edge counts as a key; its first key is given."""

        def total(direction: Direction) -> float:
            with torch.no_grad(), self.device.autocast():
                batches = plan_batches(self._held_out.lengths, 4_096)
                return sum(float(self._losses(self._held_out[batch], direction)[0]) for batch in batches)

        return math.exp(min(50.0, sum(parallel(total, DIRECTIONS)) / (2 * self.validation_tokens)))

    def _share(self, pieces: Runs, direction: Direction, step_tokens: int) -> Tensor:
        key_loss, shape_loss = self._losses(pieces, direction)
        return (key_loss + shape_loss) / (2 * step_tokens)

    def _losses(self, pieces: Runs, direction: Direction) -> tuple[Tensor, Tensor]:
        tensor, words = self.device.tensor, self._text.words
        unpadded = unpadded_rows(pieces.lengths)
        following = self._text.stream[ranges(pieces.starts + (1 if direction == "forward" else -1), pieces.lengths)]
        targets = tensor(words.keys[following]), tensor(words.shapes[following].astype(np.int64))
        states = self._model(self.device.batch(self._text.inputs(pieces)), direction)[-1]
        predictor = self._predictors[0 if direction == "forward" else -1]
        losses: tuple[Tensor, Tensor] = predictor(states.flatten(0, 1).index_select(0, tensor(unpadded)), *targets)
        return losses
