"""A Hugging Face model, read at nerle's tokens."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers

from nerle.arrays import Floats, Ints, ranges
from nerle.errors import NerleError
from nerle.runtime.batching import plan_batches
from nerle.runtime.tagging import TaggingJob
from nerle.training.device import Device

_MOST_SUBWORDS, _OVERLAP = 512, 32


class Window(NamedTuple):
    """One stretch of subwords, and the tokens that start in it."""

    #: [subword, ...]: the model's first output.
    outputs: Floats
    #: The tokens' places in the stream, then each one's first subword and the one after its last.
    places: Ints
    firsts: Ints
    stops: Ints


@contextmanager
def loading(name: str) -> Iterator[None]:
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity(logging.ERROR)  # it would list every weight that is left unused
    try:
        yield
    except (OSError, ValueError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        raise NerleError(f"{name} is neither a folder nor a Hugging Face model that loads ({cause}).") from None
    finally:
        transformers.logging.set_verbosity(verbosity)


class Transformer:
    def __init__(self, name: str, model: Any, device: Device) -> None:
        with loading(name):
            self._tokeniser: Any = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if self._tokeniser.pad_token is None or model.config.is_encoder_decoder:
            raise NerleError(f"{name} is made for writing text. Give a model that reads it, such as a BERT.")
        if not self._tokeniser.is_fast:
            raise NerleError(f"{name}'s tokeniser cannot say where its subwords lie. Give a model with a fast one.")
        # RoBERTa keeps two of its positions for padding.
        positions = getattr(model.config, "max_position_embeddings", _MOST_SUBWORDS) - 2
        self._longest = min(self._tokeniser.model_max_length, positions, _MOST_SUBWORDS)
        self._model, self._device = model.to(device.where).eval(), device

    def read(self, job: TaggingJob) -> Iterator[Window]:
        tokens, joined, pieces = job.tokens, "\n".join(job.texts), job.read
        origins, ends = tokens.starts[pieces.starts], tokens.ends[pieces.starts + pieces.lengths - 1]
        texts = [
            joined[start:end].encode("utf-8", "replace").decode() for start, end in zip(origins, ends, strict=True)
        ]
        for piece, offsets, outputs in self._run(texts):
            places = ranges(job.kept.starts[piece : piece + 1], job.kept.lengths[piece : piece + 1])
            starts, stops = tokens.starts[places] - origins[piece], tokens.ends[places] - origins[piece]
            firsts = np.searchsorted(offsets[:, 1], starts, side="right").clip(max=len(offsets) - 1)
            held = (offsets[firsts, 0] <= starts) & (starts < offsets[firsts, 1])
            yield Window(outputs, places[held], firsts[held], np.searchsorted(offsets[:, 0], stops[held]))

    def _run(self, texts: list[str]) -> Iterator[tuple[int, Ints, Floats]]:
        """For each window: its text's number, and its subwords' offsets and outputs."""
        if not texts:
            return
        windows = self._tokeniser(
            texts,
            truncation=True,
            max_length=self._longest,
            stride=min(_OVERLAP, self._longest // 4),
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )

        def run(batch: Ints) -> Floats:
            rows = [{"input_ids": windows["input_ids"][window]} for window in batch]
            inputs = self._tokeniser.pad(rows, padding_side="right", return_tensors="pt").to(self._device.where)
            with torch.no_grad(), self._device.autocast():
                outputs: Floats = self._model(**inputs)[0].float().cpu().numpy()
            return outputs

        lengths = np.array([len(ids) for ids in windows["input_ids"]])
        batches = plan_batches(lengths, 1_536 if self._device.is_cpu else 32_768)
        with self._device.threads() as parallel:
            for batch, outputs in zip(batches, parallel(run, batches), strict=True):
                for window, row in zip(batch, outputs, strict=True):
                    offsets = np.array(windows["offset_mapping"][window])
                    if len(real := np.flatnonzero(offsets[:, 1] > offsets[:, 0])):
                        yield windows["overflow_to_sample_mapping"][window], offsets[real], row[real]


class TransformerStates:
    """One layer's states, each token's the mean of its subwords'."""

    def __init__(self, name: str, device: Device, layer: int) -> None:
        """With `layer` 0 it is two thirds of the way up, where a transformer knows most about names."""
        with loading(name):
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            if layer > (layers := getattr(config, "num_hidden_layers", 0)) or not layers:
                raise NerleError(
                    f"{name} has {layers} layers of text states. Check encoder.teacher_layer and the name."
                )
            config.num_hidden_layers = layer or round(2 * layers / 3)
            kind = torch.bfloat16 if device.bfloat16 else torch.float32
            model = transformers.AutoModel.from_pretrained(name, config=config, dtype=kind, trust_remote_code=False)
        self._transformer, self._width = Transformer(name, model, device), config.hidden_size

    def __call__(self, job: TaggingJob) -> Floats:
        """[place in the stream, width]"""
        states = np.zeros((len(job.tokens.stream), self._width), np.float32)
        for outputs, places, firsts, stops in self._transformer.read(job):
            subwords = np.arange(len(outputs))
            is_part = (firsts[:, None] <= subwords) & (subwords < stops[:, None])
            states[places] = (is_part / is_part.sum(1, keepdims=True)).astype(np.float32) @ outputs
        return states
