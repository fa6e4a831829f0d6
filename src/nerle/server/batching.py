"""Requests that wait together are tagged together."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from nerle.document import Document, Entity

Pipe = Callable[[Iterable[str]], Iterable[list[Entity]]]

#: A request of more characters is long. It is also about the most that one batch holds.
LONG_REQUEST = 10_000
#: Long requests take longer to clear, so this many times fewer may wait.
LONG_SHARE = 16


class OverloadedError(Exception):
    pass


@dataclass(frozen=True)
class _Request:
    texts: Sequence[str]
    size: int
    answer: asyncio.Future[list[list[Entity]]]


class _Lane:
    """Runs one batch at a time off the event loop. Nothing waits on a timer: a batch is what came meanwhile."""

    def __init__(self, pipe: Pipe, room: int) -> None:
        self._pipe, self._room = pipe, room
        self._waiting: deque[_Request] = deque()
        self._worker: asyncio.Task[None] | None = None

    async def tag(self, texts: Sequence[str], size: int) -> list[list[Entity]]:
        if len(self._waiting) >= self._room:
            raise OverloadedError
        request = _Request(texts, size, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await asyncio.shield(request.answer)

    async def _work(self) -> None:
        while self._waiting:
            batch, size = [], 0
            while self._waiting and size < LONG_REQUEST:
                batch.append(self._waiting.popleft())
                size += batch[-1].size
            try:
                answers = await asyncio.to_thread(self._tag_batch, batch)
            except Exception as error:
                for request in batch:
                    request.answer.set_exception(error)
            else:
                for request, answer in zip(batch, answers, strict=True):
                    request.answer.set_result(answer)

    def _tag_batch(self, batch: list[_Request]) -> list[list[list[Entity]]]:
        found = iter(list(self._pipe(text for request in batch for text in request.texts)))
        return [list(islice(found, len(request.texts))) for request in batch]


class Batcher:
    """Long requests have a lane of their own, so that a sentence never waits behind a book."""

    def __init__(self, pipe: Pipe, max_queue: int) -> None:
        self._short, self._long = _Lane(pipe, max_queue), _Lane(pipe, max(1, max_queue // LONG_SHARE))

    async def tag(self, texts: Sequence[str]) -> list[Document]:
        size = sum(len(text) + 1 for text in texts)
        found = await (self._long if size > LONG_REQUEST else self._short).tag(texts, size)
        return [Document(text, tuple(entities)) for text, entities in zip(texts, found, strict=True)]
