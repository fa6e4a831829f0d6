"""`nerle check`."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, combinations
from pathlib import Path

from nerle.document import Document
from nerle.errors import NerleError
from nerle.findings import Findings, Problem
from nerle.formats import ReadOptions, StrPath, list_files, read_files
from nerle.formats.paths import display_name
from nerle.formats.reading import Reading, Wanted
from nerle.scoring.consistency import find_disagreements, find_misfits
from nerle.scoring.data_report import UNREADABLE, DataReport, DataSet, Overlap
from nerle.scoring.overlap import DUPLICATE, LabelledIndex, RawScan
from nerle.scripts import watch_scripts

GARBLED = Problem("replacement_character", "texts with U+FFFD, the mark of an earlier wrong decoding", "kept")
UNTAUGHT = Problem("untaught_label", "labels that the largest labelled file lacks", "a model of that file misses them")


def check(paths: StrPath | Iterable[StrPath], *, options: ReadOptions | None = None, examples: int = 10) -> DataReport:
    """Each path is one data set, labelled or raw. Of each problem, `examples` cases keep their places."""
    sets: list[DataSet] = []
    labelled: list[tuple[DataSet, LabelledIndex]] = []
    unread: list[tuple[DataSet, Iterator[Document]]] = []
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        data = DataSet(display_name(Path(path)), Findings(examples))
        sets.append(data)
        documents = _read(list_files([path]), options or ReadOptions(), data)
        # Raw text is read last and never held, so that it may be of any size.
        first = next(documents, None)
        documents = chain([first] if first else [], documents)
        if data.is_labelled:
            labelled.append((data, _examine(list(documents), data)))
        else:
            unread.append((data, documents))
    _find_untaught_labels(labelled)

    overlaps = []

    def note(data: DataSet, other: DataSet, count: int, cases: list[tuple[str, str]]) -> None:
        if count:
            overlaps.append(Overlap(data.name, other.name, count, count / data.lengths.total(), cases[:examples]))

    # Overlap is told as a share of the smaller set: how much of test is in train.
    for (data, index), (other, larger) in combinations(sorted(labelled, key=lambda pair: len(pair[1].documents)), 2):
        shared = index.shared_with(larger)
        note(data, other, len(shared), shared)
    scans: list[tuple[DataSet, RawScan]] = []
    for raw, documents in unread:
        scan = RawScan([index for _, index in labelled])
        for document in documents:
            scan.add(document)
        raw.duplicates = scan.repeats()
        for which, (data, _) in enumerate(labelled):
            shared = scan.found(which)
            note(data, raw, len(shared), shared)
        for other, earlier in scans:
            note(raw, other, scan.count_shared(earlier), [])
        scans.append((raw, scan))
    return DataReport(sets, overlaps)


def _read(files: list[Path], options: ReadOptions, data: DataSet) -> Iterator[Document]:
    """Counts the documents as they pass. An error is noted, and ends at most its own file."""

    def note(error: NerleError, _: object = None) -> None:
        data.findings.add(UNREADABLE, "", str(error))

    reading = Reading(Wanted.EITHER, options, data.findings, note)
    for document in watch_scripts(read_files(files, reading, note), None, data.findings):
        data.is_labelled |= reading.has_labels
        data.count(document)
        if "\ufffd" in document.text:
            data.findings.add(GARBLED, document.place)
        yield document
    data.is_labelled |= reading.has_labels
    if not data.lengths and UNREADABLE not in data.findings.counts:
        note(NerleError(f"{data.name} has no texts to use. Check the path."))


def _examine(documents: list[Document], data: DataSet) -> LabelledIndex:
    find_misfits(documents, data.findings)
    find_disagreements(documents, data.findings)
    index = LabelledIndex(documents, data.findings)
    data.duplicates = data.findings.counts[DUPLICATE]
    return index


def _find_untaught_labels(labelled: list[tuple[DataSet, LabelledIndex]]) -> None:
    taught = max((data.labels for data, _ in labelled), key=Counter.total, default=Counter[str]())
    for data, index in labelled:
        missing = set(data.labels) - set(taught)
        for document in index.documents if missing else ():
            for label in sorted(missing.intersection(entity.label for entity in document.entities)):
                missing.remove(label)
                data.findings.add(UNTAUGHT, document.place, label)
