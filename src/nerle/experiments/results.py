"""What one run leaves behind, and the statistics over several."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from nerle.scoring.metrics import Counts

_RESAMPLES = 2_000


class RunResult(BaseModel):
    variant: str
    seed: int
    #: A digest of the data and settings, so that a result is never reused for others.
    identity: str
    dev_f1: float
    #: On test, for each label.
    labels: dict[str, Counts]
    #: (epoch, dev F1 from 0 to 100)
    curve: list[tuple[float, float]]
    #: For each test text: its correct entities, and its predicted and gold ones together.
    correct: list[int]
    total: list[int]

    @property
    def overall(self) -> Counts:
        return Counts(*map(sum, zip(*((c.correct, c.predicted, c.support) for c in self.labels.values()), strict=True)))


@dataclass(frozen=True)
class Difference:
    """In mean test F1, from 0 to 1, with its 95% interval and two-sided p-value."""

    mean: float
    low: float
    high: float
    p: float


def paired_bootstrap(first: Sequence[RunResult], second: Sequence[RunResult]) -> Difference:
    """Both sides see the same resampled test texts. Seeds are resampled too, since they are half the noise."""
    generator = np.random.default_rng(0)
    texts = len(first[0].correct)
    sides = [np.array([[run.correct for run in runs], [run.total for run in runs]], float) for runs in (first, second)]
    differences = np.empty(_RESAMPLES)
    for resample in range(_RESAMPLES):
        weights = np.bincount(generator.integers(texts, size=texts), minlength=texts)
        means = []
        for correct, total in (side @ weights for side in sides):
            means.append(generator.choice(2 * correct / np.maximum(total, 1), len(total)).mean())
        differences[resample] = means[0] - means[1]
    low, high = np.quantile(differences, [0.025, 0.975])
    p = 2 * (min(np.sum(differences <= 0), np.sum(differences >= 0)) + 1) / (_RESAMPLES + 1)
    observed = np.mean([run.overall.f1 for run in first]) - np.mean([run.overall.f1 for run in second])
    return Difference(float(observed), float(low), float(high), min(1.0, float(p)))
