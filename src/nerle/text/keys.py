"""A token's look-up forms. They are made from the text and never written back into it."""

import unicodedata
from enum import IntEnum

import regex

from nerle.text import mongolian

#: A longer word is known by its two ends.
LONGEST_SPELLING = 24
_LONGEST_NUMBER = 5

_INVISIBLE = regex.compile(r"[\s\p{Cc}\p{Default_Ignorable_Code_Point}]+")
_NUMBER = regex.compile(r"\p{Nd}+")
_PUNCTUATION_STYLES = {
    '"': "“”„‟«»「」『』〝〞",
    "'": "‘’‚‛‹›ʼ`",
    ".": "。᠃᠉…᠁",
    ",": "᠂᠈",
    ":": "᠄∶",
    "-": "‐‑‒–—―−─━᠆",
    "·": "•‧・∙⋅",
    "[": "【〔〖",
    "]": "】〕〗",
    "0": "〇○",
}
_PUNCTUATION = str.maketrans({style: mark for mark, styles in _PUNCTUATION_STYLES.items() for style in styles})


class Shape(IntEnum):
    """What the key hides, or what is worth knowing of a word that has no key."""

    BOUNDARY = 0
    UNCASED = 1
    LOWER = 2
    TITLE = 3
    UPPER = 4
    INITIAL = 5
    MIXED = 6
    NUMBER = 7
    SYMBOL = 8


def spelling(word: str) -> str:
    """`word` with digits, widths and styles folded and its case kept; empty if nothing shows."""
    visible = _INVISIBLE.sub("", mongolian.fold(word))
    if len(visible) > 8 * LONGEST_SPELLING:  # normalising a long run of marks is quadratic
        visible = visible[: 4 * LONGEST_SPELLING] + visible[-4 * LONGEST_SPELLING :]
    folded = unicodedata.normalize("NFKC", visible.translate(_PUNCTUATION)).translate(_PUNCTUATION)
    folded = _NUMBER.sub(lambda number: "0" * min(len(number[0]), _LONGEST_NUMBER), folded)
    if len(folded) > LONGEST_SPELLING:
        folded = folded[: LONGEST_SPELLING // 2] + folded[-LONGEST_SPELLING // 2 :]
    # A lone surrogate could not be stored in a vocabulary.
    return folded.replace(" ", "").encode("utf-8", "replace").decode()


def shape(spelled: str) -> Shape:
    if spelled.isdigit():
        return Shape.NUMBER
    if spelled.islower():
        return Shape.LOWER
    if spelled.isupper():
        return Shape.INITIAL if len(spelled) == 1 else Shape.UPPER
    if spelled.istitle():
        return Shape.TITLE
    if spelled.lower() != spelled:
        return Shape.MIXED
    return Shape.UNCASED if spelled[0].isalpha() else Shape.SYMBOL


_PREFIX_LENGTHS = (2, 3, 4, 5, 6)
_SUFFIX_LENGTHS = (1, 2, 3, 4)
MOST_AFFIXES = len(_PREFIX_LENGTHS) + len(_SUFFIX_LENGTHS)


def affixes(key: str) -> list[str]:
    """The beginnings and endings through which an unseen word resembles known ones."""
    if len(key) < 2:
        return []
    # A whole key counts as a beginning, so that a stem shares one with its inflections.
    prefixes = [key[:length] + "-" for length in _PREFIX_LENGTHS if length <= len(key)]
    return prefixes + ["-" + key[-length:] for length in _SUFFIX_LENGTHS if length < len(key)]
