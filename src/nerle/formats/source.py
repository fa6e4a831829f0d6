"""Opening a user's file as lines of text."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from nerle.errors import NerleError

StrPath = str | os.PathLike[str]
STANDARD_INPUT = "-"

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


def content_suffix(path: Path) -> str:
    """The suffix under any compression's: ".jsonl" for "news.jsonl.gz"."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def display_name(path: Path) -> str:
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


def list_files(paths: Iterable[StrPath]) -> list[Path]:
    """The files named, and the visible files under each folder named. All of them exist."""
    files = []
    for path in map(Path, paths):
        if path.is_dir():
            found = [
                file
                for file in sorted(path.rglob("*"))
                if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts)
            ]
            if not found:
                raise NerleError(f"{path} is a folder with no files in it. Check the path.")
            files += found
        elif path.exists() or str(path) == STANDARD_INPUT:
            files.append(path)
        else:
            raise NerleError(f"{path} does not exist. Check the path.")
    return files


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line without its ending, and its number from 1."""
    number = 0
    try:
        opener = COMPRESSIONS.get(path.suffix.lower(), open)
        stream: IO[bytes] = sys.stdin.buffer if str(path) == STANDARD_INPUT else opener(path, "rb")
        with io.TextIOWrapper(stream, encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                yield number, line.removesuffix("\n")
    except UnicodeDecodeError:
        raise NerleError(
            f"{display_name(path)}: the text after line {number} is not UTF-8. Save the file as UTF-8."
        ) from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise NerleError(
            f"{display_name(path)}:{number + 1}: cannot be read ({error}). Check that the file is whole."
        ) from None
