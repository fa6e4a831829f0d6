"""Rebuilds the bundled pretraining for Mongolian in Cyrillic."""

import argparse
from pathlib import Path

from bundling import bundle, is_made

import nerle

# The default recipe, narrowed to fit 5 MB.
PRETRAINING = {
    "vocabulary.raw_min_count": 6,
    "vocabulary.most_affixes": 14_000,
    "vectors.width": 48,
    "language_model.layers": 1,
    "language_model.embedding_width": 48,
    "language_model.softmax_width": 128,
    "language_model.dropout": 0.25,
    "language_model.word_dropout": 0.15,
    "pretraining.epochs": 8,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mn-Cyrl/")
    parser.add_argument("--work", type=Path, default=Path("build/mn-Cyrl"))
    arguments = parser.parse_args()
    pretraining = arguments.work / "pretraining"
    if not is_made(pretraining):
        nerle.pretrain(arguments.data / "mn-Cyrl/raw.txt.gz", pretraining, settings=PRETRAINING)
    bundle(pretraining, "pretraining", "mn-Cyrl")


if __name__ == "__main__":
    main()
