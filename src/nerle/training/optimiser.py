"""Adam with a recipe's rates: sparse for large tables and, on request, Muon for the hidden matrices."""

import math
from collections import defaultdict
from collections.abc import Sequence
from operator import methodcaller

import torch
from torch import Tensor, nn

from nerle.network.embeddings import PhraseVectors, Table
from nerle.network.fusion import Fusion
from nerle.recipes.settings import Schedule
from nerle.training.device import Device, ParallelMap
from nerle.training.team import team

_WARM_UP = 0.03
_HIDDEN_MATRICES = {"cell", "project", "expand", "contract"}


def rate_factor(schedule: Schedule, progress: float, epoch: int) -> float:
    """The learning rate now, as a share of the recipe's."""
    if schedule.decay == "exponential":
        return schedule.decay_rate**epoch
    if schedule.decay == "inverse":
        return 1 / (1 + schedule.decay_rate * epoch)
    return max(0.01, min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP)))


class Optimiser:
    def __init__(self, network: nn.Module, schedule: Schedule, device: Device, parallel: ParallelMap) -> None:
        self.parameters = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
        self._clip, self._parallel = schedule.clip * device.loss_scale or math.inf, parallel
        tables = {module.weight: module for module in network.modules() if isinstance(module, Table | PhraseVectors)}
        sparse = {weight for weight, table in tables.items() if table.sparse}
        self._dense: list[Tensor] = [weight for weight in self.parameters.values() if weight not in sparse]
        self._sparse: list[Tensor] = [weight for weight in self.parameters.values() if weight in sparse]
        # A wide, normalised input moves its projection's output much further at the same rate.
        fusions = (module for module in network.modules() if isinstance(module, Fusion))
        shares = {weight: schedule.projection_rate for fusion in fusions for weight in fusion.project.parameters()}
        shares |= dict.fromkeys(tables, schedule.table_rate)
        # Muon works in bfloat16, which is too slow where it is emulated.
        muon = schedule.optimiser == "muon" and device.bfloat16

        betas = (0.9, schedule.beta2)
        self._optimisers: list[torch.optim.Optimizer] = []
        dense: dict[tuple[float, float], list[Tensor]] = defaultdict(list)
        for name, weight in self.parameters.items():
            rate = shares.get(weight, 1.0) * schedule.learning_rate
            decay = schedule.weight_decay if weight.ndim > 1 and weight not in tables else 0.0
            if weight in sparse:
                self._optimisers.append(torch.optim.SparseAdam([{"params": [weight], "peak": rate}], betas=betas))
            elif muon and weight.ndim == 2 and _HIDDEN_MATRICES.intersection(name.split(".")):
                group = {"params": [weight], "peak": rate, "weight_decay": decay}
                self._optimisers.append(torch.optim.Muon([group], momentum=0.9, adjust_lr_fn="match_rms_adamw"))
            else:
                dense[rate, decay].append(weight)
        groups = [{"params": weights, "peak": rate, "weight_decay": decay} for (rate, decay), weights in dense.items()]
        self._optimisers.append(torch.optim.AdamW(groups, betas=betas, fused=True))

    def step(self, gradients: Sequence[Sequence[Tensor | None]], factor: float) -> None:
        """`gradients` has one entry for each of this process's shards; they are summed in that order."""
        for weight, *shares in zip(self.parameters.values(), *gradients, strict=True):
            given = [share for share in shares if share is not None]
            weight.grad = sum(given[1:], given[0]) if given else None
            if weight.grad is not None and not weight.grad.is_sparse:
                weight.grad = weight.grad.contiguous()
        team().sum_gradients(self._dense, self._sparse)
        if not nn.utils.clip_grad_norm_(self._dense, self._clip, foreach=True).isfinite():
            return  # float16 overflowed; the next batch is unlikely to
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = factor * group["peak"]
        list(self._parallel(methodcaller("step"), self._optimisers))

    def moments(self) -> dict[str, Tensor]:
        return {
            f"{number}/{index}/{name}": torch.as_tensor(value)
            for number, optimiser in enumerate(self._optimisers)
            for index, state in optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }

    def restore(self, moments: dict[str, Tensor]) -> None:
        states = [optimiser.state_dict() for optimiser in self._optimisers]
        for key, value in moments.items():
            number, index, name = key.split("/")
            states[int(number)]["state"].setdefault(int(index), {})[name] = value if value.ndim else value.item()
        for optimiser, state in zip(self._optimisers, states, strict=True):
            optimiser.load_state_dict(state)
