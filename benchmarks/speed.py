"""Times nerle beside Flair, spaCy and python-crfsuite: same text, same cores, one run, from strings to entities.

    python benchmarks/speed.py DATA

DATA holds zh/msra.*.conll.gz. The peers are installed from PyPI into an environment of their own.
Run it on an idle machine.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from peers.run import best_speed

import nerle
from nerle.cores import usable_cores
from nerle.document.tags import tags_from_spans
from nerle.formats import read_labelled

HERE = Path(__file__).parent
# Flair's model has the same embedding, BiLSTM, CRF and tags.
SAME_AS_FLAIR = {"tagger.scheme": "BIOES", "training.epochs": 10, "training.learning_rate": 0.003}


def peers_python(environment: Path) -> Path:
    python = environment / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    requirements = ["-r", HERE / "peers/requirements.txt", "-c", HERE.parent / "constraints.txt"]
    subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
    return python


def time_peer(python: Path, package: str, train: list[nerle.Document], texts: list[str]) -> dict[str, Any]:
    tagged = [
        (
            document.text,
            tags_from_spans(((e.start, e.end, e.label) for e in document.entities), len(document.text), "BIOES"),
        )
        for document in train
    ]
    job = json.dumps({"train": tagged, "texts": texts, "cores": usable_cores()})
    one_thread = {} if package == "flair" else {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [python, HERE / "peers/run.py", package]
    done = subprocess.run(
        command, input=job, stdout=subprocess.PIPE, text=True, check=True, env=os.environ | one_thread
    )
    return dict(json.loads(done.stdout.splitlines()[-1]))


def tagging_speed(model: str | Path, texts: list[str], threads: int | None = None) -> float:
    ner = nerle.load(model, threads=threads)
    return best_speed(lambda group: sum(map(len, ner.pipe(group))), texts)


def training_speed(train: list[nerle.Document], folder: Path, precision: str) -> float:
    """The whole call, export and scoring included."""
    run, settings = nerle.train, SAME_AS_FLAIR | {"training.precision": precision}
    began = time.perf_counter()
    run(train, folder, dev=train[:20], recipe="blstm-crf", settings=settings, overwrite=True)
    return 10 * sum(len(document.text) for document in train) / (time.perf_counter() - began)


def median_seconds(action: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def command_seconds(*arguments: str) -> float:
    command = [Path(sys.executable).with_name("nerle"), *arguments]
    return median_seconds(lambda: subprocess.run(command, capture_output=True, check=True), 9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--environment", type=Path, default=HERE.parent / ".venv-peers", help="the peers' own")
    arguments = parser.parse_args()
    python = peers_python(arguments.environment)
    train = read_labelled(arguments.data / "zh/msra.train2000.conll.gz")
    texts = [document.text for document in read_labelled(arguments.data / "zh/msra.test.conll.gz")]

    flair, spacy, crfsuite = (time_peer(python, name, train, texts) for name in ("flair", "spacy", "python-crfsuite"))
    with TemporaryDirectory() as folder:
        model = Path(folder, "model")
        exact, usual = (training_speed(train, model, precision) for precision in ("float32", "auto"))
        wide = tagging_speed(model, texts)
    small, tiny = tagging_speed("zh", texts), tagging_speed("zh-tiny", texts)
    rows = [
        ("Training a 300-wide BiLSTM-CRF", usual, f"Flair {flair['version']}", flair["training"]),
        ("The same, in float32", exact, "Flair", flair["training"]),
        ("Tagging with it", wide, "Flair", flair["tagging"]),
        ("Tagging with `zh`", small, f"spaCy {spacy['version']}", spacy["tagging"]),
        ("Tagging with `zh-tiny`", tiny, f"python-crfsuite {crfsuite['version']}", crfsuite["tagging"]),
        ("Tagging with `zh`", small, "itself on one thread", tagging_speed("zh", texts, threads=1)),
    ]
    print(f"| Characters a second, {usable_cores()} cores | nerle | Against | Peer | Ratio |\n|---|---|---|---|---|")
    for what, ours, peer, theirs in rows:
        print(f"| {what} | {ours:,.0f} | {peer} | {theirs:,.0f} | {ours / theirs:.1f}x |")

    ner, sentence = nerle.load("zh"), next(text for text in texts if len(text) == 50)
    print("\n| Waiting time, median | |\n|---|---|")
    print(f"| One 50-character sentence through `zh` | {1000 * median_seconds(lambda: ner(sentence), 999):.2f} ms |")
    print(
        f"| `nerle tag -m zh --text`, start to exit | {command_seconds('tag', '-m', 'zh', '--text', sentence):.2f} s |"
    )
    print(f"| `nerle --help` | {command_seconds('--help'):.2f} s |")


if __name__ == "__main__":
    main()
