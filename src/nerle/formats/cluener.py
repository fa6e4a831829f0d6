"""CLUENER's labels: {TYPE: {name: [[start, inclusive end]]}}."""

from collections.abc import Mapping
from typing import Any

from nerle.formats.offsets import Span, stated_span


def spans(labels: Mapping[str, Any]) -> list[Span] | None:
    """None if `labels` has another shape."""
    found = []
    for label, names in labels.items():
        if not isinstance(names, dict):
            return None
        for name, places in names.items():
            for pair in places if isinstance(places, list) else [None]:
                match pair:
                    case [start, last] if span := stated_span(start, last, label, name):
                        found.append(span._replace(end=span.end + 1))
                    case _:
                        return None
    # The shape groups spans by label, so their order is no fault of the file's.
    return sorted(found, key=lambda span: span[:2])
