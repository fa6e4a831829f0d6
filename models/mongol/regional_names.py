"""The news is Mongolia's, but most writers of the script live in China. This swaps in names that they use."""

import random
from collections.abc import Sequence

import regex

from nerle import Document

from .noise import Piece, from_pieces, to_pieces
from .romanisation import to_latin, to_script
from .suffixes import reinflect


def _listed(names: str) -> list[str]:
    return [name.strip() for name in names.split(",")]


_SURNAMES = _listed("""
    waŋ, li, jaŋ, liü, čēn, yaŋ, quwaŋ, juu, jao, uu, jēü, šiüi, süŋ, ma, jü, qü, goo, qe, lin, guu, luo, jēŋ,
    liyaŋ, siyē, sün, taŋ, qan, fēŋ, dēŋ, cao, pēŋ, zēŋ, siyoo, tiyan, düŋ, pan, yuwan, cai, jiyaŋ, iüi, dü, yē,
    čēŋ, wēi, sü, lü, diŋ, rēn, šēn, yoo, jiya, fü, bai, jin, moo
""")
_GIVEN_SYLLABLES = _listed("""
    wēi, faŋ, min, jiŋ, li, čiyaŋ, lēi, jiyün, yaŋ, yüŋ, yan, jiyē, tuu, miŋ, čoo, siü, lan, šiya, piŋ, gaŋ, güi,
    yiŋ, quwa, iüi, mēi, qüŋ, jiyan, wēn, ze, düŋ, ēn, lai, siyoo, guwaŋ, ji, rüŋ, čiŋ, sin, bin, fēi, lüŋ, šan,
    qai, yün, jēn, de, zi, doo, piyan, šuwaŋ, čuwan, rüi
""")
# China and Inner Mongolia are listed more than once, to be drawn more often.
_PLACES = _listed("""
    dumdadu ulus, dumdadu ulus, dumdadu ulus, dumdadu ulus, öbör moŋgol, öbör moŋgol, begejiŋ, šaŋqai, tiyanjin,
    nanjiŋ, guwaŋjēü, guwaŋdüŋ, siŋjiyaŋ, töbed, qebēi, qenan, qünan, qübēi, šandüŋ, šansi, sičuwan, yünnan,
    liyooniŋ, girin, gansü, qöqe nagur, taiwan, qoŋkoŋ, jejiyaŋ, jiyaŋsü, füjiyan, qöqeqota, bugutu, ordos,
    ulaganqada, tüŋliyoo, qölön buyir, sili-yin gool, ulagančab, bayannagur, alaša, qiŋgan, qorčin, qayilar
""")
_FIRST_SUFFIX = regex.compile(to_script("^-") + r"\p{L}+")


def with_regional_names(document: Document, given_names: Sequence[str], draw: random.Random) -> Document:
    """`given_names` are Mongolian ones, romanised."""
    pieces: list[Piece] = []
    name = ""
    for text, label in to_pieces(document):
        if label is None and name and (suffix := _FIRST_SUFFIX.match(text)):
            text = to_script("-" + reinflect(name, to_latin(suffix[0])[1:])) + text[suffix.end() :]
        name = _draw_name(label, given_names, draw)
        pieces.append((to_script(name) or text, label))
    return from_pieces(pieces)


def _draw_name(label: str | None, given_names: Sequence[str], draw: random.Random) -> str:
    """Empty where the text is to stay."""
    if label == "PER":
        chinese = " ".join([draw.choice(_SURNAMES), *draw.choices(_GIVEN_SYLLABLES, k=draw.choice([1, 2, 2]))])
        return draw.choice([chinese, draw.choice(given_names)])
    return draw.choice(_PLACES) if label == "LOC" and draw.random() < 0.5 else ""
