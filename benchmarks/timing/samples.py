"""The texts that are timed."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from nerle.formats import read_texts

#: A name, the model, the file in DATA, and how many characters. Only MSRA was used in tuning for speed.
TAGGED = [
    ("MSRA", "zh", "zh/msra.train.conll.gz", 2_000_000),
    ("MSRA", "zh-tiny", "zh/msra.train.conll.gz", 2_000_000),
    ("News paragraphs", "zh", "zh/raw-4.txt.xz", 2_000_000),
    ("Cyrillic Mongolian", "mn-Cyrl", "mn-Cyrl/raw.txt.gz", 2_000_000),
    ("Traditional Mongolian", "mn-Mong", "mn-Mong/raw-lyrics.txt.gz", 2_000_000),
]


def first_texts(file: Path, characters: float) -> Iterator[str]:
    for document in read_texts([file]):
        yield document.text
        if (characters := characters - len(document.text)) <= 0:
            return


def as_lines(texts: Iterable[str]) -> Iterator[str]:
    return (json.dumps({"id": row, "text": text}, ensure_ascii=False) + "\n" for row, text in enumerate(texts))


def write_sample(file: Path, characters: float, output: Path, copies: int = 1) -> int:
    """As JSONL. Returns its characters."""
    texts = list(first_texts(file, characters)) * copies
    with output.open("w", encoding="utf-8") as stream:
        stream.writelines(as_lines(texts))
    return sum(map(len, texts))
