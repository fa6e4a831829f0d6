"""A self-contained page of highlighted texts."""

from collections.abc import Iterable, Iterator

from nerle.display import highlight, page
from nerle.document import Document

_BODY = "<!-- texts -->"


def format_page(documents: Iterable[Document]) -> Iterator[str]:
    before, after = page("Entities", _BODY).split(_BODY)
    yield before
    for document in documents:
        yield highlight(document) + "\n"
    yield after
