"""Records with named fields as Documents, whether they came from JSON, a spreadsheet or Parquet."""

import copy
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from nerle.document import Document
from nerle.errors import NerleError
from nerle.findings import Problem, quoted
from nerle.formats import cluener, doccano, headings, label_studio, limits, offsets, token_lists, tokenised
from nerle.formats.jsonl import EXAMPLE
from nerle.formats.offsets import Span
from nerle.formats.reading import CODE_POINTS, UTF16, Reading, Wanted

UNREVIEWED = Problem("unreviewed", "texts that nobody has labelled yet", "left out")

# How many records may wait for a later one to show what their offsets count.
_MOST_WAITING = 50_000


class Stated(NamedTuple):
    """A record's contents before its spans are checked against its text."""

    document: Document
    spans: list[Span]
    #: What the offsets count, where the record or the user says.
    unit: str | None = CODE_POINTS


def documents(records: Iterable[tuple[str, Any]], reading: Reading) -> Iterator[Document]:
    stated = _stated(iter(records), reading)
    if reading.wanted is Wanted.TEXT:
        return (record.document for record in stated)
    return _placed(stated, reading)


def _stated(records: Iterator[tuple[str, Any]], reading: Reading) -> Iterator[Stated]:
    sample = list(islice(records, 1))
    # Usually the first record settles it. If not, it may be the one that lacks its text.
    if not (
        sample and isinstance(sample[0][1], dict) and isinstance(sample[0][1].get(reading.options.field or "text"), str)
    ):
        sample += islice(records, tokenised.SAMPLE_SENTENCES)
    parser = _Parser(reading, sample)
    for place, record in chain(sample, records):
        try:
            stated = parser.parse(record, place)
        except NerleError as error:
            reading.reject(error, record)
        else:
            if stated is None:
                reading.findings.add(UNREVIEWED, place)
            else:
                yield stated


class _Parser:
    def __init__(self, reading: Reading, sample: list[tuple[str, Any]]) -> None:
        self._reading = reading
        field = reading.options.field
        bodies = [
            record["data"] if self._is_task(record) else record for _, record in sample if isinstance(record, dict)
        ]
        tokens = [found[1] for found in map(token_lists.tokens_of, bodies) if found]
        self._characters = tokenised.by_character(tokens)
        self._key = field or "text"
        if bodies and not (tokens and field is None):
            fullest: dict[str, Any] = {}
            for body in bodies:
                fullest |= {key: value for key, value in body.items() if not fullest.get(key)}
            self._key = headings.text_key(fullest, field, sample[0][0], reading.findings)

    def _is_task(self, record: dict[str, Any]) -> bool:
        return label_studio.is_task(record) and self._reading.options.field not in record

    def parse(self, record: Any, place: str) -> Stated | None:
        """None for a text that is waiting to be labelled."""
        reading = self._reading
        if isinstance(record, str) and not reading.needs_labels:
            record = {reading.options.field or "text": record}
        if not isinstance(record, dict):
            raise NerleError(f"{place}: {quoted(record)} is not a record. Write it like {EXAMPLE}")
        is_task = self._is_task(record)
        fields = copy.copy(record["data"] if is_task else record)
        text, tokens = self._take_text(fields, place)
        if len(text) > limits.LONGEST_RECORD:
            raise limits.too_long(place)
        document = Document(text, (), tokens, place, fields)
        if reading.wanted is Wanted.TEXT:
            if is_task and "id" in record:
                fields.setdefault("id", record["id"])
            return Stated(document, [])
        if not is_task:
            return self._take_spans(document, fields)
        spans = label_studio.task_spans(record, place, reading)
        if spans is None and reading.wanted is Wanted.EITHER and label_studio.is_unlabelled_import(record):
            return Stated(document, [])
        reading.has_labels = True
        if "id" in record:
            fields.setdefault("id", record["id"])
        return None if spans is None else Stated(document, spans, reading.options.offsets or CODE_POINTS)

    def _take_text(self, fields: dict[str, Any], place: str) -> tuple[str, tokenised.Offsets | None]:
        field = self._reading.options.field
        listed = token_lists.tokens_of(fields)
        if listed and field in (None, listed[0]) and not isinstance(fields.get("text"), str):
            del fields[listed[0]]
            return tokenised.join(listed[1], characters=self._characters)
        key = self._key if self._key in fields or field else "text"
        text = fields.pop(key, ...)
        if text is None:
            fields.setdefault("text", None)
            return "", None
        if not isinstance(text, str):
            cause = "the record has no text" if text is ... else f"{quoted(text)} is not text"
            raise NerleError(f"{place}: {cause}. Put a string, or null, in its field {quoted(self._key)}.")
        tokens = tokenised.locate(listed[1], text) if listed and listed[0] in fields else None
        if listed and tokens is not None:
            del fields[listed[0]]
        return text, tokens

    def _take_spans(self, document: Document, fields: dict[str, Any]) -> Stated | None:
        reading, place = self._reading, document.place
        if document.tokens is not None and "entities" not in fields:
            tags = token_lists.tags_of(fields, len(document.tokens), place)
            if tags:
                reading.has_labels = True
                del fields[tags[0]]
                return Stated(document, tokenised.tagged_spans(tags[1], document.tokens, place, reading.findings))
        keys = [key for name in headings.SPAN_FIELDS for key in fields if key.strip().lower() == name]
        values = {key: token_lists.as_list(fields[key]) for key in keys}
        for key, value in values.items():
            # Where labels are optional, a field of this name may be something else: a class, a list of topics.
            if _looks_like_spans(value):
                spans, is_doccano = _spans(value, place)
                reading.has_labels = True
                del fields[key]
                unit = reading.options.offsets or (None if is_doccano else CODE_POINTS)
                if fields.get(doccano.UNIT_FIELD) in (CODE_POINTS, UTF16):
                    marked = fields.pop(doccano.UNIT_FIELD)
                    unit = marked if is_doccano else unit
                return Stated(document, spans, unit)
        if "annotation_id" in fields:  # Label Studio's flat exports leave out an empty list
            reading.has_labels = True
            return Stated(document, []) if fields["annotation_id"] else None
        if not (reading.needs_labels or reading.has_labels):
            return Stated(document, [])
        if values and all(value in (None, "") for value in values.values()):
            return None
        cause = f"{quoted(values[keys[0]])} is not a list of spans" if keys else 'the record has no "entities" list'
        raise NerleError(f"{place}: {cause}. Write it like {EXAMPLE}")


