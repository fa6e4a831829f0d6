"""Records of `tokens` and `ner_tags`, as Hugging Face data sets have them."""

import ast
import warnings
from collections.abc import Mapping
from typing import Any

from nerle.errors import NerleError
from nerle.formats import jsonl, tokenised

_TOKEN_FIELDS = ("tokens", "words", "text")
TAG_FIELDS = ("ner_tags", "tags", "ner", "labels", "label")
_LONGEST_LITERAL = 1_000_000


def as_list(value: Any) -> Any:
    """A spreadsheet's cell holds a list as JSON or, from pandas, as Python writes it."""
    if not isinstance(value, str) or value.lstrip()[:1] not in ("[", "{"):
        return value
    if (parsed := jsonl.parsed_or_none(value)) is not None:
        return parsed
    try:
        with warnings.catch_warnings(action="ignore"):
            # NumPy prints no commas, and Python would join its strings into one.
            is_safe = len(value) < _LONGEST_LITERAL and "' '" not in value.replace(", ' '", "").replace("[' '", "")
            return jsonl.loads(jsonl.dumps(ast.literal_eval(value.strip())), "") if is_safe else value
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, NerleError):
        return value


def tokens_of(record: Mapping[str, Any]) -> tuple[str, list[str]] | None:
    """The field that lists the record's tokens, and the tokens."""
    for key in _TOKEN_FIELDS:
        if key in record:
            tokens = record[key] if key == "text" else as_list(record[key])
            if isinstance(tokens, list) and all(isinstance(token, str) for token in tokens):
                return key, [token or " " for token in tokens]
    return None


def tags_of(record: Mapping[str, Any], count: int, place: str) -> tuple[str, list[str]] | None:
    for key in TAG_FIELDS:
        tags = as_list(record.get(key))
        if not isinstance(tags, list) or any(isinstance(tag, list | dict) for tag in tags):
            continue
        if not tags and count and key in ("labels", "label"):
            continue  # an empty list of spans
        if len(tags) != count:
            raise NerleError(f"{place}: there are {count} tokens and {len(tags)} {key}. Give one tag for each token.")
        for tag in tags:
            if type(tag) is int:
                raise NerleError(
                    f"{place}: {key} holds the number {tag}, and the file has no name for it. "
                    "Write tags such as B-PER, or use the data set's Parquet file, which lists their names."
                )
            if not isinstance(tag, str) or not tokenised.is_tag(tag):
                raise tokenised.not_a_tag(place, tag)
        return key, tags
    return None
