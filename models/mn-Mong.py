"""Rebuilds the projected corpus, then the bundled mn-Mong pretraining and model, and scores the model."""

import argparse
import random
from pathlib import Path

from bundling import WORD_STUDENT, bundle, is_made, summary
from mongol.corpus import RAW, build_corpus, labelled_path
from mongol.pairs import Pairs
from mongol.real_text import labelled_speech
from mongol.regional_names import with_regional_names

import nerle
from nerle.formats import read_labelled

PRETRAINING_MINUTES = 10
TRAINING_MINUTES = 4.5
# The default recipe, narrowed to fit 3.5 MB.
PRETRAINING = {
    "pretraining.start_from_bundled": False,
    "vocabulary.raw_min_count": 8,
    "vocabulary.most_affixes": 8_000,
    "vectors.width": 48,
    "vectors.epochs": 5,
    "language_model.layers": 1,
    "language_model.width": 192,
    "language_model.embedding_width": 48,
    "language_model.softmax_width": 64,
    "pretraining.epochs": 4,
}
TRAINING = {"vocabulary.labelled_min_count": 3, "vocabulary.most_affixes": 2_000, "tagger.embedding_width": 48}


def train_model(data: Path, corpus: Path, work: Path) -> None:
    """Each stage that has finished is kept."""
    pretraining, teacher, raw, dev = work / "pretraining", work / "teacher", corpus / RAW, labelled_path(corpus, "dev")
    if not is_made(pretraining):
        nerle.pretrain(raw, pretraining, settings=PRETRAINING, minutes=PRETRAINING_MINUTES)

    news = read_labelled(labelled_path(corpus, "train"))
    given_names, draw = list(Pairs.read(data / "mn-Mong").names.values()), random.Random(0)
    renamed = [with_regional_names(document, given_names, draw) for document in news]
    labelled = [*news, *(new for new, old in zip(renamed, news, strict=True) if new != old)]
    if not is_made(teacher):
        nerle.train(labelled, teacher, dev=dev, pretrained=pretraining, settings=TRAINING, minutes=TRAINING_MINUTES)
    if not is_made(work / "model"):
        settings = WORD_STUDENT | {"training.epochs": 4}
        nerle.distill(teacher, work / "model", raw=raw, labelled=labelled, dev=dev, settings=settings)


def report(data: Path, corpus: Path) -> None:
    speech = labelled_speech(data / "mn-Mong")
    tests = {
        "Converted news, test": read_labelled(labelled_path(corpus, "test")),
        "Real speech, lines with names": [document for document in speech if document.entities],
        "Real speech, all labelled lines": speech,
    }
    for name, documents in tests.items():
        print(f"{name} ({len(documents):,} lines): {summary(nerle.evaluate(documents, 'mn-Mong'))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mn-Cyrl/ and mn-Mong/")
    parser.add_argument("--work", type=Path, default=Path("build/mn-Mong"), help="a corpus found here is reused")
    parser.add_argument("--corpus-only", action="store_true", help="stop once the corpus is built")
    arguments = parser.parse_args()
    data, work, corpus = arguments.data, arguments.work, arguments.work / "corpus"

    if not (corpus / RAW).exists():
        build_corpus(data, corpus)
    if arguments.corpus_only:
        return
    train_model(data, corpus, work)
    bundle(work / "pretraining", "pretraining", "mn-Mong")
    bundle(work / "model", "model", "mn-Mong")
    report(data, corpus)


if __name__ == "__main__":
    main()
