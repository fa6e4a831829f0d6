"""Where an unfinished run keeps its checkpoints: a hidden folder inside its output folder."""

import hashlib
import json
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from nerle.atomic import write_whole
from nerle.console import say
from nerle.errors import NerleError
from nerle.runtime.folder import FINISHED, UNFINISHED
from nerle.training.clock import Clock
from nerle.training.publishing import finish_publishing, publish
from nerle.training.team import team

_RUN, _LOCK = "run.json", ".lock"


@dataclass(frozen=True)
class Workspace:
    path: Path
    clock: Clock
    identity: dict[str, str]

    @property
    def result(self) -> Path:
        """What is here when the run ends moves into the output folder."""
        return self.path / "result"

    def record_time(self) -> None:
        if team().leads:
            record = {"identity": self.identity, "spent": self.clock.elapsed}
            write_whole(self.path / _RUN, json.dumps(record).encode())


def check_output_folder(output: Path, *, overwrite: bool) -> None:
    if not team().leads:
        return
    if output.exists() and not output.is_dir():
        raise NerleError(f"{output} is a file. Give -o the name of a new folder.")
    if (output / FINISHED).exists():
        with locked(output / UNFINISHED, output):
            finish_publishing(output)
            _remove(output / UNFINISHED, with_output=False)
        say(f"An interrupted run had already finished. Its result is now in {output}.")
    _refuse_to_replace(output, overwrite=overwrite)


def _refuse_to_replace(output: Path, *, overwrite: bool) -> None:
    if not overwrite and output.exists() and any(entry.name != UNFINISHED for entry in output.iterdir()):
        raise NerleError(f"{output} already exists and is not empty. Choose another name, or pass --overwrite.")


@contextmanager
def open_workspace(output: Path, inputs: dict[str, Any], clock: Clock, *, overwrite: bool) -> Iterator[Workspace]:
    """Starts a run, or continues the one with the same `inputs`, and publishes its result at the end."""
    identity = {name: hashlib.sha256(repr(value).encode()).hexdigest() for name, value in inputs.items()}
    path, is_new = output / UNFINISHED, not output.exists()
    team().wait()
    if team().agree(checksum := zlib.crc32(repr(identity).encode())) != checksum:
        raise NerleError("This process's data or settings are not the first one's. Give every machine the same files.")
    if not team().leads:
        team().wait()
        yield Workspace(path, clock, identity)
        team().wait()  # until all have finished with the workspace
        team().wait()  # until the result is in place
        return
    path.mkdir(parents=True, exist_ok=True)
    with locked(path, output):
        try:
            _refuse_to_replace(output, overwrite=overwrite)  # another run may have ended meanwhile
            spent = _resume(path, identity, overwrite=overwrite)
            workspace = Workspace(path, Clock(clock.origin - spent, clock.limit), identity)
            workspace.record_time()
            team().wait()
            yield workspace
            team().wait()
            publish(workspace.result, output)
        except BaseException:
            if not (_has_progress(path) or (output / FINISHED).exists()):
                _remove(path, with_output=is_new)
            raise
        _remove(path, with_output=False)
    team().wait()


@contextmanager
def locked(folder: Path, output: Path) -> Iterator[None]:
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise NerleError(f"Another nerle run is writing {output}. Wait for it, or choose another folder.") from None
    try:
        yield
    finally:
        lock.release()


def _remove(path: Path, *, with_output: bool) -> None:
    shutil.rmtree(path, ignore_errors=True)
    if with_output:
        with suppress(OSError):  # not empty
            path.parent.rmdir()


def _has_progress(path: Path) -> bool:
    return (path / _RUN).exists() and any(path.rglob("*.safetensors"))


def _resume(path: Path, identity: dict[str, str], *, overwrite: bool) -> float:
    """The seconds already spent."""
    if _has_progress(path):
        try:
            run = json.loads((path / _RUN).read_bytes())
            changed = [name for name in identity if run["identity"].get(name) != identity[name]]
        except (ValueError, KeyError):
            changed = ["record of it (the file is damaged)"]
        if not changed:
            say(f"Continuing the unfinished run in {path.parent}.")
            return float(run["spent"])
        if not overwrite:
            raise NerleError(
                f"{path.parent} holds an unfinished run, but these have changed: {', '.join(changed)}. "
                "Run its command again to continue it, or pass --overwrite to discard it."
            )
    for entry in path.iterdir():
        if entry.is_dir():
            shutil.rmtree(entry)
        elif entry.name != _LOCK:
            entry.unlink()
    return 0.0
