import pytest
from hypothesis import given
from hypothesis import strategies as st

import nerle
from nerle.document.tags import TagSet
from nerle.formats import read_labelled
from nerle.text.alignment import align
from nerle.text.tokens import tokenise
from tests.samples import TINY

# In these tests' romanisation, - is U+202F, _ is U+180E, ¹ is a selector, ~ is nirugu and ^ is ZWJ.
_SCRIPT = str.maketrans(
    "aeiouöüēnŋbpqgmlsštdčjyrwfkK-_¹~^,.", "".join(map(chr, range(0x1820, 0x183C))) + "\u202f\u180e\u180b\u180a\u200d᠂᠃"
)
ORNAMENTS = "\u180a\u180b\u180c\u180d\u180f\u200c\u200d"


def script(roman):
    return roman.translate(_SCRIPT)


def keys_of(text):
    """With an empty one at each end of a sentence."""
    tokens = tokenise([text])
    return [tokens.spellings[index] for index in tokens.stream]


def words_of(text):
    tokens = tokenise([text])
    return [text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True) if end]


VARIATIONS = {
    "U+180E before suffixes": lambda text: text.replace("\u202f", "\u180e"),
    "U+202F before final vowels": lambda text: text.replace("\u180e", "\u202f"),
    "suffixes split off": lambda text: text.replace("\u202f", " \u202f"),
    "suffixes split off bare": lambda text: text.replace("\u202f", " "),
    "final vowels split off too": lambda text: text.replace("\u202f", " \u202f").replace("\u180e", " \u180e"),
    "no-break spaces": lambda text: text.replace("\u202f", "\u00a0").replace("\u180e", "\u00a0"),
    "selectors": lambda text: text.replace(script("d"), script("d¹")).replace(script("n"), script("n") + "\u180f"),
    "o and u swapped": lambda text: text.translate(str.maketrans(script("ouöü"), script("uoüö"))),
    "joiners": lambda text: text.replace("\u202f", "\u200c\u202f\u200d").replace("\u180e", "\u200d\u180e\u200d"),
    "nirugu": lambda text: text.replace("\u202f", script("-~")).replace("\u180e", script("~_~")),
}

_syllables = st.tuples(st.sampled_from(["", *"nbqgmlsštdčjyr"]), st.sampled_from([*"aeiouöü", "ai", "ayi"]))
_stems = st.lists(_syllables.map("".join), min_size=2, max_size=4).map("".join)
_endings = st.sampled_from(["", "n", "ŋ", "g_a", "r_e", "y_a"])
_suffixes = st.sampled_from(["", "-u", "-i", "-yin", "-ača", "-eče", "-dü", "-du-ban"])
_marks = st.sampled_from([" ", " ", ", ", ". ", " . ", "? "])
sentences = st.lists(st.tuples(_stems, _endings, _suffixes, _marks).map("".join), min_size=1, max_size=6).map(
    lambda words: script("".join(words))
)


@given(sentences)
def test_each_way_of_typing_gives_the_same_keys_and_sentences(text):
    for name, vary in VARIATIONS.items():
        assert keys_of(vary(text)) == keys_of(text), name


@given(sentences, st.data())
def test_an_ornament_may_follow_any_letter_or_separator(text, data):
    marks = st.lists(st.sampled_from(["", *ORNAMENTS]), min_size=len(text), max_size=len(text))
    pairs = zip(text, data.draw(marks), strict=True)
    adorned = "".join(char + (mark if char.isalpha() or char in "\u180e\u202f" else "") for char, mark in pairs)
    assert keys_of(adorned) == keys_of(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("moŋgol-un", ["moŋgol", "un"]),
        ("moŋgol_un", ["moŋgol", "un"]),
        ("ger-ača-ban", ["ger", "ača", "ban"]),
        ("ger-a¹ča", ["ger", "a¹ča"]),
        ("tal_a-yin", ["tal_a", "yin"]),
        ("tal-a-yin", ["tal-a", "yin"]),
        ("tal _a -yin", ["tal _a", "yin"]),
        ("tal a yin", ["tal a", "yin"]),
        ("eji e", ["eji", "e"]),
        ("tal_a a", ["tal_a", "a"]),
        ("noyan a·batu", ["noyan", "a", "·", "batu"]),
        ("2024-du", ["2024", "du"]),
        ("~ ger-~ün", ["ger", "ün"]),
    ],
)
def test_a_suffix_is_a_token_and_a_final_vowel_is_not(text, words):
    assert words_of(script(text)) == list(map(script, words))


