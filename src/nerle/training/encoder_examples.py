"""What the encoder learns from: chosen sentences, with the language model's states and a teacher's, on disk."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from safetensors import safe_open
from torch import Tensor

from nerle.arrays import Floats, Ints
from nerle.atomic import write_whole
from nerle.console import progress_bar
from nerle.network.batch import Batch
from nerle.network.fusion import FrozenStates
from nerle.runtime.batching import padded_places
from nerle.runtime.tagging import TaggingJob
from nerle.text.tokens import chunked
from nerle.text.vocabulary import UNKNOWN, Vocabulary
from nerle.training.clock import Clock
from nerle.training.device import Device
from nerle.training.state_cache import quantised
from nerle.training.workspace import Workspace

#: Gives [place in the job's stream, width] states.
StateTeacher = Callable[[TaggingJob], Floats]

_GROUP_CHARACTERS = 65_536
# The sentences are chosen from at most this many times as many.
_WIDEST_CHOICE = 10
_RARITY_POWER = 3


class Example(NamedTuple):
    batch: Batch
    #: [time, piece, width] each
    states: Tensor
    wanted: Tensor


@dataclass(frozen=True)
class StoredBatch:
    file: Path
    number: int
    tokens: int

    def load(self, device: Device) -> Example:
        with safe_open(self.file, "pt") as file:

            def read(name: str) -> Tensor:
                stored: Tensor = file.get_tensor(f"{self.number}/{name}")
                return stored.to(device.where)

            states, wanted = (device.floats(read(name)) * read(f"{name}.scale") for name in ("states", "wanted"))
            return Example(Batch(*(read(name).long() for name in Batch._fields)), states, wanted)


def choose_sentences(
    texts: Iterable[str], vocabulary: Vocabulary, share: float, generator: np.random.Generator
) -> Iterator[list[str]]:
    """About `share` of the text, a group at a time. Sentences with rare words are likelier: names are such words."""
    stride = max(1, int(1 / share / _WIDEST_CHOICE))
    share = min(1.0, share * stride)
    size = int(_GROUP_CHARACTERS / share)
    for chunk in chunked(islice(texts, 0, None, stride), size, size):
        job = TaggingJob(chunk, vocabulary, 1)
        stream, words, pieces = job.tokens.stream, job.encoded.words, job.kept
        # Ids run from common to rare.
        ranks = np.where(words.keys == UNKNOWN, len(vocabulary.keys), words.keys)[stream]
        totals = np.cumsum(np.sqrt(np.maximum(ranks, vocabulary.phrases.longest(words.codes[stream])[0])))
        lasts = pieces.starts + pieces.lengths - 1
        rarity = (totals[lasts] - totals[pieces.starts - 1]) / pieces.lengths
        order = np.argsort(-_RARITY_POWER * np.log(rarity) - generator.gumbel(size=len(rarity)))
        before = np.cumsum(pieces.lengths[order]) - pieces.lengths[order]
        chosen = order[before < share * pieces.lengths.sum()]
        joined, starts, ends = "\n".join(chunk), job.tokens.starts[pieces.starts], job.tokens.ends[lasts]
        sentences = [joined[start:end] for start, end in zip(starts[chosen], ends[chosen], strict=True)]
        yield from chunked(sentences, 2 * _GROUP_CHARACTERS, 2 * _GROUP_CHARACTERS)


def store_examples(
    jobs: Iterable[TaggingJob],
    states: FrozenStates,
    teacher: StateTeacher,
    most_tokens: int,
    device: Device,
    workspace: Workspace,
    clock: Clock,
) -> list[StoredBatch]:
    """As many of the jobs as there is time for, a file each. An interrupted run's files are used again."""
    stored: list[StoredBatch] = []
    ended = workspace.path / "examples.ended"
    with progress_bar("Reading the teacher") as show:
        for number, job in enumerate(jobs):
            file = workspace.path / f"examples-{number}.safetensors"
            if not file.exists():
                if stored and (ended.exists() or clock.left < 0):
                    break
                arrays_of = partial(_arrays, job, states, teacher(job), device)
                with device.threads() as parallel:
                    parts = list(parallel(arrays_of, job.batches))
                named = {f"{batch}/{name}": array for batch, part in enumerate(parts) for name, array in part.items()}
                write_whole(file, safetensors.torch.save(named))
                workspace.record_time()
            sizes = (int(job.read.lengths[batch].sum()) for batch in job.batches)
            stored += [StoredBatch(file, batch, tokens) for batch, tokens in enumerate(sizes)]
            done = sum(batch.tokens for batch in stored) / most_tokens
            show(min(1.0, done))
            if done >= 1:
                break
    ended.touch()
    return stored


def _arrays(job: TaggingJob, states: FrozenStates, wanted: Floats, device: Device, batch: Ints) -> dict[str, Tensor]:
    inputs = device.batch(job.inputs(batch))
    with torch.no_grad(), device.autocast():
        floats = {"states": states(inputs)[0], "wanted": torch.from_numpy(wanted[padded_places(job.read[batch])])}
    arrays = {name: ids.int() for name, ids in inputs._asdict().items()}
    for name, values in floats.items():
        arrays[name], arrays[f"{name}.scale"] = quantised(values)
    return {name: array.cpu().contiguous() for name, array in arrays.items()}
