"""Trains one peer and times it from strings to entities. `speed.py` runs this in the peers' own environment.

Standard input: JSON with `train` ([characters, BIOES tags] pairs), `texts`, `epochs` and `cores`.
Standard output, last line: JSON with the peer's name and its speeds in characters a second.
"""

import json
import multiprocessing
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

#: The module, its function and that function's options.
PEERS: dict[str, tuple[str, str, dict[str, bool]]] = {
    "flair": ("with_flair", "tagger", {}),
    "flair-fused": ("with_flair", "tagger", {"fused": True}),
    "flair-pretraining": ("with_flair", "pretraining", {}),
    "spacy": ("with_spacy", "tagger", {}),
    "crfsuite": ("with_crfsuite", "tagger", {}),
    "bert": ("with_bert", "tagger", {}),
    "bert-int8": ("with_bert", "tagger", {"int8": True}),
}

_peer: Any


def _count_entities(texts: list[str]) -> int:
    return sum(map(len, _peer.tag(texts)))


def best_speed(count_entities: Callable[[list[str]], int], texts: list[str]) -> float:
    """The better of two passes, after a short one to warm up."""
    count_entities(texts[: len(texts) // 10])
    times = []
    for _ in range(2):
        began = time.perf_counter()
        if not count_entities(texts):
            raise SystemExit("No entities were found, so the time would leave out part of the work.")
        times.append(time.perf_counter() - began)
    return sum(map(len, texts)) / min(times)


def main() -> None:
    global _peer
    (module, function, options), job = PEERS[sys.argv[1]], json.load(sys.stdin)
    cores = job["cores"]
    with TemporaryDirectory() as folder:
        _peer = getattr(import_module(module), function)(job, Path(folder), **options)
        texts = job.get("texts", [])[: _peer.timed_texts]
        if _peer.uses_one_core:
            with multiprocessing.get_context("fork").Pool(cores) as pool:
                _peer.figures["tagging"] = best_speed(
                    lambda texts: sum(pool.map(_count_entities, [texts[core::cores] for core in range(cores)])), texts
                )
        elif _peer.tag:
            _peer.figures["tagging"] = best_speed(_count_entities, texts)
    print(json.dumps({"name": _peer.name, **_peer.figures}))


if __name__ == "__main__":
    main()
