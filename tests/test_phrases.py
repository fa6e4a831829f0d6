"""Matching runs of tokens, and mining them from unspaced text."""

import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nerle.runtime.weights import pack_weights, unpack_weights
from nerle.text.lookup import Lookup
from nerle.text.phrases import Phrases, codes_at
from nerle.text.tokens import tokenise
from nerle.text.vocabulary import Vocabulary
from nerle.training.mining import mine_phrases

PLAIN = Vocabulary(True)


def code(word):
    return codes_at(PLAIN.describe(list(word)).codes, np.zeros(1, int), len(word))[0]


@given(st.sets(st.integers(0, 2**64 - 1) | st.integers(0, 50), max_size=200), st.lists(st.integers(0, 60)))
def test_a_lookup_finds_exactly_its_codes(known, others):
    known = list(known)
    found = Lookup(np.array(known, np.uint64))(np.array(known + others, np.uint64))
    assert found.tolist() == [known.index(each) if each in known else -1 for each in known + others]


@given(st.lists(st.text("甲乙丙", min_size=1, max_size=5), unique=True), st.text("甲乙丙", min_size=1, max_size=12))
def test_each_token_gets_the_longest_phrase_that_it_begins_is_inside_and_ends(words, text):
    phrases = Phrases(np.array([code(word) for word in words], np.uint64), np.array([len(w) for w in words], np.uint8))
    expected = np.zeros((3, len(text)), int)
    for number, word in sorted(enumerate(words, 1), key=lambda pair: len(pair[1])):
        for start in reversed([start for start in range(len(text)) if text.startswith(word, start)]):
            expected[0, start] = expected[2, start + len(word) - 1] = number
            expected[1, start + 1 : start + len(word) - 1] = number
    assert phrases.longest(PLAIN.describe(list(text)).codes).tolist() == expected.tolist()


def test_mining_finds_the_words_and_puts_like_ones_together():
    draw, letters = random.Random(0), iter(map(chr, range(0x4E00, 0x6000)))
    people, places, *neighbours = (
        ["".join(next(letters) for _ in range(length)) for _ in range(12)] for length in (3, 4, 2, 2, 2, 2)
    )
    frames = [(neighbours[0], people, neighbours[1]), (neighbours[2], places, neighbours[3])]
    tokens = tokenise(["".join(map(draw.choice, draw.choice(frames))) for _ in range(3_000)])
    vocabulary = Vocabulary(True, keys=tokens.spellings[1:])
    stream = vocabulary.describe(tokens.spellings).keys[tokens.stream]
    phrases, vectors = mine_phrases(stream, vocabulary, most=72, width=8, generator=np.random.default_rng(0))

    words = [word for group in (people, places, *neighbours) for word in group]
    assert set(phrases.codes.tolist()) == {code(word) for word in words}
    ordered = vectors[Lookup(phrases.codes)(np.array([code(word) for word in people + places])), :4]
    likeness = ordered @ ordered.T
    assert min(likeness[:12, :12].min(), likeness[12:, 12:].min()) > likeness[:12, 12:].max()


def test_text_with_no_words_to_mine_gives_none():
    phrases, _ = mine_phrases(np.array([0, 2, 0]), Vocabulary(True, ["a"]), most=9, width=8, generator=None)
    assert len(phrases) == 0


def test_the_mined_vectors_are_stored_in_half_a_byte_and_survive_being_stored_again():
    vectors = {"vectors.phrases": np.random.default_rng(0).normal(size=(1_000, 52)).astype(np.float32)}
    packed = pack_weights(vectors, int8=True)
    once = unpack_weights(packed)
    assert len(packed) < 29_000
    assert (once["vectors.phrases"] - vectors["vectors.phrases"]).std() < 0.12
    assert pack_weights(once, int8=True) == packed
