"""A loaded model."""

import hashlib
import json
import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from nerle.arrays import Floats, Ints
from nerle.atomic import write_whole
from nerle.cores import usable_cores
from nerle.display import HighlightedEntities
from nerle.document import Entity
from nerle.document.tags import TagSet
from nerle.errors import NerleError
from nerle.runtime.crf import Crf
from nerle.runtime.engine import open_session
from nerle.runtime.folder import MANIFEST, NETWORK, Folder, open_folder
from nerle.runtime.tagging import TaggingJob
from nerle.text.tokens import chunked

_BATCH_TOKENS = 2_048
# The first results come soon; later chunks are large, so that like lengths find each other.
_FIRST_CHUNK, _LARGEST_CHUNK = 8_192, 131_072


@dataclass(frozen=True)
class _RememberedFolder(Folder):
    """Keeps what is read from it, since the folder may be changed or removed while its model is in use."""

    files: dict[str, bytes]

    def read(self, name: str) -> bytes:
        self.files[name] = super().read(name)
        return self.files[name]


class Recogniser:
    """Finds entities in texts. It keeps nothing between calls, and threads may share it."""

    def __init__(self, folder: Folder, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise NerleError(f"threads is {threads}. Give 1 or more, or leave it out to use every core.")
        #: The model's folder as bytes, by file name.
        self.files = {MANIFEST: folder.manifest.model_dump_json(indent=1).encode()}
        folder = _RememberedFolder(folder.path, folder.manifest, self.files)
        self.labels = tuple(folder.manifest.labels)
        digest = hashlib.sha256(json.dumps(folder.manifest.checksums, sort_keys=True).encode()).hexdigest()
        #: Changes whenever the files do. Label Studio asks for a task's prediction once for each version.
        self.version = f"nerle-{digest[:16]}"
        self.vocabulary = folder.vocabulary()
        self._threads = threads
        self.crf = Crf(TagSet(self.labels, folder.manifest.scheme))
        self._weights = folder.weights()  # ONNX Runtime may read these arrays in place
        self.transitions = self._weights["transitions"]
        self._session = open_session(folder.read(NETWORK), self._weights)
        self._input_names = [argument.name for argument in self._session.get_inputs()]

    def __reduce__(self) -> tuple[object, ...]:
        return load_files, (self.files, self._threads)

    def on_threads(self, threads: int) -> "Recogniser":
        """The same model, sharing its weights, for another number of threads."""
        other = object.__new__(Recogniser)  # `copy` would go through `__reduce__`, and load it again
        other.__dict__ = self.__dict__ | {"_threads": threads}
        return other

    def __call__(self, text: str) -> list[Entity]:
        if not isinstance(text, str):
            raise TypeError(f"A text must be a str, not {type(text).__name__}. For many texts, use .pipe().")
        if len(text) > _BATCH_TOKENS:
            return HighlightedEntities(next(self.pipe([text])), text)
        job = TaggingJob([text], self.vocabulary, _BATCH_TOKENS)
        outputs = map(partial(self._run, job), job.batches)
        return HighlightedEntities(job.entities(outputs, self.crf, self.transitions)[0], text)

    def pipe(self, texts: Iterable[str], *, batch_tokens: int = _BATCH_TOKENS) -> Iterator[list[Entity]]:
        """Each text's entities, lazily and in order. It reads at most two chunks ahead."""
        if isinstance(texts, str):
            raise TypeError("pipe() takes many texts. For one, call the recogniser: ner(text).")
        for job, emissions in self.scored(texts, batch_tokens=batch_tokens):
            yield from job.decode(emissions, self.crf, self.transitions)

    def scored(self, texts: Iterable[str], *, batch_tokens: int = _BATCH_TOKENS) -> Iterator[tuple[TaggingJob, Floats]]:
        """Chunks of the texts, in order, each with a [place, tag] row of emissions beside its token stream."""
        pool = ThreadPoolExecutor(self._threads or usable_cores())
        # While the pool runs the network on one chunk, this thread decodes the last and encodes the next.
        running: deque[tuple[TaggingJob, Iterator[Floats]]] = deque()
        try:
            for chunk in chunked(texts, _FIRST_CHUNK, _LARGEST_CHUNK):
                job = TaggingJob(chunk, self.vocabulary, batch_tokens)
                # A lone batch is done sooner than a thread would start.
                each = pool.map if len(job.batches) > 1 else map
                running.append((job, each(partial(self._run, job), job.batches)))
                if len(running) > 1:
                    yield self._stitched(*running.popleft())
            if running:
                yield self._stitched(*running.popleft())
        finally:
            pool.shutdown(cancel_futures=True)

    def _run(self, job: TaggingJob, batch: Ints) -> Floats:
        emissions: Floats = self._session.run(None, job.inputs(batch, self._input_names))[0]
        return emissions

    def _stitched(self, job: TaggingJob, outputs: Iterable[Floats]) -> tuple[TaggingJob, Floats]:
        return job, job.stitch(outputs, len(self.transitions) - 1)


def load(model: str | os.PathLike[str], *, threads: int | None = None) -> Recogniser:
    """Opens a model folder, or a bundled model by name. `threads` defaults to every usable core."""
    return Recogniser(open_folder(model, "model"), threads)


def save_files(files: Mapping[str, bytes], folder: Path) -> None:
    """Writes a recogniser's `files` as a model folder, the manifest last."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in sorted(files, key=lambda name: name == MANIFEST):
        write_whole(folder / Path(name).name, files[name])


def load_files(files: Mapping[str, bytes], threads: int | None = None) -> Recogniser:
    """A recogniser from another's `files`, which are checked as a folder's are."""
    with TemporaryDirectory() as folder:
        save_files(files, Path(folder))
        return load(folder, threads=threads)
