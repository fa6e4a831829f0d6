"""The nine promises of docs/architecture.md, in its order. The sixth is in test_crf.py."""

import json
import pickle
import shutil
from itertools import count, islice

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import nerle
from nerle import Document, Entity, NerleError
from nerle.formats import read_labelled
from nerle.runtime.folder import FORMAT_VERSION, MANIFEST, open_folder
from nerle.runtime.tagging import TaggingJob
from nerle.training.device import Device
from nerle.training.scorer import run_network
from nerle.training.stored import StoredTagger
from tests.samples import TINY, awkward_texts, invented_documents, run, write_jsonl


def spans(entities):
    return [(entity.start, entity.end, entity.label) for entity in entities]


def edit_manifest(folder, **changes):
    (folder / MANIFEST).write_text(json.dumps(json.loads((folder / MANIFEST).read_text()) | changes))


@pytest.fixture
def model_copy(model_folder, tmp_path):
    return shutil.copytree(model_folder, tmp_path / "model")


@given(awkward_texts, awkward_texts)
def test_offsets_are_true(ner, before, after):
    text = f"{before}\n王明昨天去了东海市。\n{after}"
    entities = ner(text)
    assert all(text[entity.start : entity.end] == entity.text for entity in entities)
    assert {(len(before) + 1, len(before) + 3, "PER"), (len(before) + 7, len(before) + 10, "LOC")} <= set(
        spans(entities)
    )


def test_a_column_file_becomes_text_and_spans_and_gets_its_own_tokens_back(model_folder, tmp_path):
    rows = [
        *zip("１９８３", "OOOO", strict=True),
        ("王", "B-PER"),
        ("明", "I-PER"),
        *((token, "O") for token in "昨天去了"),
    ]
    file = tmp_path / "characters.conll"
    file.write_text("".join(f"{token}\t{tag}\n" for token, tag in rows), "utf-8")
    (document,) = read_labelled(file)
    assert (document.text, document.entities) == ("１９８３王明昨天去了", (Entity(4, 6, "PER", "王明"),))

    assert run("tag", file, "-m", model_folder, "-o", tmp_path / "out.conll").returncode == 0
    written = (tmp_path / "out.conll").read_text("utf-8").split()
    assert written[::2] == [token for token, _ in rows]


def test_a_span_that_tokens_cannot_express_is_reported(tmp_path, capsys):
    documents = [*invented_documents(20), Document("Kalomi left.", (Entity(0, 2, "PER", "Ka"),), place="mine:7")]
    nerle.train(documents, tmp_path / "model", dev=documents[:5], settings=TINY | {"training.epochs": 1})
    assert (
        "1 of the spans start or end inside a token and cannot be learnt, such as 'Ka' at mine:7"
        in capsys.readouterr().err
    )


def test_another_text_pipeline_is_refused(model_copy, tmp_path):
    with pytest.raises(NerleError, match=r"text\.fold_case is set to False, but"):
        nerle.train(invented_documents(20), tmp_path / "a", pretrained=model_copy, settings={"text.fold_case": False})
    edit_manifest(model_copy, pipeline_version=0)
    edit_manifest(model_copy / "pretrained", pipeline_version=0)
    with pytest.raises(NerleError, match="text pipeline 0"):
        nerle.load(model_copy)
    with pytest.raises(NerleError, match="text pipeline 0"):
        nerle.train(invented_documents(20), tmp_path / "b", pretrained=model_copy)


@pytest.fixture(scope="module", params=["trained", "zh"])
def by_threads(request, model_folder):
    return [nerle.load(model_folder if request.param == "trained" else "zh", threads=threads) for threads in (1, 3)]


@given(st.lists(awkward_texts, min_size=1, max_size=8), st.sampled_from([1, 40, 4096]), st.integers(0, 1))
def test_a_result_does_not_depend_on_neighbours_batches_threads_or_earlier_calls(by_threads, texts, size, which):
    together = list(by_threads[which].pipe(texts, batch_tokens=size))
    for text, found in reversed(list(zip(texts, together, strict=True))):
        alone = by_threads[0](text)
        assert spans(found) == spans(alone)
        assert [entity.score for entity in found] == pytest.approx([entity.score for entity in alone], abs=1e-4)


@pytest.mark.parametrize("separator", ["。", "，", ""])
def test_nothing_is_truncated(separator):
    unit = f"李克强总理今天上午访问了蒙古国的一所学校{separator}"
    names = [entity.start for entity in nerle.load("zh")(unit * 2_000) if entity.text == "李克强"]
    assert names == list(range(0, 2_000 * len(unit), len(unit)))