def _looks_like_spans(value: Any) -> bool:
    if isinstance(value, dict):
        return all(isinstance(names, dict) for names in value.values())
    return isinstance(value, list) and (not value or isinstance(value[0], list | dict))


def _spans(value: Any, place: str) -> tuple[list[Span], bool]:
    """The spans, and whether they have doccano's shape, whose offsets may count either unit."""
    spans: list[Span] = []
    is_doccano = False
    for item in [value] if isinstance(value, dict) else value:
        if item is value:
            found = cluener.spans(value)
        elif span := doccano.span(item):
            found, is_doccano = [span], True
        else:
            found = _own_span(item) or label_studio.value_spans(item)
        if found is None:
            raise NerleError(f"{place}: {quoted(item, 80)} is not a span. Write it like {EXAMPLE}")
        spans += found
    return spans, is_doccano


def _own_span(item: Any) -> list[Span] | None:
    match item:
        case {"start": start, "end": end, "label": label} | {"start": start, "end": end, "type": str(label)} if (
            span := offsets.stated_span(start, end, label, item.get("text"), item.get("score"))
        ):
            return [span]
    return None


def _placed(records: Iterable[Stated], reading: Reading) -> Iterator[Document]:
    """A record whose offsets could count either unit waits until another record of the file shows which."""
    shown: set[str] = set()
    waiting: list[tuple[Stated, dict[str, list[Span]], str | None]] = []
    for record in chain(records, [None]):
        if record is not None:
            readings = offsets.possible_readings(record.document.text, record.spans)
            unit = _unit(record, readings)
            if readings and unit and record.unit is None:
                shown.add(unit)
            waiting.append((record, readings, unit))
            if waiting[0][2] is None and not shown and len(waiting) < _MOST_WAITING:
                continue
        for stated, readings, unit in waiting:
            try:
                yield _document(stated, readings, unit or (next(iter(shown)) if len(shown) == 1 else None), reading)
            except NerleError as error:
                reading.reject(error, stated.document.text)
        waiting.clear()


def _unit(record: Stated, readings: dict[str, list[Span]]) -> str | None:
    if not readings:
        return CODE_POINTS
    text = record.document.text
    fitting = [unit for unit, spans in readings.items() if all(offsets.fits(text, span) for span in spans)]
    is_quoted = any(span.quote is not None for span in record.spans)
    if len(fitting) == 1 and (is_quoted or not record.unit):
        return fitting[0]
    return record.unit or (None if fitting else CODE_POINTS)


def _document(stated: Stated, readings: dict[str, list[Span]], unit: str | None, reading: Reading) -> Document:
    document = stated.document
    text, place = document.text, document.place
    if unit is None:
        one, other = next(pair for pair in zip(*readings.values(), strict=True) if pair[0] != pair[1])
        raise NerleError(
            f"{place}: after an emoji or a rare character, offsets depend on what they count, and the file does not "
            f"say. Pass --offsets {CODE_POINTS} if the span is {quoted(text[one.start : one.end])} (made in Python), "
            f"or --offsets {UTF16} if it is {quoted(text[other.start : other.end])} (made in doccano's editor)."
        )
    if readings and unit not in readings:
        raise NerleError(f"{place}: in UTF-16 units a span would cut a character in half. Try --offsets {CODE_POINTS}.")
    if unit == UTF16:
        reading.findings.add(offsets.IN_UTF16, place)
    entities = offsets.place_spans(text, readings.get(unit, stated.spans), place, reading.findings)
    return Document(text, entities, document.tokens, place, document.fields)
