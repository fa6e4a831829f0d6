"""LSTMs over padded batches that never read the padding.

Packed sequences would do the same, but they miss the fused CPU kernels and are several times slower.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

ONNX_OPSET = 18


class _Reverse(torch.autograd.Function):
    """Applies a row order that is its own inverse, so the gradient needs no scatter."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, order: Tensor) -> Tensor:
        context.order = order
        return inputs.flatten(0, 1).index_select(0, order).view(inputs.shape)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _Reverse.forward(context, gradient, context.order), None


_reverse: Callable[[Tensor, Tensor], Tensor] = _Reverse.apply


class Lstm(nn.Module):
    """One layer in one direction: [time, piece, inputs] -> [time, piece, width]."""

    def __init__(self, *, inputs: int, width: int, backward: bool) -> None:
        super().__init__()
        self.cell = nn.LSTM(inputs, width)
        self.backward = backward

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        if torch.onnx.is_in_onnx_export():
            return self._as_onnx_operator(inputs, lengths)
        if not self.backward:
            outputs: Tensor = self.cell(inputs)[0]
            return outputs
        time, pieces, _ = inputs.shape
        steps = torch.arange(time, device=inputs.device)[:, None]
        mirrored = torch.where(steps < lengths, lengths - 1 - steps, steps)
        order = (mirrored * pieces + torch.arange(pieces, device=inputs.device)).flatten()
        return _reverse(self.cell(_reverse(inputs, order))[0], order)

    def _as_onnx_operator(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        width = self.cell.hidden_size
        # PyTorch orders the gates input, forget, cell, output; ONNX input, output, forget, cell.
        weights, recurrent, *biases = (
            torch.cat([part[:width], part[3 * width :], part[width : 3 * width]])[None]
            for part in self.cell.parameters()
        )
        outputs = torch.onnx.ops.symbolic(
            "LSTM",
            (inputs, weights, recurrent, torch.cat(biases, 1), lengths.int()),
            {"hidden_size": width, "direction": "reverse" if self.backward else "forward"},
            dtype=inputs.dtype,
            shape=(inputs.shape[0], 1, inputs.shape[1], width),
            version=ONNX_OPSET,
        )
        return outputs.squeeze(1)


class BiLstm(nn.Module):
    """[time, piece, inputs] -> [time, piece, 2 * width]."""

    def __init__(self, *, inputs: int, width: int) -> None:
        super().__init__()
        self.directions = nn.ModuleList(Lstm(inputs=inputs, width=width, backward=back) for back in (False, True))

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        return torch.cat([direction(inputs, lengths) for direction in self.directions], -1)
