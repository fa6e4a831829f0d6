"""What `nerle check` found, as text and as JSON."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from nerle.document import Document
from nerle.findings import Findings, Problem

UNREADABLE = Problem("error", "errors", "every other command stops at the first")
# Fewer examples than this seldom teach a label.
_RARE = 20


@dataclass
class DataSet:
    """One file or folder."""

    name: str
    findings: Findings
    is_labelled: bool = False
    #: How many texts have each length, in characters.
    lengths: Counter[int] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)
    without_entities: int = 0
    duplicates: int = 0

    def count(self, document: Document) -> None:
        self.lengths[len(document.text)] += 1
        self.without_entities += not document.entities
        for entity in document.entities:
            self.labels[entity.label] += 1

    @property
    def characters(self) -> int:
        return sum(length * count for length, count in self.lengths.items())

    def length_at(self, share: float) -> int:
        """The length that `share` of the texts do not exceed."""
        left = share * self.lengths.total()
        for length in sorted(self.lengths):
            if (left := left - self.lengths[length]) <= 0:
                return length
        return 0

    def as_dict(self) -> dict[str, Any]:
        problems = {
            problem.name: {
                "count": count,
                "what": problem.what,
                "treatment": problem.treatment,
                "cases": [{"place": place, "detail": detail} for place, detail in self.findings.cases[problem]],
            }
            for problem, count in self.findings.counts.items()
        }
        return {
            "name": self.name,
            "labelled": self.is_labelled,
            "texts": self.lengths.total(),
            "characters": self.characters,
            "lengths": {"median": self.length_at(0.5), "p95": self.length_at(0.95), "longest": self.length_at(1)},
            "duplicates": self.duplicates,
            "entities": self.labels.total(),
            "labels": dict(self.labels.most_common()),
            "problems": problems,
        }

    def lines(self) -> Iterator[str]:
        yield f"{self.name} ({'labelled' if self.is_labelled else 'raw text'})"
        yield f"  Texts: {self.lengths.total():,} ({self.lengths[0]:,} empty, {self.duplicates:,} duplicates)"
        yield (
            f"  Characters: {self.characters:,} (median {self.length_at(0.5):,} a text, "
            f"95% within {self.length_at(0.95):,}, longest {self.length_at(1):,})"
        )
        if self.is_labelled:
            yield f"  Entities: {self.labels.total():,} (texts with none: {self.without_entities:,})"
        for label, count in self.labels.most_common():
            yield f"  {count:9,} {count / self.labels.total():6.1%}  {label}{'  (few examples)' * (count < _RARE)}"
        for problem, count in sorted(self.findings.counts.items(), key=lambda item: item[0] != UNREADABLE):
            yield f"  {problem.what[0].upper()}{problem.what[1:]}: {count:,} ({problem.treatment})"
            cases = self.findings.cases[problem]
            yield from _listed([": ".join(filter(None, case)) for case in cases], count)
        if not self.findings.counts:
            yield "  No problems found."


@dataclass(frozen=True)
class Overlap:
    """How many texts of the data set `name` are also in `other`."""

    name: str
    other: str
    count: int
    share: float
    #: Places in the one and in the other.
    cases: list[tuple[str, str]]


@dataclass(frozen=True)
class DataReport:
    files: list[DataSet]
    overlaps: list[Overlap]

    @property
    def has_errors(self) -> bool:
        return any(UNREADABLE in data.findings.counts for data in self.files)

    @property
    def has_problems(self) -> bool:
        return bool(self.overlaps) or any(data.findings.counts for data in self.files)

    def as_dict(self) -> dict[str, Any]:
        return {"files": [data.as_dict() for data in self.files], "overlaps": [vars(pair) for pair in self.overlaps]}

    def __str__(self) -> str:
        sections = [list(data.lines()) for data in self.files]
        if len(self.files) > 1:
            sections.append(["Overlap between files" if self.overlaps else "No overlap between the files."])
        for pair in self.overlaps:
            sections[-1] += [
                f"  Texts of {pair.name} that are also in {pair.other}: {pair.count:,} ({pair.share:.1%})",
                *_listed([f"{here} = {there}" for here, there in pair.cases], pair.count),
            ]
        return "\n\n".join(map("\n".join, sections))


def _listed(cases: list[str], count: int) -> Iterator[str]:
    yield from (f"    {case}" for case in cases)
    if 0 < len(cases) < count:
        yield f"    and {count - len(cases):,} more"
