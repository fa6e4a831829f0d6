"""Tokens, keys, sentences and pieces."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nerle import Document, Entity
from nerle.arrays import ranges
from nerle.document.tags import TagSet
from nerle.runtime.batching import EncodedText
from nerle.text import keys
from nerle.text.alignment import ANY_TAG, Misfit, align
from nerle.text.sentences import LONGEST_PIECE, sentences_of
from nerle.text.tokens import tokenise
from nerle.text.vocabulary import Vocabulary
from tests.samples import awkward_texts


def sentences(text):
    tokens = tokenise([text])
    runs = sentences_of(tokens.stream)
    return [
        " ".join(text[tokens.starts[place] : tokens.ends[place]] for place in range(start, start + length))
        for start, length in zip(runs.starts, runs.lengths, strict=True)
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("１９８３年用iPhone拍。“好！”𠮷说", ["１９８３ 年 用 iPhone 拍 。", "“ 好 ！ ”", "𠮷 说"]),
        ("他写了《谁来？》一书", ["他 写 了 《 谁 来 ？ 》 一 书"]),
        ("Д.Гантулга УИХ-ын гишүүн юм. Тэр ирэв", ["Д . Гантулга УИХ - ын гишүүн юм .", "Тэр ирэв"]),
        ("Mr. J. Li paid 3.5 to St. Olaf. He left! Why?", ["Mr . J . Li paid 3 . 5 to St . Olaf . He left !", "Why ?"]),
        ("ᠮᠣᠩᠭᠣᠯ\u202fᠤᠨ ᠬᠠᠷ\u180eᠠ᠃ ᠰᠠᠶᠢᠨ", ["ᠮᠣᠩᠭᠣᠯ ᠤᠨ ᠬᠠᠷ\u180eᠠ ᠃", "ᠰᠠᠶᠢᠨ"]),
        ("ᠳ. ᠪᠠᠲᠤ ᠬᠠᠷ\u180eᠠ. ᠶᠠᠭᠤ︖ᠬᠡᠨ? \u200dᠪᠢ", ["ᠳ . ᠪᠠᠲᠤ ᠬᠠᠷ\u180eᠠ .", "ᠶᠠᠭᠤ ︖", "ᠬᠡᠨ ?", "ᠪᠢ"]),
        ("one\r\ntwo\u200b cafe\u0301 ❤\ufe0f", ["one", "two cafe\u0301 ❤"]),
        (" \t\u3000\n", []),
    ],
)
def test_sentences_and_tokens(text, expected):
    assert sentences(text) == expected


@pytest.mark.parametrize(
    ("first", "second"),
    [("１９８３", "2020"), ("ＡＢＣ", "ABC"), ("，", ","), ("「", "“"), ("・", "·"), ("᠑᠒", "34"), ("é", "e\u0301")],
)
def test_digits_widths_and_styles_share_a_spelling(first, second):
    assert keys.spelling(first) == keys.spelling(second)


def test_case_is_folded_in_the_key_and_stays_visible_in_shape_and_characters():
    words = Vocabulary(True, keys=["bill"], characters=list("Bbil")).describe(["", "Bill", "bill"])
    assert words.keys[1] == words.keys[2] == 2
    assert words.shapes[1] != words.shapes[2]
    assert words.characters[1, 0] != words.characters[2, 0]


@given(awkward_texts)
def test_tokens_are_in_order_and_hold_everything_visible(text):
    tokens = tokenise([text])
    real = tokens.stream != 0
    starts, ends = tokens.starts[real], tokens.ends[real]
    assert (starts < ends).all() and (ends[:-1] <= starts[1:]).all()
    assert [keys.spelling(text[start:end]) for start, end in zip(starts, ends, strict=True)] == [
        tokens.spellings[word] for word in tokens.stream[real]
    ]
    covered = set(ranges(starts, ends - starts).tolist())
    assert not [letter for place, letter in enumerate(text) if place not in covered and keys.spelling(letter)]


@given(st.lists(awkward_texts, max_size=4))
def test_a_text_is_tokenised_the_same_beside_others(texts):
    def spelled(group):
        tokens = tokenise(group)
        return [tokens.spellings[word] for word in tokens.stream[1:]]

    assert spelled(texts) == [word for text in texts for word in spelled([text])]


@given(st.lists(st.integers(1, 700), min_size=1, max_size=5))
def test_kept_pieces_tile_a_long_sentence_and_none_is_too_long(clauses):
    text = EncodedText.of(tokenise(["，".join("字" * length for length in clauses)]), Vocabulary(True))
    read, kept = text.pieces()
    assert sorted(ranges(kept.starts, kept.lengths)) == np.flatnonzero(text.stream).tolist()
    assert read.lengths.max() <= LONGEST_PIECE
    assert (read.starts <= kept.starts).all() and (read.starts + read.lengths >= kept.starts + kept.lengths).all()


def test_a_long_sentence_is_cut_at_clause_marks_before_windows():
    read, kept = EncodedText.of(tokenise(["字" * 150 + "，" + "字" * 300]), Vocabulary(True)).pieces()
    assert (read.lengths.tolist(), kept.lengths.tolist()) == ([151, 200, 150], [151, 175, 125])


def test_each_span_is_tagged_or_counted():
    text = " Ada Lee met Bobby。好 \u200b"
    spans = [(0, 9), (1, 4), (13, 16), (18, 20), (21, 22)]
    document = Document(text, tuple(Entity(start, end, "X", text[start:end]) for start, end in spans))
    tag_set = TagSet(["X"], "BIOES")
    alignment = align([document], tokenise([text]), tag_set)
    assert alignment.tags.tolist() == [0, tag_set.ids["B-X"], tag_set.ids["E-X"], 0, *[ANY_TAG] * 4, 0]
    assert {misfit: [entity.start for _, entity in found] for misfit, found in alignment.misfits.items()} == {
        Misfit.OVERLAPPING: [1],
        Misfit.INSIDE_TOKEN: [13],
        Misfit.ACROSS_SENTENCES: [18],
        Misfit.BLANK: [21],
    }
