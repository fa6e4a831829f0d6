"""bert-base-chinese with an untrained head, which costs what a trained one does."""

import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from common import Peer, Spans, spans_of
from transformers import AutoModelForTokenClassification, AutoTokenizer, logging

MODEL = "google-bert/bert-base-chinese"
TAGS = ["O", *(f"{prefix}-{label}" for prefix in "BIES" for label in ("PER", "LOC", "ORG"))]
INPUTS = ["input_ids", "attention_mask"]
_BATCH = 16


def _in_int8(model: Any, folder: Path, cores: int) -> Any:
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    free = {name: {0: "text", 1: "token"} for name in (*INPUTS, "logits")}
    example = (torch.ones(2, 9, dtype=torch.int64), torch.ones(2, 9, dtype=torch.int64).tril(7))
    names = {"input_names": INPUTS, "output_names": ["logits"]}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model, example, folder / "float.onnx", dynamic_axes=free, dynamo=False, **names)
    quantize_dynamic(folder / "float.onnx", folder / "int8.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores
    return onnxruntime.InferenceSession(folder / "int8.onnx", options)


def tagger(job: dict[str, Any], folder: Path, *, int8: bool = False) -> Peer:
    logging.set_verbosity_error()
    torch.set_num_threads(job["cores"])
    tokeniser = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForTokenClassification.from_pretrained(MODEL, num_labels=len(TAGS)).eval()
    session = _in_int8(model, folder, job["cores"]) if int8 else None

    @torch.inference_mode()
    def tag(texts: list[str]) -> list[Spans]:
        found, ordered = [], sorted(texts, key=len)
        for first in range(0, len(ordered), _BATCH):
            batch = tokeniser(ordered[first : first + _BATCH], padding=True, truncation=True, return_tensors="pt")
            if session is None:
                scores = model(**batch).logits.numpy()
            else:
                scores = session.run(None, {name: batch[name].numpy() for name in INPUTS})[0]
            found += [spans_of([TAGS[tag] for tag in tags]) for tags in np.argmax(scores, -1).tolist()]
        return found

    engine = f"ONNX Runtime {version('onnxruntime')}, int8" if int8 else f"Transformers {version('transformers')}"
    return Peer(f"BERT in {engine}", tag, timed_texts=256)
