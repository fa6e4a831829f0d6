"""What the training loop needs to train a tagger, whatever it learns from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from nerle.network.tagger import Tagger
from nerle.training.dev_set import DevSet
from nerle.training.device import Device, ParallelMap
from nerle.training.learner import Learner
from nerle.training.loop import Step


class Lessons(Protocol):
    #: In one epoch.
    tokens: int
    usual_epochs: float

    def steps(self, epoch: int) -> Iterator[Step]: ...


@dataclass
class TaggerTask:
    learner: Learner
    lessons: Lessons
    dev: DevSet
    title: str = "Tagger"
    score_name: str = "dev F1"
    higher_is_better: bool = True

    def __post_init__(self) -> None:
        self.network: Tagger = self.learner.network
        self.device: Device = self.learner.device
        self.epoch_tokens, self.usual_epochs = self.lessons.tokens, self.lessons.usual_epochs
        self.validation_tokens = self.dev.tokens

    def steps(self, epoch: int) -> Iterator[Step]:
        return self.lessons.steps(epoch)

    def validate(self, parallel: ParallelMap) -> float:
        return 100 * self.dev.f1(parallel)
