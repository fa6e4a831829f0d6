"""JSON Lines: a text and its spans in each object."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from nerle.document import Document, Entity
from nerle.errors import NerleError

_SPAN_FIELDS = ("entities", "labels", "label")
_EXAMPLE = '{"text": "Ada left.", "entities": [{"start": 0, "end": 3, "label": "PER"}]}'


def read(lines: Iterable[tuple[int, str]], name: str, *, labelled: bool) -> Iterator[Document]:
    for number, line in lines:
        if not line.strip():
            continue
        place = f"{name}:{number}"
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise NerleError(f"{place}: not valid JSON ({cause}). Write one object a line: {_EXAMPLE}") from None
        if not isinstance(record, dict) or not isinstance(record.get("text"), str):
            raise NerleError(f'{place}: the record has no "text" string. Write it like {_EXAMPLE}')
        yield Document(record["text"], _entities(record, place) if labelled else (), place=place)


def _entities(record: dict[str, Any], place: str) -> tuple[Entity, ...]:
    spans = next((record[field] for field in _SPAN_FIELDS if field in record), None)
    if not isinstance(spans, list):
        raise NerleError(f'{place}: the record has no "entities" list. Write it like {_EXAMPLE}')
    entities = (_entity(span, record["text"], place) for span in spans)
    return tuple(sorted(entities, key=lambda entity: (entity.start, entity.end)))


def _entity(span: Any, text: str, place: str) -> Entity:
    match span:
        case [int(start), int(end), str(label)] | {"start": int(start), "end": int(end), "label": str(label)} if label:
            if not 0 <= start < end <= len(text):
                raise NerleError(
                    f"{place}: the span {start}-{end} does not lie in a text of {len(text)} characters. "
                    "Count code points from 0, with the end one past the last."
                )
            return Entity(start, end, label, text[start:end])
    raise NerleError(f"{place}: {str(span)[:80]} is not a span. Write it like {_EXAMPLE}")


def as_record(document: Document) -> dict[str, Any]:
    entities = [
        {"start": entity.start, "end": entity.end, "label": entity.label, "text": entity.text}
        | ({} if entity.score is None else {"score": round(entity.score, 6)})
        for entity in document.entities
    ]
    return {"text": document.text, "entities": entities}


def format_document(document: Document) -> str:
    return json.dumps(as_record(document), ensure_ascii=False) + "\n"
