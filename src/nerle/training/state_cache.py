"""The frozen language model's states, computed once for each token and kept as int8."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from nerle.arrays import Ints, ranges
from nerle.network.fusion import FrozenStates
from nerle.runtime.batching import EncodedText, padded_places, unpadded_rows
from nerle.text.sentences import Runs
from nerle.training.device import Device

_LARGEST_IN_MEMORY = 2**31


class StateCache:
    """States are computed when first asked for, so a short run never waits for text it will not reach.

    They are always computed in the same `groups` of pieces, so that rounding does not depend on
    the order of asking, and a resumed run repeats an unbroken one.
    """

    def __init__(
        self,
        states: FrozenStates,
        text: EncodedText,
        pieces: Runs,
        groups: Sequence[Ints],
        device: Device,
        folder: Path,
    ) -> None:
        self._states, self._text, self._pieces, self._groups, self._device = (states, text, pieces, groups, device)
        self._rows = Runs(np.cumsum(pieces.lengths) - pieces.lengths, pieces.lengths)
        self._group_of = np.empty(len(pieces), np.int64)
        for number, group in enumerate(groups):
            self._group_of[group] = number
        self._is_computed = np.zeros(len(groups), np.bool_)
        shape = (states.layers, int(pieces.lengths.sum()), states.width)
        self._values = _allocate(shape, device, folder)
        self._type = torch.bfloat16 if device.bfloat16 else torch.float32
        self._scales = torch.empty((*shape[:2], 1), dtype=self._type, device=device.where)

    def __getitem__(self, pieces: Ints) -> Tensor:
        """[layer, time, piece, width]"""
        groups = np.unique(self._group_of[pieces])
        for group in groups[~self._is_computed[groups]]:
            self._compute(self._groups[group])
            self._is_computed[group] = True
        rows = self._device.tensor(padded_places(self._rows[pieces]))
        values, scales = (table.index_select(1, rows.flatten()) for table in (self._values, self._scales))
        states: Tensor = values.to(self._type).mul_(scales).unflatten(1, rows.shape)
        return states

    @torch.no_grad()
    def _compute(self, group: Ints) -> None:
        pieces, tensor = self._pieces[group], self._device.tensor
        states = self._states(self._device.batch(self._text.inputs(pieces)))
        unpadded = states.flatten(1, 2).index_select(1, tensor(unpadded_rows(pieces.lengths))).float()
        scales = (unpadded.abs().amax(-1, keepdim=True).clamp(min=1e-6) / 126).to(self._type)
        rows = tensor(ranges(self._rows.starts[group], pieces.lengths))
        self._values.index_copy_(1, rows, unpadded.div_(scales).round_().to(torch.int8))
        self._scales.index_copy_(1, rows, scales)


def _allocate(shape: tuple[int, int, int], device: Device, folder: Path) -> Tensor:
    size = int(np.prod(shape))
    if not device.is_cpu or size <= _LARGEST_IN_MEMORY:
        return torch.empty(shape, dtype=torch.int8, device=device.where)
    with tempfile.TemporaryFile(dir=folder) as file:
        if hasattr(os, "posix_fallocate"):  # so that a full disk is an error now, not a crash later
            os.posix_fallocate(file.fileno(), 0, size)
        return torch.from_numpy(np.memmap(file, np.int8, "w+", shape=shape))
