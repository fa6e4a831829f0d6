"""GloVe, and vectors as text files."""

import math
import random
from collections import Counter

import numpy as np
import pytest

import nerle
from nerle import NerleError
from nerle.runtime.folder import open_folder
from nerle.text.vocabulary import RESERVED, unpack
from nerle.training import glove, vectors
from nerle.training.clock import Clock
from nerle.training.corpus import prepare_corpus
from nerle.training.pretrained import Pretrained
from tests.samples import TINY, invented_documents, run

NO_LIMIT = Clock(0, math.inf)


def test_counts_spilled_to_buckets_are_the_weighted_counts_within_sentences(tmp_path):
    stream = np.append(np.random.default_rng(0).integers(0, 6, 300), 0)
    expected = Counter()
    for i, j in np.ndindex(len(stream), len(stream)):
        if 0 < abs(i - j) <= 3 and stream[min(i, j) : max(i, j) + 1].all():
            expected[stream[i], stream[j]] += 1 / abs(i - j)

    buckets, found = [tmp_path / name for name in "abc"], {}
    for meetings in vectors._key_meetings(stream, 3):
        glove._spill(glove._count(meetings), buckets)
    for bucket in buckets:
        glove._merge(bucket, np.random.default_rng(0))
        cells = np.fromfile(bucket, glove._CELL)
        found |= dict(zip(zip(*unpack(cells["pair"]), strict=True), cells["count"], strict=True))
    assert found == pytest.approx(expected, rel=1e-5)


def test_words_that_keep_the_same_company_get_like_vectors(tmp_path):
    draw = random.Random(0)
    kinds = [[letter * size for size in range(2, 8)] for letter in "abc"]
    (tmp_path / "raw.txt").write_text("\n".join(" ".join(draw.choices(draw.choice(kinds), k=8)) for _ in range(900)))
    nerle.pretrain(tmp_path / "raw.txt", tmp_path / "out", settings={"language_model.layers": 0, "vectors.width": 16})
    pretrained = Pretrained.open(tmp_path / "out")
    keys, table = pretrained.vocabulary.keys, pretrained.vectors["keys"][RESERVED:]
    table /= np.linalg.norm(table, axis=1, keepdims=True)
    nearest = np.argsort(table @ table.T)[:, -2]
    assert [keys[other][0] for other in nearest] == [key[0] for key in keys]


def test_held_out_sentences_are_never_trained_on_even_where_repeated(tmp_path):
    corpus = prepare_corpus([document.text for document in invented_documents(400)] * 30, tmp_path, NO_LIMIT)

    def contents(runs):
        return {
            corpus.stream[start:][:length].tobytes() for start, length in zip(runs.starts, runs.lengths, strict=True)
        }

    blocks = list(corpus.blocks(np.random.default_rng(0)))
    assert len(corpus.edges) > 3 and len(corpus.held_out) > 1
    assert not contents(corpus.held_out) & set().union(*map(contents, blocks))
    assert sum(runs.lengths.sum() for runs in [*blocks, corpus.held_out]) == corpus.tokens


@pytest.mark.parametrize("style", ["--glove", "--word2vec"])
def test_exported_vectors_import_and_stay_frozen(model_folder, tmp_path, style):
    assert run("vectors", model_folder, "-o", tmp_path / "vectors.txt", style).returncode == 0
    settings = {"vectors.file": str(tmp_path / "vectors.txt"), "tagger.embedding": "frozen", "training.epochs": 1}
    ner = nerle.train(invented_documents(30), tmp_path / "model", settings=TINY | settings)
    source = Pretrained.open(model_folder)
    count = len(source.vocabulary.keys)
    imported = open_folder(tmp_path / "model", "model").weights()["tokens.words.keys.weight"][RESERVED:][:count]
    assert ner.vocabulary.keys[:count] == source.vocabulary.keys
    np.testing.assert_allclose(imported, vectors.standardised(source.vectors["keys"][RESERVED:]), atol=1e-3)


def test_imported_vectors_start_a_language_model(raw_file, tmp_path):
    (tmp_path / "v.txt").write_bytes("\ufeffUnheard 1 0 0 0\r\nMet 0 1 0 0 \r\nmet 0 0 1 0\r\n\r\n".encode())
    nerle.pretrain(raw_file, tmp_path / "out", settings=TINY | {"vectors.file": str(tmp_path / "v.txt")})
    pretrained = Pretrained.open(tmp_path / "out")
    keys, table = pretrained.vocabulary.keys, pretrained.vectors["keys"][RESERVED:]
    assert pretrained.has_language_model
    assert (table[keys.index("unheard")].argmax(), table[keys.index("met")].argmax()) == (0, 1)


def test_a_bad_vector_line_is_named(tmp_path):
    (tmp_path / "v.txt").write_text("a 1 2 3 4\nb 1 2 x 4\n")
    with pytest.raises(NerleError, match=r"v\.txt:2: this is not a word followed by 4 numbers"):
        nerle.train(invented_documents(20), tmp_path / "model", settings={"vectors.file": str(tmp_path / "v.txt")})
