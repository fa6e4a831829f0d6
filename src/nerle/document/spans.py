"""Text plus spans: the form that all data takes inside nerle."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Entity:
    """`text` is the source text's `[start:end]`, in code points. A gold label has no score."""

    start: int
    end: int
    label: str
    text: str
    score: float | None = None


@dataclass(frozen=True, slots=True)
class Document:
    text: str
    entities: tuple[Entity, ...] = ()
    #: The offsets of the file's own tokens, where it was tokenised.
    tokens: tuple[tuple[int, int], ...] | None = None
    #: "file:line", for messages.
    place: str = field(default="", compare=False)
    #: The record's id and other columns, which pass through to the output.
    fields: Mapping[str, Any] = field(default_factory=dict, compare=False)
