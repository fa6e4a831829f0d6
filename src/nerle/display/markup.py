"""Highlighted text, and the page around it."""

import html
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from itertools import pairwise

import regex

from nerle.document import Document, Entity

_MONGOLIAN = regex.compile(r"[\p{Mongolian}&&\p{L}]+", regex.VERSION1)
_LETTERS = regex.compile(r"\p{L}+")
# Letters that take their form from their neighbours, with the gaps before a Mongolian suffix.
_JOINED = regex.compile(r"[\p{Joining_Type=D}\p{Joining_Type=R}\p{Joining_Type=C}\p{M}\u180e\u200c\u202f]*")
_SURROGATES = regex.compile(r"[\ud800-\udfff]")

# The usual labels are kept well apart; any other takes a hue from its name, the same on every page.
_HUES = {"PER": 250, "LOC": 145, "ORG": 60, "MISC": 330}


class HighlightedEntities(list[Entity]):
    """A list of entities that a notebook shows in their text."""

    def __init__(self, entities: Iterable[Entity] = (), text: str = "") -> None:
        super().__init__(entities)
        self._text = text

    def _repr_html_(self) -> str:
        return f"<style>{_style('highlight')}</style>{highlight(Document(self._text, tuple(self)))}"


def highlight(document: Document) -> str:
    """An HTML fragment whose text content is the document's text. Entities may overlap."""
    direction = 'class="nerle nerle-vertical"' if _is_mongolian(document.text) else 'class="nerle" dir="auto"'
    return f"<div {direction}>{''.join(_marked(document))}</div>"


def page(title: str, body_html: str) -> str:
    """A whole page that loads nothing else. `title` is text, and `body_html` is trusted as it is."""
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<title>{_escaped(title)}</title>\n<link rel="icon" href="data:,">\n'
        f"<style>\n{_style('page')}{_style('highlight')}</style>\n</head>\n<body>\n{body_html}\n</body>\n</html>\n"
    )


def _marked(document: Document) -> Iterator[str]:
    text = document.text
    # A label inside a word would break its shaping, so it waits for the word's end.
    labelled_at: dict[int, list[Entity]] = defaultdict(list)
    place = 0
    for entity in sorted(document.entities, key=lambda entity: (entity.end, -entity.start)):
        if entity.end > place and (joined := _JOINED.match(text, entity.end)):
            place = joined.end()
        labelled_at[place].append(entity)

    waiting = sorted(document.entities, key=lambda entity: (-entity.start, entity.end))
    edges = (edge for entity in waiting for edge in (entity.start, entity.end))
    around: list[Entity] = []
    for start, end in pairwise(sorted({0, len(text), *edges, *labelled_at})):
        while waiting and waiting[-1].start <= start:
            around.append(waiting.pop())
        while around and around[-1].end <= start:
            around.pop()
        shown = _escaped(text[start:end])
        yield f"<mark {_attributes(around[-1])}>{shown}</mark>" if around else shown
        for entity in labelled_at.get(end, ()):
            caption = entity.label if entity.score is None else f"{entity.label} {entity.score:.2f}"
            yield f'<span {_attributes(entity)} data-caption="{_escaped(caption)}"></span>'


def _attributes(entity: Entity) -> str:
    hue = _HUES.get(entity.label, zlib.crc32(entity.label.encode("utf-8", "replace")) % 360)
    score = "" if entity.score is None else f' data-score="{entity.score:.6f}"'
    return f'style="--hue:{hue}" data-label="{_escaped(entity.label)}"{score}'


def _is_mongolian(text: str) -> bool:
    mongolian = sum(map(len, _MONGOLIAN.findall(text)))
    return mongolian > 0 and 2 * mongolian > sum(map(len, _LETTERS.findall(text)))


def _escaped(text: str) -> str:
    # A lone surrogate could not be written as UTF-8.
    return html.escape(_SURROGATES.sub("\ufffd", text))


@cache
def _style(name: str) -> str:
    return files(__package__).joinpath(f"{name}.css").read_text("utf-8")
