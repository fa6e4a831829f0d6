"""Vectors in the text format of GloVe and word2vec: a word and its numbers on each line."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from nerle.arrays import Floats
from nerle.atomic import whole_file
from nerle.errors import NerleError
from nerle.formats import list_files
from nerle.formats.source import numbered_lines
from nerle.text.keys import spelling
from nerle.text.vocabulary import RESERVED, Vocabulary


def read_vectors(path: Path, key: Callable[[str], str], most: int) -> dict[str, Floats]:
    """The first `most` keys' vectors. Of words that fold to one key, the first is taken."""
    list_files([path])
    vectors: dict[str, Floats] = {}
    width = 0
    for number, line in numbered_lines(path):
        fields = line.rstrip(" \t").replace("\t", " ").split(" ")
        is_header = not width and len(fields) == 2 and all(field.isdigit() for field in fields)
        if is_header or not line.strip():
            continue
        width = width or len(fields) - 1
        # A word may hold spaces, so the numbers are counted from the end.
        word, values = "".join(fields[:-width]), fields[-width:]
        try:
            vector = np.array(values, np.float32)
        except ValueError:
            vector = np.empty(0, np.float32)
        if width < 4 or len(fields) <= width or len(vector) != width or not np.isfinite(vector).all():
            raise NerleError(
                f"{path}:{number}: this is not a word followed by {max(width, 4)} numbers. "
                "Give vectors as text, in the format of GloVe or word2vec."
            )
        if spelled := spelling(word):
            vectors.setdefault(key(spelled), vector)
        if len(vectors) == most:
            break
    if not vectors:
        raise NerleError(f"{path} holds no vectors. Give a text file in the format of GloVe or word2vec.")
    return vectors


def write_vectors(path: Path, vocabulary: Vocabulary, table: Floats, *, header: bool) -> None:
    with whole_file(path) as file:
        if header:
            file.write(f"{len(vocabulary.keys)} {table.shape[1]}\n".encode())
        for key, vector in zip(vocabulary.keys, table[RESERVED:].tolist(), strict=True):
            file.write(" ".join([key, *(f"{value:.5f}" for value in vector)]).encode() + b"\n")
