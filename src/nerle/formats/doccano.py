"""doccano's JSON Lines."""

from typing import Any

from nerle.document import Document
from nerle.formats import jsonl
from nerle.formats.headings import SPAN_FIELDS
from nerle.formats.offsets import Span, astral_positions, stated_span, to_utf16
from nerle.formats.reading import UTF16

#: doccano keeps unknown fields and exports them again, so a record can say what its offsets count.
UNIT_FIELD = "offset_unit"


def span(item: Any) -> Span | None:
    match item:
        case [start, end, label] | {"start_offset": start, "end_offset": end, "label": label}:
            return stated_span(start, end, label)
    return None


def as_record(document: Document) -> dict[str, Any]:
    """Offsets count UTF-16 units, as doccano's editor does."""
    astral = astral_positions(document.text)
    spans = [
        [to_utf16(entity.start, astral), to_utf16(entity.end, astral), entity.label] for entity in document.entities
    ]
    record = {"text": document.text, "label": spans} | ({UNIT_FIELD: UTF16} if astral else {})
    return jsonl.beside(document.fields, record, (*SPAN_FIELDS, UNIT_FIELD))
