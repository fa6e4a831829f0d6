import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook

from nerle import NerleError
from nerle.formats import read_labelled
from tests.formats.support import names, problems, saved

ENGLISH = [("Ada King left", [("Ada King", "PER")]), ("in Oslo", [("Oslo", "LOC")])]
COLUMNS = "Ada B-PER\nKing I-PER\nleft O\n\nin O\nOslo B-LOC\n"
SPANS = [("Ada King left", 0, 8, "PER"), ("in Oslo", 3, 7, "LOC")]
TOKENS = [(["Ada", "King", "left"], ["B-PER", "I-PER", "O"]), (["in", "Oslo"], ["O", "B-LOC"])]


def task(text, *spans, **annotation):
    regions = [{"type": "labels", "value": {"start": s, "end": e, "labels": [label]}} for s, e, label in spans]
    return {"data": {"note": text}, "annotations": [{"result": regions, **annotation}]}


FILES = {
    "spaces.txt": COLUMNS,
    "tabs.tsv": COLUMNS.replace(" ", "\t"),
    "padded": "".join(f"  {line.replace(' ', '    ')} \t\n" for line in COLUMNS.splitlines()),
    "no final newline.conll": COLUMNS.rstrip(),
    "lower.conll": COLUMNS.replace("B-PER", "b-per").replace("I-PER", "i-per").replace("B-LOC", "b_loc"),
    "blank lines.conll": "\n \n" + COLUMNS.replace("\n\n", "\n\t\n\u3000\n\n"),
    "titled.conll": "My corpus, version 2\n\n" + COLUMNS,
    "headed.txt": "token tag\n" + COLUMNS,
    "comments.conll": "# text = Ada King, type O\n# reviewed\n" + COLUMNS,
    "2003.conll": "-DOCSTART- -X- -X- O\n" + COLUMNS.replace(" ", " NNP B-NP "),
    "numbered.conll": "1\tAda\tB-PER\n2\tKing\tI-PER\n3\tleft\tO\n\n1\tin\tO\n2\tOslo\tB-LOC\n",
    "bare.tsv": COLUMNS.replace("B-", "").replace("I-", "").replace(" ", "\t"),
    "commas.txt": COLUMNS.replace(" ", ","),
    "plain.csv": COLUMNS.replace(" ", ",").replace("\n\n", "\n,\n"),
    "semicolons.csv": "Corpus;\n;\nToken;Tag\n" + COLUMNS.replace(" ", ";"),
    "hinted.csv": "sep=|\nword|label\n" + COLUMNS.replace(" ", "|"),
    "ids.csv": "sentence_id,word,tag\n1,Ada,B-PER\n,,\n１,King,I-PER\n1,left,O\n2,in,O\n2,Oslo,B-LOC\n",
    "tag first.csv": "tag,token,sentence\nB-PER,Ada,1\nI-PER,King,1\nO,left,1\nO,in,2\nB-LOC,Oslo,2\n",
    "ids.tsv": "sentence_id\tword\ttag\n1\tAda\tB-PER\n1\tKing\tI-PER\n1\tleft\tO\n2\tin\tO\n2\tOslo\tB-LOC\n",
    "first rows.csv": "Sentence #,Word,POS,Tag\nS 1,Ada,N,B-PER\n,King,N,I-PER\n,left,V,O\nS 2,in,P,O\n,Oslo,N,B-LOC\n",
    "doccano.jsonl": [{"id": 1, "text": text, "label": [span], "Comments": []} for text, *span in SPANS],
    "old doccano.jsonl": [{"data": text, "labels": [span]} for text, *span in SPANS],
    "relations.txt": [
        {"text": text, "entities": [{"id": 0, "start_offset": s, "end_offset": e, "label": label}], "relations": []}
        for text, s, e, label in SPANS
    ],
    "export.json": json.dumps([task(text, span) for text, *span in SPANS]),
    "indented.json": json.dumps([task(text, span) for text, *span in SPANS], indent=2),
    "minimal.json": json.dumps(
        [{"text": text, "label": [{"start": s, "end": e, "labels": [label]}]} for text, s, e, label in SPANS]
    ),
    "cluener.json": [{"text": text, "label": {label: {text[s:e]: [[s, e - 1]]}}} for text, s, e, label in SPANS],
    "tokens.jsonl": [{"tokens": tokens, "ner_tags": tags} for tokens, tags in TOKENS],
    "pandas.csv": ",tokens,ner_tags\n" + "".join(f'0,"{tokens}","{tags}"\n' for tokens, tags in TOKENS),
}


