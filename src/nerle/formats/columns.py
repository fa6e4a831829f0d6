"""Column files: a token and its tag on each line, and a blank line between sentences."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from nerle.document import Document, Entity
from nerle.document.tags import parse_tag, spans_from_tags, tags_from_spans
from nerle.errors import NerleError

# How many sentences settle whether a file is tokenised by character.
_SAMPLE = 200


def split_row(line: str) -> tuple[str, str]:
    """The first column and the last. Only tabs and ASCII spaces part columns: U+202F is a token's."""
    separator = "\t" if "\t" in line.rstrip(" \t") else " "
    token, _, rest = line.rstrip(" \t").partition(separator)
    return token or " ", rest.rpartition(separator)[2].strip()


def is_row(line: str) -> bool:
    try:
        parse_tag(split_row(line)[1])
    except ValueError:
        return False
    return True


def read(lines: Iterable[tuple[int, str]], name: str) -> Iterator[Document]:
    sentences = _sentences(lines, name)
    sample = list(islice(sentences, _SAMPLE))
    sizes = [len(token) for _, tokens, _ in sample for token in tokens]
    joiner = "" if sizes.count(1) >= 0.8 * len(sizes) else " "
    for number, tokens, tags in chain(sample, sentences):
        yield _document(tokens, tags, joiner, f"{name}:{number}")


def _sentences(lines: Iterable[tuple[int, str]], name: str) -> Iterator[tuple[int, list[str], list[str]]]:
    tokens: list[str] = []
    tags: list[str] = []
    first = 0
    for number, line in lines:
        if not line.strip() or line.startswith("-DOCSTART-"):
            if tokens:
                yield first, tokens, tags
                tokens, tags = [], []
            continue
        token, tag = split_row(line)
        try:
            parse_tag(tag)
        except ValueError:
            raise NerleError(
                f"{name}:{number}: {line[:60]!r} does not end in a tag. Write the token, a tab or a space, "
                "then O or a tag such as B-PER."
            ) from None
        if not tokens:
            first = number
        tokens.append(token)
        tags.append(tag)
    if tokens:
        yield first, tokens, tags


def _document(tokens: list[str], tags: list[str], joiner: str, place: str) -> Document:
    text = joiner.join(tokens)
    offsets = []
    start = 0
    for token in tokens:
        offsets.append((start, start + len(token)))
        start += len(token) + len(joiner)
    spans = [(offsets[first][0], offsets[end - 1][1], label) for first, end, label in spans_from_tags(tags)]
    entities = tuple(Entity(start, end, label, text[start:end]) for start, end, label in spans)
    return Document(text, entities, tuple(offsets), place)


def format_document(document: Document, tokens: tuple[tuple[int, int], ...]) -> str:
    """BIO rows. An entity that cuts a token takes all of it, unless an earlier entity has."""
    spans = []
    end = 0
    for entity in document.entities:
        first = end
        while first < len(tokens) and tokens[first][1] <= entity.start:
            first += 1
        end = first
        while end < len(tokens) and tokens[end][0] < entity.end:
            end += 1
        if end > first:
            spans.append((first, end, entity.label))
    tags = tags_from_spans(spans, len(tokens), "BIO")
    rows = (f"{document.text[start:end]}\t{tag}\n" for (start, end), tag in zip(tokens, tags, strict=True))
    return "".join(rows) + "\n"
