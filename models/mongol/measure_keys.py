"""What each way of keying words gains in matches between corpora, and loses in merged words.

Run from `models/`: python -m mongol.measure_keys DATA. It measures `mongol-norm` too, if that is installed.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

import regex

from nerle.formats.source import numbered_lines
from nerle.text.mongolian import WORD, fold

from .held_out import held_out_lines
from .pairs import rows
from .romanisation import to_latin, to_script

Key = Callable[[str], str]

_ROUNDED_VOWELS = str.maketrans("oö", "uü")
_DIPHTHONG = regex.compile("(?<=[aeouöü])[yi]i")


def _cleaned(word: str) -> str:
    return _DIPHTHONG.sub("i", to_latin(word).replace(" ", "_"))


def _keys() -> dict[str, Key]:
    keys: dict[str, Key] = {
        "as typed": str,
        "no selectors; o/u, ö/ü and diphthongs folded": lambda word: _cleaned(word).translate(_ROUNDED_VOWELS),
        "nerle": fold,
    }
    with suppress(ModuleNotFoundError):
        shaper = import_module("mongol_norm").MongolianShaper(locale="MNG")
        keys["mongol-norm, after cleaning"] = lambda word: _normalised(shaper.normalize, word)
    return keys


def _normalised(normalise: Key, word: str) -> str:
    try:
        return normalise(to_script(_cleaned(word)))
    except ValueError:
        return word


def main(folder: Path) -> None:
    held_out, word = set(held_out_lines(folder).values()), regex.compile(WORD)
    counts = {}
    for name in ("lyrics", "speech", "reviews"):
        lines = (line for _, line in numbered_lines(folder / f"raw-{name}.txt.gz") if line not in held_out)
        counts[name] = Counter(token for line in lines for token in word.findall(line))
    pairs = [row for row in rows(folder / "pairs-lyrics.tsv.gz") if "-" not in row[1]]

    print("| Key | Speech unseen | Reviews unseen | Merged |\n|---|---|---|---|")
    for name, plain_key in _keys().items():
        key = cache(plain_key)
        seen = set(map(key, counts["lyrics"]))
        shares = [
            sum(count for token, count in counts[other].items() if key(token) not in seen) / counts[other].total()
            for other in ("speech", "reviews")
        ]
        meanings: dict[str, Counter[str]] = defaultdict(Counter)
        for cyrillic, romanised, count in pairs:
            meanings[key(to_script(romanised))][cyrillic] += count
        shares.append(1 - sum(max(words.values()) for words in meanings.values()) / sum(row[2] for row in pairs))
        print(f"| {name} | " + " | ".join(f"{share:.1%}" for share in shares) + " |")


if __name__ == "__main__":
    main(Path(sys.argv[1], "mn-Mong"))
