"""Tag schemes, to and from spans over token indices."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

#: The prefixes of an entity's first, middle and last tokens, and of its only token.
SCHEMES = {"BIO": "BIIB", "IOB1": "IIII", "IO": "IIII", "BIOES": "BIES", "BILOU": "BILU", "BMES": "BMES"}
#: Those that a model can have.
Scheme = Literal["BIO", "BIOES"]
#: First token, one past the last token, label.
TokenSpan = tuple[int, int, str]

OUTSIDE = "O"
# BILOU's and BMES's letters, as BIOES spells them.
_PREFIXES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}


@lru_cache(maxsize=4096)
def parse_tag(tag: str) -> tuple[str, str]:
    """A tag of any scheme as its BIOES prefix and its label. Raises ValueError if it is no tag."""
    if tag.upper() == OUTSIDE:
        return OUTSIDE, ""
    if len(tag) > 2 and tag[0].upper() in _PREFIXES and tag[1] in "-_":
        return _PREFIXES[tag[0].upper()], tag[2:]
    raise ValueError(f"{tag!r} is not a tag")


def spans_from_tags(tags: Iterable[str]) -> list[TokenSpan]:
    """Reads any scheme. As in conlleval, an `I-` that continues nothing starts an entity."""
    spans: list[TokenSpan] = []
    open_label = None
    for index, (prefix, label) in enumerate(map(parse_tag, tags)):
        if prefix in "IE" and label == open_label:
            spans[-1] = (spans[-1][0], index + 1, label)
        elif prefix != OUTSIDE:
            spans.append((index, index + 1, label))
        open_label = label if prefix in "BI" else None
    return spans


def span_tags(length: int, label: str, scheme: str) -> list[str]:
    first, middle, last, only = tuple(SCHEMES[scheme])
    return [f"{prefix}-{label}" for prefix in (only if length == 1 else first + middle * (length - 2) + last)]


def tags_from_spans(spans: Iterable[TokenSpan], length: int, scheme: str) -> list[str]:
    """`spans` are in order."""
    tags = [OUTSIDE] * length
    for start, end, label in spans:
        tags[start:end] = span_tags(end - start, label, scheme)
        if scheme == "IOB1" and start and tags[start - 1][2:] == label:
            tags[start] = f"B-{label}"
    return tags


@dataclass(frozen=True)
class TagSet:
    """A model's tags: `O` is number 0, then come each label's prefixes in the scheme's order."""

    labels: Sequence[str]
    scheme: Scheme

    @cached_property
    def tags(self) -> list[str]:
        prefixes = self.scheme.replace(OUTSIDE, "")
        return [OUTSIDE, *(f"{prefix}-{label}" for label in self.labels for prefix in prefixes)]

    @cached_property
    def ids(self) -> dict[str, int]:
        return {tag: number for number, tag in enumerate(self.tags)}

    def legal_transitions(self) -> list[list[bool]]:
        """Whether tag j may follow tag i. The last row and column are the sentence's edges."""
        tags = [*self.tags, OUTSIDE]
        return [[self._may_follow(before, after) for after in tags] for before in tags]

    def _may_follow(self, before: str, after: str) -> bool:
        (left, left_label), (right, right_label) = parse_tag(before), parse_tag(after)
        if right in "IE":
            return left in "BI" and left_label == right_label
        return self.scheme == "BIO" or left not in "BI"
