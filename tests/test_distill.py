"""Students, of nerle models and of Hugging Face ones."""

import numpy as np
import pytest
import torch

import nerle
from nerle import NerleError
from nerle.training import distill as distill_module
from nerle.training.device import Device
from nerle.training.teachers import as_bioes, open_teachers
from tests.samples import invented_documents, run, set_options, write_jsonl

QUICK = {"training.epochs": 5, "training.learning_rate": 0.02, "vectors.epochs": 1}
CPU = Device(torch.device("cpu"), bfloat16=False)


def test_a_student_learns_from_raw_text_alone_and_resumes_its_labelling(model_folder, raw_file, tmp_path, monkeypatch):
    monkeypatch.setattr("nerle.training.corpus._SEGMENT_CHARACTERS", 4_000)
    label, calls = distill_module.mean_marginals, []

    def interrupted_once(teachers, labels, texts):
        calls.append(tuple(texts))
        if len(calls) == 3:
            raise KeyboardInterrupt
        return label(teachers, labels, texts)

    monkeypatch.setattr(distill_module, "mean_marginals", interrupted_once)
    arguments = {"raw": raw_file, "size": "tiny", "settings": QUICK}
    with pytest.raises(KeyboardInterrupt):
        nerle.distill([model_folder, model_folder], tmp_path / "student", **arguments)
    result = nerle.distill([model_folder, model_folder], tmp_path / "student", **arguments)
    assert len(calls) == len(set(calls)) + 1
    assert nerle.evaluate(invented_documents(200, seed=99), result.student).f1 > 0.9
    assert not result.dev_is_gold and result.comparison[0].f1 == 1


def test_the_command_takes_gold_data_and_shows_both_models(model_folder, raw_file, tmp_path):
    labelled = write_jsonl(tmp_path / "gold.jsonl", invented_documents(100, seed=7))
    done = run(
        "distill", model_folder, "--raw", raw_file, "--labelled", labelled, "-o", tmp_path / "s", *set_options(QUICK)
    )
    header, teacher, student = done.stdout.splitlines()
    assert "dev F1" in header and teacher.endswith(str(model_folder)) and float(student.split()[0]) > 80


def test_a_student_goes_on_from_an_earlier_one(model_folder, raw_file, tmp_path):
    first = nerle.distill(model_folder, tmp_path / "first", raw=raw_file, size="tiny", settings=QUICK)
    # Too low a rate to learn anything from nothing.
    settings = {"training.epochs": 1, "training.learning_rate": 1e-4}
    second = nerle.distill(
        model_folder, tmp_path / "second", raw=raw_file, start_from=tmp_path / "first", settings=settings
    )
    assert second.comparison[-1].f1 > first.comparison[-1].f1 - 0.02 > 0.9
    assert second.comparison[-1].stored_bytes == pytest.approx(first.comparison[-1].stored_bytes, rel=0.05)
    for start, message in ((model_folder, "is no student"), ("zh-tiny", "different labels")):
        with pytest.raises(NerleError, match=message):
            nerle.distill(model_folder, tmp_path / "third", raw=raw_file, start_from=start)


def test_teachers_must_agree_on_labels(model_folder, raw_file, tmp_path):
    with pytest.raises(NerleError, match="different labels"):
        nerle.distill([model_folder, "zh-tiny"], tmp_path / "student", raw=raw_file)


def test_bio_chances_become_consistent_bioes_ones():
    begin, inside = np.array([[0, 0.8, 0, 0, 0], [0, 0, 0.6, 0.9, 0]])[..., None]
    expected = [[0, 0, 0, 0], [0.6, 0, 0, 0.2], [0, 0.6, 0, 0], [0, 0, 0.6, 0.3], [0, 0, 0, 0]]
    np.testing.assert_allclose(as_bioes(begin, inside)[:, 0], expected, atol=1e-9)


def test_a_hugging_face_teachers_subwords_line_up_with_tokens(tmp_path):
    transformers = pytest.importorskip("transformers")
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "met", "ka", "##lo", "ru"]
    (tmp_path / "vocab.txt").write_text("\n".join(vocabulary))
    transformers.BertTokenizerFast.from_pretrained(tmp_path, model_max_length=12).save_pretrained(tmp_path)
    sizes = {"hidden_size": 3, "num_hidden_layers": 0, "num_attention_heads": 1, "vocab_size": len(vocabulary)}
    model = transformers.BertForTokenClassification(
        transformers.BertConfig(**sizes, id2label={0: "O", 1: "B-PER", 2: "I-PER"})
    )
    # With no layers it is a look-up table: "ka" begins a name, "ru" continues one, and "##lo" is wrongly O.
    with torch.no_grad():
        model.bert.embeddings.word_embeddings.weight.copy_(9 * torch.eye(3)[[0, 0, 0, 0, 0, 0, 1, 0, 2]])
        model.classifier.weight.copy_(9 * torch.eye(3))
    model.save_pretrained(tmp_path)

    (teacher,) = open_teachers([tmp_path], CPU)
    found = list(teacher.pipe(["😀 met Kalo Ru met", "", "met " * 30 + "Ru"]))
    assert [[(entity.text, entity.start) for entity in each] for each in found] == [[("Kalo Ru", 6)], [], [("Ru", 120)]]
