"""ONNX Runtime, as tagging uses it."""

import os

from nerle.arrays import Floats

# Its builds report to Microsoft unless they are told not to before they start.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime


def open_session(graph: bytes, weights: dict[str, Floats]) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # An LSTM's steps are too small to share between cores; whole batches run side by side instead.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # The graph names its weights and holds none, so one file serves tagging and further training.
    names = [name for name in weights if name != "transitions"]
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(weights[name]) for name in names]
    options.add_external_initializers(names, values)
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
