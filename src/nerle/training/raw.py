"""The raw text that a run is given."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from nerle.document import Document
from nerle.errors import NerleError
from nerle.formats import ReadOptions, StrPath, list_files, read_files, read_texts
from nerle.formats.reading import Reading, Wanted
from nerle.recipes import Unit
from nerle.scripts import watch_scripts
from nerle.text.counting import is_by_character
from nerle.text.tokens import chunked

#: One file or folder, or several.
Raw = StrPath | Iterable[StrPath]

_SAMPLE_CHARACTERS = 200_000


@dataclass(frozen=True)
class RawText:
    files: list[Path]
    options: ReadOptions | None

    @classmethod
    def checked(cls, raw: Raw, options: ReadOptions | None = None, *, required: bool = False) -> "RawText":
        """Each file or folder has been seen to hold some text."""
        paths = paths_of(raw)
        if required and not paths:
            raise NerleError("No raw text was given. Name at least one file or folder.")
        files = list_files(paths)
        for file in files:
            if not file.is_file():
                raise NerleError(f"{file} is not a regular file, and training reads it more than once. Save it to one.")
        reading = Reading(Wanted.TEXT, options or ReadOptions())
        for path in paths:
            beginnings = [_has_text(read_files([file], reading), reading) for file in list_files([path])]
            if not any(beginnings):
                raise NerleError(f"{path} is empty. Give a file of raw text, one paragraph a line.")
        reading.findings.report()
        return cls(files, options)

    def texts(self) -> Iterator[str]:
        return (document.text for document in read_texts(self.files, options=self.options))

    def digests(self) -> list[str]:
        """The files' contents and, if any, the options that they are read with."""
        options = [] if self.options in (None, ReadOptions()) else [repr(self.options)]
        return [*map(digest_file, self.files), *options]


def paths_of(raw: Raw) -> list[StrPath]:
    return [raw] if isinstance(raw, str | os.PathLike) else list(raw)


def _has_text(documents: Iterable[Document], reading: Reading) -> bool:
    """Whether there is any text. Reading the first shows a file's encoding, format and script."""
    return any(document.text.strip() for document in watch_scripts(documents, None, reading.findings))


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def unit_of(texts: Iterable[str]) -> Unit:
    sample = next(chunked(filter(str.strip, texts), _SAMPLE_CHARACTERS, _SAMPLE_CHARACTERS), [])
    return "by_character" if is_by_character([text[:_SAMPLE_CHARACTERS] for text in sample]) else "by_word"
