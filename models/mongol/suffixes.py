"""Cyrillic case endings, and the traditional suffixes that stand for them."""

from collections.abc import Iterator

import regex

# A stands for a vowel that follows the stem's harmony. `n` is the stem's hidden n, and the rest are keys of _FORMS.
_CASES = {
    "genitive": "ын ийн ы ий н гийн",
    "n genitive": "ны ний",
    "accusative": "ыг ийг г гийг",
    "dative": "д т Aд ид",
    "n dative": "нд Aнд инд",
    "ablative": "AAс гAAс иAс",
    "n ablative": "нAAс",
    "instrumental": "AAр гAAр иAр",
    "comitative": "тай тэй той",
    "reflexive": "AA гAA иA",
    "genitive reflexive": "ынхAA ийнхAA ыхAA ийхAA",
    "accusative reflexive": "ыгAA ийгAA",
    "dative-reflexive": "дAA тAA AдAA",
    "n dative-reflexive": "ндAA AндAA",
    "ablative reflexive": "AAсAA",
    "instrumental reflexive": "AAрAA",
    "comitative reflexive": "тайгаа тэйгээ тойгоо",
    "genitive people": "ынхAн ийнхэн ийнхан ийнхон ийнхөн",
    "plural": "ууд үүд нууд нүүд",
    "plural genitive": "уудын үүдийн нуудын нүүдийн",
    "plural accusative": "уудыг үүдийг нуудыг нүүдийг",
    "plural dative": "уудад үүдэд",
    "plural ablative": "уудаас үүдээс",
    "plural instrumental": "уудаар үүдээр",
    "plural comitative": "уудтай үүдтэй",
}
ENDINGS = {
    ending.replace("A", vowel): cases.split()
    for cases, endings in _CASES.items()
    for ending in endings.split()
    for vowel in "аэоө"
}
#: Endings that a name hardly ever has as its own last letters.
SURE_ENDINGS = frozenset(ending for ending in ENDINGS if ending.startswith(("ы", "ийн", "ийг", "гийн", "гийг", "ны")))

# The back-vowel form after a vowel, after n, after a hard consonant (b g r s d), and after any other.
_FORMS = {
    "genitive": ("yin", "u", "un", "un"),
    "accusative": ("yi", "i", "i", "i"),
    "dative": ("du", "du", "tu", "du"),
    "ablative": ("ača",) * 4,
    "instrumental": ("bar", "iyar", "iyar", "iyar"),
    "comitative": ("tai",) * 4,
    "reflexive": ("ban", "iyan", "iyan", "iyan"),
    "dative-reflexive": ("dagan", "dagan", "tagan", "dagan"),
    "people": ("qin",) * 4,
    "plural": ("nugud", "nugud", "ud", "ud"),
    "ordinal": ("dugar",) * 4,
}
_VOWELS = "aeiouöüē"
_TO_FRONT = str.maketrans("au", "eü")
_TO_BACK = str.maketrans("eü", "au")
_IS_BACK = regex.compile(r"a[^eöü]*$|^[^eöü]*[ou][^eöü]*$")


def inflect(stem: str, cases: list[str]) -> str:
    """The romanised `stem` with a suffix for each of `cases`."""
    is_back = _IS_BACK.search(stem.rpartition(" ")[2])
    for case in cases:
        last = stem[-1]
        if case == "n":
            stem = stem.replace("_", "") + "n" if last in _VOWELS else stem
            continue
        form = _FORMS[case][0 if last in _VOWELS else 1 if last == "n" else 2 if last in "bgrsdkKpwft" else 3]
        stem += "-" + (form if is_back else form.translate(_TO_FRONT))
    return stem


def reinflect(stem: str, suffix: str) -> str:
    """The form that another word's `suffix` takes after `stem`."""
    back = suffix.translate(_TO_BACK)
    case = next((case for case, forms in _FORMS.items() if back in forms), None)
    return inflect(stem, [case]).rpartition("-")[2] if case else suffix


def analyses(word: str) -> Iterator[tuple[str, str]]:
    """Each stem and ending that could make `word`, the longest stems first."""
    for cut in range(len(word) - 1, 1, -1):
        stem, ending = word[:cut], word[cut:]
        if ending not in ENDINGS:
            continue
        before_vowel = ending[0] in "аэоөуүиы"
        # The bare -н and -г follow only a long vowel or a diphthong.
        if ending in ("н", "г") and not regex.search("[аэоөуүияе][аэоөуүй]$", stem):
            continue
        if not (before_vowel and stem[-1] in "аэоөуүиы"):
            yield stem, ending
        if before_vowel:
            # Such an ending swallows the stem's last vowel, or the one before its last consonant.
            yield from ((stem + last, ending) for last in "аэоөьи")
            yield from ((stem[:-1] + vowel + stem[-1], ending) for vowel in "аэоөи")