@pytest.mark.parametrize("name", FILES)
def test_each_shape_gives_the_same_documents(tmp_path, name):
    assert names(saved(tmp_path, name, FILES[name])) == ENGLISH


@pytest.mark.parametrize("name", ["doccano.jsonl", "ids.csv", "ids.tsv", "tabs.tsv", "spaces.txt", "tokens.jsonl"])
def test_a_field_meant_for_the_raw_text_does_not_stop_a_labelled_file(tmp_path, name):
    assert names(saved(tmp_path, name, FILES[name]), field="review") == ENGLISH


def test_parquet_tags_are_named_by_its_metadata(tmp_path):
    features = {"ner_tags": {"feature": {"names": ["O", "B-PER", "I-PER", "B-LOC"], "_type": "ClassLabel"}}}
    table = pa.table({"tokens": [tokens for tokens, _ in TOKENS], "ner_tags": [[1, 2, 0], [0, 3]]})
    pq.write_table(table, tmp_path / "unnamed.parquet")
    with pytest.raises(NerleError, match=r"unnamed\.parquet:1: ner_tags holds the number 1"):
        names(tmp_path / "unnamed.parquet")
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(table.replace_schema_metadata(metadata), tmp_path / "a.parquet")
    assert names(tmp_path / "a.parquet") == ENGLISH


def test_a_workbook_of_tokens_and_tags(tmp_path):
    workbook = Workbook()
    for row in ["token tag", *COLUMNS.splitlines()]:
        workbook.active.append(row.split())
    workbook.save(tmp_path / "a.xlsx")
    assert names(tmp_path / "a.xlsx") == ENGLISH


def test_characters_join_with_nothing_and_any_character_may_be_a_token(tmp_path):
    rows = '１ O\n９ O\n# O\n  O\n" O\n\u3000 O\n\u202f O\n北 B-LOC\n京 E-LOC\n的 O\nNew O\nYork O\n'
    assert names(saved(tmp_path, "a.conll", rows)) == [('１９# "\u3000\u202f北京的New York', [("北京", "LOC")])]


def test_a_brat_folder(tmp_path):
    saved(tmp_path, "a.txt", "Ada\r\nKing met\r\nleft and right lung")
    rows = ["T1\tPER 0 3;4 8\tAda King", "T2\tORGAN 13 17;28 32\tleft lung", "R1\tHas Arg1:T1 Arg2:T2"]
    saved(tmp_path, "a.ann", "\r\n".join(rows))
    saved(tmp_path, "waiting.txt", "Not labelled yet.")
    saved(tmp_path, "annotation.conf", "[entities]\nPER\n")
    [(_, found)] = names(tmp_path)
    assert found == [("Ada\r\nKing", "PER"), ("left", "ORGAN"), ("lung", "ORGAN")]
    assert problems(tmp_path) == {"crlf_offsets": 1, "discontinuous": 1, "not_spans": 1, "unreviewed": 1}


def own(start, end, label="PER", **more):
    return {"start": start, "end": end, "label": label, **more}


@pytest.mark.parametrize(
    ("spans", "found", "problem"),
    [
        ([own(3, 8)], ["met"], "edge_whitespace"),
        ([own(3, 4)], [], "blank_span"),
        ([own(8, 11), own(0, 3)], ["Ada", "Bob"], "unsorted"),
        ([own(0, 3), own(0, 3)], ["Ada"], "repeated_span"),
        ([own(0, 11), own(8, 11)], ["Ada met Bob", "Bob"], "overlapping"),
        ([own(8, 10, text="Bob")], ["Bob"], "misquoted"),
    ],
)
def test_unclean_spans_are_treated_and_counted(tmp_path, capsys, spans, found, problem):
    path = saved(tmp_path, "a.jsonl", [{"text": "Ada met Bob", "entities": spans}] * 2)
    assert [entity.text for entity in read_labelled(path)[0].entities] == found
    assert problems(path) == {problem: 2}
    said = capsys.readouterr().err
    assert ": 2 (" in said
    assert "a.jsonl:1" in said


def test_an_inside_tag_with_no_beginning_starts_an_entity(tmp_path, capsys):
    assert names(saved(tmp_path, "a.conll", COLUMNS.replace("B-LOC", "I-LOC"))) == ENGLISH
    assert "no B- before them: 1" in (said := capsys.readouterr().err)
    assert "a.conll:6" in said


