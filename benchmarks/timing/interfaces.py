"""Tagging through each interface, and how long a user waits for the first answer."""

import http.client
import json
import os
import shutil
import statistics
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from serving import served

import nerle
from nerle.cores import usable_cores
from nerle.text.tokens import chunked, tokenise
from timing.measuring import (
    Cost,
    apart,
    command,
    cost_of,
    median_seconds,
    operations_a_token,
    print_table,
    share_of_peak,
)
from timing.samples import TAGGED, first_texts, write_sample

SENTENCE = "国务院总理李克强十日上午在北京人民大会堂会见了来访的蒙古国总理，双方就两国关系和经贸合作交换了意见。"


def piped(model: str, file: Path, characters: int, *, huge: bool = False, threads: int | None = None) -> Cost:
    """For short texts, the best of three passes."""
    texts = list(first_texts(file, characters))
    ner = nerle.load(model, threads=threads)
    deque(ner.pipe(texts[-500:]), 0)
    if huge:
        texts = [" ".join(texts[part::2]) for part in range(2)]
    return min(cost_of(lambda: deque(ner.pipe(texts), 0)) for _ in range(1 if huge else 3))


def _huge(*arguments: object) -> Cost:
    return piped(*arguments, huge=True)


def _one_thread(*arguments: object) -> Cost:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    return piped(*arguments, threads=1)


def _size(model: str, file: Path, characters: int) -> tuple[int, int, float]:
    """The sample's characters, the operations that it takes, and the median time of a call on one short text."""
    texts, ner = list(first_texts(file, characters)), nerle.load(model)
    tokens = sum(int((tokenise(chunk).stream > 0).sum()) for chunk in chunked(texts, 2**16, 2**16))
    short = iter([text[:50] for text in texts if len(text) >= 50] * 999)
    deque(ner.pipe(texts[-500:]), 0)
    call = median_seconds(lambda: ner(next(short)), 999)
    return sum(map(len, texts)), tokens * operations_a_token(model, "model"), call


def _called(model: str, file: Path, characters: int) -> Cost:
    texts, ner = list(first_texts(file, characters)), nerle.load(model)
    deque(ner.pipe(texts[-500:]), 0)
    return cost_of(lambda: deque(map(ner, texts), 0))


def _in_spacy(model: str, file: Path, characters: int) -> Cost:
    import spacy

    texts, nlp = list(first_texts(file, characters)), spacy.blank("zh")
    nlp.add_pipe("nerle", config={"model": model})
    deque(nlp.pipe(texts[-500:]), 0)
    return cost_of(lambda: deque(nlp.pipe(texts), 0))


def _over_http(model: str, file: Path, characters: int) -> Cost:
    """One client, 50,000 characters a request. The memory is the server's."""
    bodies = [json.dumps({"texts": chunk}).encode() for chunk in chunked(first_texts(file, characters), 50_000, 50_000)]
    with served(model) as (port, server), closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:

        def post(body: bytes) -> None:
            connection.request("POST", "/tag", body, {"Content-Type": "application/json"})
            answer = connection.getresponse()
            assert answer.read() and answer.status == 200

        return Cost(cost_of(lambda: deque(map(post, bodies), 0)).seconds, server.memory_info().rss / 1e6)


def _by_model(data: Path, work: Path) -> Iterator[list[object]]:
    trained = work / "default"
    command("train", data / "zh/msra.train500.conll.gz", "--set", "training.epochs=2", "-o", trained)
    for name, model, file, most in [*TAGGED, ("MSRA", str(trained), TAGGED[0][2], 100_000)]:
        sample = (model, data / file, most)
        characters, operations, call = apart(_size, *sample)
        many, huge = apart(piped, *sample), apart(_huge, *sample)
        speeds = [characters / many.seconds, many.megabytes, share_of_peak(operations, many.seconds)]
        yield [
            f"{name}, `{Path(model).name}`",
            *speeds,
            characters / huge.seconds,
            huge.megabytes,
            f"{1000 * call:.2f} ms",
        ]


def _by_interface(data: Path, work: Path) -> Iterator[list[object]]:
    file, sample = data / TAGGED[0][2], work / "sample.jsonl"
    whole, part = (apart(write_sample, file, most, sample) for most in (2_000_000, 500_000))
    ways = {
        "`.pipe`": (piped, whole),
        f"`.pipe` on one core of {usable_cores()}": (_one_thread, whole),
        "A call for each sentence": (_called, part),
        "HTTP, one client, 50,000 characters a request": (_over_http, whole),
        "The spaCy component, spaCy's tokeniser included": (_in_spacy, part),
    }
    costs = {name: (apart(way, "zh", file, size), size) for name, (way, size) in ways.items()}
    big = apart(write_sample, file, whole, sample, 8)
    costs["`nerle tag`, JSONL to JSONL, start to exit"] = (
        command("tag", "-m", "zh", sample, "-o", work / "o.jsonl"),
        big,
    )
    for name, (cost, size) in costs.items():
        yield [
            name,
            size / cost.seconds,
            f"{size / cost.seconds / (whole / costs['`.pipe`'][0].seconds):.2f}x",
            cost[1],
        ]


def _waits(work: Path) -> Iterator[list[object]]:
    tag = ("tag", "-m", "zh", "--text")
    for name, arguments in {"`nerle --help`": ("--help",), "`nerle tag --text`": (*tag, SENTENCE)}.items():
        seconds, megabytes = map(statistics.median, zip(*(command(*arguments) for _ in range(7)), strict=True))
        yield [name, f"{seconds:.2f}", megabytes]
    # A copy with no compiled files, where none can be written: a plain file stands in each cache folder's place.
    shutil.copytree(Path(nerle.__file__).parent, work / "fresh/nerle", ignore=shutil.ignore_patterns("__pycache__"))
    for package in (work / "fresh").rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    read_only = {"PYTHONPATH": str(work / "fresh"), "XDG_CACHE_HOME": str(work / "fresh/nerle/__pycache__")}
    for name, text in {"a sentence": SENTENCE, "20,000 characters": SENTENCE * 400}.items():
        cost = command(*tag, text, **read_only)
        yield [f"The first call, with nowhere to keep compiled code: {name}", f"{cost.seconds:.2f}", cost.megabytes]


def report(data: Path, work: Path) -> None:
    heading = (
        "`.pipe`, characters a second | Short texts | MB | Of peak | Two huge texts | MB | One call, 50 characters"
    )
    print_table(heading, _by_model(data, work))
    print_table("`zh` on MSRA | Characters a second | Of `.pipe` | MB", _by_interface(data, work))
    print_table("Start to exit | Seconds | MB", _waits(work))
