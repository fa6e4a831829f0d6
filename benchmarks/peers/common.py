"""What the peers share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Spans = list[tuple[int, int, str]]


@dataclass
class Peer:
    name: str
    tag: Callable[[list[str]], list[Spans]] | None = None
    #: How many of the texts give it a few seconds' work.
    timed_texts: int | None = None
    #: If so, each core gets a process.
    uses_one_core: bool = False
    figures: dict[str, Any] = field(default_factory=dict)


def spans_of(tags: list[str]) -> Spans:
    spans, start = [], 0
    for place, tag in enumerate(tags):
        start = place if tag[0] in "BS" else start
        if tag[0] in "ES":
            spans.append((start, place + 1, tag[2:]))
    return spans
