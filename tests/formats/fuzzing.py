"""Feeds damaged files to every reader and writer. For a long run: python -m tests.formats.fuzzing SECONDS [SEED]"""

import io
import json
import random
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from openpyxl import Workbook

from nerle import NerleError
from nerle.findings import Findings
from nerle.formats import ReadOptions, read_files
from nerle.formats.output import FORMATS, write_stream
from nerle.formats.reading import Reading, Wanted
from tests.formats.support import saved
from tests.formats.test_labelled_files import FILES

_FRAGMENTS = [
    *"\"'[]{},;:\t\n\r #-\\\0😀李",
    "\r\n",
    "\\ud800",
    "-1",
    "9" * 30,
    "null",
    "O",
    "B-",
    "text",
    "label",
    "\ufeff",
]
_VALUES = [None, True, -1, 2, 1e99, float("nan"), "", "O", "😀 a", "\ud800", [], [[]], {}, {"a": {}}, [None], "[1]"]
_KEYS = [
    "text",
    "tokens",
    "entities",
    "label",
    "data",
    "annotations",
    "predictions",
    "ner_tags",
    "offset_unit",
    "score",
]


def _seeds(folder):
    seeds = {name: saved(folder, name, content).read_bytes() for name, content in FILES.items()}
    seeds["a.ann"] = "T1\tPER 3 6\tAda\nT2\tX 0 2;7 9\t😀 le\nR1\tr Arg1:T1\n".encode()
    saved(folder, "a.txt", "😀 Ada\r\nleft")
    seeds["emoji.jsonl"] = '{"text": "😀 Ada left", "label": [[3, 6, "PER"], [0, 2, "X"]]}\n'.encode() * 2
    documents = list(
        read_files([folder / "tokens.jsonl", folder / "doccano.jsonl"], Reading(Wanted.LABELS, ReadOptions()))
    )
    for format in ("jsonl", "csv", "parquet", "label-studio"):
        write_stream(documents, stream := io.BytesIO(), format=format)
        seeds[f"own.{format}"] = stream.getvalue()
    workbook = Workbook()
    workbook.active.append(["text"])
    workbook.save(stream := io.BytesIO())
    return seeds | {"a.xlsx": stream.getvalue()}


def _damaged_value(value, draw):
    if draw.random() < 0.07:
        return draw.choice(_VALUES)
    if isinstance(value, dict):
        extra = {draw.choice(_KEYS): draw.choice(_VALUES)} if draw.random() < 0.2 else {}
        return {key: _damaged_value(item, draw) for key, item in value.items() if draw.random() > 0.05} | extra
    return [_damaged_value(item, draw) for item in value] if isinstance(value, list) else value


def _damaged(content, draw):
    if draw.random() < 0.6:
        with suppress(ValueError):
            return "\n".join(
                json.dumps(_damaged_value(json.loads(line), draw)) for line in content.splitlines()
            ).encode()
    for _ in range(draw.randint(1, 4)):
        start = draw.randint(0, len(content))
        end = start + draw.choice([0, 0, 1, 1, 3, 20, len(content)])
        pieces = [b"", draw.choice(_FRAGMENTS).encode(), draw.randbytes(1), content[draw.randint(0, start) : start]]
        content = content[:start] + draw.choices(pieces, [3, 8, 1, 2])[0] + content[end:]
    return content


def fuzz(folder, seed):
    """Yields, for each damaged file, whether it could be read. Any error but nerle's own escapes."""
    seeds, draw = _seeds(folder), random.Random(seed)
    while True:
        name = draw.choice(list(seeds))
        content = _damaged(seeds[name], draw)
        path = saved(folder, name if draw.random() < 0.8 else draw.choice(["no suffix", *seeds]), content)
        options = ReadOptions(field=draw.choice([None] * 9 + ["label"]), offsets=draw.choice([None, None, "utf16"]))
        reading = Reading(draw.choice(list(Wanted)), options)
        if draw.random() < 0.3:
            reading.reject = lambda *_: None
        try:
            documents = list(read_files([path], reading))
            assert all(d.text[e.start : e.end] == e.text != "" for d in documents for e in d.entities)
            write_stream(documents, io.BytesIO(), format=draw.choice(FORMATS), findings=Findings())
        except NerleError:
            yield False
        except Exception as error:
            error.add_note(f"{path.name}, {reading.wanted}, {options}: {content[:2000]!r}")
            raise
        else:
            yield True


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        deadline, outcomes = time.monotonic() + float(sys.argv[1]), []
        for outcome in fuzz(Path(temporary), int(sys.argv[2]) if sys.argv[2:] else 1):
            outcomes.append(outcome)
            if time.monotonic() > deadline:
                break
    print(f"{len(outcomes):,} files: {sum(outcomes):,} read, and the rest refused with NerleError.")
