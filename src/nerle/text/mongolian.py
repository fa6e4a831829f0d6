"""What is particular to the traditional Mongolian script."""

import regex

_LETTER = r"[\u1820-\u1878\u1880-\u18aa]"
# Variation selectors, nirugu and joiners change a word's look at most.
_ORNAMENT = r"[\u180a-\u180d\u180f\u200c\u200d]"
_GAP = r"[ \u180e\u202f]"
_LONE_FINAL_VOWEL = rf"[\u1820\u1821]{_ORNAMENT}*+(?!{_LETTER})"

#: A stem or a suffix. U+202F and U+180E part the two, except before a lone final a or e.
WORD = (
    rf"{_LETTER}(?:{_LETTER}++|{_ORNAMENT}++)*+"
    rf"(?:(?:{_GAP}{_ORNAMENT}*+){{1,3}}+{_LONE_FINAL_VOWEL})?"
)

_STARTS_WORD = regex.compile(_LETTER)
_NOT_LETTERS = regex.compile(f"{_ORNAMENT}|{_GAP}")
# o and u look the same, as do ö and ü, and typists swap them freely.
_LOOK_ALIKES = str.maketrans("\u1823\u1825", "\u1824\u1826")
# The diphthongs' second half is typed as i, ii or yi.
_DIPHTHONG = regex.compile(r"(?<=[\u1820\u1821\u1824\u1826])[\u1836\u1822]\u1822")


def fold(word: str) -> str:
    """One spelling for all the ways of typing a word that look the same."""
    if not _STARTS_WORD.match(word):
        return word
    return _DIPHTHONG.sub("\u1822", _NOT_LETTERS.sub("", word).translate(_LOOK_ALIKES))
