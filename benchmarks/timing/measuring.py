"""Time, peak memory and arithmetic.

Every case has a process of its own. That process starts with this one's peak memory as its own,
so this one loads no model and no text.
"""

import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from nerle.cores import usable_cores

NERLE = Path(sys.executable).with_name("nerle")


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def cost_of(action: Callable[[], object]) -> Cost:
    began = time.perf_counter()
    action()
    return Cost(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6)


def median_seconds(action: Callable[[], object], repeats: int) -> float:
    return statistics.median(cost_of(action).seconds for _ in range(repeats))


def command(*arguments: object, **environment: str) -> Cost:
    """`nerle ...`, from start to exit."""
    began = time.perf_counter()
    words, pipes = [NERLE, *map(str, arguments)], {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, env=os.environ | environment, text=True, **pipes) as process:
        said = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(said)
    return Cost(time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6)


def print_table(heading: str, rows: Iterable[Iterable[object]]) -> None:
    print(f"\n| {heading} |\n{'|---' * (heading.count('|') + 1)}|", flush=True)
    for row in rows:
        cells = (f"{cell:,.0f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def _matrix_peak(for_training: bool) -> float:
    """The quicker of PyTorch's two matrix routines. Training may use bfloat16, and tagging may not."""
    import torch

    torch.set_num_threads(usable_cores())
    kind = torch.bfloat16 if for_training and torch.cpu._is_avx512_bf16_supported() else torch.float32
    square = torch.randn(2048, 2048).to(kind)
    forms = (square, square.to_mkldnn())
    times = [cost_of(lambda x=x: torch.nn.functional.linear(x, x)).seconds for x in forms for _ in range(8)]
    return 2 * 2048**3 / min(times)


@cache
def matrix_peak(*, for_training: bool) -> float:
    return apart(_matrix_peak, for_training)


def share_of_peak(operations: float, seconds: float, *, for_training: bool = False) -> str:
    return f"{operations / seconds / matrix_peak(for_training=for_training):.0%}"


def operations_a_token(folder: str | Path, kind: str, *, frozen: bool = True) -> int:
    """Of one pass through the matrices that every token meets. A character encoder and rare words' softmax are not."""
    from nerle.runtime.folder import open_folder

    parts = (".cell.weight", "project.weight", "expand.weight", "contract.weight", "emit.weight", "head.weight")
    return sum(
        # Both directions pass through a shared softmax.
        2 * weight.size * (2 if name.startswith("predictors.") else 1)
        for name, weight in open_folder(folder, kind).weights().items()
        if any(part in name for part in parts) and ".characters." not in name
        if frozen or not name.startswith("states.")
    )
