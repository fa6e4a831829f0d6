"""Each writer and reader, and the commands that look at data."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from nerle.formats import read_labelled, read_texts
from nerle.formats.output import FORMATS, write_file
from timing.measuring import Cost, apart, command, cost_of, print_table

_SUFFIXES = {"doccano": "jsonl", "label-studio": "json"}
_BRAT_SENTENCES = 50


def _write_workbook(documents: list, path: Path) -> None:
    from openpyxl import Workbook

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for text in ("text", *(document.text for document in documents)):
        sheet.append([text])
    workbook.save(path)


def _write_brat(documents: list, folder: Path) -> None:
    folder.mkdir()
    for first in range(0, len(documents), _BRAT_SENTENCES):
        text, spans = "", []
        for document in documents[first : first + _BRAT_SENTENCES]:
            spans += [f"{e.label} {len(text) + e.start} {len(text) + e.end}\t{e.text}" for e in document.entities]
            text += f"{document.text}\n"
        (folder / f"{first}.txt").write_text(text, "utf-8")
        (folder / f"{first}.ann").write_text("".join(f"T{n}\t{span}\n" for n, span in enumerate(spans)), "utf-8")


def _prepare(source: Path, work: Path) -> int:
    """Writes the formats that nerle only reads, and the source of the others. Returns the characters."""
    documents = [replace(document, tokens=None) for document in read_labelled(source)]
    write_file(documents, work / "source.jsonl")
    (work / "text.txt").write_text("".join(f"{document.text}\n" for document in documents), "utf-8")
    _write_workbook(documents, work / "xlsx.xlsx")
    _write_brat(documents, work / "brat")
    return sum(len(document.text) for document in documents)


def _write(source: Path, path: Path, format: str) -> Cost:
    documents = read_labelled(source)
    return cost_of(lambda: write_file(documents, path, format=format))


def _read(path: Path) -> Cost:
    has_labels = path.suffix not in (".txt", ".xlsx")
    return cost_of(lambda: read_labelled(path) if has_labels else list(read_texts([path])))


def _formats(work: Path, characters: int) -> Iterator[list[object]]:
    for format in (*FORMATS, "text.txt", "xlsx.xlsx", "brat"):
        is_written = format in FORMATS
        path = work / (f"{format}.{_SUFFIXES.get(format, format)}" if is_written else format)
        row: list[object] = [format.partition(".")[0]]
        for cost in (
            is_written and apart(_write, work / "source.jsonl", path, format),
            format != "html" and apart(_read, path),
        ):
            row += [f"{characters / cost.seconds / 1e6:.1f}", cost.megabytes] if cost else ["", ""]
        yield row


def report(data: Path, work: Path) -> None:
    characters = apart(_prepare, data / "zh/msra.train.conll.gz", work)
    print_table("Million characters a second | Write | MB | Read | MB", _formats(work, characters))
    labelled = work / "source.jsonl"
    commands = {
        "`check`": ("check", labelled),
        "`evaluate -m zh`": ("evaluate", labelled, "-m", "zh"),
        "`suggest -m zh -n 200`": ("suggest", work / "text.txt", "-m", "zh", "-n", 200, "-o", work / "next.json"),
    }
    costs = ((name, command(*arguments)) for name, arguments in commands.items())
    rows = ((name, f"{cost.seconds:.1f}", cost.megabytes) for name, cost in costs)
    print_table(f"On {characters:,} characters of MSRA | Seconds | MB", rows)
