"""Which files a user's paths stand for."""

import bz2
import gzip
import lzma
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from nerle.errors import NerleError

StrPath = str | os.PathLike[str]
STANDARD_STREAM = "-"
#: Inside a folder of shards while `nerle tag` has not written them all.
UNFINISHED_JOB = Path(".nerle", "unfinished")

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}

# What editors, file managers and Spark leave beside data.
_CLUTTER_PREFIXES = (".", "~$", "__MACOSX", "_SUCCESS", "Thumbs.db", "desktop.ini")


def content_suffix(path: Path) -> str:
    """The suffix under any compression's: ".jsonl" for "news.jsonl.gz"."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def display_name(path: Path) -> str:
    return "standard input" if str(path) == STANDARD_STREAM else str(path)


def list_files(paths: Iterable[StrPath]) -> list[Path]:
    """The files named, and the visible files under each folder named. All of them exist."""
    files = []
    for path in map(Path, paths):
        if str(path) == STANDARD_STREAM and sys.stdin is None:
            raise NerleError("Standard input is closed. Give a file.")
        if str(path) == STANDARD_STREAM or (path.exists() and not path.is_dir()):
            files.append(path)
        elif path.is_dir():
            files += _files_under(path)
        else:
            raise NerleError(f"{path} does not exist. Check the path.")
    # A brat document is two files, and its .ann stands for both.
    brat_texts = {file.with_suffix(".txt") for file in files if file.suffix == ".ann"}
    return [file for file in files if file not in brat_texts and not (brat_texts and file.suffix == ".conf")]


def _files_under(folder: Path) -> list[Path]:
    if (folder / UNFINISHED_JOB).exists():
        raise NerleError(f"{folder} holds an unfinished `nerle tag` job. Run its command again to finish it.")
    found = [
        file
        for file in sorted(folder.rglob("*"))
        if not any(part.startswith(_CLUTTER_PREFIXES) for part in file.relative_to(folder).parts) and file.is_file()
    ]
    if not found:
        raise NerleError(f"{folder} is a folder with no files in it. Check the path.")
    return found
