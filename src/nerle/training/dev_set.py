"""The dev documents, which choose the checkpoint and calibrate the scores."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from nerle.document import Document, Entity
from nerle.runtime.tagging import TaggingJob
from nerle.scoring.metrics import score
from nerle.training.device import ParallelMap
from nerle.training.learner import Learner
from nerle.training.scorer import run_network, transitions_of

_SHARPNESSES = np.geomspace(0.25, 2, 13)
# As much doubt as a few entities would settle, so that a tiny dev set changes little.
_PULL_TO_ONE = 3.0


class DevSet:
    def __init__(self, learner: Learner, documents: Sequence[Document]) -> None:
        self.documents = documents
        self._network, self._crf, self._device = learner.network, learner.crf, learner.device
        texts = [document.text for document in documents]
        self._job = job = TaggingJob(texts, learner.vocabulary, 2_048 if learner.device.is_cpu else 32_768)
        self._cache = learner.state_cache(job.encoded, job.read)
        self.tokens = int(job.read.lengths.sum())

    def f1(self, parallel: ParallelMap) -> float:
        (found,) = self._entities(parallel, [1.0])
        return score(zip((document.entities for document in self.documents), found, strict=True)).f1

    def calibrate(self) -> float:
        """Scales all the CRF's scores so that an entity's probability is its chance of being right.

        One factor for emissions and transitions alike leaves the likeliest tags as they were.
        """
        with self._device.threads() as parallel:
            losses = [self._log_loss(found) for found in self._entities(parallel, _SHARPNESSES.tolist())]
        best = float(_SHARPNESSES[np.argmin(losses + _PULL_TO_ONE * np.log(_SHARPNESSES) ** 2)])
        with torch.no_grad():
            for weight in (*self._network.emit.parameters(), self._network.transitions):
                weight.mul_(best)
        return best

    def _entities(self, parallel: ParallelMap, sharpnesses: list[float]) -> list[list[list[Entity]]]:
        transitions = transitions_of(self._network)
        outputs = run_network(self._network, self._job, self._device, parallel, self._cache)
        emissions = self._job.stitch(outputs, len(transitions) - 1)
        return [self._job.decode(factor * emissions, self._crf, factor * transitions) for factor in sharpnesses]

    def _log_loss(self, found: list[list[Entity]]) -> float:
        loss = 0.0
        for document, entities in zip(self.documents, found, strict=True):
            gold = {(entity.start, entity.end, entity.label) for entity in document.entities}
            for entity in entities:
                chance = entity.score or 0.0
                loss -= math.log(max(1e-6, chance if (entity.start, entity.end, entity.label) in gold else 1 - chance))
        return loss
