"""How many threads are worth running."""

import math
import os
from contextlib import suppress
from pathlib import Path

_CONTAINER_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def usable_cores() -> int:
    """The cores this process may run on, within its container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # no such file, or "max": no quota
        quota, period = map(int, _CONTAINER_QUOTA.read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores
