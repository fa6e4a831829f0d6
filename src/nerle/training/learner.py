"""A tagger in training, with what is needed to run it on text."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nerle.document.tags import TagSet
from nerle.network.tagger import Tagger
from nerle.runtime.batching import EncodedText
from nerle.runtime.crf import Crf
from nerle.text.sentences import Runs
from nerle.text.vocabulary import Vocabulary
from nerle.training.device import Device
from nerle.training.state_cache import StateCache


@dataclass(frozen=True)
class Learner:
    network: Tagger
    vocabulary: Vocabulary
    tag_set: TagSet
    device: Device
    cache_folder: Path
    shares_cache: bool = False

    @cached_property
    def crf(self) -> Crf:
        return Crf(self.tag_set)

    def state_cache(self, text: EncodedText, pieces: Runs) -> StateCache | None:
        if self.network.states is None:
            return None
        return StateCache(self.network.states, text, pieces, self.device, self.cache_folder, shared=self.shares_cache)