def test_pipe_is_lazy_and_in_order(ner):
    endless = (f"{' ' * (number % 7)}王明昨天去了东海市。" for number in count())
    assert [found[0].start for found in islice(ner.pipe(endless), 3_000)] == [number % 7 for number in range(3_000)]


def test_the_exported_model_agrees_with_pytorch_and_is_the_one_scored(model_folder, ner):
    stored = StoredTagger.open(model_folder)
    network = stored.network(stored.recipe, stored.vocabulary, stored.tag_set, stored.lexicon).eval()
    texts = [document.text for document in invented_documents(30, seed=5)] + ["Unseen wörds 𠮷", "字" * 500]
    ((_, exported),) = ner.scored(texts)
    job = TaggingJob(texts, stored.vocabulary, 300)
    outputs = run_network(network, job, Device(torch.device("cpu"), bfloat16=False), map)
    np.testing.assert_allclose(job.stitch(outputs, exported.shape[1]), exported, atol=2e-4)


def test_the_recorded_dev_score_is_the_exported_models(tmp_path):
    dev = invented_documents(60, seed=8)
    ner = nerle.train(invented_documents(60), tmp_path / "model", dev=dev, settings=TINY | {"training.epochs": 7})
    results = open_folder(tmp_path / "model", "model").manifest.results
    assert 0 < results["dev"]["f1"] == nerle.evaluate(dev, ner).f1 < 1
    assert 100 * results["dev"]["f1"] == pytest.approx(max(point["score"] for point in results["curve"]), abs=3)


def test_a_model_folder_is_self_contained_and_inert(model_copy, ner, monkeypatch):
    shutil.rmtree(model_copy / "pretrained")
    assert {file.suffix for file in model_copy.iterdir()} == {".json", ".safetensors", ".onnx", ".png"}
    assert not [file for file in model_copy.iterdir() if b".py" in file.read_bytes() and file.suffix == ".onnx"]
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.delattr(pickle, name)
    loaded = nerle.load(model_copy)
    monkeypatch.undo()
    assert loaded("王明昨天去了东海市。") == ner("王明昨天去了东海市。")


@pytest.mark.parametrize("damage", ["truncate", "edit", "remove"])
@pytest.mark.parametrize(
    "name", [MANIFEST, "network.onnx", "weights.safetensors", "vocabulary.json", "bigrams.safetensors"]
)
def test_a_damaged_file_is_named(model_copy, name, damage):
    file = model_copy / name
    content = file.read_bytes()
    file.unlink()
    if damage == "truncate":
        file.write_bytes(content[: len(content) // 2])
    elif damage == "edit":
        file.write_bytes(content.replace(b'"LOC"', b'"LOX"', 1) if name == MANIFEST else content[:-9] + b"x" * 9)
    with pytest.raises(NerleError, match=name):
        nerle.load(model_copy)


def test_a_later_format_asks_for_an_upgrade(model_copy):
    edit_manifest(model_copy, format_version=FORMAT_VERSION + 1, something_new=1)
    with pytest.raises(NerleError, match="Upgrade nerle"):
        nerle.load(model_copy)


def test_nothing_is_replaced_unasked_and_other_files_outlive_an_overwrite(model_copy):
    (model_copy / "notes.txt").write_text("mine")
    before = {file: file.read_bytes() for file in model_copy.rglob("*") if file.is_file()}
    settings = TINY | {"training.epochs": 1}
    with pytest.raises(NerleError, match="--overwrite"):
        nerle.train(invented_documents(20), model_copy, settings=settings)
    assert before == {file: file.read_bytes() for file in model_copy.rglob("*") if file.is_file()}
    nerle.train(invented_documents(20), model_copy, settings=settings, overwrite=True)
    assert (model_copy / "notes.txt").read_text() == "mine"
    assert (model_copy / "weights.safetensors").read_bytes() != before[model_copy / "weights.safetensors"]


def test_test_data_chooses_nothing(tmp_path):
    """Two experiments that differ only in their test files train the same weights."""
    for name, seed in (("train", 1), ("dev", 2), ("one", 3), ("other", 4)):
        write_jsonl(tmp_path / f"{name}.jsonl", invented_documents(40, seed))
    settings = "\n".join(f"{key} = {json.dumps(value)}" for key, value in TINY.items())
    weights, totals = [], []
    for test in ("one", "other"):
        plan = tmp_path / f"{test}.toml"
        files = f'train = "train.jsonl"\ndev = "dev.jsonl"\ntest = "{test}.jsonl"\n'
        plan.write_text(f"{files}seeds = [1]\n[variants.a.set]\n{settings}")
        totals.append(nerle.experiment(plan)["a"][0].total)
        weights += [file.read_bytes() for file in (tmp_path / test).glob("models/*/weights.safetensors")]
    assert totals[0] != totals[1]
    assert weights[0] == weights[1]
