"""Opening a user's file as text."""

import codecs
import io
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any

from nerle.errors import NerleError
from nerle.findings import Problem
from nerle.formats import limits
from nerle.formats.paths import COMPRESSIONS, STANDARD_STREAM, display_name
from nerle.formats.reading import Reading, ReadOptions, Wanted

LEGACY_ENCODING = Problem(
    "encoding", "files not in Unicode", "read as recognised; --encoding or --raw-encoding overrides that"
)

_BLOCK = 2**16
_SAMPLE_BYTES = 2**17
# Among all the code pages there are, Mongolian in Windows-1251 is taken for Kazakh.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_ENCODINGS = ("ascii", *_UNICODE, "gb18030", "big5hkscs", "cp932", "cp949", "cp1251", "koi8-r", "cp1252")
_LEAST_CONFIDENCE = 0.025
_READ_ERRORS = (OSError, EOFError, UnicodeError, lzma.LZMAError, zlib.error)

# No decoder gives a lone surrogate, so one can mark bad bytes until their line is known.
_BAD_BYTES = "\udcff"
codecs.register_error("nerle.mark", lambda error: (_BAD_BYTES, getattr(error, "end", 0)))


class Source:
    """A file's text, to be read once. `head` is its beginning, for recognising the format."""

    def __init__(self, name: str, stream: io.BufferedReader, reading: Reading) -> None:
        self.name = name
        self._reading = reading
        self._encoding = reading.options.encoding or _recognise(name, stream.peek(_SAMPLE_BYTES), reading)
        self._text = io.TextIOWrapper(stream, self._encoding, "nerle.mark", newline="")
        self.head = self._text.read(_BLOCK).removeprefix("\ufeff")
        while (
            self.head.isspace() and len(self.head) < limits.LONGEST_RECORD and (more := self._text.read(len(self.head)))
        ):
            self.head += more
        if "\0" in self.head and _BAD_BYTES in self.head:
            raise self._undecodable(name)

    def head_lines(self) -> list[str]:
        """The whole lines of `head`, or all of it if it has none."""
        lines = _split(self.head)
        return lines[:-1] if len(lines) > 1 and (not lines[-1] or len(self.head) >= _BLOCK - 1) else lines

    def blocks(self) -> Iterator[str]:
        """The text in pieces, with its line endings as they are."""
        number = 1
        for block in self._blocks():
            before, bad, _ = block.partition(_BAD_BYTES)
            number += before.count("\n")
            if bad:
                raise self._undecodable(f"{self.name}:{number}")
            yield block

    def lines(self, *, keep_ends: bool = False) -> Iterator[tuple[int, str]]:
        """Each line and its number from 1."""
        return chain.from_iterable(self._line_groups(keep_ends))

    def _blocks(self) -> Iterator[str]:
        return chain([self.head], iter(lambda: self._text.read(_BLOCK), ""))

    def _line_groups(self, keep_ends: bool) -> Iterator[Iterator[tuple[int, str]]]:
        number = 1
        pending: list[str] = []
        for block in chain(self._blocks(), [None]):
            # A block's last CR may be half of a CRLF.
            cut = 0 if block is None else max(block.rfind("\n"), block.rfind("\r", 0, -1)) + 1
            if block is not None and not cut:
                pending.append(block)
                if (len(pending) - 2) * _BLOCK > limits.LONGEST_RECORD:
                    raise limits.too_long(f"{self.name}:{number}")
                continue
            text = "".join([*pending, (block or "")[:cut]])
            pending = [(block or "")[cut:]]
            lines = io.StringIO(text, newline="").readlines() if keep_ends else _split(text)
            if lines and not lines[-1]:
                lines.pop()
            if lines and len(lines[0]) > limits.LONGEST_RECORD:
                raise limits.too_long(f"{self.name}:{number}")
            numbered = enumerate(lines, number)
            yield self._decodable(numbered) if _BAD_BYTES in text else numbered
            number += len(lines)

    def _decodable(self, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
        for number, line in lines:
            if _BAD_BYTES in line:
                self._reading.reject(self._undecodable(f"{self.name}:{number}"), line.replace(_BAD_BYTES, "\ufffd"))
            else:
                yield number, line

    def _undecodable(self, place: str) -> NerleError:
        return NerleError(
            f"{place}: these bytes are not {self._encoding} text. If the file is text and whole, "
            "save it as UTF-8 or name its encoding with --encoding."
        )


def _split(text: str) -> list[str]:
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _recognise(name: str, sample: bytes, reading: Reading) -> str:
    import chardet

    if len(sample) >= _SAMPLE_BYTES:  # whole lines, so that no character is cut
        sample = sample[: sample.rfind(b"\n") + 1 or None]
    verdict = chardet.detect(sample, max_bytes=_SAMPLE_BYTES - 1, include_encodings=_ENCODINGS)
    found = verdict["encoding"] or "UTF-8"
    if found.lower() in (*_UNICODE, "ascii"):
        return found.replace("ascii", "UTF-8")  # only the beginning has been seen
    # Any bytes are text in some code page, so a verdict with no confidence behind it means garbled text.
    if verdict["confidence"] < _LEAST_CONFIDENCE:
        raise NerleError(
            f"{name} is not text in any one encoding that can be recognised. Name its encoding with --encoding; "
            "if it is damaged UTF-8, --encoding utf-8 finds the line."
        )
    reading.findings.add(LEGACY_ENCODING, name, found)
    return found


class _Counted(io.RawIOBase):
    """A stream that tells how many bytes each read gave."""

    def __init__(self, stream: IO[bytes], tell: Callable[[int], None]) -> None:
        self._stream, self._tell = stream, tell

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self._tell(len(data))
        return len(data)


def _expanded(path: Path, file: IO[bytes], advance: Callable[[int], None]) -> io.RawIOBase:
    packed = unpacked = 0

    def count_packed(size: int) -> None:
        nonlocal packed
        packed += size
        advance(size)

    def count_unpacked(size: int) -> None:
        nonlocal unpacked
        unpacked += size
        limits.check_expansion(str(path), packed, unpacked)

    return _Counted(COMPRESSIONS[path.suffix.lower()](_Counted(file, count_packed), "rb"), count_unpacked)


def _refuse_bomb(path: Path) -> None:
    """Expanding the first bytes takes a moment, where parsing all that they hold could take an hour."""
    with path.open("rb") as file, suppress(*_READ_ERRORS):
        start = io.BytesIO(file.read(limits.FREE_EXPANSION // limits.MOST_EXPANSION))
        expanded = _expanded(path, start, lambda _: None)
        while expanded.read(2**20):
            pass


@contextmanager
def open_source(path: Path, reading: Reading) -> Iterator[Source]:
    name = display_name(path)
    try:
        with ExitStack() as stack:
            file = sys.stdin.buffer if str(path) == STANDARD_STREAM else stack.enter_context(path.open("rb"))
            is_compressed = path.suffix.lower() in COMPRESSIONS
            if is_compressed and path.is_file():
                _refuse_bomb(path)
            raw = _expanded(path, file, reading.advance) if is_compressed else _Counted(file, reading.advance)
            yield Source(name, io.BufferedReader(raw, _SAMPLE_BYTES), reading)
    except _READ_ERRORS as error:
        raise unreadable(name, error) from None


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line without its ending, and its number from 1."""
    with open_source(path, Reading(Wanted.TEXT, ReadOptions())) as source:
        yield from source.lines()


def unreadable(name: str, error: Exception) -> NerleError:
    cause = getattr(error, "strerror", None) or error
    return NerleError(f"{name} cannot be read ({cause}). Check that it is whole, readable and what its name says.")
