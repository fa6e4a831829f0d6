"""How files are to be read, and where a reader's complaints go."""

import io
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NoReturn

from nerle.errors import NerleError
from nerle.findings import Findings

CODE_POINTS, UTF16 = "codepoints", "utf16"
INPUT_FORMATS = ("text", "jsonl", "conll", "csv", "tsv", "xlsx", "parquet")


@dataclass(frozen=True)
class ReadOptions:
    """What a file cannot always say for itself. Each is recognised where it is left out."""

    #: The column or key that holds the text.
    field: str | None = None
    encoding: str | None = None
    #: What spans' offsets count: "codepoints" or "utf16".
    offsets: str | None = None
    #: One of `INPUT_FORMATS`.
    format: str | None = None

    def __post_init__(self) -> None:
        if self.offsets not in (None, CODE_POINTS, UTF16):
            raise NerleError(f"{self.offsets!r} is not a unit of offsets. Give {CODE_POINTS} or {UTF16}.")
        if self.format not in (None, *INPUT_FORMATS):
            raise NerleError(f"{self.format!r} is not an input format. Give one of {', '.join(INPUT_FORMATS)}.")
        if self.encoding is not None:
            try:
                io.TextIOWrapper(io.BytesIO(), self.encoding)
            except (LookupError, ValueError):
                raise NerleError(
                    f"{self.encoding!r} is not an encoding. Give one such as utf-8, gb18030 or cp1251."
                ) from None


class Wanted(Enum):
    TEXT = auto()
    #: Labels that a person has accepted. A record without any is an error.
    LABELS = auto()
    #: The same, but a model's predictions come first.
    PREDICTIONS = auto()
    #: Labels if there are any.
    EITHER = auto()


def stop(error: NerleError, record: Any) -> NoReturn:
    raise error from None


@dataclass
class Reading:
    """One pass over some files."""

    wanted: Wanted
    options: ReadOptions
    findings: Findings = field(default_factory=Findings)
    #: Takes the fault in one record, and the record. If it returns, reading goes on with the next.
    reject: Callable[[NerleError, Any], None] = stop
    #: Told how many more of the files' bytes have been read.
    advance: Callable[[int], None] = lambda _: None
    #: Set once a record has been seen to carry labels, even an empty list of them.
    has_labels: bool = False

    @property
    def needs_labels(self) -> bool:
        return self.wanted in (Wanted.LABELS, Wanted.PREDICTIONS)
