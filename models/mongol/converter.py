"""One Cyrillic word at a time into traditional spelling. It never sees a label."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from .pairs import Pairs
from .suffixes import ENDINGS, SURE_ENDINGS, analyses, inflect

# Traditional text writes these out. Any other acronym becomes one word of its letters.
_ACRONYMS = {
    "АНУ": "америкийн нэгдсэн улс",
    "ОХУ": "оросын холбооны улс",
    "ЗХУ": "зөвлөлт холбоот улс",
    "БНХАУ": "бүгд найрамдах хятад ард улс",
    "БНМАУ": "бүгд найрамдах монгол ард улс",
    "БНСУ": "бүгд найрамдах солонгос улс",
    "ӨМӨЗО": "өвөр монголын өөртөө засах орон",
    "УБ": "улаанбаатар",
    "УИХ": "улсын их хурал",
    "ИТХ": "иргэдийн төлөөлөгчдийн хурал",
    "НИТХ": "нийслэлийн иргэдийн төлөөлөгчдийн хурал",
    "ЗГ": "засгийн газар",
    "МАН": "монгол ардын нам",
    "МАХН": "монгол ардын хувьсгалт нам",
    "АН": "ардчилсан нам",
    "АТГ": "авлигатай тэмцэх газар",
    "ОУВС": "олон улсын валютын сан",
    "НҮБ": "нэгдсэн үндэстний байгууллага",
    "МУИС": "монгол улсын их сургууль",
    "ДАШТ": "дэлхийн аварга шалгаруулах тэмцээн",
    "ХХК": "хязгаарлагдмал хариуцлагатай компани",
    "ХК": "хувьцаат компани",
    "ТББ": "төрийн бус байгууллага",
}
_LETTER_BY_LETTER = str.maketrans(
    dict(zip("АБВГДЖЗИЙКЛМНОӨПРСТУҮФХЦЧШЩЫЬЪЭ", "abwgdjjiiklmnoöprstuüfqččššiiie", strict=True))
    | {"Е": "ye", "Ё": "yo", "Ю": "yu", "Я": "ya"}
)
_LONGEST_ACRONYM = 6

#: Spells words that no list has, given names in capitals.
Spell = Callable[[Sequence[str]], Mapping[str, str]]


@dataclass(frozen=True)
class _Reading:
    #: Romanised; None leaves it to the speller.
    spelled: str | None
    stem: str
    ending: str = ""


def spell_letters(capitals: str) -> str:
    return capitals.translate(_LETTER_BY_LETTER)


@dataclass(frozen=True)
class Converter:
    pairs: Pairs
    spell: Spell
    #: How often each word occurs, as written, in some Cyrillic text. It tells names and their stems.
    counts: Counter[str]

    def convert(self, words: Iterable[str]) -> dict[str, str]:
        """The romanised spelling of each word."""
        readings = {word: self._read(word) for word in words}
        guessed = self.spell(sorted({reading.stem for reading in readings.values() if reading.spelled is None}))
        return {
            word: inflect(reading.spelled or guessed[reading.stem], ENDINGS.get(reading.ending, []))
            for word, reading in readings.items()
        }

    def _read(self, word: str) -> _Reading:
        lower = word.lower()
        if word in _ACRONYMS:
            parts = _ACRONYMS[word].split()
            return _Reading(" ".join(map(self.convert(parts).__getitem__, parts)), word)
        is_common = self.counts[lower] > self.counts[word]
        if word.isupper() and len(word) <= _LONGEST_ACRONYM and not is_common:
            return _Reading(spell_letters(word), word)
        if lower in self.pairs.words:
            return _Reading(self.pairs.words[lower], lower)
        return self._read_common(lower) if word[0].islower() or is_common else self._read_name(lower)

    def _read_common(self, word: str) -> _Reading:
        known = [(stem, ending) for stem, ending in analyses(word) if stem in self.pairs.words]
        # The lists hold inflected words too, which would take a second suffix in the wrong form.
        known = [(stem, ending) for stem, ending in known if "-" not in self.pairs.words[stem] or len(ending) > 1]
        if not known:
            return _Reading(None, word)
        stem, ending = max(known, key=lambda pair: (-len(pair[1]), self.counts[pair[0]]))
        return _Reading(self.pairs.words[stem], stem, ending)

    def _read_name(self, name: str) -> _Reading:
        def uses(stem: str) -> int:
            return self.counts[stem.title()]

        def is_likely(stem: str, ending: str) -> bool:
            if ending in SURE_ENDINGS:
                return True
            # A listed name is split only for a stem that is commoner than itself.
            return len(stem) > 3 and uses(stem) > (uses(name) if name in self.pairs.names else 0)

        def evidence(stem: str) -> tuple[int, bool, bool]:
            return uses(stem), stem in self.pairs.words, stem in self.pairs.names

        likely = [(stem, ending) for stem, ending in analyses(name) if is_likely(stem, ending)]
        stem, ending = max(likely, key=lambda pair: evidence(pair[0]), default=(name, ""))
        return _Reading(self.pairs.words.get(stem) or self.pairs.names.get(stem), stem.upper(), ending)
