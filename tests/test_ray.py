"""Tagging on a real Ray cluster, which is started here on the loopback address."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nerle import NerleError
from nerle.integrations.ray_data import Tagger
from tests.samples import command, invented_documents, run

TEXTS = [document.text for document in invented_documents(60, seed=7)]
ON_LOOPBACK = os.environ | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
ON_LOOPBACK |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.fixture(scope="module")
def cluster():
    port = free_port()
    # A socket's path must be short, and pytest's folders are not.
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        options = f"--head --block --port {port} --num-cpus 2 --include-dashboard false --disable-usage-stats"
        options += f" --node-ip-address 127.0.0.1 --object-store-memory 100000000 --temp-dir {folder}"
        start = [Path(sys.executable).with_name("ray"), "start", *options.split()]
        environment = ON_LOOPBACK | {"PYTHONUNBUFFERED": "1"}
        with subprocess.Popen(start, env=environment, stdout=subprocess.PIPE, encoding="utf-8") as head:
            try:
                assert any("runtime started" in line for line in head.stdout)
                yield f"127.0.0.1:{port}"
            finally:
                for process in [*psutil.Process(head.pid).children(recursive=True), head]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def test_with_a_worker_killed_midway_every_row_comes_out_once_as_from_one_process(
    cluster, model_folder, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for shard in range(4):
        rows = [{"id": f"{shard}-{row}", "text": text} for row, text in enumerate(TEXTS * 120)]
        if shard % 2:
            pq.write_table(pa.Table.from_pylist(rows), f"in/{shard}.parquet")
        else:
            Path(f"in/{shard}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows) + "{broken\n")
    tag = ("tag", "-m", model_folder, "in", "-o")
    assert run(*tag, "alone", "--rejects", "alone.jsonl").returncode == 0

    on_ray = command(*tag, "out", "--rejects", "out.jsonl", "--ray", cluster)
    with subprocess.Popen(on_ray, env=ON_LOOPBACK, stderr=subprocess.PIPE, encoding="utf-8") as job:
        while not (partial := list(Path("out").glob(".*.partial"))):
            assert job.poll() is None, job.stderr.read()
            time.sleep(0.005)
        worker = int(partial[0].stem.rpartition("-")[2])
        assert worker != job.pid
        os.kill(worker, signal.SIGKILL)
        said = job.communicate(timeout=240)[1]
    assert job.returncode == 0, said
    assert "Warning" not in said
    assert said.endswith(
        "written to out: 4. Skipped as already finished: 0. Rejected records: 2, listed in out.jsonl.\n"
    )
    assert contents(Path("out")) == contents(Path("alone"))
    assert Path("out.jsonl").read_bytes() == Path("alone.jsonl").read_bytes()

    stopped = run(*tag, "out", "--ray", cluster, env=ON_LOOPBACK)
    assert stopped.returncode == 1
    assert ".jsonl:7201: not valid JSON" in stopped.stderr and "Traceback" not in stopped.stderr


def test_the_class_tags_a_dataset(cluster, model_folder, ner):
    program = f"""
import json, sys, nerle, ray
from nerle.integrations.ray_data import Tagger
ray.init({cluster!r}, log_to_driver=False)
rows = ray.data.from_items([{{"id": row, "text": text}} for row, text in enumerate(json.load(sys.stdin))])
tagged = rows.map_batches(Tagger, fn_constructor_args=[nerle.load({str(model_folder)!r})], batch_size=7)
print(json.dumps({{row["id"]: list(row["entities"]) for row in tagged.take_all()}}, default=float))
"""
    texts = [*TEXTS, "", None]
    done = subprocess.run(
        [sys.executable, "-c", program], input=json.dumps(texts), capture_output=True, text=True, env=ON_LOOPBACK
    )
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout.splitlines()[-1])
    for row, text in enumerate(texts):
        assert found[str(row)] == [pytest.approx(asdict(entity), abs=1e-4) for entity in ner(text or "")]


@pytest.mark.parametrize("batch_of", [pa.table, pd.DataFrame, dict])
def test_the_class_takes_any_batch_format_and_overwrites_no_column(ner, batch_of):
    batch = batch_of({"body": ["王明昨天去了东海市。", None]})
    column = Tagger(ner, field="body")(batch)["entities"]
    found = column.to_pylist() if batch_of is pa.table else list(column)
    assert [[entity["text"] for entity in entities] for entities in found] == [["王明", "东海市"], []]
    with pytest.raises(NerleError, match="no column 'text'"):
        Tagger(ner)(batch)
    with pytest.raises(NerleError, match="already a column 'body'"):
        Tagger(ner, field="body", output="body")(batch)
    with pytest.raises(NerleError, match="'text' holds 7, which is not text"):
        Tagger(ner)(batch_of({"text": [7]}))


def test_a_missing_cluster_or_a_single_file_is_one_message(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_text("text")
    for source, message in (("in", "There is no Ray cluster at"), ("in/a.txt", "--ray shares out the files")):
        done = run(
            "tag", "-m", "zh-tiny", tmp_path / source, "-o", tmp_path / "out", "--ray", f"127.0.0.1:{free_port()}"
        )
        assert done.stderr.startswith(f"Error: {message}")
