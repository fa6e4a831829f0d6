"""nerle beside Flair, spaCy, python-crfsuite and BERT: the same text and cores, from strings to entities."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from peers.run import best_speed

import nerle
from nerle.cores import usable_cores
from nerle.document.tags import tags_from_spans
from nerle.formats import read_labelled
from nerle.recipes.settings import VocabularySettings
from nerle.runtime.folder import open_folder
from nerle.text.counting import with_words
from nerle.text.sentences import sentences_of
from nerle.text.vocabulary import Vocabulary
from nerle.training.clock import start_clock
from nerle.training.corpus import prepare_corpus
from timing.measuring import apart, cost_of, print_table
from timing.samples import first_texts

HERE = Path(__file__).parent.parent
EPOCHS = 10
# Flair's models have the same embeddings, LSTMs, CRF and tags.
TAGGER = {"tagger.scheme": "BIOES", "training.epochs": EPOCHS, "training.learning_rate": 0.003}
FUSED = {"fusion.directions": "both", "fusion.site": "input", "fusion.layers": "top"}
LANGUAGE_MODEL = {
    "language_model": {"width": 300, "embedding_width": 100, "softmax_width": 300, "residual": False},
    "vocabulary": {"most_bigrams": 0, "most_phrases": 0},
    "vectors": {"width": 100, "epochs": 5},
}
_RAW_CHARACTERS = 1_000_000


def peers_python(environment: Path) -> Path:
    python = environment / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    requirements = ["-r", HERE / "peers/requirements.txt", "-c", HERE.parent / "constraints.txt"]
    subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
    return python


def as_tagged(documents: list[nerle.Document]) -> list[tuple[str, list[str]]]:
    spans = ([(entity.start, entity.end, entity.label) for entity in document.entities] for document in documents)
    return [(d.text, tags_from_spans(each, len(d.text), "BIOES")) for d, each in zip(documents, spans, strict=True)]


def run_peer(python: Path, name: str, **job: Any) -> dict[str, Any]:
    one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} if name in ("spacy", "crfsuite") else {}
    done = subprocess.run(
        [python, HERE / "peers/run.py", name],
        input=json.dumps(job | {"cores": usable_cores(), "epochs": EPOCHS}),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        env=os.environ | one_thread,
    )
    return dict(json.loads(done.stdout.splitlines()[-1]))


def _tagging(model: str | Path, texts: list[str]) -> float:
    ner = nerle.load(model)
    return best_speed(lambda group: sum(map(len, ner.pipe(group))), texts)


def _training(train: list[nerle.Document], folder: Path, settings: dict[str, Any], pretrained: str | Path) -> float:
    """The whole call, export and scoring included."""
    run, options = nerle.train, {"recipe": "blstm-crf", "settings": TAGGER | settings, "pretrained": pretrained}
    cost = cost_of(lambda: run(train, folder, dev=train[:20], overwrite=True, **options))
    return EPOCHS * sum(len(document.text) for document in train) / cost.seconds


def _as_keys(raw: Path, work: Path) -> dict[str, list[str]]:
    """nerle's own tokens and held-out sentences, a character for each key, so that perplexities compare."""
    corpus, limits = prepare_corpus(raw.read_text("utf-8").splitlines(), work, start_clock(None)), VocabularySettings()
    vocabulary = with_words(Vocabulary(True), corpus.spellings, corpus.counts, limits.raw_min_count, limits)
    text = "".join(map(chr, (vocabulary.describe(corpus.spellings).keys[corpus.stream] + 0x4E00).tolist()))
    sentences, held_out = sentences_of(corpus.stream), set(corpus.held_out.starts.tolist())
    parts: dict[str, list[str]] = {"train": [], "held_out": []}
    for start, length in zip(sentences.starts.tolist(), sentences.lengths.tolist(), strict=True):
        parts["held_out" if start in held_out else "train"].append(text[start : start + length])
    return parts


def _pretraining(raw: Path, folder: Path, seconds: float) -> tuple[float, float]:
    """The whole call, vectors included, and the perplexity that it reaches."""
    run = nerle.pretrain
    cost = cost_of(lambda: run(raw, folder, settings=LANGUAGE_MODEL, minutes=seconds / 60, overwrite=True))
    return cost.seconds, open_folder(folder, "pretraining").manifest.results["perplexity"]


def _rows(data: Path, work: Path, python: Path, speeds: dict[str, float]) -> Iterator[tuple[str, float, str, float]]:
    train = read_labelled(data / "zh/msra.train2000.conll.gz")
    texts = list(first_texts(data / "zh/msra.train.conll.gz", 1_000_000))
    job = {"train": as_tagged(train), "texts": texts}

    for model, peers in {"zh": ("spacy", "bert", "bert-int8"), "zh-tiny": ("crfsuite",)}.items():
        speeds[model] = ours = apart(_tagging, model, texts)
        for name in peers:
            peer = run_peer(python, name, **job)
            speeds[name] = peer["tagging"]
            yield f"Tagging with `{model}`", ours, peer["name"], peer["tagging"]

    (raw := work / "raw.txt").write_text("\n".join(first_texts(data / "zh/raw-4.txt.xz", _RAW_CHARACTERS)), "utf-8")
    peer = run_peer(python, "flair-pretraining", **apart(_as_keys, raw, work))
    for share in (1 / 4, 1 / 3, 1 / 2, 1, 2):
        seconds, perplexity = apart(_pretraining, raw, work / "pretrained", share * peer["seconds"])
        if perplexity <= peer["perplexity"]:
            break
    what = f"Pretraining, to a perplexity of {perplexity:.0f} (Flair's: {peer['perplexity']:.0f})"
    yield what, _RAW_CHARACTERS / seconds, peer["name"], _RAW_CHARACTERS / peer["seconds"]

    for name, what, settings, pretrained, precisions in (
        ("flair", "a 300-wide BiLSTM-CRF", {}, "none", ("auto", "float32")),
        ("flair-fused", "it with 2x300 language models", FUSED, work / "pretrained", ("auto",)),
    ):
        peer = run_peer(python, name, **job)
        speeds[name] = peer["tagging"]
        for precision in precisions:
            ours = apart(_training, train, work / "model", settings | {"training.precision": precision}, pretrained)
            note = "" if precision == "auto" else f", in {precision}"
            yield f"Training {what}{note}", ours, peer["name"], peer["training"]
        yield "Tagging with that", apart(_tagging, work / "model", texts[:3_000]), peer["name"], peer["tagging"]


def report(data: Path, work: Path, environment: Path) -> None:
    speeds: dict[str, float] = {}
    rows = ((*row, f"{row[1] / row[3]:.1f}x") for row in _rows(data, work, peers_python(environment), speeds))
    print_table("Characters a second | nerle | Against | Peer | Ratio", rows)
    (HERE / "results/speeds.json").write_text(json.dumps({name: round(speed) for name, speed in speeds.items()}))
