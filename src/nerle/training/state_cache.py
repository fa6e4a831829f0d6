"""The frozen language model's states, computed once for each token and kept as int8."""

import hashlib
import math
import os
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from nerle.arrays import Ints, ranges
from nerle.network.fusion import FrozenStates
from nerle.runtime.batching import EncodedText, padded_places, plan_batches, unpadded_rows
from nerle.text.sentences import Runs
from nerle.training.device import Device
from nerle.training.team import team

_LARGEST_IN_MEMORY = 2**31


def quantised(states: Tensor) -> tuple[Tensor, Tensor]:
    """int8 values, and the bfloat16 scale of each token's."""
    scales = (states.abs().amax(-1, keepdim=True).float().clamp(min=1e-6) / 126).bfloat16()
    return (states.float() / scales).round_().to(torch.int8), scales


class StateCache:
    """States are computed when first asked for, so a short run never waits for text it will not reach.

    They are always computed in the same groups of pieces, so rounding does not depend on the order
    of asking. That lets a resumed run repeat an unbroken one, and lets runs fill one cache together:
    they do if `shared`, through files in `folder`. A cache too large for memory goes there too.
    """

    def __init__(
        self, states: FrozenStates, text: EncodedText, pieces: Runs, device: Device, folder: Path, *, shared: bool
    ) -> None:
        self._states, self._text, self._pieces, self._device = states, text, pieces, device
        self._rows = Runs(np.cumsum(pieces.lengths) - pieces.lengths, pieces.lengths)
        self._groups = plan_batches(pieces.lengths, 1_536 if device.is_cpu else 32_768)
        self._group_of = np.empty(len(pieces), np.int64)
        for number, group in enumerate(self._groups):
            self._group_of[group] = number

        shape = (states.layers, int(pieces.lengths.sum()), states.width)
        on_disk = device.is_cpu and (shared or math.prod(shape) > _LARGEST_IN_MEMORY)
        stem = folder / self._identity() if on_disk else None

        def allocate(name: str, shape: tuple[int, ...], kind: torch.dtype) -> Tensor:
            if stem is None:
                return torch.empty(shape, dtype=kind, device=device.where)
            return _mapped(stem.with_suffix(name), shape, kind)

        self._values = allocate(".values", shape, torch.int8)
        self._scales = allocate(".scales", (*shape[:2], 1), torch.bfloat16)
        flags = (len(self._groups),)
        # Flags that outlive a run could outlive the states themselves, if the machine lost power.
        done = allocate(".done", flags, torch.bool) if stem and shared else torch.zeros(flags, dtype=torch.bool)
        self._is_computed = done.numpy()

    def __getitem__(self, pieces: Ints) -> Tensor:
        """[layer, time, piece, width]"""
        for group in np.unique(self._group_of[pieces]):
            if not self._is_computed[group]:
                self._compute(self._groups[group])
                self._is_computed[group] = True
        rows = self._device.tensor(padded_places(self._rows[pieces]))
        values, scales = (table.index_select(1, rows.flatten()) for table in (self._values, self._scales))
        states: Tensor = self._device.floats(values).mul_(self._device.floats(scales)).unflatten(1, rows.shape)
        return states

    @torch.no_grad()
    def _compute(self, group: Ints) -> None:
        pieces, tensor = self._pieces[group], self._device.tensor
        states = self._states(self._device.batch(self._text.inputs(pieces)))
        values, scales = quantised(states.flatten(1, 2).index_select(1, tensor(unpadded_rows(pieces.lengths))))
        rows = tensor(ranges(self._rows.starts[group], pieces.lengths))
        self._values.index_copy_(1, rows, values)
        self._scales.index_copy_(1, rows, scales)

    def _identity(self) -> str:
        states, words = self._states, self._text.words
        settings = (states.layers, states.layer_norm, states.model.directions, self._device.bfloat16)
        digest = hashlib.sha256(repr(settings).encode())
        arrays = (self._text.stream, words.keys, words.shapes, words.affixes, self._pieces.lengths)
        for array in (*arrays, *(weight.numpy() for weight in states.state_dict().values())):
            digest.update(array.tobytes())
        return f"states-{digest.hexdigest()[:32]}-{team().rank}"


def _mapped(path: Path, shape: tuple[int, ...], kind: torch.dtype) -> Tensor:
    count = math.prod(shape)
    path.touch()
    with path.open("r+b") as file:
        if hasattr(os, "posix_fallocate"):  # so that a full disk is an error now, not a crash later
            os.posix_fallocate(file.fileno(), 0, count * kind.itemsize)
        file.truncate(count * kind.itemsize)
    return torch.from_numpy(np.memmap(path, np.uint8, "r+")).view(kind).view(shape)
