"""Latency, throughput, memory and overload of `nerle serve`, from a second process on loopback.

python benchmarks/serving.py DATA/zh/msra.test.conll.gz -m zh
"""

import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated, Any

import psutil
import typer

from nerle.formats import read_texts

NERLE = [sys.executable, "-m", "nerle"]


@contextmanager
def served(model: str, token: str = "") -> Iterator[tuple[int, psutil.Process]]:
    """`nerle serve` on a free loopback port."""
    command, environment = [*NERLE, "serve", "-m", model, "--port", "0"], os.environ | {"NERLE_TOKEN": token}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        assert server.stderr
        try:
            greeting = server.stderr.readline()
            if not (port := re.search(r"http://127\.0\.0\.1:(\d+)", greeting)):
                sys.exit(greeting)
            yield int(port[1]), psutil.Process(server.pid)
        finally:
            server.terminate()
            print(server.communicate()[1], end="", file=sys.stderr)


@dataclass(frozen=True)
class Case:
    request: bytes
    #: What `nerle tag` finds, where the answer is to be checked.
    entities: list[dict[str, Any]] | None = None

    @classmethod
    def tagging(cls, text: str, entities: list[dict[str, Any]] | None = None) -> "Case":
        body = json.dumps({"text": text}, ensure_ascii=False).encode()
        head = f"POST /tag HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        return cls(f"{head}\r\n\r\n".encode() + body, entities)

    def is_answered_by(self, body: bytes) -> bool:
        if self.entities is None:
            return True
        found = json.loads(body)["entities"]
        return len(found) == len(self.entities) and all(
            one | {"score": other["score"]} == other and abs(one["score"] - other["score"]) <= 1e-4
            for one, other in zip(found, self.entities, strict=True)
        )


@dataclass
class Load:
    """Clients that each send their next request as soon as the last is answered."""

    port: int
    deadline: float
    outcomes: Counter[str] = field(default_factory=Counter)
    seconds: list[float] = field(default_factory=list)

    async def run(self, cases: Iterator[Case], clients: int) -> dict[str, Any]:
        started = time.perf_counter()
        await asyncio.gather(*(self._client(cases) for _ in range(clients)))
        ordered = sorted(self.seconds) or [float("nan")]
        return {
            "clients": clients,
            "answers": dict(self.outcomes),
            "a_second": round(len(self.seconds) / (time.perf_counter() - started)),
            "median_ms": round(1000 * statistics.median(ordered), 2),
            "p99_ms": round(1000 * ordered[int(0.99 * len(ordered))], 2),
            "slowest_ms": round(1000 * ordered[-1], 2),
        }

    async def _client(self, cases: Iterator[Case]) -> None:
        # An HTTP library would take more of the cores than the server does.
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        with closing(writer):
            for case in cases:
                if (started := time.perf_counter()) > self.deadline:
                    return
                writer.write(case.request)
                head = await reader.readuntil(b"\r\n\r\n")
                body = await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
                self.seconds.append(time.perf_counter() - started)
                status = head.split()[1].decode()
                self.outcomes["wrong" if status == "200" and not case.is_answered_by(body) else status] += 1


async def measure(port: int, server: psutil.Process, cases: list[Case], text: str, requests: int, end: float) -> None:
    async def report(name: str, sent: Iterator[Case], clients: int) -> None:
        figures = await Load(port, end).run(sent, clients)
        print(json.dumps({"test": name, **figures, "rss_mb": round(server.memory_info().rss / 1e6, 1)}), flush=True)

    sentences = cycle(cases)
    await report("one client", islice(sentences, min(requests, len(cases))), 1)
    for part in range(1, 6):
        await report(f"32 clients, part {part} of 5", islice(sentences, requests // 5), 32)

    book = asyncio.create_task(report("one long text", iter([Case.tagging(text)]), 1))
    health = Case(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
    await report("health meanwhile", iter(lambda: None if book.done() else health, None), 1)
    await book

    await report("overload", islice(cycle([Case.tagging(text[:1000])]), 1200), 600)
    await report("after overload", islice(sentences, min(requests, 1000)), 32)


def main(
    sentences: Annotated[Path, typer.Argument(help="A file with one sentence to each line or record.")],
    model: Annotated[str, typer.Option("--model", "-m")] = "zh",
    requests: Annotated[int, typer.Option(min=5, max=1_000_000, help="How many the 32 clients send.")] = 100_000,
    seconds: Annotated[float, typer.Option(help="No request is sent after this long.")] = 400,
) -> None:
    texts = [document.text for document in islice(read_texts([sentences]), requests)]
    records = "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()
    tagged = subprocess.run([*NERLE, "tag", "-m", model], input=records, stdout=subprocess.PIPE, check=True).stdout
    cases = [Case.tagging(record["text"], record["entities"]) for record in map(json.loads, tagged.splitlines())]
    long_text = "\n".join(islice(cycle(texts), 50_000))[:500_000]
    with served(model) as (port, server):
        asyncio.run(measure(port, server, cases, long_text, requests, time.perf_counter() + seconds))


if __name__ == "__main__":
    typer.run(main)
