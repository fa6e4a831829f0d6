import pickle
import shutil
import subprocess
import sys

import pytest
import spacy
from spacy.tokens import Doc, Span

from tests.samples import invented_documents

TEXT = "王明昨天去了北海市。"
FOUND = [("王明", "PER"), ("北海市", "LOC")]


def pipeline(model, language="xx", **config):
    nlp = spacy.blank(language)
    nlp.add_pipe("nerle", config={"model": str(model), **config})
    return nlp


def named(spans):
    return [(span.text, span.label_) for span in spans]


@pytest.mark.parametrize("language", ["xx", "zh"])
def test_no_entity_is_lost_whatever_spacy_takes_for_a_token(ner, model_folder, language):
    texts = ["", *(f"😀 {document.text}" for document in invented_documents(40, seed=7))]
    for doc, text in zip(pipeline(model_folder, language).pipe(texts, batch_size=16), texts, strict=True):
        entities = ner(text)
        assert doc.text == text
        assert [(s.start_char, s.end_char, s.label_) for s in doc.ents] == [(e.start, e.end, e.label) for e in entities]
        assert doc.spans["nerle"].attrs["scores"] == pytest.approx([entity.score for entity in entities], abs=1e-4)


def test_splitting_a_token_keeps_earlier_annotations(model_folder):
    nlp = pipeline(model_folder)
    words, spaces = ["王明昨天", "去了北海市", "。", "今天", "没有人来", "。"], [False] * 6

    doc = Doc(nlp.vocab, words, spaces, sent_starts=[True, False, False, True, False, False], tags=list("ABCDEF"))
    doc[0].set_morph("Number=Sing")
    doc.ents = doc.spans["dates"] = [Span(doc, 3, 4, "DATE", kb_id="Q1")]
    doc = nlp(doc)
    assert [token.text + token.tag_ for token in doc[:5]] == ["王明A", "昨天A", "去了B", "北海市B", "。C"]
    assert [sentence.text for sentence in doc.sents] == [TEXT, "今天没有人来。"]
    assert [str(token.morph) for token in doc[:3]] == ["Number=Sing", "Number=Sing", ""]
    assert named(doc.ents) == [*FOUND, ("今天", "DATE")]
    assert [(span.text, span.kb_id_) for span in doc.spans["dates"]] == [("今天", "Q1")]

    parsed = nlp(Doc(nlp.vocab, words, spaces, heads=[1, 1, 1, 4, 4, 4], deps=["nsubj", "ROOT", "punct"] * 2))
    assert [token.head.text for token in parsed[:5]] == ["去了", "王明", "去了", "去了", "去了"]
    assert [sentence.text for sentence in parsed.sents] == [TEXT, "今天没有人来。"]


@pytest.mark.parametrize(("overwrite", "expected"), [(False, [FOUND[0], ("北海", "SEA")]), (True, FOUND)])
def test_an_earlier_entity_wins_unless_told_otherwise(model_folder, overwrite, expected):
    nlp = pipeline(model_folder, "zh", overwrite_ents=overwrite)
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "SEA", "pattern": "北海"}])
    doc = nlp(TEXT)
    assert (named(doc.ents), named(doc.spans["nerle"])) == (expected, FOUND)


def test_a_saved_pipeline_outlives_the_model_folder(model_folder, tmp_path):
    folder = shutil.copytree(model_folder, tmp_path / "model")
    nlp = pipeline(folder)
    assert named(nlp(TEXT).ents) == FOUND
    shutil.rmtree(folder)
    nlp.to_disk(tmp_path / "pipeline")
    copies = spacy.load(tmp_path / "pipeline"), pipeline(folder).from_bytes(nlp.to_bytes())
    for restored in (*copies, pickle.loads(pickle.dumps(nlp))):
        assert named(restored(TEXT).ents) == FOUND


def test_other_pipelines_do_not_pay_for_the_runtime():
    check = "import spacy, sys; assert spacy.blank('xx').has_factory('nerle'); assert 'onnxruntime' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True, timeout=300)
