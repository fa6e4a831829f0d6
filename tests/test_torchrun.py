"""Two processes under torchrun, against one."""

import socket
import subprocess
import sys

import numpy as np
import pytest

import nerle
from nerle.runtime.folder import open_folder
from tests.samples import TINY, invented_documents, set_options, write_jsonl

EXACT = TINY | {"export.storage": "float32", "training.precision": "float32", "pretraining.precision": "float32"}
# A table this wide has sparse gradients, and steps this large are divided.
EXACT |= {"tagger.bigram_width": 2_048, "training.batch_tokens": 800, "training.epochs": 2}


def torchrun(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port} -m nerle"
    done = subprocess.run(
        [sys.executable, *launch.split(), *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


def assert_alike(one, two, kind):
    folders = [open_folder(path, kind) for path in (one, two)]
    weights, curves = [f.weights() for f in folders], [f.manifest.results["curve"] for f in folders]
    assert [point["loss"] for point in curves[1]] == pytest.approx([point["loss"] for point in curves[0]], rel=1e-3)
    for name, weight in weights[0].items():
        np.testing.assert_allclose(weights[1][name], weight, atol=2e-3, err_msg=name)


def test_two_processes_pretrain_and_train_what_one_does(model_folder, raw_file, tmp_path):
    labelled = write_jsonl(tmp_path / "labelled.jsonl", invented_documents(500, seed=3))
    nerle.train(labelled, tmp_path / "one", raw=raw_file, pretrained=model_folder, settings=EXACT)
    said = torchrun(
        "train", labelled, "-o", tmp_path / "two", "--raw", raw_file, "--pretrained", model_folder, *set_options(EXACT)
    )
    assert said.count("Wrote ") == 1
    assert open_folder(tmp_path / "two", "model").weights()["tokens.bigrams.weight"].size > 500_000
    assert_alike(tmp_path / "one/pretrained", tmp_path / "two/pretrained", "pretraining")
    assert_alike(tmp_path / "one", tmp_path / "two", "model")


def test_two_processes_pretrain_from_nothing_by_the_clock(raw_file, tmp_path):
    settings = {key: value for key, value in TINY.items() if key != "pretraining.epochs"}
    torchrun("pretrain", raw_file, "-o", tmp_path / "out", "--minutes", 0.15, *set_options(settings))
    assert np.isfinite(open_folder(tmp_path / "out", "pretraining").manifest.results["perplexity"])
    assert not (tmp_path / "out/.unfinished").exists()
