"""Noticing text that a model cannot be expected to read."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache

from nerle.document import Document
from nerle.findings import Findings, Problem

MENKSOFT = Problem(
    "menksoft",
    "texts in Menksoft's private-use encoding, which is not Unicode Mongolian",
    "no names can be found in them until they are converted to Unicode",
)

_MENKSOFT_SCRIPT = "Menksoft"
_SAMPLE_CHARACTERS = 200
_SAMPLE_KEYS = 5_000
# Any large corpus has a few stray words of every script, and they teach a model nothing.
_LEAST_SHARE = 0.01
_NAMES = {"CJK": "Chinese", "IDEOGRAPHIC": "Chinese", "HIRAGANA": "Kana", "KATAKANA": "Kana"}


@cache
def script_of(character: str) -> str:
    """Empty for what is not a letter."""
    if "\ue234" <= character <= "\ue34f":
        return _MENKSOFT_SCRIPT
    if not character.isalpha():
        return ""
    word = unicodedata.name(unicodedata.normalize("NFKC", character)[0], "").replace("-", " ").partition(" ")[0]
    return _NAMES.get(word, word.title())


def known_scripts(keys: Iterable[str]) -> set[str]:
    """The scripts that a real share of a vocabulary's keys are written in."""
    keys = list(keys)
    counts = Counter(script_of(key[0]) for key in keys[:: len(keys) // _SAMPLE_KEYS + 1] if key)
    return {script for script, count in counts.items() if count >= _LEAST_SHARE * counts.total()}


def watch_scripts(documents: Iterable[Document], known: set[str] | None, findings: Findings) -> Iterator[Document]:
    """Passes the documents on, counting those mostly in other scripts. With no `known`, only Menksoft's counts."""
    familiar: set[str] = set()

    def is_strange(script: str) -> bool:
        return script == _MENKSOFT_SCRIPT or (known is not None and script != "" and script not in known)

    for document in documents:
        sample = document.text[:: len(document.text) // _SAMPLE_CHARACTERS + 1]
        # Nearly every text stops here, at the cost of one look-up for each character.
        if not familiar.issuperset(sample):
            familiar.update(character for character in set(sample) - familiar if not is_strange(script_of(character)))
            counts = Counter(filter(None, map(script_of, sample)))
            strange = Counter({script: count for script, count in counts.items() if is_strange(script)})
            if 2 * strange.total() > counts.total():
                findings.add(_problem(strange.most_common(1)[0][0]), document.place)
        yield document


def _problem(script: str) -> Problem:
    if script == _MENKSOFT_SCRIPT:
        return MENKSOFT
    what = f"texts mostly in {script} script, which this model has never or hardly seen"
    return Problem("unseen_script", what, "it will miss their names; use a model for that language")
