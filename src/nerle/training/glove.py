"""GloVe (Pennington, Socher and Manning 2014), in bounded memory and on all cores.

Counts are spilled to bucket files by hash, so that one bucket at a time is merged or trained on.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from nerle.arrays import Floats, Ints
from nerle.console import progress_bar
from nerle.cores import usable_cores
from nerle.kernel import Kernel
from nerle.text.vocabulary import pack
from nerle.training.clock import Clock

#: Row ids, column ids, and the weight of one such meeting.
Meetings = tuple[Ints, Ints, float]

_CELL = np.dtype([("pair", np.int64), ("count", np.float32)])
_MEETINGS_IN_BUCKET = 8_000_000
_FULL_WEIGHT_COUNT = 10.0
_LEARNING_RATE = 0.1


@Kernel
def _descend(pairs: Ints, counts: Floats, rows: Floats, columns: Floats) -> None:
    """AdaGrad on f(X) * (w . c + b_w + b_c - log X)^2, with no locks between threads.

    A row of either table holds the vector, its bias, then the two's summed squared gradients.
    """
    width = rows.shape[1] - 3
    for cell in range(len(pairs)):
        row, column, count = rows[pairs[cell] >> 32], columns[pairs[cell] & 0xFFFFFFFF], counts[cell]
        product = row_norm = column_norm = np.float32(0.0)
        for k in range(width):
            product += row[k] * column[k]
            row_norm += row[k] * row[k]
            column_norm += column[k] * column[k]
        share = math.sqrt(min(1.0, count / _FULL_WEIGHT_COUNT))
        error = share * math.sqrt(share) * (product + row[width] + column[width] - math.log(count))
        row[width + 1] += error * error * column_norm / width
        column[width + 1] += error * error * row_norm / width
        row_step = np.float32(_LEARNING_RATE * error / math.sqrt(row[width + 1]))
        column_step = np.float32(_LEARNING_RATE * error / math.sqrt(column[width + 1]))
        for k in range(width):
            row[k], column[k] = row[k] - row_step * column[k], column[k] - column_step * row[k]
        for vector in (row, column):
            vector[width + 2] += error * error
            vector[width] -= _LEARNING_RATE * error / math.sqrt(vector[width + 2])


def glove(
    blocks: Iterable[Iterable[Meetings]],
    *,
    title: str,
    shape: tuple[int, int],
    most_meetings: int,
    width: int,
    epochs: int,
    folder: Path,
    clock: Clock,
    generator: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Row and column vectors. If `clock` runs short, it counts fewer blocks and runs fewer epochs."""
    tables = [np.ones((size, width + 3), np.float32) for size in shape]
    for table in tables:
        table[:, : width + 1] = (generator.random((len(table), width + 1), np.float32) - 0.5) / math.sqrt(width) / 4
    cores = usable_cores()
    with TemporaryDirectory(dir=folder) as spill, ThreadPoolExecutor(cores) as pool, progress_bar(title) as show:
        buckets = [Path(spill, str(number)) for number in range(most_meetings // _MEETINGS_IN_BUCKET + 1)]
        counting = clock.share(0.3)
        for block in blocks:
            _spill(np.concatenate(list(pool.map(_count, block))), buckets)
            if counting.left < 0:
                break
        # Two at a time, whatever the cores, since each takes a few hundred megabytes.
        with ThreadPoolExecutor(2) as mergers:
            list(mergers.map(_merge, buckets, generator.spawn(len(buckets))))

        def descend(cells: np.ndarray) -> None:
            _descend.compiled(cells["pair"], cells["count"], tables[0], tables[1])

        for bucket in _passes(buckets, epochs, clock, show):
            list(pool.map(descend, np.array_split(np.fromfile(bucket, _CELL), cores)))
    return tables[0][:, :width], tables[1][:, :width]


def _passes(buckets: list[Path], epochs: int, clock: Clock, show: Callable[[float], None]) -> Iterator[Path]:
    for done, bucket in enumerate(buckets * epochs, 1):
        yield bucket
        show(done / (epochs * len(buckets)))
        if clock.left < 0:
            return


def _as_cells(pairs: Ints, counts: np.ndarray) -> np.ndarray:
    cells = np.empty(len(pairs), _CELL)
    cells["pair"], cells["count"] = pairs, counts
    return cells


def _count(meetings: Meetings) -> np.ndarray:
    rows, columns, weight = meetings
    pairs, counts = np.unique(pack(rows, columns), return_counts=True)
    return _as_cells(pairs, weight * counts)


def _spill(cells: np.ndarray, buckets: list[Path]) -> None:
    homes = (((cells["pair"] >> 32) + cells["pair"] & 0xFFFFFFFF) % len(buckets)).astype(np.uint16)
    ends = np.cumsum(np.bincount(homes, minlength=len(buckets)))
    parts = np.split(cells.take(np.argsort(homes, kind="stable")), ends[:-1])
    for bucket, part in zip(buckets, parts, strict=True):
        with bucket.open("ab") as file:
            file.write(part.tobytes())


def _merge(bucket: Path, generator: np.random.Generator) -> None:
    cells = np.fromfile(bucket, _CELL)
    pairs, places = np.unique(cells["pair"], return_inverse=True)
    merged = _as_cells(pairs, np.bincount(places, cells["count"]))
    bucket.write_bytes(merged.take(generator.permutation(len(merged))).tobytes())
