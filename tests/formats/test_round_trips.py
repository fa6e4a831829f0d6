import datetime
import json
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nerle
from nerle import Document, Entity, NerleError
from nerle.document.tags import SCHEMES
from nerle.formats import read_labelled, read_texts, tokenised
from nerle.formats.output import write_file
from tests.formats.support import names, saved

PIECES = [*"aZ9李𠮷😀Өᠮ #\"',;=-\\\t\n\u202f\u3000\u180e\u2028\x1b", "\r\n", "O", "B-PER"]
LABELS = st.sampled_from(["PER", "GPE.NAM", "work-of-art", "地名"])


@st.composite
def documents(draw):
    text = "".join(draw(st.lists(st.sampled_from(PIECES), max_size=12))) + "x"
    edges = st.sampled_from([index for index, character in enumerate(text) if not character.isspace()])
    spans = draw(st.sets(st.tuples(edges, edges, LABELS), min_size=1, max_size=3))
    spans = sorted({(min(one, other), max(one, other) + 1, label) for one, other, label in spans})
    entities = tuple(Entity(start, end, label, text[start:end]) for start, end, label in spans)
    return Document(text, entities, fields={"id": draw(st.sampled_from(["007", "=1+1", "'@a", "-5"]))})


@st.composite
def tokenised_documents(draw, *, characters, gap=0):
    alphabet = (
        [*'李𠮷😀a1O#" \u202f\u3000,'] if characters else ["New York", "ᠮᠤ\u202fᠤᠨ", "#tag", "B-52", "😀😀", "it's"]
    )
    tokens, spans = [], []
    for _ in range(draw(st.integers(1, 4))):
        tokens += draw(st.lists(st.sampled_from(alphabet), min_size=gap, max_size=2))
        name = draw(st.lists(st.sampled_from([token for token in alphabet if token.strip()]), min_size=1, max_size=4))
        spans.append((len(tokens), len(tokens) + len(name) - 1, draw(LABELS)))
        tokens += name
    text, offsets = tokenised.join(tokens, characters=characters)
    edges = [(offsets[first][0], offsets[last][1], label) for first, last, label in spans]
    return Document(text, tuple(Entity(start, end, label, text[start:end]) for start, end, label in edges), offsets)


@pytest.mark.parametrize(
    ("name", "format"),
    [(f"a.{suffix}", None) for suffix in ("jsonl", "jsonl.gz", "json", "csv", "tsv", "parquet")]
    + [("a.jsonl", "doccano"), ("a.json", "label-studio")],
)
@settings(max_examples=30)
@given(written=st.lists(documents(), min_size=1, max_size=3))
def test_formats_keep_texts_spans_and_ids(tmp_path, name, format, written):
    write_file(written, tmp_path / name, format=format)
    read = read_labelled(tmp_path / name)
    assert read == written
    assert [document.fields for document in read] == [document.fields for document in written]


@pytest.mark.parametrize("scheme", SCHEMES)
@settings(max_examples=30)
@given(data=st.data(), characters=st.booleans())
def test_tag_schemes_keep_spans(tmp_path, scheme, data, characters):
    written = data.draw(
        st.lists(tokenised_documents(characters=characters, gap=scheme == "IO"), min_size=1, max_size=2)
    )
    write_file(written, tmp_path / "a.conll", scheme=scheme)
    assert read_labelled(tmp_path / "a.conll") == written


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.parquet"])
@settings(max_examples=15)
@given(written=tokenised_documents(characters=True) | tokenised_documents(characters=False))
def test_formats_keep_a_files_own_tokens(tmp_path, name, written):
    write_file([written], tmp_path / name)
    assert read_labelled(tmp_path / name) == [written]


@settings(max_examples=30)
@given(written=documents())
def test_brat_files_give_the_document_they_were_made_from(tmp_path, written):
    saved(tmp_path, "a.txt", written.text)
    lines = (f"T1\t{e.label} {e.start} {e.end}\t{' '.join(e.text.split())}\n" for e in written.entities)
    assert read_labelled(saved(tmp_path, "a.ann", "".join(lines))) == [written]


@pytest.mark.parametrize(
    ("scheme", "tags"),
    [("BIO", "BIIB"), ("IOB1", "IIIB"), ("IO", "IIII"), ("BIOES", "BIES"), ("bilou", "BILU"), ("BMES", "BMES")],
)
def test_each_scheme_writes_its_own_letters(tmp_path, scheme, tags):
    source = saved(tmp_path, "a.jsonl", [{"text": "北京市京", "label": [[0, 3, "LOC"], [3, 4, "LOC"]]}])
    nerle.convert(source, tmp_path / "a.conll", scheme=scheme)
    assert (tmp_path / "a.conll").read_text("utf-8").split()[1::2] == [f"{letter}-LOC" for letter in tags]


