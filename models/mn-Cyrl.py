"""Rebuilds the bundled pretraining and model for Mongolian in Cyrillic, and scores the model.

It needs the hugging-face extra. Each stage that has finished is kept in --work.
"""

import argparse
from pathlib import Path

from bundling import WORD_STUDENT, bundle, is_made, summary

import nerle
from nerle.formats import read_texts

# The default recipe, narrowed to be small.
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
TRANSFORMER = "FacebookAI/xlm-roberta-base"
ENCODER = {
    "encoder": {"width": 192, "embedding_width": 64, "outputs": 192, "word_dropout": 0.1},
    "imitation.epochs": 10,
}


def describe_commas(ner: nerle.Recogniser, raw: Path) -> str:
    """No labelled sentence has a comma, so they can be checked only on raw text."""
    texts = [document.text for document in read_texts([raw]) if ", " in document.text]
    names = [entity.text for entities in ner.pipe(texts) for entity in entities]
    return f"{sum(',' in name for name in names):,} of {len(names):,} entities hold one"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mn-Cyrl/")
    parser.add_argument("--work", type=Path, default=Path("build/mn-Cyrl"))
    arguments = parser.parse_args()
    data, raw = arguments.data / "mn-Cyrl", arguments.data / "mn-Cyrl/raw.txt.gz"
    train, dev, test = (data / f"news.{part}.jsonl.gz" for part in ("train", "dev", "test"))
    names = ("pretraining", "with-encoder", "teacher", "student")
    pretraining, with_encoder, teacher, student = (arguments.work / name for name in names)
    if not is_made(pretraining):
        nerle.pretrain(raw, pretraining, settings=PRETRAINING)
    if not is_made(with_encoder):
        nerle.pretrain(raw, with_encoder, start_from=pretraining, teacher=TRANSFORMER, settings=ENCODER)
    if not is_made(teacher):
        nerle.train(train, teacher, dev=dev, pretrained=pretraining)
    if not is_made(student):
        nerle.distill(
            teacher, student, raw=raw, labelled=train, dev=dev, settings=WORD_STUDENT | {"training.epochs": 7}
        )
    bundle(with_encoder, "pretraining", "mn-Cyrl")
    bundle(student, "model", "mn-Cyrl")
    print(f"Test: {summary(nerle.evaluate(test, 'mn-Cyrl'))}")
    print(f"Raw lines with commas: {describe_commas(nerle.load('mn-Cyrl'), raw)}")


if __name__ == "__main__":
    main()
