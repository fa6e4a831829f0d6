"""Builds the projected corpus: three labelled files and one of raw text."""

import lzma
import random
import zlib
from dataclasses import replace
from pathlib import Path

from nerle.console import say
from nerle.formats import read_labelled, read_texts
from nerle.formats.output import write_file
from nerle.text.mongolian import fold

from .converter import Converter
from .held_out import SPEECH, held_out_lines, without_near_repeats
from .noise import roughen
from .pairs import Pairs
from .projection import count_words, project
from .romanisation import to_script
from .speller import train_speller

RAW = "raw.txt.xz"
REAL_RAW = ("raw-reviews.txt.gz", "raw-lyrics.txt.gz", SPEECH)
_HELD_OUT_WORDS = 20


def labelled_path(corpus: Path, part: str) -> Path:
    return corpus / f"{part}.jsonl.gz"


def build_corpus(data: Path, output: Path) -> None:
    news = {part: read_labelled(data / "mn-Cyrl" / f"news.{part}.jsonl.gz") for part in ("train", "dev", "test")}
    cyrillic_raw = list(read_texts([data / "mn-Cyrl" / "raw.txt.gz"]))
    pairs = Pairs.read(data / "mn-Mong")
    speller = train_speller(pairs.where(lambda word: not _is_held_out(word)))
    counts = count_words(document.text for document in (*cyrillic_raw, *news["train"]))
    converter = Converter(pairs, speller.spell, counts)
    _measure(converter)

    output.mkdir(parents=True, exist_ok=True)
    projected = {part: project(documents, converter) for part, documents in news.items()}
    draw = random.Random(0)
    projected["train"] = [roughen(document, draw) for document in projected["train"]]
    for part, documents in projected.items():
        write_file(documents, labelled_path(output, part))

    raw = [*project(cyrillic_raw, converter), *read_texts(data / "mn-Mong" / name for name in REAL_RAW)]
    lines = list(dict.fromkeys(document.text for document in raw if document.text.strip()))
    unseen = [*held_out_lines(data / "mn-Mong").values(), *(d.text for d in (*projected["dev"], *projected["test"]))]
    kept = list(without_near_repeats(lines, unseen))
    say(f"Raw text: {len(kept):,} lines, after dropping {len(lines) - len(kept):,} held out or near repeats.")
    draw.shuffle(kept)
    (output / RAW).write_bytes(lzma.compress("".join(f"{line}\n" for line in kept).encode(), preset=2))


def _is_held_out(word: str) -> bool:
    return zlib.crc32(word.encode()) % _HELD_OUT_WORDS == 0


def _measure(converter: Converter) -> None:
    """Converts the words that the speller never saw, with their rows taken out of the lists."""
    held = converter.pairs.where(_is_held_out)
    blind = replace(converter, pairs=converter.pairs.where(lambda word: not _is_held_out(word)))
    names = {name.title(): spelled for name, spelled in held.names.items() if name not in held.words}
    for kind, wanted in (("words", held.words), ("names", names)):
        found = blind.convert(wanted)
        exact = sum(found[word] == spelled for word, spelled in wanted.items())
        same_key = sum(fold(to_script(found[word])) == fold(to_script(spelled)) for word, spelled in wanted.items())
        say(f"{len(wanted):,} held-out {kind}: {exact / len(wanted):.1%} exact, {same_key / len(wanted):.1%} by key.")