@pytest.mark.parametrize(
    "spellings",
    [
        "sain sayin saiin say¹in",
        "moŋgol mongol muŋgul moŋg¹ol",
        "sin_e šin_e",
        "amērika amerika amēriKa",
        "gegen qeqen",
        "batu bado batü",
        "öndör ündür öndor",
    ],
)
def test_look_alikes_share_a_key(spellings):
    assert len(set(keys_of(script(spellings))[1:-1])) == 1


@pytest.mark.parametrize("pair", ["ger gar", "gal qal", "tal_a dal_a", "ol öl", "sar_a šar_a", "qümün qumun"])
def test_words_that_look_different_keep_their_keys(pair):
    assert len(set(keys_of(script(pair))[1:-1])) == 2


@pytest.mark.parametrize("separator", [" ", "\t"])
@pytest.mark.parametrize(
    "rows",
    [
        "tuy_a/B-PER -yin/O ger/O",
        "tuy_a/B-PER _yin/O ger/O",
        "tuy_a/B-PER yin/O ger/O",
        "tuy/B-PER _a/I-PER -yin/O ger/O",
        "tuy/B-PER -a/I-PER -yin/O ger/O",
    ],
)
def test_a_column_file_with_split_suffixes_teaches_what_running_text_holds(tmp_path, rows, separator):
    cells = (row.split("/") for row in rows.split(" "))
    path = tmp_path / "split.conll"
    path.write_text("".join(f"{script(token)}{separator}{tag}\n" for token, tag in cells), "utf-8")
    (document,) = read_labelled(path)
    tag_set = TagSet(["PER"], "BIO")
    tags = align([document], tokenise([document.text]), tag_set).tags
    assert keys_of(document.text) == keys_of(script("tuy_a-yin ger"))
    assert tags[1:-1].tolist() == [tag_set.ids[tag] for tag in ("B-PER", "O", "O")]


def test_a_latin_transliteration_trains_with_its_case_and_marks(tmp_path):
    # Each name differs from a plain word only by letter case, _ or '.
    names, plain = ["naraN", "tuy_a", "d'orji"], ["naran", "tuya", "dorji"]
    rows = [f"{name}\tB-PER\n-yin\tO\n{word}\tO\nirebe\tO\n\n" for name in names for word in plain]
    rows += [f"{word}\tO\n-yin\tO\n{name}\tB-PER\nirebe\tO\n\n" for name in names for word in plain]
    path = tmp_path / "latin.conll"
    path.write_text("".join(rows * 20), "utf-8")
    ner = nerle.train(path, tmp_path / "model", settings=TINY | {"text.fold_case": False})
    for name, word in zip(names, plain, strict=True):
        for text in (f"{name}-yin {word} irebe", f"{word}-yin {name} irebe"):
            assert [entity.text for entity in ner(text)] == [name]


@pytest.fixture(scope="module")
def bundled():
    return nerle.load("mn-Mong")


NAMED = {
    "narantuy_a-yin aq_a öčögedür moŋgol ulus-ača yapon-du očiba.": ["PER narantuy_a", "LOC moŋgol ulus", "LOC yapon"],
    "ulus-un yeqe qural-un gesigün d·batubayar ulaganbagatur-tu irebe.": [
        "ORG ulus-un yeqe qural",
        "PER d·batubayar",
        "LOC ulaganbagatur",
    ],
}


@pytest.mark.parametrize("variation", VARIATIONS)
@pytest.mark.parametrize("roman", NAMED)
def test_the_bundled_model_finds_the_same_names_however_they_are_typed(bundled, roman, variation):
    found, plain = bundled(VARIATIONS[variation](script(roman))), bundled(script(roman))
    assert [(entity.label, keys_of(entity.text)) for entity in found] == [
        (name[:3], keys_of(script(name[4:]))) for name in NAMED[roman]
    ]
    assert [entity.score for entity in found] == pytest.approx([entity.score for entity in plain], abs=1e-4)
