"""Labels that the tokeniser cannot express, or that disagree with one another."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from nerle.document import Document
from nerle.document.tags import TagSet
from nerle.findings import Findings, Problem, quoted
from nerle.text.alignment import Misfit, align
from nerle.text.tokens import chunked, tokenise

SEVERAL_LABELS = Problem("several_labels", "strings labelled in different ways", "kept; context may justify it")
LEFT_UNLABELLED = Problem("left_unlabelled", "strings nearly always labelled, but not here", "kept")
LABEL_SPELLINGS = Problem(
    "label_spellings", "labels that differ only in case or punctuation", "kept as different labels"
)

_CHUNK_CHARACTERS = 500_000
# A string is expected to be labelled once it has been this often, and this many times for each time it has not.
_LEAST_LABELLED, _LEAST_RATIO = 3, 3
_LONGEST_NAME = 40


def find_misfits(documents: Sequence[Document], findings: Findings) -> None:
    labelled = [document for document in documents if document.entities]
    tag_set = TagSet(sorted({entity.label for document in labelled for entity in document.entities}), "BIO")
    done = 0
    for texts in chunked((document.text for document in labelled), _CHUNK_CHARACTERS, _CHUNK_CHARACTERS):
        chunk = labelled[done : done + len(texts)]
        done += len(texts)
        order = {id(document): index for index, document in enumerate(chunk)}
        for misfit, spans in align(chunk, tokenise(texts), tag_set).misfits.items():
            if misfit is Misfit.OVERLAPPING:  # the readers count those
                continue
            problem = Problem(
                misfit.name.lower(), f"spans that {misfit.value}", "scored, but training cannot learn them"
            )
            for document, entity in sorted(spans, key=lambda span: order[id(span[0])]):
                findings.add(problem, document.place, quoted(entity.text))


def find_disagreements(documents: Sequence[Document], findings: Findings) -> None:
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    places: dict[tuple[str, str], str] = {}
    for document in documents:
        for entity in document.entities:
            uses[entity.text][entity.label] += 1
            places.setdefault((entity.text, entity.label), document.place)
    # The most lopsided come first: they are the likeliest slips.
    for name in sorted((name for name in uses if len(uses[name]) > 1), key=lambda name: -_lopsidedness(uses[name])):
        ways = uses[name].most_common()
        detail = ", ".join(f"{count:,} {label}" for label, count in ways)
        findings.add(
            SEVERAL_LABELS, places[name, ways[-1][0]], f"{quoted(name)} is {ways[-1][0]} here; in all {detail}"
        )

    spellings: dict[str, str] = {}
    firsts: dict[str, str] = {}
    for (_, label), place in places.items():
        firsts.setdefault(label, place)
    for label, place in firsts.items():
        other = spellings.setdefault("".join(filter(str.isalnum, label.casefold())), label)
        if other != label:
            findings.add(LABEL_SPELLINGS, place, f"{quoted(label)} and {quoted(other)}")

    usual = {name for name, ways in uses.items() if ways.total() >= _LEAST_LABELLED and 2 <= len(name) <= _LONGEST_NAME}
    unlabelled = list(_unlabelled(documents, usual))
    counts = Counter(name for name, _ in unlabelled)
    for name, place in sorted(unlabelled, key=lambda case: counts[case[0]] / uses[case[0]].total()):
        if uses[name].total() >= _LEAST_RATIO * counts[name]:
            findings.add(LEFT_UNLABELLED, place, f"{quoted(name)} is labelled {uses[name].total():,} times elsewhere")


def _lopsidedness(ways: Counter[str]) -> float:
    return max(ways.values()) / min(ways.values())


def _unlabelled(documents: Sequence[Document], names: set[str]) -> Iterator[tuple[str, str]]:
    """Each of the names that stands whole, outside every entity, and its place."""
    lengths: dict[str, set[int]] = defaultdict(set)
    for name in names:
        lengths[name[:2]].add(len(name))
    for document in documents:
        start = 0
        for end, after in (*((entity.start, entity.end) for entity in document.entities), (len(document.text), 0)):
            gap = document.text[start:end]
            start = max(start, after)
            for at in [at for at, pair in enumerate(map(str.__add__, gap, gap[1:])) if pair in lengths]:
                for length in sorted(lengths[gap[at : at + 2]]):
                    name = gap[at : at + length]
                    if len(name) == length and name in names and not _is_inside_word(gap, at, at + length):
                        yield name, document.place


def _is_inside_word(text: str, start: int, end: int) -> bool:
    neighbours = text[max(0, start - 1) : start] + text[end : end + 1]
    return any(character.isalnum() and character < "\u2e80" for character in neighbours)
