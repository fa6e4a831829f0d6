"""Flair's BiLSTM-CRF, with and without language models, and its language-model trainer."""

import logging
import math
import time
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from common import Peer, Spans, spans_of
from flair.data import Corpus, Dictionary, Sentence
from flair.embeddings import FlairEmbeddings, OneHotEmbeddings, StackedEmbeddings
from flair.models import LanguageModel, SequenceTagger
from flair.trainers import ModelTrainer
from flair.trainers.language_model_trainer import LanguageModelTrainer, TextCorpus
from flair.trainers.plugins import TrainerPlugin

NAME = f"Flair {version('flair')}"
logging.getLogger("flair").setLevel(logging.ERROR)


class EpochEnds(TrainerPlugin):
    def __init__(self) -> None:
        super().__init__()
        self.times = [time.perf_counter()]

    @TrainerPlugin.hook
    def after_training_epoch(self, **_: Any) -> None:
        self.times.append(time.perf_counter())


def _sentence(text: str) -> Sentence:
    sentence = Sentence(list(text))
    for token in sentence:  # or the language models would read a space after every character
        token.whitespace_after = 0
    return sentence


def _language_model(texts: list[str], *, forward: bool) -> LanguageModel:
    dictionary = Dictionary()
    for character in sorted({"\n", " ", *"".join(texts)}):
        dictionary.add_item(character)
    return LanguageModel(dictionary, forward, hidden_size=300, nlayers=2, embedding_size=100)


def tagger(job: dict[str, Any], folder: Path, *, fused: bool = False) -> Peer:
    """It trains for two epochs, and the rest are taken to cost what the second did."""
    torch.set_num_threads(job["cores"])
    texts = [text for text, _ in job["train"]]
    sentences = list(map(_sentence, texts))
    for sentence, (_, tags) in zip(sentences, job["train"], strict=True):
        for start, end, label in spans_of(tags):
            sentence[start:end].add_label("ner", label)
    corpus = Corpus(train=sentences, sample_missing_splits=False)
    embeddings = OneHotEmbeddings.from_corpus(corpus, embedding_length=300, min_freq=1)
    if fused:  # untrained, which costs the same
        models = (_language_model(texts, forward=forward) for forward in (True, False))
        options = {"with_whitespace": False, "tokenized_lm": False}
        frozen = [FlairEmbeddings(model, name=str(model.is_forward_lm), **options) for model in models]
        embeddings = StackedEmbeddings([embeddings, *frozen])
    labels = corpus.make_label_dictionary("ner")
    model, ends = SequenceTagger(embeddings, labels, "ner", hidden_size=300, reproject_embeddings=False), EpochEnds()
    ModelTrainer(model, corpus).train(
        folder, max_epochs=2, learning_rate=0.003, optimizer=torch.optim.Adam, save_final_model=False, plugins=[ends]
    )
    first, second = (end - start for start, end in pairwise(ends.times))
    model.eval()

    def tag(texts: list[str]) -> list[Spans]:
        batch = list(map(_sentence, texts))
        model.predict(batch, mini_batch_size=64)
        return [[(span[0].idx - 1, span[-1].idx, span.tag) for span in each.get_spans("ner")] for each in batch]

    speed = job["epochs"] * sum(map(len, texts)) / (first + (job["epochs"] - 1) * second)
    return Peer(NAME, tag, timed_texts=1_000, figures={"training": speed})


def pretraining(job: dict[str, Any], folder: Path) -> Peer:
    """One pass forward; the backward model is taken to cost the same. Perplexity is measured as nerle measures it."""
    torch.set_num_threads(job["cores"])
    (folder / "train").mkdir()
    (folder / "train/text").write_text("\n".join(job["train"]) + "\n", "utf-8")
    for name in ("valid.txt", "test.txt"):
        (folder / name).write_text("\n".join(job["held_out"][:20]) + "\n", "utf-8")
    model = _language_model(job["train"] + job["held_out"], forward=True)
    began = time.perf_counter()
    corpus = TextCorpus(folder, model.dictionary, random_case_flip=False)
    # Flair's usual steps of 25,000 characters are for billions; on this much text they leave it far worse.
    LanguageModelTrainer(model, corpus).train(folder, 50, mini_batch_size=20, max_epochs=1, num_workers=0)
    seconds = 2 * (time.perf_counter() - began)

    model.eval()
    loss = 0.0
    with torch.no_grad():
        for text in job["held_out"]:
            ids = torch.tensor(model.dictionary.get_idx_for_items(list(f"\n{text}\n")))
            scores = model(ids[:-1, None], model.init_hidden(1))[0][1:, 0]
            loss += float(torch.nn.functional.cross_entropy(scores, ids[2:], reduction="sum"))
    return Peer(NAME, figures={"seconds": seconds, "perplexity": math.exp(loss / sum(map(len, job["held_out"])))})
