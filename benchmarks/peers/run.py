"""Trains one peer and times it from strings to entities. `speed.py` runs this in the peers' own environment.

Standard input: JSON with `train` ([characters, BIOES tags] pairs), `texts` and `cores`.
Standard output, last line: JSON with the speeds in characters a second.
"""

import json
import logging
import multiprocessing
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from tempfile import TemporaryDirectory
from typing import Any

Tagged = list[tuple[str, list[str]]]
Tagger = Callable[[list[str]], int]

_forked_tagger: Tagger


def spans_of(tags: list[str]) -> list[tuple[int, int, str]]:
    spans, start = [], 0
    for place, tag in enumerate(tags):
        start = place if tag[0] in "BS" else start
        if tag[0] in "ES":
            spans.append((start, place + 1, tag[2:]))
    return spans


def flair(train: Tagged, cores: int, folder: str) -> tuple[Tagger, float | None]:
    """The 300-wide BiLSTM-CRF over 300-wide character embeddings."""
    import torch
    from flair.data import Corpus, Sentence
    from flair.embeddings import OneHotEmbeddings
    from flair.models import SequenceTagger
    from flair.trainers import ModelTrainer

    logging.getLogger("flair").setLevel(logging.ERROR)
    torch.set_num_threads(cores)
    sentences = [Sentence(list(text)) for text, _ in train]
    for sentence, (_, tags) in zip(sentences, train, strict=True):
        for start, end, label in spans_of(tags):
            sentence[start:end].add_label("ner", label)
    corpus = Corpus(train=sentences, sample_missing_splits=False)
    embeddings = OneHotEmbeddings.from_corpus(corpus, embedding_length=300, min_freq=1)
    labels = corpus.make_label_dictionary("ner")
    model = SequenceTagger(embeddings, labels, "ner", hidden_size=300, reproject_embeddings=False)
    began = time.perf_counter()
    ModelTrainer(model, corpus).train(
        folder, max_epochs=2, learning_rate=0.003, optimizer=torch.optim.Adam, save_final_model=False
    )
    training_speed = 2 * sum(len(text) for text, _ in train) / (time.perf_counter() - began)
    model.eval()

    def tag(texts: list[str]) -> int:
        batch = [Sentence(list(text)) for text in texts]
        model.predict(batch, mini_batch_size=64)
        return sum(len(sentence.get_spans("ner")) for sentence in batch)

    return tag, training_speed


def spacy(train: Tagged, cores: int, folder: str) -> tuple[Tagger, float | None]:
    """The default CPU NER model, with nothing else in the pipeline."""
    import spacy
    from spacy.training import Example

    nlp = spacy.blank("zh")
    nlp.add_pipe("ner")
    examples = [Example.from_dict(nlp.make_doc(text), {"entities": spans_of(tags)}) for text, tags in train[:600]]
    nlp.initialize(lambda: examples)
    for batch in spacy.util.minibatch(examples, 4):
        nlp.update(batch)
    return lambda texts: sum(len(document.ents) for document in nlp.pipe(texts)), None


def crfsuite(train: Tagged, cores: int, folder: str) -> tuple[Tagger, float | None]:
    """Characters and bigrams in a window of five."""
    import pycrfsuite

    def features(text: str) -> list[list[str]]:
        windows = (f"^^{text}$$"[place : place + 5] for place in range(len(text)))
        return [
            [
                "a" + w[0],
                "b" + w[1],
                "c" + w[2],
                "d" + w[3],
                "e" + w[4],
                "f" + w[:2],
                "g" + w[1:3],
                "h" + w[2:4],
                "i" + w[3:],
            ]
            for w in windows
        ]

    trainer = pycrfsuite.Trainer(params={"c1": 0.05, "c2": 0.05, "max_iterations": 40}, verbose=False)
    for text, tags in train:
        trainer.append(features(text), tags)
    trainer.train(f"{folder}/model")
    model = pycrfsuite.Tagger()
    model.open(f"{folder}/model")
    return lambda texts: sum(len(spans_of(model.tag(features(text)))) for text in texts), None


def _tag_in_fork(texts: list[str]) -> int:
    return _forked_tagger(texts)


def best_speed(tag: Tagger, texts: list[str]) -> float:
    """The better of two passes, after a short one to warm up."""
    tag(texts[:100])
    times = []
    for _ in range(2):
        began = time.perf_counter()
        if not tag(texts):
            raise SystemExit("The peer found no entities, so its time would leave out part of the work.")
        times.append(time.perf_counter() - began)
    return sum(map(len, texts)) / min(times)


def main() -> None:
    global _forked_tagger
    package, job = sys.argv[1], json.load(sys.stdin)
    peers: dict[str, Any] = {"flair": flair, "spacy": spacy, "python-crfsuite": crfsuite}
    cores = job["cores"]
    with TemporaryDirectory() as folder:
        _forked_tagger, training = peers[package](job["train"], cores, folder)
        if package == "flair":
            tagging = best_speed(_forked_tagger, job["texts"])
        else:  # they use one core, so each core gets a process
            with multiprocessing.get_context("fork").Pool(cores) as pool:
                tagging = best_speed(
                    lambda texts: sum(pool.map(_tag_in_fork, [texts[core::cores] for core in range(cores)])),
                    job["texts"],
                )
    print(json.dumps({"version": version(package), "training": training, "tagging": tagging}))


if __name__ == "__main__":
    main()
