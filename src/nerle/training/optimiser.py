"""Adam with a recipe's rates, sparse for large tables."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from nerle.network.embeddings import Table
from nerle.network.fusion import Fusion
from nerle.recipes.settings import Schedule

_WARM_UP = 0.03


def rate_factor(schedule: Schedule, progress: float, epoch: int) -> float:
    """The learning rate now, as a share of the recipe's."""
    if schedule.decay == "exponential":
        return schedule.decay_rate**epoch
    if schedule.decay == "inverse":
        return 1 / (1 + schedule.decay_rate * epoch)
    return max(0.01, min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP)))


class Optimiser:
    def __init__(self, network: nn.Module, schedule: Schedule) -> None:
        self.parameters = {
            name: weight for name, weight in network.named_parameters() if weight.requires_grad
        }
        self._clip = schedule.clip
        tables = {module.weight: module for module in network.modules() if isinstance(module, Table)}
        # A wide, normalised input moves its projection's output much further at the same rate.
        fusions = (module for module in network.modules() if isinstance(module, Fusion))
        projections = {weight for fusion in fusions for weight in fusion.project.parameters()}

        groups: dict[tuple[bool, float, float], list[Tensor]] = {}
        for weight in self.parameters.values():
            if weight in tables:
                kind = (tables[weight].sparse, schedule.table_rate, 0.0)
            else:
                share = schedule.projection_rate if weight in projections else 1.0
                kind = (False, share, schedule.weight_decay if weight.ndim > 1 else 0.0)
            groups.setdefault(kind, []).append(weight)
        dense, sparse = (
            [
                {"params": weights, "peak": share * schedule.learning_rate, "weight_decay": decay}
                for (is_sparse, share, decay), weights in groups.items()
                if is_sparse == wanted
            ]
            for wanted in (False, True)
        )
        betas = (0.9, schedule.beta2)
        self._optimisers: list[torch.optim.Optimizer] = [torch.optim.AdamW(dense, betas=betas, fused=True)]
        if sparse:
            self._optimisers.append(torch.optim.SparseAdam(sparse, betas=betas))

    def step(self, gradients: Sequence[Sequence[Tensor | None]], factor: float) -> None:
        """`gradients` has one entry for each shard of the batch; they are summed in that order."""
        dense = []
        for weight, shares in zip(self.parameters.values(), zip(*gradients, strict=True), strict=True):
            given = [share for share in shares if share is not None]
            weight.grad = sum(given[1:], given[0]) if given else None
            if weight.grad is not None and not weight.grad.is_sparse:
                weight.grad = weight.grad.contiguous()
                dense.append(weight)
        if self._clip:
            nn.utils.clip_grad_norm_(dense, self._clip, foreach=True)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = factor * group["peak"]
            optimiser.step()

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
            states[int(number)]["state"].setdefault(int(index), {})[name] = (
                value if value.ndim else value.item()
            )
        for optimiser, state in zip(self._optimisers, states, strict=True):
            optimiser.load_state_dict(state)
