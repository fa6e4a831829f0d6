"""The test on real text: held-out speech transcripts, model-labelled, stored as line numbers and offsets."""

import csv
from collections import defaultdict
from pathlib import Path

from nerle import Document, Entity

from .held_out import held_out_lines

_NAMES = Path(__file__).with_name("speech-names.tsv")
_LAST_LINE_READ = 10_620
# These were seen while the training data was designed.
_SAMPLED_EVERY = 250
# Bare lists of names, and lines whose names are garbled or in doubt.
_UNLABELLED = """
    210 1420 1990 3180 3640 4710 5170 6040 6330 6900 6950 7190 7210 7240 7360 7580 7670 7680 7820 8090 8310 8390
    8520 8550 8610 8730 8900 9210 9600 9760 10170 10240 10540
"""


def labelled_speech(folder: Path) -> list[Document]:
    """Every line that was labelled, with names or without."""
    lines = held_out_lines(folder)
    entities = defaultdict(list)
    with _NAMES.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            number, start, end = int(row["line"]), int(row["start"]), int(row["end"])
            entities[number].append(Entity(start, end, row["label"], lines[number][start:end]))
    return [
        Document(line, tuple(entities[number]))
        for number, line in lines.items()
        if number <= _LAST_LINE_READ and number % _SAMPLED_EVERY and str(number) not in _UNLABELLED.split()
    ]