def test_convert_says_what_a_column_file_cannot_hold(tmp_path, capsys):
    spans = [{"start": 0, "end": 4, "label": "LOC", "score": 0.5}, {"start": 0, "end": 15, "label": "ORG"}]
    records = [{"id": 1, "text": "York University, Mongolian.", "entities": spans}, {"text": "", "entities": []}]
    records.append({"text": "Mongolian", "entities": [{"start": 0, "end": 6, "label": "LOC"}]})
    findings = nerle.convert(saved(tmp_path, "a.jsonl", records), tmp_path / "a.conll")
    lost = {"overlapping", "lost_overlap", "lost_scores", "lost_fields", "lost_spacing", "lost_empty"}
    assert {problem.name for problem in findings.counts} == lost
    assert "overlapping spans, which a column file cannot hold: 1" in capsys.readouterr().err
    assert [found for _, found in names(tmp_path / "a.conll")] == [[("York University", "ORG")], [("Mongol", "LOC")]]


def test_label_studio_gets_predictions_for_scores_and_nothing_for_raw_text(tmp_path):
    tagged = [Document("None."), Document("Ada", (Entity(0, 3, "PER", "Ada", 0.75),))]
    write_file(tagged, tmp_path / "a.json", format="label-studio")
    tasks = json.loads((tmp_path / "a.json").read_text())
    assert [set(task) for task in tasks] == [{"data", "predictions"}] * 2
    assert tasks[1]["predictions"][0]["score"] == 0.75
    with pytest.raises(NerleError, match="nobody has labelled"):
        read_labelled(tmp_path / "a.json")
    nerle.convert(tmp_path / "a.json", tmp_path / "back.jsonl")
    assert read_labelled(tmp_path / "back.jsonl") == tagged

    nerle.convert(saved(tmp_path, "raw.txt", "Ada left.\n"), tmp_path / "raw.json", format="label-studio")
    assert json.loads((tmp_path / "raw.json").read_text()) == [{"data": {"text": "Ada left."}}]


def test_parquet_columns_keep_their_types_and_become_valid_json(tmp_path):
    table = pa.table(
        {
            "id": pa.array([1, 2], pa.int16()),
            "at": pa.array([1_000_000_001, None], pa.timestamp("ns")),
            "day": [datetime.date(2020, 1, 2)] * 2,
            "never": pa.array([None, None], pa.float32()),
            "ratio": [float("inf"), 0.5],
            "meta": [{"a": [1]}, None],
            "text": ["Ada", None],
        }
    )
    pq.write_table(table, tmp_path / "a.parquet")
    write_file(read_texts([tmp_path / "a.parquet"]), tmp_path / "b.parquet")
    assert pq.read_table(tmp_path / "b.parquet").drop_columns("entities").equals(pq.read_table(tmp_path / "a.parquet"))
    nerle.convert(tmp_path / "a.parquet", tmp_path / "a.jsonl")
    first, second = map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())
    assert (first["day"], first["ratio"], second["text"]) == ("2020-01-02", None, None)


def test_json_fields_of_any_shape_come_back_from_parquet(tmp_path):
    values = [{"id": 1, "meta": {"a": 1}, "big": 2**70}, {"id": "x", "meta": {"b": [2]}, "big": 1}]
    write_file([Document("a", fields=fields) for fields in values], tmp_path / "a.parquet")
    assert [document.fields for document in read_labelled(tmp_path / "a.parquet")] == values


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_field_that_comes_too_late_for_a_table_is_refused(tmp_path, name):
    with pytest.raises(NerleError, match="'late' first appears"):
        write_file([*[Document("a")] * 10_000, Document("a", fields={"late": 1})], tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_field_in_the_way_of_nerles_own_is_renamed(tmp_path):
    source = saved(tmp_path, "a.jsonl", [{"text": "short", "full": "long", "entities": {"hashtags": ["a"]}}])
    nerle.convert(source, tmp_path / "b.jsonl", options=nerle.ReadOptions(field="full"))
    expected = {"input_text": "short", "input_entities": {"hashtags": ["a"]}, "text": "long", "entities": []}
    assert json.loads((tmp_path / "b.jsonl").read_text()) == expected


def test_users_text_stays_text_in_a_spreadsheet_and_a_page(tmp_path):
    hostile = Document("=cmd|' /C calc'!A0 <script>", (Entity(0, 4, '"><img>', "=cmd"),))
    write_file([replace(hostile, fields={"@name": "+x", "n": -5})], tmp_path / "a.csv")
    header, row = (tmp_path / "a.csv").read_text("utf-8-sig").splitlines()
    assert header.startswith("'@name,")
    assert row.startswith("'+x,-5,'=cmd|")
    write_file([hostile], tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "<img" not in page
