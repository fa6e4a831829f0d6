"""Tagging on Ray Data: a class for `map_batches`, and the workers of `nerle tag --ray`."""

import logging
import os
import pickle
import secrets
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from nerle.errors import NerleError, require_extra
from nerle.findings import Findings, quoted
from nerle.formats import StrPath
from nerle.formats.parquet import ENTITIES_TYPE
from nerle.formats.paths import UNFINISHED_JOB
from nerle.jobs import confident
from nerle.runtime.recogniser import Recogniser, load
from nerle.shards import Shard

_LOCAL = "local"
_CONNECTING_SECONDS = 10
# Ray tries a shard for ever. One on which this many workers have died is taken to be the cause.
_MOST_DEATHS = 3


class Tagger:
    """Adds a column of entities to each batch, in any batch format. A null text has none.

    dataset.map_batches(Tagger, fn_constructor_args=["zh"], batch_format="pyarrow")

    Give `model` already loaded, and the workers need no copy of its folder.
    """

    def __init__(
        self,
        model: StrPath | Recogniser,
        *,
        field: str = "text",
        output: str = "entities",
        min_score: float = 0.0,
        threads: int = 1,
    ) -> None:
        self._recogniser = model.on_threads(threads) if isinstance(model, Recogniser) else load(model, threads=threads)
        self._field, self._output, self._min_score = field, output, min_score

    def __call__(self, batch: Any) -> Any:
        is_arrow = isinstance(batch, pa.Table)
        names = batch.column_names if is_arrow else list(batch)
        if self._field not in names:
            raise NerleError(f"There is no column {self._field!r}. Give field= one of: {', '.join(names)}.")
        if self._output in names:
            raise NerleError(f"There is already a column {self._output!r}. Name a new one with output=.")
        column = batch[self._field].to_pylist() if is_arrow else batch[self._field]
        texts = [value if isinstance(value, str) else self._null(value) for value in column]
        found = [list(map(asdict, confident(each, self._min_score))) for each in self._recogniser.pipe(texts)]
        if is_arrow:
            return batch.append_column(self._output, pa.array(found, ENTITIES_TYPE))
        entities = np.fromiter(found, object, len(found))
        return batch | {self._output: entities} if isinstance(batch, dict) else batch.assign(**{self._output: entities})

    def _null(self, value: object) -> str:
        if pa.array([value], from_pandas=True).null_count == 0:
            raise NerleError(
                f"The column {self._field!r} holds {quoted(value)}, which is not text. Cast it to strings."
            )
        return ""


class _ShardWorker:
    def __init__(self, tag: Callable[[Shard], Findings], home: Path, output: Path) -> None:
        self._tag, self._home, self._output = tag, home, output

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        outcomes = [pickle.dumps(self._outcome(pickle.loads(shard))) for shard in batch["shard"]]
        return {"outcome": np.array(outcomes, object)}

    def _outcome(self, shard: Shard) -> tuple[Shard, Findings | NerleError | OSError]:
        """A fault comes back as a value, or Ray would print its traceback."""
        try:
            if not (self._home / self._output / UNFINISHED_JOB).exists():
                raise NerleError(
                    f"The worker on {socket.gethostname()} cannot see {self._home / self._output}. "
                    "Put both folders on a file system that every machine mounts at the same path."
                )
            if not (shard.source.is_absolute() and shard.output.is_absolute()):
                os.chdir(self._home)  # so that paths, and the places in messages, are the user's
            attempts = _attempts_file(shard)
            with attempts.open("ab") as file:
                if file.tell() >= _MOST_DEATHS:
                    raise NerleError(f"{_MOST_DEATHS} workers have died on {shard.source}. Give them more memory.")
                file.write(b".")
            findings = self._tag(shard)
            attempts.unlink()
            return shard, findings
        except (NerleError, OSError) as error:
            return shard, error


def _attempts_file(shard: Shard) -> Path:
    return shard.receipt.with_suffix(".attempts")


@contextmanager
def connected(address: str) -> Iterator[None]:
    """`address` is a cluster's host:port, "auto" for the one that this machine is in, or "local" for a new one."""
    require_extra("ray", "ray", "pandas")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address == _LOCAL:
        # Despite its name, this keeps Ray's ports on the loopback address.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    import ray

    try:
        if address not in (_LOCAL, "auto"):  # Ray would go on trying for minutes
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), _CONNECTING_SECONDS).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, include_dashboard=False)
    except (OSError, ValueError, OverflowError) as error:
        raise NerleError(
            f"There is no Ray cluster at {address} ({error}). Give its head's HOST:PORT, auto, or {_LOCAL}."
        ) from None
    except ray.exceptions.RayError as error:
        raise NerleError(f"The Ray cluster at {address} cannot be used: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()


def tag_on_cluster(
    tag: Callable[[Shard], Findings], shards: Sequence[Shard], *, output: Path, cores: int
) -> Iterator[tuple[Shard, Findings]]:
    """Each shard as some worker finishes it. If that worker dies first, Ray gives the shard to another."""
    import ray.data

    if not shards:
        return
    if all(node["Resources"].get("CPU", 0) < cores for node in ray.nodes()) and cores > 1:
        raise NerleError(f"No machine of the cluster has {cores} cores for one worker. Lower --threads.")
    ray.data.DataContext.get_current().enable_progress_bars = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    for shard in shards:
        _attempts_file(shard).unlink(missing_ok=True)
    # The largest first, so that no worker is left with a long one at the end.
    items = [{"shard": pickle.dumps(shard)} for shard in sorted(shards, key=lambda s: -s.source.stat().st_size)]
    workers = max(1, min(len(shards), int(ray.available_resources().get("CPU", 0) // cores)))
    dataset = ray.data.from_items(items, override_num_blocks=len(items)).map_batches(
        _ShardWorker,
        fn_constructor_args=(tag, Path.cwd(), output),
        batch_size=1,
        num_cpus=cores,
        compute=ray.data.ActorPoolStrategy(max_size=len(shards), initial_size=workers, max_tasks_in_flight_per_actor=1),
    )
    try:
        for row in dataset.iter_rows():
            shard, outcome = pickle.loads(row["outcome"])
            if isinstance(outcome, Exception):
                raise outcome
            yield shard, outcome
    except ray.exceptions.RayError as error:
        raise NerleError(
            f"Ray's workers failed ({str(error).strip().splitlines()[-1]}). Check that every machine has this nerle "
            "and enough memory, then run the command again: finished shards are kept."
        ) from None
