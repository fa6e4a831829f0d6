"""What is particular to the traditional Mongolian script. docs/mongolian.md measures these rules."""

import regex

# Named, because the letters themselves are hard to tell apart in source code.
_A, _E, _I, _O, _U, _OE, _UE, _EE, _NA, _ANG = map(chr, range(0x1820, 0x182A))
_QA, _GA, _MA, _LA, _SA, _SHA, _TA, _DA, _CHA, _JA, _YA, _RA, _WA, _FA, _KA, _KHA = map(chr, range(0x182C, 0x183C))

_LETTER = r"[\u1820-\u1878\u1880-\u18aa]"
# Variation selectors, nirugu and joiners change a word's look at most.
ORNAMENT = r"[\u180a-\u180d\u180f\u200c\u200d]"
_SEPARATOR = r"[\u180e\u202f]"
_SPACE = r"[ \u00a0]"
_DETACHING_LETTER = f"[{_NA}{_QA}{_GA}{_MA}{_LA}{_SA}{_SHA}{_JA}{_YA}{_RA}{_WA}{_O}{_U}]"
_INITIAL = rf".{ORNAMENT}*+{_SPACE}?[·•‧・∙⋅]"
# After a bare space, a lone a or e may be an initial, or a particle if the letter before detaches no vowel.
_GAP = (
    rf"(?:{_SPACE}?+(?:{ORNAMENT}*+{_SEPARATOR}){{1,3}}+{_SPACE}?+"
    rf"|{_SPACE}{{1,2}}+(?<={_DETACHING_LETTER}{ORNAMENT}*{_SPACE}+)(?!{_INITIAL}))"
)
FINAL_VOWEL = f"[{_A}{_E}]"
_LONE_FINAL_VOWEL = rf"{ORNAMENT}*+{FINAL_VOWEL}{ORNAMENT}*+(?!{_LETTER})"

#: A stem or a suffix. U+202F and U+180E part the two, except before a lone final a or e.
WORD = rf"{_LETTER}(?:{_LETTER}++|{ORNAMENT}++)*+(?:{_GAP}{_LONE_FINAL_VOWEL})?"

_STARTS_WORD = regex.compile(_LETTER)
_NOT_LETTERS = regex.compile(f"{ORNAMENT}|{_SEPARATOR}|{_SPACE}")
_NIRUGU = "\u180a"
# Pairs that look the same, or differ by a stroke that transcribers drop.
_LOOK_ALIKES = str.maketrans({_O: _U, _OE: _UE, _EE: _E, _ANG: _NA, _KHA: _KA})
# Pairs that look the same only in some places.
_LOOK_ALIKES_IN_CONTEXT = [
    (regex.compile(pattern), letter)
    for pattern, letter in (
        (f"(?<=[{_A}{_E}{_U}{_UE}])[{_YA}{_I}]{_I}", _I),  # a diphthong's second half: i, ii or yi
        (f"{_SHA}(?={_I})", _SA),
        (f"{_GA}(?=[{_E}{_I}{_UE}])", _QA),
        (f"(?<=.){_DA}", _TA),
    )
]
_UP_TO_FIRST_VOWEL = regex.compile(f"[^{_A}-{_UE}]*+.?")


def fold(word: str) -> str:
    """One spelling for all the ways of typing a word that look the same."""
    if not _STARTS_WORD.match(word):
        return word.replace(_NIRUGU, "")
    folded = _NOT_LETTERS.sub("", word).translate(_LOOK_ALIKES)
    for pattern, letter in _LOOK_ALIKES_IN_CONTEXT:
        folded = pattern.sub(letter, folded)
    # Only the first syllable tells ü from u.
    rest = _UP_TO_FIRST_VOWEL.sub("", folded, count=1)
    return folded.removesuffix(rest) + rest.replace(_UE, _U)
