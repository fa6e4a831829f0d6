"""A Hugging Face token-classification model as a teacher."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy.special import softmax
from transformers import AutoModelForTokenClassification

from nerle.arrays import Floats
from nerle.document import Entity
from nerle.document.tags import OUTSIDE, TagSet, parse_tag
from nerle.errors import NerleError
from nerle.runtime.crf import Crf
from nerle.runtime.tagging import TaggingJob
from nerle.text.tokens import chunked
from nerle.text.vocabulary import Vocabulary
from nerle.training.device import Device
from nerle.training.teachers import as_bioes, with_outside
from nerle.training.transformer import Transformer, loading


class HuggingFaceTeacher:
    def __init__(self, name: str, device: Device) -> None:
        with loading(name):
            model, loaded = AutoModelForTokenClassification.from_pretrained(
                name, trust_remote_code=False, output_loading_info=True
            )
        if loaded["missing_keys"]:
            raise NerleError(f"{name} has not been trained for token classification. Give a model that has.")
        self._transformer = Transformer(name, model, device)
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
        chances = np.zeros((len(job.tokens.stream), len(self.labels), 2), np.float32)
        for logits, places, subwords, _ in self._transformer.read(job):
            taken = np.tensordot(softmax(logits[subwords], -1), self._fold, 1)
            shares_subword = np.diff(subwords, prepend=-1) == 0
            taken[shares_subword] = taken[shares_subword].sum(-1, keepdims=True) * [0, 1]
            chances[places] = taken
        return as_bioes(chances[..., 0], chances[..., 1])


def _parsed(tag: str) -> tuple[str, str]:
    try:
        return parse_tag(tag)
    except ValueError:  # a bare label, as in the IO scheme
        return "I", tag
