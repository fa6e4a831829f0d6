"""Teachers: whatever can give each token a probability for each BIOES tag."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from nerle.arrays import Floats
from nerle.document import Entity
from nerle.errors import NerleError, require_extra
from nerle.formats import StrPath
from nerle.runtime.crf import Crf
from nerle.runtime.folder import MANIFEST
from nerle.runtime.recogniser import Recogniser
from nerle.runtime.tagging import TaggingJob
from nerle.text.sentences import sentences_of
from nerle.training.device import Device
from nerle.training.scorer import run_network, transitions_of
from nerle.training.stored import StoredTagger

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class Teacher(Protocol):
    name: str
    #: In the order of the marginals' columns.
    labels: Sequence[str]
    #: Tells this teacher's weights from any other's.
    identity: object
    stored_bytes: int

    def marginals(self, texts: Sequence[str]) -> Floats:
        """[place in the texts' token stream, label, B/I/E/S]. What is left of 1 is O's."""

    def pipe(self, texts: Iterable[str]) -> Iterator[list[Entity]]: ...


class NerleTeacher:
    def __init__(self, name: StrPath, device: Device) -> None:
        self._stored = stored = StoredTagger.open(name)
        self.name, self.labels = str(name), stored.tag_set.labels
        self.identity: object = stored.folder.manifest.checksums
        self.stored_bytes = stored.folder.stored_bytes
        self._network = stored.network(stored.recipe, stored.vocabulary, stored.tag_set, stored.lexicon)
        self._network.to(device.where).eval()
        self._device, self._crf = device, Crf(stored.tag_set)

    def marginals(self, texts: Sequence[str]) -> Floats:
        job = TaggingJob(texts, self._stored.vocabulary, 2_048 if self._device.is_cpu else 65_536)
        transitions = transitions_of(self._network)
        with self._device.threads() as parallel:
            emissions = job.stitch(run_network(self._network, job, self._device, parallel), len(transitions) - 1)
        marginals = self._crf.expectations(emissions, sentences_of(job.tokens.stream), transitions).marginals
        by_label = marginals[:, 1:].reshape(len(marginals), len(self.labels), -1)
        return by_label if self._stored.tag_set.scheme == "BIOES" else as_bioes(by_label[..., 0], by_label[..., 1])

    def pipe(self, texts: Iterable[str]) -> Iterator[list[Entity]]:
        return self._exported.pipe(texts)

    @cached_property
    def _exported(self) -> Recogniser:
        return Recogniser(self._stored.folder)


def open_teachers(names: Sequence[StrPath], device: Device) -> list[Teacher]:
    """Each is a nerle model, a folder of a Hugging Face model, or its name on the Hub."""
    teachers: list[Teacher] = []
    for name in names:
        path = Path(name)
        is_on_hub = _HUB_NAME.fullmatch(str(name)) and not path.parent.exists()
        if is_on_hub or ((path / "config.json").exists() and not (path / MANIFEST).exists()):
            require_extra("hugging-face", "transformers")
            from nerle.training.hugging_face import HuggingFaceTeacher

            teachers.append(HuggingFaceTeacher(str(name), device))
        else:
            teachers.append(NerleTeacher(name, device))
    if not teachers:
        raise NerleError("No teacher was given. Name a model.")
    for teacher in teachers:
        if set(teacher.labels) != set(teachers[0].labels):
            raise NerleError(f"{teacher.name} and {teachers[0].name} have different labels. Give teachers that agree.")
    return teachers


def mean_marginals(teachers: Sequence[Teacher], labels: Sequence[str], texts: Sequence[str]) -> Floats:
    """[place, tag], in the order of `TagSet(labels, "BIOES")`."""
    each = (teacher.marginals(texts)[:, [teacher.labels.index(label) for label in labels]] for teacher in teachers)
    return with_outside(sum(each, np.zeros(1, np.float32)) / len(teachers))


def with_outside(by_label: Floats) -> Floats:
    tags = by_label.reshape(len(by_label), -1)
    return np.column_stack([np.maximum(0, 1 - tags.sum(1)), tags])


def as_bioes(begin: Floats, inside: Floats) -> Floats:
    """From [place, label] chances of B and I, with zeros between sentences. An I that continues nothing is a B."""
    within = begin + inside
    inside = np.minimum(inside, np.roll(within, 1, axis=0))
    begin = within - inside
    goes_on = np.roll(inside, -1, axis=0) / np.maximum(within, 1e-9)
    return np.stack([begin * goes_on, inside * goes_on, inside * (1 - goes_on), begin * (1 - goes_on)], axis=-1)
