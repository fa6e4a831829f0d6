"""A run's wall time, and the part of it that a stage may use."""

import math
from dataclasses import dataclass, replace
from time import monotonic as now

from nerle.errors import NerleError


@dataclass(frozen=True)
class Clock:
    """Times are seconds since the run began, counting its time before any interruption."""

    origin: float
    limit: float = math.inf

    @property
    def elapsed(self) -> float:
        return now() - self.origin

    @property
    def left(self) -> float:
        return self.limit - self.elapsed

    @property
    def is_limited(self) -> bool:
        return math.isfinite(self.limit)

    def share(self, fraction: float) -> "Clock":
        """A clock that stops once `fraction` of the time now left has gone."""
        return replace(self, limit=self.elapsed + fraction * self.left)

    def less(self, seconds: float) -> "Clock":
        return replace(self, limit=self.limit - seconds)


def start_clock(minutes: float | None) -> Clock:
    if minutes is not None and not 0 < minutes < math.inf:
        raise NerleError(f"--minutes is {minutes:g}. Give a number above 0, or leave it out.")
    return Clock(now(), math.inf if minutes is None else 60 * minutes)
