"""Tagging files: what `nerle tag` does between reading and writing."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import nerle
from nerle.atomic import whole_file
from nerle.document import Document, Entity
from nerle.errors import NerleError
from nerle.findings import Findings
from nerle.formats import ReadOptions, jsonl, read_files
from nerle.formats.reading import Reading, Wanted
from nerle.scripts import known_scripts, watch_scripts

if TYPE_CHECKING:
    from nerle.runtime.recogniser import Recogniser


@dataclass
class Job:
    """A model and the settings that decide what it writes."""

    recogniser: "Recogniser"
    options: ReadOptions
    min_score: float = 0.0
    findings: Findings = field(default_factory=Findings)
    #: Told how many more bytes of the input have been read.
    advance: Callable[[int], None] = lambda _: None

    @classmethod
    def load(cls, model: str, options: ReadOptions, min_score: float = 0.0, threads: int | None = None) -> "Job":
        return cls(nerle.load(model, threads=threads), options, min_score)

    def read(self, files: list[Path], rejects: "Rejects | None" = None) -> Iterator[Document]:
        reading = Reading(Wanted.TEXT, self.options, self.findings, advance=self.advance)
        if rejects is not None:
            reading.reject = rejects.add
        return read_files(files, reading)

    def tagged(self, documents: Iterable[Document]) -> Iterator[Document]:
        waiting: deque[Document] = deque()

        def texts() -> Iterator[str]:
            for document in watch_scripts(documents, known_scripts(self.recogniser.vocabulary.keys), self.findings):
                waiting.append(document)
                yield document.text

        for entities in self.recogniser.pipe(texts()):
            given = waiting.popleft()
            yield Document(
                given.text, tuple(confident(entities, self.min_score)), given.tokens, given.place, given.fields
            )


def confident(entities: list[Entity], min_score: float) -> list[Entity]:
    return [entity for entity in entities if (entity.score or 0) >= min_score] if min_score else entities


class Rejects:
    """Records that could not be read, one JSON object each: the error with its place, and the record."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.count = 0

    def add(self, error: NerleError, record: Any) -> None:
        self.count += 1
        line = jsonl.dumps({"error": str(error), "record": record}) + "\n"
        try:
            self._stream.write(line.encode("utf-8", "backslashreplace"))
        except OSError as fault:  # a reader would take it for the input's
            raise NerleError(
                f"The rejects cannot be written: {fault.strerror}. Put that right and run again."
            ) from None


@contextmanager
def open_rejects(path: Path | None) -> Iterator[Rejects | None]:
    with ExitStack() as stack:
        yield None if path is None else Rejects(stack.enter_context(whole_file(path)))
