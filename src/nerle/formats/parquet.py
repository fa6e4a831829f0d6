"""Parquet."""

import datetime
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from nerle.errors import NerleError
from nerle.formats import jsonl, limits
from nerle.formats.delimited import late_field
from nerle.formats.reading import Reading, Wanted
from nerle.formats.source import unreadable
from nerle.formats.token_lists import TAG_FIELDS

_READ_ROWS = 256
_GROUP_ROWS, _GROUP_CHARACTERS = 10_000, 8_000_000
_ENTITY = pa.struct(
    {"start": pa.int32(), "end": pa.int32(), "label": pa.string(), "text": pa.string(), "score": pa.float64()}
)
ENTITIES_TYPE = pa.list_(_ENTITY)
_OWN_TYPES = {"text": pa.string(), "entities": ENTITIES_TYPE}
_PLAIN_TYPES = {
    frozenset({str}): pa.string(),
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({bool}): pa.bool_(),
    frozenset({datetime.datetime}): pa.timestamp("us"),
}
# Marks a column whose values had no one type, and are stored as JSON.
_AS_JSON = {b"nerle": b"json"}
_ARROW_ERRORS = (pa.ArrowException, OSError, ValueError, OverflowError, KeyError, TypeError)


class Row(dict[str, Any]):
    """A record that remembers its file's types, so that Parquet output has the same ones."""

    schema: Any


def records(path: Path, reading: Reading) -> Iterator[tuple[str, Row]]:
    try:
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=2**20) as file:
            size, metadata, schema = path.stat().st_size, file.metadata, file.schema_arrow
            groups = map(metadata.row_group, range(metadata.num_row_groups))
            limits.check_expansion(str(path), size, sum(group.total_byte_size for group in groups))
            tag_names = {} if reading.wanted is Wanted.TEXT else _tag_names(schema)
            number = 0
            for batch in file.iter_batches(_READ_ROWS, use_threads=False):
                columns = [_values(batch[index], field, tag_names) for index, field in enumerate(schema)]
                for values in zip(*columns, strict=True):
                    number += 1
                    row = Row(zip(schema.names, values, strict=True))
                    row.schema = schema
                    yield f"{path}:{number}", row
                reading.advance(size * len(batch) // metadata.num_rows)
    except _ARROW_ERRORS as error:
        raise unreadable(str(path), error) from None


def _values(column: Any, field: Any, tag_names: dict[str, list[str]]) -> list[Any]:
    values: list[Any] = (column.cast(pa.string()) if _has_nanoseconds(field.type) else column).to_pylist()
    if field.metadata == _AS_JSON:
        return [value and jsonl.parsed_or_none(value) for value in values]
    if names := dict(enumerate(tag_names.get(field.name, ()))):
        return [tags and [names.get(tag, tag) for tag in tags] for tags in values]
    return values


def _has_nanoseconds(kind: Any) -> bool:
    """Python's datetime has none, so these travel as strings."""
    return bool(pa.types.is_timestamp(kind) and kind.unit == "ns")


def _tag_names(schema: Any) -> dict[str, list[str]]:
    """Hugging Face stores tags as numbers, and their names in the file's metadata."""
    found = {}
    match jsonl.parsed_or_none((schema.metadata or {}).get(b"huggingface", b"").decode()):
        case {"info": {"features": dict(features)}}:
            for key in TAG_FIELDS:
                match features.get(key):
                    case {"feature": {"names": list(names)}} | [{"names": list(names)}]:
                        found[key] = names
    return found


def write(rows: Iterable[tuple[dict[str, Any], Any]], stream: BinaryIO) -> None:
    """Takes each record with the fields that it was read from."""
    groups = _groups(rows)
    first = next(groups, [])
    schema = _schema(first)
    with pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        for group in chain([first], groups):
            if extra := {key for record, _ in group for key in record}.difference(schema.names):
                raise late_field(min(extra))
            columns = [_column([record.get(field.name) for record, _ in group], field) for field in schema]
            writer.write_table(pa.Table.from_arrays(columns, schema=schema))


def _groups(rows: Iterable[tuple[dict[str, Any], Any]]) -> Iterator[list[tuple[dict[str, Any], Any]]]:
    group, size = [], 0
    for row in rows:
        group.append(row)
        size += len(row[0]["text"] or "")
        if len(group) == _GROUP_ROWS or size > _GROUP_CHARACTERS:
            yield group
            group, size = [], 0
    if group:
        yield group


def _schema(group: list[tuple[dict[str, Any], Any]]) -> Any:
    source = group[0][1] if group else None
    fields = []
    for name in dict.fromkeys(chain(*(record for record, _ in group), _OWN_TYPES)):
        kinds = frozenset(type(record[name]) for record, _ in group if record.get(name) is not None)
        if name in _OWN_TYPES:
            fields.append(pa.field(name, _OWN_TYPES[name]))
        elif isinstance(source, Row) and name in source and source.schema.names.count(name) == 1:
            fields.append(source.schema.field(name).with_nullable(True))
        elif name == "tokens" and all("tokens" not in given for _, given in group):
            fields.append(pa.field(name, pa.list_(pa.string())))
        elif kinds in _PLAIN_TYPES and (kinds != {int} or all(abs(row.get(name) or 0) < 2**63 for row, _ in group)):
            fields.append(pa.field(_storable(name), _PLAIN_TYPES[kinds]))
        else:
            fields.append(pa.field(_storable(name), pa.string(), metadata=_AS_JSON))
    return pa.schema(fields)


def _storable(name: str) -> str:
    return name.encode("utf-8", "replace").decode()


def _column(values: list[Any], field: Any) -> Any:
    if field.metadata == _AS_JSON:
        values = [None if value is None else jsonl.dumps(value) for value in values]
    try:
        if _has_nanoseconds(field.type):
            return pa.array(values).cast(field.type)
        if pa.types.is_integer(field.type) and float in map(type, values):
            raise late_field(field.name)  # Arrow would round them
        return pa.array(values, field.type)
    except UnicodeError:
        raise NerleError(
            f"The field {field.name!r} holds half of a surrogate pair, which Parquet cannot store. Write JSONL."
        ) from None
    except _ARROW_ERRORS:
        raise late_field(field.name) from None
