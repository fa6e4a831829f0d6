"""What people call their columns."""

import re
from collections.abc import Mapping
from typing import Any

from nerle.errors import NerleError
from nerle.findings import Findings, Problem, quoted

TITLE = Problem("title", "titles above the data", "skipped")
GUESSED = Problem("guessed_field", "files whose only field of words is taken as the text", "--field names another")
MOST_TITLE_ROWS = 10

#: Where a record's spans may be, in order of preference.
SPAN_FIELDS = ("entities", "label", "labels", "spans")

_TEXT = {"text", "content", "body", "sentence", "data", "文本", "内容", "正文", "句子", "текст", "өгүүлбэр"}
_TOKEN = {"token", "tokens", "word", "words", "char", "character", "form", "字", "词", "токен", "слово", "үг"}
_TAG = {"tag", "tags", "label", "labels", "ner", "nertag", "nertags", "bio", "iob", "标签", "метка", "тег", "шошго"}
_NAME = {"name", "names", "entity", "term", "mention", "名称", "名字", "姓名", "实体", "词语", "нэр", "имя", "название"}
_KIND = {"type", "kind", "category", "class", "entitytype", "类型", "类别", "төрөл", "тип"}
_SENTENCE = re.compile(r"(sentence|sent|doc|document|句子)(id|no|idx|num|number|index|编号)?")
_WORDS = re.compile(r"[^\W\d_]{2}")
_ID = re.compile(r"(?i:(.*[\W_])?(id|uuid|index|no|编号|序号))|.*[a-z]I[dD]|")


class NoTextColumnError(NerleError):
    """A table or record in which no column is plainly the text."""


def plain(name: str) -> str:
    """`name` without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def is_text(name: str, field: str | None) -> bool:
    return name.strip().casefold() in (_TEXT if field is None else [field.strip().casefold()])


def is_token(name: str) -> bool:
    return plain(name) in _TOKEN


def is_tag(name: str) -> bool:
    return plain(name) in _TAG


def name_rank(name: str) -> int:
    """How surely a column so headed holds a list's names: 0 for not at all."""
    is_name = plain(name) in _NAME or bool(re.search(r"(?i:[\s_]name|名称)$", name))
    return 3 if is_name else 2 if is_token(name) else int(is_text(name, None))


def is_kind(name: str) -> bool:
    return plain(name) in _KIND or is_tag(name)


def is_sentence_number(name: str) -> bool:
    return bool(_SENTENCE.fullmatch(plain(name)))


def is_id(name: str) -> bool:
    return bool(_ID.fullmatch(name.strip()[-100:]))


def text_key(record: Mapping[str, Any], field: str | None, place: str, findings: Findings) -> str:
    """The one asked for, else "text", else the only one with a name of that kind, else the only one of words."""
    if (field or "text") in record:
        return field or "text"
    named = [key for key in record if is_text(key, field) and isinstance(record[key], str | None)]
    candidates = [key for key in named if plain(key) == "text"] or named
    if not candidates and field is None:
        candidates = [
            key
            for key, value in record.items()
            if isinstance(value, str) and _WORDS.search(value) and not is_id(key) and key not in SPAN_FIELDS
        ]
        if len(candidates) == 1:
            findings.add(GUESSED, place, quoted(candidates[0]))
    if len(candidates) == 1:
        return candidates[0]
    cause = (
        f"there is no field {quoted(field)}" if field else 'there is no "text" field, and no other is plainly the text'
    )
    names = ", ".join(map(quoted, list(record)[:30])) or "none"
    raise NoTextColumnError(f"{place}: {cause}. Name it with --field. The fields are: {names}.")
