"""Running the PyTorch tagger on whole texts, as tagging does with the exported one."""

from collections.abc import Iterator

import torch
from torch import Tensor

from nerle.arrays import Floats, Ints
from nerle.network.tagger import Tagger
from nerle.runtime.tagging import TaggingJob
from nerle.training.device import Device, ParallelMap
from nerle.training.state_cache import StateCache


def run_network(
    network: Tagger, job: TaggingJob, device: Device, parallel: ParallelMap, cache: StateCache | None = None
) -> Iterator[Floats]:
    """Each of the job's batches' emissions."""

    def run(batch: Ints) -> Floats:
        with torch.no_grad(), device.autocast():
            emissions: Tensor = network(device.batch(job.inputs(batch)), None if cache is None else cache[batch])
        return emissions.float().cpu().numpy()

    return parallel(run, job.batches)


def transitions_of(network: Tagger) -> Floats:
    return network.transitions.detach().cpu().numpy()
