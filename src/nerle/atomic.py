"""Writing so that a file is either whole or not there."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from nerle.errors import NerleError

_PARTIAL = re.compile(r"\..*\.nerle-(\d{1,9})\.partial", re.DOTALL)


@contextmanager
def whole_file(path: Path, *, overwrite: bool = True) -> Iterator[BinaryIO]:
    """A stream whose bytes take the name `path` only once the block has ended well."""
    if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
        with _naming(path), path.open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name[:50]}.{hash(target.name) % 2**32:x}.nerle-{os.getpid()}.partial")
    try:
        with _naming(path, partial):
            with partial.open("wb") as stream:
                with suppress(OSError):  # a private file stays private
                    shutil.copymode(target, partial)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            if not overwrite and target.exists():
                raise NerleError(f"{path} was made by something else meanwhile. Choose another name for the output.")
            partial.replace(target)
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def _naming(path: Path, partial: Path | None = None) -> Iterator[None]:
    """A full disk is reported with no file's name, and the partial file's would mean nothing to the user."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise


def write_whole(path: Path, content: bytes) -> None:
    with whole_file(path) as stream:
        stream.write(content)


def remove_leftovers(folder: Path) -> None:
    """Deletes the partial files of processes that were killed."""
    if os.name != "posix":  # elsewhere, os.kill cannot just ask
        return
    for file in folder.glob(".*.partial"):
        if found := _PARTIAL.fullmatch(file.name):
            with suppress(OSError):
                try:
                    os.kill(int(found[1]), 0)
                except ProcessLookupError:
                    file.unlink()
