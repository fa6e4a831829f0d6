"""JSON Lines and JSON lists, and the shape of record that nerle writes."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from nerle.document import Document
from nerle.errors import NerleError
from nerle.formats import limits
from nerle.formats.reading import Reading
from nerle.formats.source import Source

EXAMPLE = '{"text": "Ada left.", "entities": [{"start": 0, "end": 3, "label": "PER"}]}'

# Not strict, so that a tab typed inside a string is a tab.
_DECODER = json.JSONDecoder(strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")


def loads(text: str, place: str) -> Any:
    try:
        value = _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise _invalid(place, error) from None
    if text.count("[") + text.count("{") > limits.DEEPEST_NESTING:
        _check_nesting(value, place)
    return value


def _invalid(place: str, error: Exception) -> NerleError:
    if isinstance(error, RecursionError):
        return NerleError(f"{place}: the JSON is nested deeper than the limit of {limits.DEEPEST_NESTING}. Flatten it.")
    cause = (
        f"{error.msg.removesuffix(' at')} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
    )
    return NerleError(f"{place}: not valid JSON ({cause}). Write each record like {EXAMPLE}")


def _check_nesting(value: Any, place: str) -> None:
    level = [value]
    for _ in range(limits.DEEPEST_NESTING):
        inner = (item for outer in level for item in (outer.values() if isinstance(outer, dict) else outer))
        level = [item for item in inner if isinstance(item, dict | list)] if isinstance(value, dict | list) else []
        if not level:
            return
    raise _invalid(place, RecursionError())


def parsed_or_none(text: str) -> Any:
    try:
        return loads(text, "")
    except NerleError:
        return None


def records(source: Source, reading: Reading) -> Iterator[tuple[str, Any]]:
    """Each record and its place, whether the file has one a line or is a list."""
    lines = [line for line in source.head_lines() if line.strip()][:20]
    is_indented = len(lines) > 1 and lines[1][0] in ' \t"' and not lines[1].lstrip().startswith("{")
    if lines and (re.match(r"\s*\[\s*([{\"\]]|$)", source.head) or (lines[0].lstrip()[0] == "{" and is_indented)):
        yield from _values(source)
        return
    for number, line in source.lines():
        if line := line.lstrip("\ufeff").strip():
            place = f"{source.name}:{number}"
            try:
                record = loads(line.removesuffix(","), place)
            except NerleError as error:
                reading.reject(error, line)
            else:
                yield place, record


def _values(source: Source) -> Iterator[tuple[str, Any]]:
    """The items of a list, or objects that span lines, without holding the file in memory."""
    blocks = source.blocks()
    text, position, line, count, in_list = "", 0, 1, 0, False

    def read_more() -> bool:
        """Doubles what is unread, so that retrying a long value stays linear."""
        nonlocal text, position
        parts, wanted = [text[position:]], len(text) - position
        for block in blocks:
            parts.append(block)
            if (wanted := wanted - len(block)) < 0:
                break
        text, position = "".join(parts), 0
        return len(parts) > 1

    while position < len(text) or read_more():
        gap = _BETWEEN_VALUES.match(text, position)
        assert gap
        line, position = line + gap[0].count("\n"), gap.end()
        if position == len(text):
            continue
        if text[position] == "[]"[in_list]:
            in_list, position = not in_list, position + 1
            continue
        place = f"{source.name}:{line} (record {count + 1})"
        try:
            value, end = _DECODER.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            where = line + text.count("\n", position, getattr(error, "pos", position))
            is_cut = isinstance(error, json.JSONDecodeError) and (
                error.msg.startswith("Unterminated") or error.pos > len(text) - 16
            )
            if is_cut and len(text) - position > limits.LONGEST_RECORD:
                raise limits.too_long(place) from None
            if is_cut and read_more():
                continue
            raise _invalid(f"{source.name}:{where}", error) from None
        _check_nesting(value, place)
        line, position, count = line + text.count("\n", position, end), end, count + 1
        yield place, value
    if in_list:
        raise NerleError(f"{source.name}:{line}: the JSON list is never closed. Check that the file is whole.")


def as_record(document: Document) -> dict[str, Any]:
    entities = [
        {"start": entity.start, "end": entity.end, "label": entity.label, "text": entity.text}
        | ({} if entity.score is None else {"score": round(entity.score, 6)})
        for entity in document.entities
    ]
    record: dict[str, Any] = {"text": text_of(document), "entities": entities}
    if document.tokens is not None:
        record["tokens"] = [document.text[start:end] for start, end in document.tokens]
    return beside(document.fields, record) if document.fields else record


def text_of(document: Document) -> str | None:
    """A null text stays null."""
    return None if not document.text and document.fields.get("text", "") is None else document.text


def beside(fields: Mapping[str, Any], own: dict[str, Any], reserved: tuple[str, ...] = ()) -> dict[str, Any]:
    """The user's fields, then nerle's own. Old spans are replaced; anything else in the way gets the prefix input_."""
    record = {}
    for key, value in fields.items():
        if key in own or key in reserved:
            if value is None or _holds_spans(value):
                continue
            key = f"input_{key}"
            while key in fields:
                key = f"input_{key}"
        record[key] = value
    return record | own


def _holds_spans(value: Any) -> bool:
    if isinstance(value, str) and value.startswith("["):
        value = parsed_or_none(value)
    return isinstance(value, list) and all(
        (isinstance(item, list) and len(item) == 3) or (isinstance(item, dict) and "label" in item) for item in value
    )


def _plain(value: Any) -> str:
    """What Parquet and spreadsheets hold and JSON does not."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_plain)


def dumps(value: Any) -> str:
    try:
        return _ENCODER.encode(value)
    except ValueError:  # NaN is not JSON
        return _ENCODER.encode(json.loads(json.dumps(value, default=_plain), parse_constant=lambda _: None))
