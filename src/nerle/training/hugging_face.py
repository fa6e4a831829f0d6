"""A Hugging Face token-classification model as a teacher."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from nerle.arrays import Floats, ranges
from nerle.document import Entity
from nerle.document.tags import OUTSIDE, TagSet, parse_tag
from nerle.errors import NerleError
from nerle.runtime.batching import plan_batches
from nerle.runtime.crf import Crf
from nerle.runtime.tagging import TaggingJob
from nerle.text.tokens import chunked
from nerle.text.vocabulary import Vocabulary
from nerle.training.device import Device
from nerle.training.teachers import as_bioes, with_outside

_MOST_SUBWORDS, _OVERLAP = 512, 32


class HuggingFaceTeacher:
    def __init__(self, name: str, device: Device) -> None:
        try:
            self._tokeniser: Any = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            model, loading = AutoModelForTokenClassification.from_pretrained(
                name, trust_remote_code=False, output_loading_info=True
            )
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise NerleError(f"{name} is neither a folder nor a Hugging Face model that loads ({cause}).") from None
        if loading["missing_keys"]:
            raise NerleError(f"{name} has not been trained for token classification. Give a model that has.")
        self._model, self._device = model.to(device.where).eval(), device
        tags = [_parsed(model.config.id2label[number]) for number in range(model.config.num_labels)]
        self.name = name
        self.labels: Sequence[str] = sorted({label for prefix, label in tags if prefix != OUTSIDE})
        self.identity: object = (name, tags)
        self.stored_bytes: int = sum(weight.nbytes for weight in model.parameters())
        # Sums the model's classes into each label's B and I.
        self._fold = np.zeros((len(tags), len(self.labels), 2), np.float32)
        for number, (prefix, label) in enumerate(tags):
            if prefix != OUTSIDE:
                self._fold[number, self.labels.index(label), int(prefix in "IE")] = 1

    def marginals(self, texts: Sequence[str]) -> Floats:
        return self._marginals(TaggingJob(texts, Vocabulary(fold_case=False), 1))

    def pipe(self, texts: Iterable[str]) -> Iterator[list[Entity]]:
        crf, tags = Crf(TagSet(self.labels, "BIOES")), 4 * len(self.labels) + 1
        for chunk in chunked(texts, 65_536, 65_536):
            job = TaggingJob(chunk, Vocabulary(fold_case=False), 1)
            emissions = np.log(with_outside(self._marginals(job)).clip(1e-9)).astype(np.float32)
            yield from job.decode(emissions, crf, np.zeros((tags + 1, tags + 1), np.float32))

    def _marginals(self, job: TaggingJob) -> Floats:
        """Each of nerle's tokens takes the prediction of the subword that holds its first character."""
        tokens, joined, pieces = job.tokens, "\n".join(job.texts), job.read
        chances = np.zeros((len(tokens.stream), len(self.labels), 2), np.float32)
        origins, ends = tokens.starts[pieces.starts], tokens.ends[pieces.starts + pieces.lengths - 1]
        texts = [
            joined[start:end].encode("utf-8", "replace").decode() for start, end in zip(origins, ends, strict=True)
        ]
        for piece, offsets, predicted in self._predict(texts):
            places = ranges(job.kept.starts[piece : piece + 1], job.kept.lengths[piece : piece + 1])
            starts = tokens.starts[places] - origins[piece]
            subwords = np.searchsorted(offsets[:, 1], starts, side="right").clip(max=len(offsets) - 1)
            held = (offsets[subwords, 0] <= starts) & (starts < offsets[subwords, 1])
            taken = np.tensordot(predicted[subwords], self._fold, 1)
            shares_subword = np.diff(subwords, prepend=-1) == 0
            taken[shares_subword] = taken[shares_subword].sum(-1, keepdims=True) * [0, 1]
            chances[places[held]] = taken[held]
        return as_bioes(chances[..., 0], chances[..., 1])

    def _predict(self, texts: list[str]) -> Iterator[tuple[int, np.ndarray, Floats]]:
        """For each window of subwords: its text's number, and the subwords' offsets and class probabilities."""
        if not texts:
            return
        longest = min(self._tokeniser.model_max_length, _MOST_SUBWORDS)
        windows = self._tokeniser(
            texts,
            truncation=True,
            max_length=longest,
            stride=min(_OVERLAP, longest // 4),
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        lengths = np.array([len(ids) for ids in windows["input_ids"]])
        for batch in plan_batches(lengths, 2_048 if self._device.is_cpu else 32_768):
            rows = [{"input_ids": windows["input_ids"][window]} for window in batch]
            inputs = self._tokeniser.pad(rows, padding_side="right", return_tensors="pt").to(self._device.where)
            with torch.no_grad(), self._device.autocast():
                predicted = self._model(**inputs).logits.float().softmax(-1).cpu().numpy()
            for window, row in zip(batch, predicted, strict=True):
                offsets = np.array(windows["offset_mapping"][window])
                if len(real := np.flatnonzero(offsets[:, 1] > offsets[:, 0])):
                    yield windows["overflow_to_sample_mapping"][window], offsets[real], row[real]


def _parsed(tag: str) -> tuple[str, str]:
    try:
        return parse_tag(tag)
    except ValueError:  # a bare label, as in the IO scheme
        return "I", tag
