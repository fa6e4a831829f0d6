"""Tagging a folder into a folder, one output for each file, so that a stopped job can go on."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from nerle.atomic import remove_leftovers, whole_file, write_whole
from nerle.errors import NerleError
from nerle.findings import Findings
from nerle.formats import list_files
from nerle.formats.output import choose_format, write_file
from nerle.formats.paths import UNFINISHED_JOB, content_suffix
from nerle.formats.recognition import SUFFIXES
from nerle.jobs import Job, open_rejects

_OWN_SUFFIXES = {"doccano": ".jsonl", "label-studio": ".json"}


@dataclass(frozen=True)
class Shard:
    source: Path
    output: Path
    #: What the output was made from. It is there before the output is, so it also marks the output as nerle's.
    receipt: Path

    @property
    def rejects(self) -> Path:
        return self.receipt.with_suffix(".rejects")

    def recorded(self) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            if isinstance(fields := json.loads(self.receipt.read_bytes()), dict):
                return fields
        return {}

    def record(self, **fields: Any) -> None:
        write_whole(self.receipt, json.dumps(fields).encode())


@dataclass(frozen=True)
class Summary:
    written: int
    skipped: int
    rejected: int


#: Calls a function on each shard in other processes, and gives the results as they come.
Cluster = Callable[[Callable[[Shard], Findings], list[Shard]], Iterator[tuple[Shard, Findings]]]


def plan_shards(source: Path, output: Path, format: str | None) -> list[Shard]:
    if output.exists() and not output.is_dir():
        raise NerleError(f"{output} is a file. Give a folder for the output, or a name with a suffix such as .jsonl.")
    if output.resolve().is_relative_to(source.resolve()):
        raise NerleError(f"{output} is the input folder or lies inside it. Choose a folder elsewhere.")
    shards: dict[Path, Shard] = {}
    files = list_files([source])
    inputs = {file.resolve() for file in files}
    for file in files:
        name = _output_name(file.relative_to(source), format)
        if name in shards or (output / name).resolve() in inputs:
            other = shards[name].source if name in shards else "an input"
            raise NerleError(f"The output of {file}, {output / name}, would clash with {other}. Rename one of them.")
        receipt = output / UNFINISHED_JOB.parent / f"{hashlib.sha256(bytes(name)).hexdigest()[:32]}.json"
        shards[name] = Shard(file, output / name, receipt)
    return list(shards.values())


def _output_name(name: Path, format: str | None) -> Path:
    """A shard keeps its name and format where nerle writes that format, and otherwise becomes JSONL."""
    suffix = content_suffix(name)
    if format is None and suffix in SUFFIXES and SUFFIXES[suffix] != "xlsx":
        return name
    format = choose_format(None, format)
    wanted = _OWN_SUFFIXES.get(format, f".{format}")
    if suffix == wanted:
        return name
    stem = name.name[: name.name.lower().rindex(suffix)] if suffix in (*SUFFIXES, ".txt", ".ann") else name.name
    return name.with_name(stem + wanted)


def tag_shards(
    job: Job,
    shards: list[Shard],
    output: Path,
    *,
    format: str | None,
    scheme: str | None,
    rejects: Path | None,
    overwrite: bool,
    elsewhere: Cluster | None = None,
) -> Summary:
    settings = [job.recogniser.version, asdict(job.options), job.min_score, format, scheme]
    if not overwrite:
        _check_ownership(shards)
    folders = {folder for shard in shards for folder in (shard.output.parent, shard.receipt.parent)}
    with _claimed(output):
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
            remove_leftovers(folder)
        pending = []
        for shard in shards:
            done = shard.recorded()
            is_finished = done.get("made_from") == [settings, _stamp(shard.source)] and shard.output.is_file()
            # Without --rejects, a shard that had bad records must stop the job again.
            if is_finished and not overwrite and (rejects or not done["rejected"]):
                job.advance(shard.source.stat().st_size)
            else:
                pending.append(shard)
        tag = partial(_tag_shard, settings=settings, format=format, scheme=scheme, keeps_rejects=rejects is not None)
        if elsewhere is None:
            for shard in pending:
                job.findings.merge(tag(job, shard))
        else:
            for shard, findings in elsewhere(partial(tag, Job(job.recogniser, job.options, job.min_score)), pending):
                job.findings.merge(findings)
                job.advance(shard.source.stat().st_size)
            for folder in folders:  # a worker may have been killed
                remove_leftovers(folder)
        if rejects is not None:
            _gather_rejects(shards, rejects)
    return Summary(len(pending), len(shards) - len(pending), sum(shard.recorded()["rejected"] for shard in shards))


def _tag_shard(
    job: Job, shard: Shard, *, settings: Any, format: str | None, scheme: str | None, keeps_rejects: bool
) -> Findings:
    job, made_from = replace(job, findings=Findings()), [settings, _stamp(shard.source)]
    shard.record()
    with open_rejects(shard.rejects if keeps_rejects else None) as rejects:
        tagged = job.tagged(job.read([shard.source], rejects))
        write_file(tagged, shard.output, format=format, scheme=scheme, model_version=job.recogniser.version)
    shard.record(made_from=made_from, rejected=rejects.count if rejects else 0, size=shard.output.stat().st_size)
    return job.findings


def _stamp(file: Path) -> list[int]:
    status = (file.with_suffix(".txt") if file.suffix == ".ann" else file).stat()
    return [status.st_size, status.st_mtime_ns]


def _check_ownership(shards: list[Shard]) -> None:
    for shard in shards:
        if not shard.output.exists():
            continue
        size = shard.output.stat().st_size
        if not shard.receipt.exists():
            raise NerleError(f"{shard.output} already exists, and not from this job. Move it, or pass --overwrite.")
        if shard.recorded().get("size", size) != size:
            raise NerleError(f"{shard.output} has changed since nerle wrote it. Move or delete it, then run again.")


@contextmanager
def _claimed(output: Path) -> Iterator[None]:
    """One job at a time. Until it ends well, the folder is marked so that no command reads it as whole."""
    marker = output / UNFINISHED_JOB
    marker.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(marker.with_name("lock"), timeout=0):
            marker.touch()
            yield
            marker.unlink()
    except Timeout:
        raise NerleError(
            f"Another `nerle tag` is writing to {output}. Wait for it, or choose another folder."
        ) from None


def rejects_are_ours(output: Path, rejects: Path) -> bool:
    """Whether an earlier run of this job wrote the file, so that a rerun may write it again."""
    with suppress(OSError):
        return (output / UNFINISHED_JOB).with_name("rejects").read_bytes() == bytes(rejects.resolve())
    return False


def _gather_rejects(shards: list[Shard], path: Path) -> None:
    write_whole(shards[0].receipt.with_name("rejects"), bytes(path.resolve()))
    with whole_file(path) as stream:
        for shard in shards:
            if shard.recorded()["rejected"]:
                with shard.rejects.open("rb") as part:
                    shutil.copyfileobj(part, stream)
