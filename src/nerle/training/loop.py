"""The one training loop, for every network, on a CPU or CUDA, in one process or many."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from nerle.console import as_time, progress_bar, say
from nerle.errors import NerleError
from nerle.network.dropout import seed_this_thread
from nerle.recipes.settings import Schedule
from nerle.training.checkpoint import Checkpoint, Measurement, Position
from nerle.training.clock import Clock
from nerle.training.device import Device, ParallelMap
from nerle.training.optimiser import Optimiser, rate_factor
from nerle.training.team import team
from nerle.training.workspace import Workspace

# How far the clock may run ahead of a fixed number of epochs before it takes over the schedule.
_SLACK = 0.1


@dataclass(frozen=True)
class Step:
    tokens: int
    #: Each gives its share of the step's mean loss.
    shards: Sequence[Callable[[], Tensor]]


class Task(Protocol):
    title: str
    score_name: str
    higher_is_better: bool
    device: Device
    epoch_tokens: int
    validation_tokens: int
    #: Used where the recipe names no number of epochs and there is no time limit.
    usual_epochs: float

    @property
    def network(self) -> nn.Module: ...

    def steps(self, epoch: int) -> Iterator[Step]:
        """The same steps whenever it is asked, and cheap until their shards are called."""

    def validate(self, parallel: ParallelMap) -> float: ...


def fit(task: Task, schedule: Schedule, workspace: Workspace, clock: Clock, seed: int) -> Position:
    """Trains `task.network`, or goes on training it, and leaves it with its best weights."""
    task.network.to(task.device.where)
    path = workspace.path / f"{task.title.replace(' ', '-').lower()}.safetensors"
    with task.device.threads() as parallel, progress_bar(task.title) as show:
        checkpoint = Checkpoint(path, Optimiser(task.network, schedule, task.device, parallel))
        if path.exists():
            checkpoint.restore()
        team().copy_from_leader(task.network.parameters())
        _Loop(task, schedule, workspace, clock, seed, checkpoint, parallel).run(show)
    checkpoint.set_weights(checkpoint.best_weights)
    task.network.eval()
    return checkpoint.position


@dataclass
class _Loop:
    task: Task
    schedule: Schedule
    workspace: Workspace
    clock: Clock
    seed: int
    checkpoint: Checkpoint
    parallel: ParallelMap

    def __post_init__(self) -> None:
        self.position = self.checkpoint.position
        self.clock_decides = self.clock.is_limited and not self.schedule.epochs
        epochs = math.inf if self.clock_decides else self.schedule.epochs or self.task.usual_epochs
        self.planned_tokens = epochs * self.task.epoch_tokens
        self.began_at = (self.clock.elapsed, self.position.progress, self.position.tokens)
        self.validation_seconds: float | None = None
        self.next_save, self.next_report = self.clock.elapsed + 3, 0.0

    def run(self, show: Callable[[float], None]) -> None:
        position = self.position
        while not position.finished:
            for step in islice(self.task.steps(position.epoch), position.batch, None):
                self._train(step)
                show(position.progress)
                if position.progress >= 1 or self._is_validation_due():
                    self._validate()
                if team().leads and (position.finished or self.clock.elapsed > self.next_save):
                    self._save()
                if position.finished:
                    return
            position.epoch, position.batch = position.epoch + 1, 0

    def _train(self, step: Step) -> None:
        position, optimiser, device = self.position, self.checkpoint.optimiser, self.task.device
        weights = list(optimiser.parameters.values())
        seeds = np.random.SeedSequence([self.seed, position.epoch, position.batch]).generate_state(len(step.shards))

        def differentiate(number: int) -> tuple[Tensor, Sequence[Tensor | None]]:
            seed_this_thread(int(seeds[number]), device.where)
            with torch.enable_grad():
                with device.autocast():
                    loss = step.shards[number]()
                return loss.detach(), torch.autograd.grad(loss * device.loss_scale, weights, allow_unused=True)

        if not self.task.network.training:
            self.task.network.train()
        results = list(self.parallel(differentiate, range(team().rank, len(step.shards), team().size)))
        loss = team().total(sum(float(loss) for loss, _ in results))
        if not math.isfinite(loss):
            raise NerleError(f"{self.task.title}: the loss is no longer finite. Set a lower learning_rate.")
        position.batch += 1
        position.tokens += step.tokens
        position.recent_tokens += step.tokens
        position.recent_loss += loss * step.tokens
        halfway = position.progress
        position.progress = team().agree(max(halfway, self._progress()))
        gradients = [gradient for _, gradient in results]
        optimiser.step(gradients, rate_factor(self.schedule, (halfway + position.progress) / 2, position.epoch))

    def _progress(self) -> float:
        """By tokens or by time, whichever is further on."""
        by_tokens = self.position.tokens / self.planned_tokens
        began, progress, tokens = self.began_at
        spent = self.clock.elapsed - began
        # Until one has been timed, take a validation to run at twice the speed of training.
        guess = (
            spent * self.task.validation_tokens / max(self.position.tokens - tokens, self.task.validation_tokens) / 2
        )
        available = self.clock.limit - began - (self.validation_seconds or guess)
        by_time = progress + (1 - progress) * spent / available if available > 0 else 1.0
        if not self.clock_decides and by_time < min(1.0, by_tokens + _SLACK):
            return min(1.0, by_tokens)  # a run that fits its time does not depend on the clock at all
        return min(1.0, max(by_tokens, by_time))

    def _is_validation_due(self) -> bool:
        """At the end of an epoch or within a very long one, unless that would cost too much."""
        recent, cost = self.position.recent_tokens, self.task.validation_tokens
        ends_epoch = self.position.tokens == (self.position.epoch + 1) * self.task.epoch_tokens
        return (ends_epoch and recent >= max(3 * cost, self.task.epoch_tokens)) or recent >= max(40 * cost, 3e6)

    def _validate(self) -> None:
        position, task = self.position, self.task
        began = self.clock.elapsed
        task.network.eval()
        score = team().agree(task.validate(self.parallel) if team().leads else 0.0)
        self.validation_seconds = self.clock.elapsed - began
        latest = Measurement(
            epoch=position.tokens / task.epoch_tokens,
            seconds=self.clock.elapsed,
            loss=position.recent_loss / max(1, position.recent_tokens),
            score=score,
        )
        position.history.append(latest)
        position.recent_loss, position.recent_tokens = 0.0, 0
        best = position.best_score
        if score >= best if task.higher_is_better else score <= best:
            self.checkpoint.keep_as_best()
        stale = len(position.history) - 1 - position.best
        out_of_patience = not self.clock_decides and 0 < self.schedule.patience <= stale
        position.finished = position.progress >= 1 or out_of_patience
        if position.finished or self.clock.elapsed >= self.next_report:
            self._report(latest, is_early=out_of_patience)

    def _report(self, latest: Measurement, *, is_early: bool) -> None:
        position, task = self.position, self.task
        self.next_report = self.clock.elapsed + 2
        began, progress, _ = self.began_at
        left = (self.clock.elapsed - began) * (1 - position.progress) / max(position.progress - progress, 1e-9)
        ending = "stopping early" if is_early else f"{as_time(left)} left"
        measured = f"epoch {latest.epoch:.2f}, loss {latest.loss:.3f}, {task.score_name} {latest.score:.2f}"
        say(f"{task.title}: {measured}, {ending}")

    def _save(self) -> None:
        began = self.clock.elapsed
        self.checkpoint.save()
        self.workspace.record_time()
        # Saving takes at most a hundredth of the run.
        self.next_save = self.clock.elapsed + max(3.0, 100 * (self.clock.elapsed - began))
