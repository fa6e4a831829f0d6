"""python-crfsuite over the characters and bigrams in a window of five."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import pycrfsuite
from common import Peer, Spans, spans_of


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


def tagger(job: dict[str, Any], folder: Path) -> Peer:
    trainer = pycrfsuite.Trainer(params={"c1": 0.05, "c2": 0.05, "max_iterations": 40}, verbose=False)
    for text, tags in job["train"]:
        trainer.append(features(text), tags)
    trainer.train(f"{folder}/model")
    model = pycrfsuite.Tagger()
    model.open(f"{folder}/model")

    def tag(texts: list[str]) -> list[Spans]:
        return [spans_of(model.tag(features(text))) for text in texts]

    return Peer(f"python-crfsuite {version('python-crfsuite')}", tag, uses_one_core=True)
