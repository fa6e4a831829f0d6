"""Writing a small file and seeing what is read from it."""

import json

from nerle.formats import ReadOptions, list_files, read_files, read_labelled, read_texts
from nerle.formats.reading import Reading, Wanted


def saved(folder, name, content, encoding="utf-8"):
    """`content` is bytes, text, or records to write one a line."""
    if isinstance(content, list):
        content = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in content)
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def names(path, **options):
    """Each text with its entities' texts and labels."""
    documents = read_labelled(path, options=ReadOptions(**options))
    assert all(d.text[e.start : e.end] == e.text for d in documents for e in d.entities)
    return [(d.text, [(e.text, e.label) for e in d.entities]) for d in documents]


def texts(path, **options):
    return [document.text for document in read_texts([path], options=ReadOptions(**options))]


def problems(path):
    reading = Reading(Wanted.LABELS, ReadOptions())
    list(read_files(list_files([path]), reading))
    return {problem.name: count for problem, count in reading.findings.counts.items()}
