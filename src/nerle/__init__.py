"""A few labelled sentences and raw text in, a fast named-entity recogniser out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nerle.document import Document, Entity
from nerle.errors import NerleError

if TYPE_CHECKING:
    from nerle.checking import check
    from nerle.conversion import convert
    from nerle.evaluation import evaluate
    from nerle.experiments.run import experiment
    from nerle.formats import ReadOptions
    from nerle.runtime.recogniser import Recogniser, load
    from nerle.suggestion.choosing import suggest
    from nerle.training.distill import distill
    from nerle.training.pretrain import pretrain
    from nerle.training.train import train

__all__ = [
    "Document",
    "Entity",
    "NerleError",
    "ReadOptions",
    "Recogniser",
    "check",
    "convert",
    "distill",
    "evaluate",
    "experiment",
    "load",
    "pretrain",
    "suggest",
    "train",
]

# Imported on first use, so that `nerle --help` stays quick and tagging never needs PyTorch.
_HOMES = {
    "ReadOptions": "nerle.formats",
    "Recogniser": "nerle.runtime.recogniser",
    "check": "nerle.checking",
    "convert": "nerle.conversion",
    "distill": "nerle.training.distill",
    "evaluate": "nerle.evaluation",
    "experiment": "nerle.experiments.run",
    "load": "nerle.runtime.recogniser",
    "pretrain": "nerle.training.pretrain",
    "suggest": "nerle.suggestion.choosing",
    "train": "nerle.training.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nerle' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
