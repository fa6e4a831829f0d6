"""Raw text as a token stream on disk, so that its size is not bounded by memory."""

import json
import mmap
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from nerle.arrays import Bools, Ints, ranges
from nerle.atomic import whole_file, write_whole
from nerle.console import say
from nerle.errors import NerleError
from nerle.text.sentences import Runs, sentences_of
from nerle.text.tokens import Tokens, chunked, tokenise
from nerle.training.clock import Clock

_SEGMENT_CHARACTERS = 65_536
_SEGMENTS_IN_BLOCK = 16
# A word first met after this many others is too rare to be worth the memory.
_MOST_WORDS = 2_000_000
_RARE_WORD = "\ufffd"
_HELD_OUT_TOKENS = 50_000
_FEWEST_TOKENS, _LONGEST_SENTENCE = 100, 2_000


@dataclass(frozen=True)
class Corpus:
    """`stream` indexes `spellings`. It is read in segments, between the boundaries at `edges`."""

    stream: Ints
    spellings: list[str]
    counts: Ints
    edges: list[int]
    mapping: mmap.mmap

    @cached_property
    def tokens(self) -> int:
        return int(self.counts[1:].sum())

    def first_segments(self, count: int) -> "Corpus":
        edges = self.edges[: count + 1]
        counts = np.zeros_like(self.counts)
        for start, end in pairwise(edges):
            np.add.at(counts, self.stream[start + 1 : end + 1], 1)
        return replace(self, counts=counts, edges=edges)

    def blocks(self, generator: np.random.Generator) -> Iterator[Runs]:
        """The sentences to learn from, about a million characters at a time, from all over the text."""
        order = generator.permutation(len(self.edges) - 1)
        for first in range(0, len(order), _SEGMENTS_IN_BLOCK):
            sentences = self._sentences(order[first : first + _SEGMENTS_IN_BLOCK].tolist())
            yield sentences[~np.isin(sentences.starts, self.held_out.starts)]

    def block_streams(self, generator: np.random.Generator) -> Iterator[Ints]:
        for block in self.blocks(generator):
            yield np.append(self.stream[ranges(block.starts - 1, block.lengths + 1)], 0)

    @cached_property
    def held_out(self) -> Runs:
        """Chosen by their words, so that a repeated sentence is never on both sides."""
        one_in = max(20, self.tokens // _HELD_OUT_TOKENS)
        hashes = np.array([zlib.crc32(word.encode()) for word in self.spellings], np.int64)
        chosen = []
        for segment in range(len(self.edges) - 1):
            start, end = self.edges[segment : segment + 2]
            sentences = self._sentences([segment])
            is_chosen: Bools = np.add.reduceat(hashes[self.stream[start:end]], sentences.starts - start) % one_in == 0
            chosen.append(sentences[is_chosen])
        held_out = Runs.joined(chosen)
        is_usable = 0 < held_out.lengths.sum() < self.tokens / 2
        return held_out if is_usable else self._sentences([0])[:1]

    def _sentences(self, segments: list[int]) -> Runs:
        if hasattr(mmap, "MADV_DONTNEED"):  # or all of the file that has been read would count as memory in use
            self.mapping.madvise(mmap.MADV_DONTNEED)
        parts, longest = [], max(1, min(_LONGEST_SENTENCE, self.tokens // 4))
        for segment in segments:
            start, end = self.edges[segment : segment + 2]
            sentences = sentences_of(self.stream[start : end + 1])
            # An endless line is cut up, so that a small part of it can be held out.
            counts = -(-sentences.lengths // longest)
            skipped = longest * ranges(np.zeros_like(counts), counts)
            lengths = np.minimum(longest, np.repeat(sentences.lengths, counts) - skipped)
            parts.append(Runs(np.repeat(sentences.starts + start, counts) + skipped, lengths))
        return Runs.joined(parts)


def prepare_corpus(texts: Iterable[str], folder: Path, clock: Clock) -> Corpus:
    """Tokenises `texts` into `folder`, unless an interrupted run already has."""
    stream_file, index_file = folder / "corpus.int32", folder / "corpus.json"
    if not index_file.exists():
        say("Reading the raw text.")
        write_whole(index_file, json.dumps(_write_stream(texts, stream_file, clock)).encode())
    index = json.loads(index_file.read_bytes())
    with stream_file.open("rb") as file:
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    stream = np.frombuffer(mapping, np.int32)
    corpus = Corpus(stream, index["spellings"], np.array(index["counts"]), index["edges"], mapping)
    if corpus.tokens < _FEWEST_TOKENS:
        raise NerleError(
            f"The raw text has {corpus.tokens} tokens, too few to learn from. A megabyte is a useful start."
        )
    say(f"Raw text: {corpus.tokens:,} tokens in {corpus.counts[0]:,} sentences.")
    return corpus


def segments_of(texts: Iterable[str]) -> Iterator[tuple[list[str], Tokens]]:
    for chunk in chunked(texts, _SEGMENT_CHARACTERS, _SEGMENT_CHARACTERS):
        if len((tokens := tokenise(chunk)).stream) > 1:
            yield chunk, tokens


def _write_stream(texts: Iterable[str], path: Path, clock: Clock) -> dict[str, list[int] | list[str]]:
    numbers = {"": 0, _RARE_WORD: 1}
    counts = np.zeros(_MOST_WORDS + _SEGMENT_CHARACTERS, np.int64)
    edges = [0]
    with whole_file(path) as file:
        file.write(np.int32(0).tobytes())
        for _, tokens in segments_of(texts):
            ids = [
                numbers.setdefault(word, len(numbers)) if len(numbers) < _MOST_WORDS else numbers.get(word, 1)
                for word in tokens.spellings
            ]
            stream = np.array(ids, np.int32)[tokens.stream[1:]]
            np.add.at(counts, stream, 1)
            file.write(stream.tobytes())
            edges.append(edges[-1] + len(stream))
            if clock.left < 0 and edges[-1] > _SEGMENT_CHARACTERS:
                say(f"Using the first {edges[-1]:,} tokens of the raw text: there is no time to learn from more.")
                break
    return {"spellings": list(numbers), "counts": counts[: len(numbers)].tolist(), "edges": edges}
