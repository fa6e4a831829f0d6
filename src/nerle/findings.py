"""What was wrong with some data and what was done about it, counted so that nothing changes in silence."""

from collections import Counter, defaultdict
from typing import NamedTuple

from nerle.console import say


class Problem(NamedTuple):
    #: Its key in `nerle check --json`.
    name: str
    what: str
    treatment: str


class Findings:
    """Counts every case of each problem, and keeps the places of the first `most`."""

    def __init__(self, most: int = 1) -> None:
        self.counts = Counter[Problem]()
        self.cases: dict[Problem, list[tuple[str, str]]] = defaultdict(list)
        self._most = most

    def add(self, problem: Problem, place: str, detail: str = "") -> None:
        self.counts[problem] += 1
        if self.counts[problem] <= self._most:
            self.cases[problem].append((place, detail))

    def merge(self, other: "Findings") -> None:
        self.counts += other.counts
        for problem, cases in other.cases.items():
            self.cases[problem] = [*self.cases[problem], *cases][: self._most]

    def report(self) -> None:
        for problem, count in self.counts.items():
            place, detail = self.cases[problem][0]
            first = f"{detail} at {place}" if detail and place else detail or place
            say(f"Note: {problem.what}: {count:,} ({problem.treatment})." + (first and f" First: {first}."))


def quoted(value: object, longest: int = 60) -> str:
    """A user's value, short enough for a message."""
    shown = repr(value[: longest + 1] if isinstance(value, str) else value)
    return shown if len(shown) <= longest + 2 else f"{shown[:longest]}..."
