"""`train` and `pretrain` as users meet them."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import nerle
from nerle import Document, Entity, NerleError
from nerle.runtime.folder import UNFINISHED, open_folder
from nerle.training import checkpoint, clock, glove, loop
from nerle.training.split import hold_out
from nerle.training.workspace import locked
from tests.samples import TINY, command, invented_documents, run, set_options, write_jsonl

SHORT = TINY | {"training.epochs": 3}


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


def results(folder, kind="model"):
    return open_folder(folder, kind).manifest.results


def stop_at_step(monkeypatch, step, error=KeyboardInterrupt):
    """Saves a checkpoint just before that step of any stage, then raises."""
    train_step = loop._Loop._train

    def stopping(self, *arguments):
        if (self.position.epoch, self.position.batch) == step:
            self._save()
            raise error
        train_step(self, *arguments)

    monkeypatch.setattr(loop._Loop, "_train", stopping)


def test_training_learns_names_it_has_not_seen(ner):
    assert nerle.evaluate(invented_documents(200, seed=99), ner).f1 > 0.95


def test_the_folder_has_its_curve_and_a_language_model_that_learnt(model_folder):
    assert (model_folder / "curve.png").read_bytes().startswith(b"\x89PNG")
    pretraining = open_folder(model_folder / "pretrained", "pretraining")
    # Above 1.5, because names are random: a model that saw the word to predict would get below.
    assert 1.5 < pretraining.manifest.results["perplexity"] < len(pretraining.vocabulary().keys) / 10


def test_a_seed_fixes_the_tagger_and_an_interrupted_run_ends_the_same(model_folder, tmp_path, monkeypatch):
    def train(name, seed):
        # Large enough batches to be sharded, and tables wide enough to be sparse.
        settings = SHORT | {"training.batch_tokens": 1000, "tagger.bigram_width": 2048}
        nerle.train(invented_documents(300), tmp_path / name, pretrained=model_folder, settings=settings, seed=seed)
        return weights(tmp_path / name)

    unbroken = train("unbroken", 1)
    assert train("other", 2) != unbroken
    with monkeypatch.context() as patch:
        stop_at_step(patch, (1, 2))
        with pytest.raises(KeyboardInterrupt):
            train("broken", 1)
    with pytest.raises(NerleError, match="unfinished run"):
        nerle.load(tmp_path / "broken")
    with pytest.raises(NerleError, match="these have changed: labelled data, seed"):
        train("broken", 3)
    stop_at_step(monkeypatch, (0, 0), AssertionError)
    assert train("broken", 1) == unbroken
    assert not (tmp_path / "broken" / UNFINISHED).exists()


def test_a_full_disk_loses_nothing(raw_file, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "write_whole", full)
        with pytest.raises(OSError, match="No space"):
            nerle.pretrain(raw_file, tmp_path / "out", settings=TINY)
    monkeypatch.setattr(glove, "_descend", None)  # the vectors are not learnt again
    assert results(nerle.pretrain(raw_file, tmp_path / "out", settings=TINY), "pretraining")["perplexity"] < 100


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_command_continues(raw_file, tmp_path):
    labelled, output = write_jsonl(tmp_path / "labels.jsonl", invented_documents(200)), tmp_path / "model"
    arguments = ["train", labelled, "--raw", raw_file, "-o", output, *set_options(TINY)]
    with subprocess.Popen(command(*arguments), stderr=subprocess.DEVNULL) as process:
        while not (output / UNFINISHED / "language-model.safetensors").exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGKILL)
    again = run(*arguments)
    assert again.returncode == 0 and again.stdout == ""
    assert "Continuing the unfinished run" in again.stderr and "Learning vectors" not in again.stderr
    assert results(output)["dev"]["f1"] > 0.8


@pytest.mark.parametrize("moves", [0, 3, 8])
def test_a_kill_while_replacing_a_model_loses_nothing(model_folder, tmp_path, monkeypatch, moves):
    folder, replace, left = shutil.copytree(model_folder, tmp_path / "model"), Path.replace, iter(range(moves))

    def interrupted(file, target):
        if "finished" in file.parts and next(left, None) is None:
            raise KeyboardInterrupt
        return replace(file, target)

    settings = TINY | {"training.epochs": 1}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupted)
        nerle.train(invented_documents(20), folder, pretrained=folder, settings=settings, overwrite=True)
    with pytest.raises(NerleError, match="unfinished run"):
        nerle.load(folder)
    with pytest.raises(NerleError, match="already exists"):
        nerle.train(invented_documents(20), folder)
    assert nerle.load(folder).version != nerle.load(model_folder).version
    assert weights(folder / "pretrained") == weights(model_folder / "pretrained")


def test_an_overwrite_leaves_none_of_the_old_runs_files(model_folder, raw_file, tmp_path):
    folder = shutil.copytree(model_folder, tmp_path / "model")
    nerle.pretrain(raw_file, folder, start_from=folder, settings={"pretraining.epochs": 1}, overwrite=True)
    assert {file.name for file in folder.iterdir()} == set(open_folder(folder, "pretraining").manifest.checksums)


def test_one_endless_line_can_be_pretrained_on(tmp_path):
    (tmp_path / "raw.txt").write_text("ka lo mi ru te " * 2_000)
    nerle.pretrain(tmp_path / "raw.txt", tmp_path / "out", settings=TINY)
    assert results(tmp_path / "out", "pretraining")["perplexity"] < 2


@pytest.mark.parametrize("seed", range(8))
def test_holding_out_never_takes_a_labels_only_example(seed):
    documents = [Document(text, (Entity(0, 1, label, text),)) for text, label in zip("abcdef", "AABCDE", strict=True)]
    kept, held = hold_out(documents, seed)
    assert [document.entities[0].label for document in held] == ["A"] and len(kept) == 5


def test_two_runs_cannot_share_a_folder(tmp_path):
    (tmp_path / UNFINISHED).mkdir()
    with locked(tmp_path / UNFINISHED, tmp_path), pytest.raises(NerleError, match="Another nerle run"):
        nerle.train(invented_documents(20), tmp_path, settings=SHORT)


def test_minutes_are_shared_out_and_kept(raw_file, tmp_path, monkeypatch):
    """On a clock that only training steps move, each by a second."""
    now, steps = [0.0], []
    train_step = loop._Loop._train

    def timed(self, step):
        now[0] += 1
        steps.append(self.task.title)
        train_step(self, step)

    monkeypatch.setattr(clock, "now", lambda: now[0])
    monkeypatch.setattr(loop._Loop, "_train", timed)
    settings = TINY | {"training.epochs": 0, "pretraining.epochs": 0}
    nerle.train(invented_documents(60), tmp_path / "model", raw=raw_file, minutes=2, settings=settings)
    assert 108 <= now[0] <= 120
    assert steps.count("Language model") > steps.count("Tagger") > 5


def test_training_stops_when_dev_stops_improving_and_keeps_the_best(tmp_path, monkeypatch):
    scores, seen = iter([0.1, 0.5, 0.4, 0.3]), []

    def scripted(self, parallel):
        seen.append(self._network.emit.bias.detach().clone().numpy())
        return next(scores)

    monkeypatch.setattr("nerle.training.dev_set.DevSet.f1", scripted)
    settings = TINY | {"training.epochs": 50, "training.patience": 2}
    nerle.train(invented_documents(60), tmp_path / "model", settings=settings)
    folder = open_folder(tmp_path / "model", "model")
    assert len(seen) == 4
    np.testing.assert_allclose(folder.weights()["emit.bias"], seen[1] * folder.manifest.results["sharpness"], rtol=1e-5)


def test_pretraining_goes_on_from_an_earlier_stage(model_folder, raw_file, tmp_path):
    nerle.pretrain(raw_file, tmp_path / "next", start_from=model_folder, settings={"pretraining.epochs": 1})
    first, second = (open_folder(path, "pretraining") for path in (model_folder / "pretrained", tmp_path / "next"))
    assert second.vocabulary().keys == first.vocabulary().keys
    assert second.manifest.results["perplexity"] < first.manifest.results["perplexity"]


def test_a_bundled_pretraining_is_used_for_its_language_only(tmp_path, capsys):
    documents = invented_documents(60)
    for name, wanted in (("chinese", False), ("english", True)):
        chosen = [document for document in documents if document.text.isascii() == wanted]
        nerle.train(chosen, tmp_path / name, settings={"training.epochs": 1})
        assert ("bundled pretraining zh" in capsys.readouterr().err) == (name == "chinese")


def test_a_model_learns_a_new_label_and_keeps_those_left_unmarked(model_folder, tmp_path):
    def with_days(documents, keep):
        for document in documents:
            day = next((word for word in ("昨天", "today") if word in document.text), "")
            start = document.text.find(day)
            added = [Entity(start, start + len(day), "DAY", day)] if day else []
            yield Document(document.text, (*added, *(document.entities if keep else ())))

    documents = list(with_days(invented_documents(100, seed=3), keep=False))
    ner = nerle.train(documents, tmp_path / "more", start_from=model_folder, settings={"training.epochs": 8})
    scores = nerle.evaluate(list(with_days(invented_documents(200, seed=4), keep=True)), ner)
    assert ner.labels == ("LOC", "PER", "DAY")
    assert min(counts.f1 for counts in scores.labels.values()) > 0.95


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (None, {}, r"labels\.conll does not exist"),
        ("", {}, r"labels\.conll is empty"),
        ("a\tO\nb\tO\n", {}, r"labels\.conll has no entities"),
        ("a\tO\nb\tB-X\nc\tO\nd\tO\nbroken\ne\tO\n", {}, r"labels\.conll:5"),
        ("a\tB-X\n", {}, "give --dev"),
        ('{"text": "a", "label": [[0, 1, "\\ud800"]]}', {"options": nerle.ReadOptions(format="jsonl")}, "not a label"),
        ("a\tB-X\n\nb\tB-X\n", {"raw": "labels.conll", "pretrained": "zh", "recipe": "blstm-crf"}, "nothing of"),
        ("a\tB-X\n\nb\tB-X\n", {"raw": "absent.txt"}, r"absent\.txt does not exist"),
        ("a\tB-X\n\nb\tB-X\n", {"raw": "labels.conll"}, "too few to learn from"),
        ("a\tB-X\n\nb\tB-X\n", {"pretrained": "absent"}, "absent does not exist"),
        ("a\tB-X\n\nb\tB-X\n", {"pretrained": "zh-tiny"}, "a bundled name: .*zh"),
        ("a\tB-X\n\nb\tB-X\n", {"minutes": 0}, "--minutes is 0"),
        ("a\tB-X\n\nb\tB-X\n", {"recipe": "lm-att"}, "needs a language model"),
    ],
)
def test_a_mistake_is_one_message_and_leaves_nothing_behind(tmp_path, monkeypatch, content, arguments, message):
    monkeypatch.chdir(tmp_path)
    if content is not None:
        (tmp_path / "labels.conll").write_text(content)
    with pytest.raises(NerleError, match=message):
        nerle.train("labels.conll", "model", **arguments)
    assert not (tmp_path / "model").exists()


def test_without_pytorch_tagging_works_and_training_names_the_extra(tmp_path):
    def without_extras(*arguments):
        hide = "import sys; sys.modules.update(dict.fromkeys(['torch', 'onnx', 'matplotlib', 'fastapi', 'spacy']))"
        script = f"{hide}; from nerle.cli import main; main()"
        return subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, encoding="utf-8")

    tagged = json.loads(without_extras("tag", "-m", "zh", "--text", "李克强总理访问了蒙古国。").stdout)
    assert [(entity["text"], entity["label"]) for entity in tagged["entities"]] == [
        ("李克强", "PER"),
        ("蒙古国", "LOC"),
    ]
    for arguments in (["train", "labels.jsonl", "-o", tmp_path / "model"], ["experiment", "plan.toml"]):
        refused = without_extras(*arguments)
        assert refused.returncode == 1 and "nerle[train]" in refused.stderr and "Traceback" not in refused.stderr
