"""Weights as safetensors. Large matrices may be stored as int8, or less, and are float32 again when read."""

from collections.abc import Mapping

import numpy as np
import safetensors.numpy

from nerle.arrays import Floats

_SCALE = ".scale"
_SMALLEST_QUANTISED = 16_384
# The mined words' vectors are many, frozen and rough, so two numbers share a byte.
_IN_FOUR_BITS = ("vectors.phrases", "tokens.phrases.weight")


def pack_weights(weights: Mapping[str, Floats], *, int8: bool, also_four_bits: tuple[str, ...] = ()) -> bytes:
    stored: dict[str, np.ndarray] = {}
    for name, array in weights.items():
        if int8 and array.ndim == 2 and array.size >= _SMALLEST_QUANTISED:
            top = 7 if name.endswith(_IN_FOUR_BITS + also_four_bits) and array.shape[1] % 2 == 0 else 127
            scale = np.maximum(np.abs(array).max(axis=1, keepdims=True) / top, 1e-6).astype(np.float16)
            steps = np.clip(np.rint(array / scale), -top, top).astype(np.int8, order="C")
            stored[name] = steps if top == 127 else (steps[:, ::2] << 4 | steps[:, 1::2] & 15).view(np.uint8)
            stored[name + _SCALE] = scale
        else:
            stored[name] = np.array(array, np.float32, order="C")
    return safetensors.numpy.save(stored)


def unpack_weights(content: bytes) -> dict[str, Floats]:
    stored = safetensors.numpy.load(content)
    return {
        name: _steps(array) * stored[name + _SCALE].astype(np.float32) if name + _SCALE in stored else array
        for name, array in stored.items()
        if not name.endswith(_SCALE)
    }


def _steps(array: np.ndarray) -> np.ndarray:
    if array.dtype == np.int8:
        return array
    pairs = array.view(np.int8)
    return np.stack([pairs >> 4, pairs << 4 >> 4], -1).reshape(len(array), -1)
