"""All that the training loop needs to go on where it stopped, in one safetensors file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from pydantic import BaseModel
from torch import Tensor

from nerle.atomic import write_whole
from nerle.errors import NerleError
from nerle.training.optimiser import Optimiser


class Measurement(BaseModel):
    epoch: float
    seconds: float
    loss: float
    #: Dev F1, or held-out perplexity or error.
    score: float


class Position(BaseModel):
    epoch: int = 0
    #: Batches done in this epoch.
    batch: int = 0
    tokens: int = 0
    #: The share of the schedule done, from 0 to 1.
    progress: float = 0.0
    finished: bool = False
    history: list[Measurement] = []
    #: Index into `history`.
    best: int = 0
    # Since the last measurement:
    recent_tokens: int = 0
    recent_loss: float = 0.0

    @property
    def best_score(self) -> float:
        return self.history[self.best].score


@dataclass
class Checkpoint:
    path: Path
    optimiser: Optimiser
    position: Position = field(default_factory=Position)
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    def keep_as_best(self) -> None:
        self.position.best = len(self.position.history) - 1
        self.best_weights = {name: weight.detach().clone() for name, weight in self.optimiser.parameters.items()}

    @torch.no_grad()
    def set_weights(self, weights: dict[str, Tensor]) -> None:
        for name, weight in self.optimiser.parameters.items():
            weight.copy_(weights[name])

    def save(self) -> None:
        parts: dict[str, Mapping[str, Tensor]] = {
            "now": self.optimiser.parameters,
            "best": self.best_weights,
            "adam": self.optimiser.moments(),
        }
        # Copies, because cuDNN keeps an LSTM's weights as views of one buffer.
        tensors = {
            f"{part}:{name}": tensor.detach().to("cpu", copy=True)
            for part, named in parts.items()
            for name, tensor in named.items()
        }
        write_whole(self.path, safetensors.torch.save(tensors, {"position": self.position.model_dump_json()}))

    def restore(self) -> None:
        parts: dict[str, dict[str, Tensor]] = {"now": {}, "best": {}, "adam": {}}
        try:
            with safetensors.safe_open(self.path, "pt") as file:
                self.position = Position.model_validate_json(file.metadata()["position"])
                for key in file.keys():  # noqa: SIM118 (not a dict)
                    part, _, name = key.partition(":")
                    parts[part][name] = file.get_tensor(key).clone()
            self.set_weights(parts["now"])
        except (safetensors.SafetensorError, ValueError, KeyError) as error:
            raise NerleError(f"{self.path} is damaged ({error}). Delete it to start that stage again.") from None
        self.best_weights = parts["best"]
        self.optimiser.restore(parts["adam"])
