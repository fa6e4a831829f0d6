"""One Latin letter for each Mongolian one, so that rules and word lists can be read."""

import regex

#: Stands for U+202F, which hangs a suffix on its stem. `_` stands for U+180E, before a final a or e.
SUFFIX_MARK = "-"
LETTERS = "aeiouöüēnŋbpqgmlsštdčjyrwfkKczhžłZC-_"
_SCRIPT = "".join(map(chr, range(0x1820, 0x1843))) + "\u202f\u180e"

_TO_SCRIPT = str.maketrans(LETTERS, _SCRIPT)
_TO_LATIN = str.maketrans(_SCRIPT, LETTERS)
_ORNAMENTS = regex.compile(r"[\u180a-\u180d\u180f\u200c\u200d]")
_MISTYPED_FINAL_VOWEL = regex.compile(r"-(?=[ae]\b)")


def to_script(latin: str) -> str:
    return latin.translate(_TO_SCRIPT)


def to_latin(script: str) -> str:
    """Without selectors, joiners and nirugu."""
    return _MISTYPED_FINAL_VOWEL.sub("_", _ORNAMENTS.sub("", script).translate(_TO_LATIN))
