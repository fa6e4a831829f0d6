"""What the encoder learns from: sentences, with the language model's states and a teacher's, on disk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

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
from nerle.training.clock import Clock
from nerle.training.device import Device
from nerle.training.state_cache import quantised
from nerle.training.workspace import Workspace

#: Gives [place in the job's stream, width] states.
StateTeacher = Callable[[TaggingJob], Floats]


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


def store_examples(
    jobs: Sequence[Callable[[], TaggingJob]],
    states: FrozenStates,
    teacher: StateTeacher,
    device: Device,
    workspace: Workspace,
    clock: Clock,
) -> list[StoredBatch]:
    """As many of the jobs as there is time for, a file each. An interrupted run's files are used again."""
    ended, last_seconds = workspace.path / "examples.ended", 0.0
    with progress_bar("Reading the teacher") as show:
        for number, make_job in enumerate(jobs):
            # A job may be twice the size of the one before.
            if ended.exists() or (number and clock.left < 2 * last_seconds):
                break
            began = clock.elapsed
            if not (file := workspace.path / f"examples-{number:06}.safetensors").exists():
                job = make_job()
                arrays_of = partial(_arrays, job, states, teacher(job), device)
                with device.threads() as parallel:
                    parts = list(parallel(arrays_of, job.batches))
                named = {f"{batch}/{name}": array for batch, part in enumerate(parts) for name, array in part.items()}
                write_whole(file, safetensors.torch.save(named))
                workspace.record_time()
            last_seconds = clock.elapsed - began
            show((number + 1) / len(jobs))
    ended.touch()
    return [batch for file in sorted(workspace.path.glob("examples-*.safetensors")) for batch in _batches_in(file)]


def _batches_in(path: Path) -> list[StoredBatch]:
    with safe_open(path, "pt") as file:
        numbers = range(sum(name.endswith("/lengths") for name in file.keys()))  # noqa: SIM118 (not a dict)
        return [StoredBatch(path, number, int(file.get_tensor(f"{number}/lengths").sum())) for number in numbers]


def _arrays(job: TaggingJob, states: FrozenStates, wanted: Floats, device: Device, batch: Ints) -> dict[str, Tensor]:
    inputs = device.batch(job.inputs(batch))
    with torch.no_grad(), device.autocast():
        floats = {"states": states(inputs)[0], "wanted": torch.from_numpy(wanted[padded_places(job.read[batch])])}
    arrays = {name: ids.int() for name, ids in inputs._asdict().items()}
    for name, values in floats.items():
        arrays[name], arrays[f"{name}.scale"] = quantised(values)
    return {name: array.cpu().contiguous() for name, array in arrays.items()}
