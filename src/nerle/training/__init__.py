"""Pretraining, training and export. Needs the `train` extra."""

from nerle.errors import require_extra

require_extra("train", "torch", "onnx", "onnxscript", "matplotlib", "scipy")
