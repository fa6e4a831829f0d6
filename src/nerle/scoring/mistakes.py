"""What kind of mistake each wrong entity is."""

from bisect import bisect_left
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from nerle.document import Entity


class Kind(Enum):
    MISSED = "missed"
    SPURIOUS = "spurious"
    WRONG_LABEL = "wrong_label"
    WRONG_BOUNDARY = "wrong_boundary"

    def __str__(self) -> str:
        return self.value.replace("_", " ")


class Mistake(NamedTuple):
    kind: Kind
    gold: Entity | None
    predicted: Entity | None


def span_of(entity: Entity) -> tuple[int, int, str]:
    return entity.start, entity.end, entity.label


def find_mistakes(gold: Sequence[Entity], predicted: Sequence[Entity]) -> list[Mistake]:
    """Each wrong entity, gold or predicted, is in exactly one mistake. Pairs are made by span, then by overlap."""
    wanted, found = ({span_of(entity): entity for entity in entities} for entities in (gold, predicted))
    spare = [found[span] for span in sorted(found.keys() - wanted.keys())]
    mistakes, unmatched = [], []
    for span in sorted(wanted.keys() - found.keys()):
        at = bisect_left(spare, span[:2], key=lambda entity: span_of(entity)[:2])
        if at < len(spare) and span_of(spare[at])[:2] == span[:2]:
            mistakes.append(Mistake(Kind.WRONG_LABEL, wanted[span], spare.pop(at)))
        else:
            unmatched.append(wanted[span])
    spare.reverse()
    for entity in unmatched:
        while spare and spare[-1].end <= entity.start:
            mistakes.append(Mistake(Kind.SPURIOUS, None, spare.pop()))
        if spare and spare[-1].start < entity.end:
            mistakes.append(Mistake(Kind.WRONG_BOUNDARY, entity, spare.pop()))
        else:
            mistakes.append(Mistake(Kind.MISSED, entity, None))
    return mistakes + [Mistake(Kind.SPURIOUS, None, entity) for entity in reversed(spare)]
