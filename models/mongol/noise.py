"""What real traditional text has and converted text lacks: punctuation, and spellings that the keys do not fold.

Selectors, o for u and the like are left out, since a model never sees them.
"""

import random

import regex

from nerle import Document, Entity

from .projection import INITIAL_DOT
from .romanisation import to_script

#: A stretch of text, with its label if it is a name.
Piece = tuple[str, str | None]

_COMMA = "᠂"
_INITIAL = regex.compile(rf"(\p{{L}}{{1,2}}){INITIAL_DOT}")
# Names in Inner Mongolia have no initial.
_INITIAL_STYLES = ["", "", "", "", r"\1·", r"\1· ", r"\1᠂ ", r"\1."]
_AFTER_WORD = regex.compile(r"(?<=\p{L}) ")
_AFTER_CLAUSE = regex.compile(to_script("(?<=[jč][uü]|g[ae]d|b[ae]l|tul_a) "))
_QUOTE_STYLES = [("《", "》"), ("《", "》"), ("“", "”"), ("", "")]
# Each is a pattern, what is typed for it, and how often.
_SLIPS = [
    (regex.compile(to_script(pattern)), to_script(typed), rate)
    for pattern, typed, rate in (
        ("(?<=[nbqgmlsštdčjyr])a(?=[nbqgmlsštdčjyr])", "u", 0.01),
        ("(?<=[nbqgmlsštdčjyr])u(?=[nbqgmlsštdčjyr])", "a", 0.01),
        ("e(?=[nbqgmlsštdčjyr])", "ü", 0.01),
        ("e", "a", 0.005),
        ("q(?=[aou])", "g", 0.01),
        ("t", "d", 0.03),
        ("k", "q", 0.05),
        ("_[ae]", "", 0.02),
    )
]
_LOOSE_SUFFIX = regex.compile(r"(?<=\p{L})" + to_script("-(?=t[ae]i|[dt][uü]|qi)"))


def roughen(document: Document, draw: random.Random) -> Document:
    opening, closing = draw.choice(_QUOTE_STYLES)
    quotes = str.maketrans({"《": opening, "》": closing})
    pieces = to_pieces(document)
    rough: list[Piece] = []
    for index, (text, label) in enumerate(pieces):
        if label:
            text = _INITIAL.sub(draw.choice(_INITIAL_STYLES), text)
        elif text == " " and 0 < index < len(pieces) - 1 and pieces[index - 1][1] == pieces[index + 1][1]:
            text = draw.choice([" ", f"{_COMMA} "])
        else:
            text = _sometimes(_LOOSE_SUFFIX, "", 0.1, text, draw)
            text = _sometimes(_AFTER_CLAUSE, f"{_COMMA} ", 0.3, text, draw)
            text = _sometimes(_AFTER_WORD, f"{_COMMA} ", 0.02, text, draw)
        rough.append((_misspell(text, draw).translate(quotes), label))
    if draw.random() < 0.4:
        rough[-1] = (rough[-1][0].removesuffix("᠃"), None)
    return from_pieces(rough)


def _misspell(text: str, draw: random.Random) -> str:
    for pattern, typed, rate in _SLIPS:
        text = _sometimes(pattern, typed, rate, text, draw)
    return text


def _sometimes(pattern: regex.Pattern[str], new: str, rate: float, text: str, draw: random.Random) -> str:
    return pattern.sub(lambda match: new if draw.random() < rate else match[0], text)


def to_pieces(document: Document) -> list[Piece]:
    """Plain text and names by turns, plain at both ends. A name that overlaps an earlier one is left out."""
    pieces: list[Piece] = []
    end = 0
    for entity in document.entities:
        if entity.start >= end:
            pieces += [(document.text[end : entity.start], None), (entity.text, entity.label)]
            end = entity.end
    return [*pieces, (document.text[end:], None)]


def from_pieces(pieces: list[Piece]) -> Document:
    text, entities = "", []
    for piece, label in pieces:
        if label and piece:
            entities.append(Entity(len(text), len(text) + len(piece), label, piece))
        text += piece
    return Document(text, tuple(entities))
