import json
import os
import pty
import resource
import shutil
import subprocess
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from filelock import FileLock
from typer.testing import CliRunner

from nerle import NerleError
from nerle.cli import app
from nerle.formats import read_labelled, read_texts
from nerle.runtime.folder import Description, open_folder, write_folder
from tests.formats.support import saved
from tests.samples import command, invented_documents, run

TEXTS = [document.text for document in invented_documents(40, seed=7)]
MANY_LINES = "".join(f"{text}\n" for text in TEXTS) * 200


@pytest.fixture
def tag(model_folder):
    """Runs the command in this process, which is far quicker. A NerleError is raised."""

    def invoke(*arguments, input=None, model=model_folder):
        result = CliRunner().invoke(app, ["tag", "-m", *map(str, (model, *arguments))], input, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return invoke


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def test_one_line_comes_out_for_each_that_goes_in(tag, ner):
    lines = [TEXTS[0], "", "  ", *TEXTS]
    found = records(tag(input="\r\n".join(lines)).stdout)
    assert [record["text"] for record in found] == lines
    assert [[e["text"] for e in record["entities"]] for record in found] == [[e.text for e in ner(t)] for t in lines]


def test_ids_and_null_texts_keep_their_rows(tag):
    given = [{"id": 1, "text": None}, {"id": 2, "text": "", "meta": {"a": [1]}}]
    assert records(tag(input="\n".join(map(json.dumps, given))).stdout) == [r | {"entities": []} for r in given]


def test_a_tokenised_file_keeps_its_tokens(tag, tmp_path):
    rows = ["U.S.-based", "Kalomi", "moved", "", "1,000"]
    tag(saved(tmp_path, "a.conll", "\n".join(row and f"{row} O" for row in rows)), "-o", tmp_path / "b.conll")
    assert [line.partition("\t")[0] for line in (tmp_path / "b.conll").read_text().splitlines()] == [*rows, ""]


def test_min_score_keeps_the_surer_entities(tag, ner):
    scores = sorted(entity.score for entities in ner.pipe(TEXTS) for entity in entities)
    least = (scores[0] + scores[-1]) / 2
    found = records(tag("--min-score", least, "--threads", 1, input="\n".join(TEXTS)).stdout)
    assert 0 < sum(len(record["entities"]) for record in found) == sum(score >= least for score in scores) < len(scores)


@pytest.mark.parametrize(
    ("text", "said"),
    [("Улаанбаатар хот, 2020", "Cyrillic"), ("ᠮᠣᠩᠭᠣᠯ", "Mongolian"), ("\ue2c1\ue27f\ue2bb", "Menksoft")],
)
def test_a_script_that_the_model_has_not_seen_is_reported(tag, text, said):
    result = tag(input=f"{TEXTS[0]}\n{text}\n")
    assert said in result.stderr
    assert "standard input:2" in result.stderr


def test_rare_characters_of_a_known_script_are_not_reported(tag):
    assert not tag("--text", "魑魅魍魉", "--text", "123 😀", "--text", "We met Бат today.").stderr


def test_a_bad_record_stops_the_job_or_goes_to_the_rejects(tag, tmp_path):
    source = saved(tmp_path, "a.jsonl", b'{"text": \n{"text": "a"}\n{"text": 5}\n{"text": "b"}\n')
    with pytest.raises(NerleError, match=r"a\.jsonl:1"):
        tag(source, "-o", tmp_path / "b.jsonl")
    assert list(tmp_path.iterdir()) == [source]
    assert "Rejected records: 2" in tag(source, "-o", tmp_path / "b.jsonl", "--rejects", tmp_path / "bad.jsonl").stderr
    assert [document.text for document in read_texts([tmp_path / "b.jsonl"])] == ["a", "b"]
    assert [bad["record"] for bad in records((tmp_path / "bad.jsonl").read_text())] == ['{"text":', {"text": 5}]


def test_no_existing_file_is_replaced_unasked_and_the_input_never(tag, tmp_path):
    source, old = saved(tmp_path, "a.jsonl", [{"text": "a"}]), saved(tmp_path, "old.jsonl", "old")
    (tmp_path / "link.jsonl").symlink_to(source)
    with pytest.raises(NerleError, match="already exists"):
        tag(source, "-o", old)
    for option, path in (("-o", source), ("-o", tmp_path / "link.jsonl"), ("--rejects", source)):
        with pytest.raises(NerleError, match="also an input"):
            tag(source, option, path, "--overwrite")
    assert (records(source.read_text()), old.read_text()) == ([{"text": "a"}], "old")
    old.chmod(0o600)
    tag(source, "-o", old, "--overwrite")
    assert (records(old.read_text()), old.stat().st_mode & 0o777) == ([{"text": "a", "entities": []}], 0o600)


def test_the_input_is_not_the_output_through_a_redirection(model_folder, tmp_path):
    source = saved(tmp_path, "a.jsonl", [{"text": "a"}])
    with source.open() as stream:
        assert "also an input" in run("tag", "-m", model_folder, "-o", source, "--overwrite", stdin=stream).stderr
    with source.open("a") as stream:
        assert subprocess.run(command("convert", source, "-"), stdout=stream, stderr=subprocess.DEVNULL).returncode == 1
    assert records(source.read_text()) == [{"text": "a"}]


def test_a_killed_run_leaves_the_old_output_and_no_new_one(tag, model_folder, tmp_path):
    output = saved(tmp_path, "out.jsonl", "old")
    with subprocess.Popen(
        command("tag", "-m", model_folder, "-o", output, "--overwrite"), stdin=subprocess.PIPE
    ) as job:
        while not any(file.stat().st_size for file in tmp_path.glob(".*")):
            job.stdin.write(MANY_LINES.encode())
            job.stdin.flush()
            time.sleep(0.05)
        job.kill()
    assert (list(tmp_path.glob("[!.]*")), output.read_text()) == ([output], "old")
    tag("--text", "a", "-o", output, "--overwrite")
    assert list(tmp_path.iterdir()) == [output]


def test_a_closed_pipe_ends_the_command_quietly(model_folder, tmp_path):
    arguments = command("tag", "-m", model_folder, saved(tmp_path, "a.txt", MANY_LINES))
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        assert json.loads(job.stdout.readline())["text"] == TEXTS[0]
        job.stdout.close()
        assert job.stderr.read() == b""


@pytest.mark.parametrize("name", ["out.jsonl", "out.parquet"])
def test_a_full_disk_is_named_and_keeps_the_old_output(tag, tmp_path, name):
    source, output = saved(tmp_path, "a.txt", "\n".join(TEXTS)), saved(tmp_path, name, "old")
    tag("--text", "Compiles whatever is not cached yet.")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large") as raised:
            tag(source, "-o", output, "--overwrite")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (raised.value.filename, output.read_text()) == (str(output), "old")
    assert set(tmp_path.iterdir()) == {source, output}


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs Linux")
def test_a_full_standard_output_is_one_message(tmp_path):
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        result = subprocess.run(command("convert", "-", "-"), input=b"a", stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1
    [message] = result.stderr.splitlines()
    assert b"standard output: No space left" in message


def test_a_terminal_gets_colours_but_not_the_texts_own_escapes(model_folder):
    ours, theirs = pty.openpty()
    subprocess.run(command("tag", "-m", model_folder, "--text", "王明昨天去了东海市。\x1b]0;x\x07"), stdout=theirs)
    os.close(theirs)
    shown = os.read(ours, 4096).decode()
    os.close(ours)
    assert "m[王明\x1b[0m" in shown
    assert "\\x1b]0;x\\x07" in shown


@pytest.fixture
def shards(tmp_path):
    saved(tmp_path, "in/a.jsonl", [{"id": 1, "text": TEXTS[0]}])
    saved(tmp_path, "in/day/b.txt", f"{TEXTS[1]}\n")
    saved(tmp_path, "in/_SUCCESS", "")
    pq.write_table(pa.table({"id": [3], "text": [TEXTS[2]]}), tmp_path / "in/z.parquet")
    return tmp_path / "in"


def test_a_folder_gives_a_shard_for_each_file_and_a_rerun_does_only_what_changed(tag, shards, tmp_path):
    output = tmp_path / "out"
    tag(shards, "-o", output)
    read = [(document.place.removeprefix(f"{output}/"), document.text) for document in read_labelled(output)]
    assert read == [("a.jsonl:1", TEXTS[0]), ("day/b.jsonl:1", TEXTS[1]), ("z.parquet:1", TEXTS[2])]
    assert "finished: 3" in tag(shards, "-o", output).stderr
    saved(shards, "a.jsonl", [{"text": "Another"}])
    (output / "z.parquet").unlink()
    assert "finished: 1" in tag(shards, "-o", output).stderr
    assert [document.text for document in read_labelled(output)] == ["Another", *TEXTS[1:3]]
    assert "finished: 0" in tag(shards, "-o", output, "--min-score", 0.5).stderr


def test_another_model_tags_every_shard_again_and_a_copy_does_not(tag, shards, model_folder, tmp_path):
    tag(shards, "-o", tmp_path / "out")
    copy = shutil.copytree(model_folder, tmp_path / "model")
    assert "finished: 3" in tag(shards, "-o", tmp_path / "out", model=copy).stderr
    folder = open_folder(copy, "model")
    fields = folder.manifest.model_dump(include=set(Description.model_fields)) | {"labels": ["A", "B"]}
    files = {name: folder.read(name) for name in ("network.onnx", "weights.safetensors")}
    write_folder(copy, Description(**fields), folder.vocabulary(), files)
    assert "finished: 0" in tag(shards, "-o", tmp_path / "out", model=copy).stderr


def test_a_stopped_job_does_not_pass_for_whole_and_goes_on_with_rejects(tag, shards, tmp_path):
    saved(shards, "m.jsonl", '{"text": "a"}\nbroken\n')
    output, rejects = tmp_path / "out", tmp_path / "bad.jsonl"
    with pytest.raises(NerleError, match=r"m\.jsonl:2"):
        tag(shards, "-o", output)
    with pytest.raises(NerleError, match="unfinished"):
        read_labelled(output)
    for skipped in (2, 4):
        assert f"finished: {skipped}. Rejected records: 1" in tag(shards, "-o", output, "--rejects", rejects).stderr
        assert [bad["record"] for bad in records(rejects.read_text())] == ["broken"]
    assert len(read_labelled(output)) == 4


def test_a_folder_job_replaces_nothing_of_the_users_and_runs_alone(tag, shards, tmp_path):
    output = tmp_path / "out"
    for inside in (shards, shards / "tagged"):
        with pytest.raises(NerleError, match="is the input folder"):
            tag(shards, "-o", inside, "--overwrite")
    mine = saved(output, "a.jsonl", "mine")
    with pytest.raises(NerleError, match="not from this job"):
        tag(shards, "-o", output)
    assert mine.read_text() == "mine"
    tag(shards, "-o", output, "--overwrite")
    with FileLock(output / ".nerle/lock"), pytest.raises(NerleError, match="Another"):
        tag(shards, "-o", output)
    mine.write_text("corrected")
    with pytest.raises(NerleError, match="has changed since"):
        tag(shards, "-o", output, "--min-score", 0.5)
    saved(shards, "a.txt", "clashes with a.jsonl")
    with pytest.raises(NerleError, match="would clash"):
        tag(shards, "-o", tmp_path / "other")
