"""What the training loop needs to train the tagger."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from nerle.arrays import Bools, Floats, Ints
from nerle.document import Document
from nerle.document.tags import TagSet, parse_tag
from nerle.network.tagger import Tagger
from nerle.recipes.settings import Schedule
from nerle.runtime.batching import EncodedText, padded_places, plan_batches
from nerle.runtime.crf import Crf
from nerle.runtime.tagging import TaggingJob
from nerle.scoring.metrics import score
from nerle.text.alignment import ANY_TAG
from nerle.text.sentences import Runs
from nerle.training.crf_loss import crf_loss
from nerle.training.device import CPU_SHARDS, Device, ParallelMap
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
        tag_set: TagSet,
        text: EncodedText,
        tags: Ints,
        dev: Sequence[Document],
        schedule: Schedule,
        folder: Path,
        seed: int,
    ) -> None:
        self.network, self.device = network, Device.best(schedule)
        self._crf, self._text, self._seed = Crf(tag_set), text, seed
        self._pieces = text.pieces()[1]
        self._tags = _free_cut_entities(tags, self._pieces, tag_set)
        # A row for each tag, and a last one for ANY_TAG.
        self._allowed: Bools = np.vstack([np.eye(len(tag_set.tags)), np.ones(len(tag_set.tags))]).astype(np.bool_)
        self.epoch_tokens = int(self._pieces.lengths.sum())
        self.usual_epochs: float = usual_epochs(self.epoch_tokens)
        self._batch_tokens = schedule.batch_tokens or min(2_048, max(96, round(3.4 * math.sqrt(self.epoch_tokens))))
        self._batch_sentences = schedule.batch_sentences

        self._dev = dev
        self._dev_job = job = TaggingJob([document.text for document in dev], text.vocabulary, 4_096)
        self.validation_tokens = int(job.read.lengths.sum())

        self._cache = self._dev_cache = None
        if network.states is not None:
            first_shards = [shard for batch in self._batches(0) for shard in self._shards(batch)]
            self._cache = StateCache(network.states, text, self._pieces, first_shards, self.device, folder)
            self._dev_cache = StateCache(network.states, job.encoded, job.read, job.batches, self.device, folder)

    def steps(self, epoch: int) -> Iterator[Step]:
        for batch in self._batches(epoch):
            tokens = int(self._pieces.lengths[batch].sum())
            # The loss of a sentence of average length, so that long and short batches weigh alike.
            scale = self.epoch_tokens / len(self._pieces) / tokens
            yield Step(tokens, [partial(self._loss, shard, scale) for shard in self._shards(batch)])

    def validate(self, parallel: ParallelMap) -> float:
        job, cache = self._dev_job, self._dev_cache

        def run(batch: Ints) -> Floats:
            with torch.no_grad(), self.device.autocast():
                states = None if cache is None else cache[batch]
                emissions: Tensor = self.network(self.device.batch(job.inputs(batch)), states)
            return emissions.float().cpu().numpy()

        found = job.entities(parallel(run, job.batches), self._crf, self.network.transitions.detach().cpu().numpy())
        return 100 * score(zip((document.entities for document in self._dev), found, strict=True)).f1

    def _batches(self, epoch: int) -> list[Ints]:
        generator = np.random.default_rng([self._seed, epoch])
        return plan_batches(self._pieces.lengths, self._batch_tokens, generator, self._batch_sentences)

    def _shards(self, batch: Ints) -> list[Ints]:
        return np.array_split(batch, min(len(batch), CPU_SHARDS if self.device.is_cpu else 1))

    def _loss(self, shard: Ints, scale: float) -> Tensor:
        pieces = self._pieces[shard]
        states = None if self._cache is None else self._cache[shard]
        emissions = self.network(self.device.batch(self._text.inputs(pieces)), states).transpose(0, 1).float()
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
