import json

import pytest

import nerle
from nerle import Document, Entity
from nerle.training.split import hold_out
from tests.formats.support import saved
from tests.samples import run


def record(text, *names):
    spans = [[text.index(name), text.index(name) + len(name), label] for name, label in names]
    return {"text": text, "label": spans}


def places(data, problem):
    return [case["place"].rpartition("/")[2] for case in data["problems"][problem]["cases"]]


def test_counts_lengths_and_label_balance(tmp_path):
    records = [record("Ada met Bob", ("Ada", "PER"), ("Bob", "PER")), record("In Oslo", ("Oslo", "LOC")), record("No")]
    report = nerle.check(saved(tmp_path, "a.jsonl", records))
    [data] = report.as_dict()["files"]
    assert (data["texts"], data["characters"], data["labels"]) == (3, 20, {"PER": 2, "LOC": 1})
    assert data["lengths"] == {"median": 7, "p95": 11, "longest": 11}
    assert not report.has_problems


def test_every_problem_is_given_with_its_line_and_errors_do_not_end_the_check(tmp_path):
    records = [
        record("Ada left", ("Ada ", "PER")),
        {"text": "Ada", "label": [[0, 9, "PER"]]},
        record("Mongolian", ("Mongol", "LOC")),
        *(record(f"Oslo {number}", ("Oslo", "LOC")) for number in range(3)),
        record("Oslo won", ("Oslo", "ORG")),
        record("To Oslo"),
        record("Osloite"),
        record("ADA  left"),
        record("Bob\ufffd", ("Bob", "per")),
        record("\ue234\ue2a1\ue300"),
    ]
    [data] = nerle.check([saved(tmp_path, "a.jsonl", records)]).as_dict()["files"]
    assert "a.jsonl:2: the span 0-9" in data["problems"].pop("error")["cases"][0]["detail"]
    assert {problem: places(data, problem) for problem in data["problems"]} == {
        "edge_whitespace": ["a.jsonl:1"],
        "inside_token": ["a.jsonl:3"],
        "several_labels": ["a.jsonl:7"],
        "left_unlabelled": ["a.jsonl:8"],
        "duplicate": ["a.jsonl:10"],
        "conflicting_duplicate": ["a.jsonl:10"],
        "replacement_character": ["a.jsonl:11"],
        "label_spellings": ["a.jsonl:11"],
        "menksoft": ["a.jsonl:12"],
    }


def test_overlap_with_labelled_and_raw_files(tmp_path):
    long = "国务院总理李克强在１９８３年访问了蒙古国。"
    files = [
        saved(tmp_path, "raw.txt", f"无关。\n他说。{long.replace('１９８３', '1983')}很好。\n无关。\n"),
        saved(tmp_path, "train.jsonl", [record("很好。"), record("北京", ("北京", "LOC")), record("上海")]),
        saved(tmp_path, "test.conll", "".join(f"{token} O\n" for token in long) + "\n北 B-GPE\n京 I-GPE\n"),
        saved(tmp_path, "more.txt", "无关。\n别的。\n"),
    ]
    report = nerle.check(files).as_dict()
    found = json.loads(json.dumps(report["overlaps"]).replace(f"{tmp_path}/", ""))
    assert [(pair["name"], pair["other"], pair["share"], pair["cases"]) for pair in found] == [
        ("test.conll", "train.jsonl", 0.5, [["test.conll:23", "train.jsonl:2"]]),
        ("test.conll", "raw.txt", 0.5, [["test.conll:1", "raw.txt:2"]]),
        ("more.txt", "raw.txt", 0.5, []),
    ]
    assert report["files"][0]["duplicates"] == 1
    assert places(report["files"][2], "untaught_label") == ["test.conll:23"]


def test_a_mistyped_tag_does_not_turn_a_column_file_into_raw_text(tmp_path):
    [data] = nerle.check(saved(tmp_path, "a.txt", "北 B-LOC\n京 I-LOC\n很 0\n大 O\n。 O\n")).as_dict()["files"]
    assert "a.txt:3: '很 0' does not end in a tag" in data["problems"]["error"]["cases"][0]["detail"]


def test_the_command_fails_for_errors_or_when_strict_and_prints_no_escapes(tmp_path):
    untidy = saved(tmp_path, "a.jsonl", [record("Ada left", ("Ada ", "\x1b[2JPER"))])
    result = run("check", untidy)
    assert result.returncode == 0
    assert "a.jsonl:1: 'Ada '" in result.stdout
    assert "\\x1b[2JPER" in result.stdout
    assert run("check", untidy, "--strict").returncode == 1
    result = run("check", saved(tmp_path, "b.jsonl", "{broken\n"), "--json")
    assert result.returncode == 1
    assert json.loads(result.stdout)["files"][0]["problems"]["error"]["count"] == 1


@pytest.mark.parametrize("seed", range(3))
def test_copies_of_a_text_stay_on_one_side_of_the_dev_split(seed):
    forms = ("Ada {}", "Ada {}", "Ａｄａ  {}", "ADA {} ")
    documents = [Document(form.format(n), (Entity(0, 3, "PER", form[:3]),)) for form in forms for n in range(30)]
    train, dev = ({document.text.split()[1] for document in side} for side in hold_out(documents, seed))
    assert (len(train), len(dev)) == (27, 3)