def test_label_studio_tasks_that_nobody_finished_are_not_texts_without_entities(tmp_path):
    disputed = task("Bob", (0, 3, "PER"), ground_truth=True)
    disputed["annotations"] += task("Bob", (0, 3, "LOC"))["annotations"]
    waiting = {"data": {"note": "Ada"}, "annotations": [], "predictions": task("Ada", (0, 3, "PER"))["annotations"]}
    path = saved(tmp_path, "a.json", json.dumps([waiting, task("Ada", was_cancelled=True), task("None"), disputed]))
    assert names(path) == [("None", []), ("Bob", [("Bob", "PER")])]
    assert problems(path) == {"unreviewed": 2, "several_annotations": 1, "guessed_field": 1}


EITHER_UNIT = {"text": "😀 Ada left", "label": [[3, 6, "PER"]]}


def test_offsets_that_could_count_either_unit_are_not_guessed(tmp_path):
    path = saved(tmp_path, "a.jsonl", [EITHER_UNIT])
    with pytest.raises(
        NerleError, match=r"a\.jsonl:1: .*--offsets codepoints if the span is 'da '.*utf16 if it is 'Ada'"
    ):
        names(path)
    assert names(path, offsets="utf16")[0][1] == [("Ada", "PER")]
    assert names(path, offsets="codepoints")[0][1] == [("da", "PER")]


def test_the_offsets_option_leaves_alone_what_is_not_in_doubt(tmp_path):
    marked = {"text": "😀 Ada left", "label": [[2, 5, "PER"]], "offset_unit": "codepoints"}
    path = saved(tmp_path, "a.jsonl", [{"tokens": ["😀", "Ada", "left"], "ner_tags": ["O", "B-PER", "O"]}, marked])
    assert names(path, offsets="utf16") == [("😀 Ada left", [("Ada", "PER")])] * 2


def test_a_later_record_or_a_quote_settles_the_unit(tmp_path):
    path = saved(tmp_path, "a.jsonl", [EITHER_UNIT, {"text": "😀 Bob", "label": [[3, 6, "PER"]]}])
    assert [found for _, found in names(path)] == [[("Ada", "PER")], [("Bob", "PER")]]
    assert problems(path) == {"utf16_offsets": 2}
    path = saved(tmp_path, "b.jsonl", [{"text": "😀😀😀😀 Ada left", "entities": [own(9, 12, text="Ada")]}])
    assert names(path)[0][1] == [("Ada", "PER")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.conll", "Ada B-PER\nleft 0\n", r"a\.conll:2: 'left 0' does not end in a tag"),
        ("a.conll", "Ada PER\nleft O\nus B-ORG\n", r"a\.conll:1: 'Ada PER' does not end in a tag"),
        ("a.conll", "word O\n" * 1000 + "New York\n", r"a\.conll:1001: 'New York' does not end in a tag"),
        ("a.csv", "token,tag\nAda,B-PER\nleft,\n", r"a\.csv:3: '' is not a tag"),
        ("a.txt", "Ada left.\nSo did Bob.\n", r"a\.txt:1: .* does not end in a tag"),
        ("a.jsonl", [{"text": "Ada"}], r'a\.jsonl:1: the record has no "entities"'),
        ("a.jsonl", [{"text": "Ada", "label": ["sport"]}], r"a\.jsonl:1: .* is not a list of spans"),
        ("a.jsonl", [{"text": "Ada", "label": [[0, 9, "PER"]]}], "0-9 does not lie in a text of 3"),
        ("a.jsonl", [{"text": "Ada", "label": [[0, 3, 7]]}], "is not a span"),
        ("a.jsonl", [{"text": "Ada Bob", "entities": [own(0, 3, text="Bob")]}], "covers 'Ada', but .* 'Bob'"),
        ("a.jsonl", [{"tokens": ["a", "b"], "ner_tags": ["O"]}], "2 tokens and 1 ner_tags"),
        ("a.json", '[\n{"text": "a", "label": []},\n{"text": }]', r"a\.json:3: not valid JSON"),
        ("a.json", '[{"text": "a", "label": []},', "never closed"),
        ("a.ann", "T1\tPER 0 3\tAda\n", r"no a\.txt beside it"),
        ("a.jsonl", [{"text": "a" * 50_000, "label": [[0, 50_000, "X"]] * 900}], "add up to over 40,000,000"),
        ("a.jsonl", "\n", "is empty"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, name, content, message):
    with pytest.raises(NerleError, match=message):
        names(saved(tmp_path, name, content))
