"""Weights as safetensors. Large matrices may be stored as int8, and are float32 again when read."""

from collections.abc import Mapping

import numpy as np
import safetensors.numpy

from nerle.arrays import Floats

_SCALE = ".scale"
_SMALLEST_QUANTISED = 16_384


def pack_weights(weights: Mapping[str, Floats], *, int8: bool) -> bytes:
    stored: dict[str, np.ndarray] = {}
    for name, array in weights.items():
        if int8 and array.ndim == 2 and array.size >= _SMALLEST_QUANTISED:
            scale = np.maximum(np.abs(array).max(axis=1, keepdims=True) / 127, 1e-6).astype(np.float16)
            stored[name] = np.clip(np.rint(array / scale), -127, 127).astype(np.int8, order="C")
            stored[name + _SCALE] = scale
        else:
            stored[name] = np.array(array, np.float32, order="C")
    return safetensors.numpy.save(stored)


def unpack_weights(content: bytes) -> dict[str, Floats]:
    stored = safetensors.numpy.load(content)
    return {
        name: array * stored[name + _SCALE].astype(np.float32) if array.dtype == np.int8 else array
        for name, array in stored.items()
        if not name.endswith(_SCALE)
    }
