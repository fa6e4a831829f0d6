"""Tagging, and pretraining on, a gigabyte of JSONL: the Chinese raw text over and over."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from nerle.formats import read_texts
from nerle.runtime.folder import open_folder
from timing.measuring import apart, command, print_table
from timing.samples import as_lines

_BYTES = 10**9
# Reading may take 15% of the time, and this leaves enough to read it all.
_PRETRAINING_MINUTES = 5


def write_gigabyte(data: Path, path: Path) -> None:
    files = sorted(data.glob("zh/raw-*.txt.xz"))
    with path.open("wb") as stream:
        for line in as_lines(document.text for _ in count() for document in read_texts(files)):
            if stream.write(line.encode()) and stream.tell() >= _BYTES:
                return


def _rows(data: Path, work: Path) -> Iterator[list[object]]:
    apart(write_gigabyte, data, text := work / "gigabyte.jsonl")
    yield ["`nerle tag -m zh`", *command("tag", "-m", "zh", text, "-o", work / "tagged.jsonl")]
    cost = command("pretrain", text, "-o", work / "made", "--minutes", _PRETRAINING_MINUTES)
    tokens = open_folder(work / "made", "pretraining").manifest.results["tokens"]
    yield [f"`nerle pretrain --minutes {_PRETRAINING_MINUTES}`, which read {tokens:,} tokens", *cost]


def report(data: Path, work: Path) -> None:
    print_table("On 1 GB | Seconds | MB", _rows(data, work))
