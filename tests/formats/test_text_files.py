import gzip
import io
import json
import sys
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from nerle import NerleError
from nerle.formats import limits, read_texts
from tests.formats.support import names, saved, texts

CHINESE = ["李克强总理访问了蒙古国。", "他昨天从北京出发，今天回到上海。"]
CYRILLIC = ["Монгол Улсын Ерєнхийлєгч Москвад айлчилна.", "Бат єнєєдєр Улаанбаатар хотод ирлээ."]


@pytest.mark.parametrize(
    ("lines", "encoding"),
    [
        *((CHINESE, encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "gb18030")),
        (CYRILLIC, "cp1251"),
        (["José went to the café in Zürich."], "cp1252"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_encodings_and_line_endings_are_recognised(tmp_path, lines, encoding, ending):
    assert texts(saved(tmp_path, "a.txt", ending.join(lines), encoding)) == lines
    rows = "".join(f"{token} O{ending}" for token in (lines[0] if lines is CHINESE else lines[0].split()))
    assert names(saved(tmp_path, "a.conll", rows, encoding)) == [(lines[0], [])]


@settings(max_examples=200)
@given(line=st.text(st.characters(codec="utf-8", exclude_characters="\r\n\0\ufeff"), min_size=1))
def test_valid_utf8_is_always_utf8(monkeypatch, line):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(line.encode())))
    assert texts("-", format="text") == [line]


@pytest.mark.parametrize("ascii_bytes", [2**17 - 3, 2**17 - 2, 2**17 - 1, 2**17, 500_000])
def test_utf8_that_begins_with_a_long_run_of_ascii(tmp_path, ascii_bytes):
    lines = ["A title", "a" * (ascii_bytes - 8) + "李é😀"]
    assert texts(saved(tmp_path, "a.txt", "\n".join(lines))) == lines


def test_utf8_is_utf8_whatever_its_markup_declares(tmp_path):
    line = '<meta charset="windows-1251">Монгол улс'
    assert texts(saved(tmp_path, "a.txt", line)) == [line]


@pytest.mark.parametrize("lines", [CHINESE, CYRILLIC, ["José went to the café in Zürich."] * 2])
def test_damaged_utf8_is_not_read_as_another_encoding(tmp_path, lines):
    path = saved(tmp_path, "a.txt", lines[0].encode() + b"\n\xff" + lines[1].encode())
    with pytest.raises(NerleError, match=r"a\.txt.*--encoding"):
        texts(path)
    with pytest.raises(NerleError, match=r"a\.txt:2: these bytes are not utf-8"):
        texts(path, encoding="utf-8")


def test_an_encoding_may_be_named(tmp_path):
    path = saved(tmp_path, "a.txt", "Καλημέρα", "cp1253")
    assert texts(path, encoding="cp1253") == ["Καλημέρα"]
    with pytest.raises(NerleError, match="not an encoding"):
        texts(path, encoding="base64")


def test_a_crlf_at_the_edge_of_a_block_is_one_line_ending(tmp_path):
    assert texts(saved(tmp_path, "a.txt", "a" * (2**16 - 1) + "\r\n\r\nb")) == ["a" * (2**16 - 1), "", "b"]


@pytest.mark.parametrize(
    "lines",
    [
        ["Type O", "Bomber B-52"],
        ["Take vitamin B-complex", "Her blood is type O", "", "Buy an e-book", "Say O", "Dear O"],
        ["Group O"] * 10,
        ['{"text": "is how a record starts"}', "said the manual."],
        ['{"a": 1}'],
        ['{"no" was all he said}'],
        ["[1] A footnote", "[2] Another"],
        ["text", "id,text", "a\tb", "", "  ", "x\u2028y\x0cz"],
    ],
)
def test_prose_is_never_taken_for_data(tmp_path, lines):
    assert texts(saved(tmp_path, "a.txt", "\n".join(lines) + "\n")) == lines


def test_data_is_recognised_without_its_suffix(tmp_path):
    assert texts(saved(tmp_path, "a.txt", [{"text": "a"}, {"text": None}])) == ["a", ""]
    assert texts(saved(tmp_path, "b.txt", json.dumps([{"text": "a"}], indent=1))) == ["a"]
    columns = saved(tmp_path, "c.txt", "北 B-LOC\n京 I-LOC\n\n很 O\n大 O\n。 O\n")
    assert texts(columns) == ["北京", "很大。"]
    assert texts(columns, format="text")[0] == "北 B-LOC"


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n007,"Ada, ""A""\r\nleft"\n008,\n',
        'Notes, May;\n\n id ; Text \n007;"Ada, ""A""\r\nleft"\n;\n008;',
        'id\tremark\n007\t"Ada, ""A""\r\nleft"\n008\t\n',
        'id, text\n007, "Ada, ""A""\r\nleft"\n008, \n',
        'id,content,\n007,"Ada, ""A""\r\nleft",\n008\n',
    ],
)
def test_tables_keep_their_ids_and_empty_texts(tmp_path, content):
    read = [(d.text, d.fields) for d in read_texts([saved(tmp_path, "a.csv", content)])]
    assert read == [('Ada, "A"\r\nleft', {"id": "007"}), ("", {"id": "008"})]


def test_tables_written_without_quoting(tmp_path):
    assert texts(saved(tmp_path, "a.csv", "text\nAda, Bob; Cy\n\nDi\n")) == ["Ada, Bob; Cy", "", "Di"]
    assert texts(saved(tmp_path, "a.tsv", 'id\ttext\n1\t"Go," she said\n2\tBob\n')) == ['"Go," she said', "Bob"]


def test_any_number_of_empty_lines_may_come_before_a_table(tmp_path):
    assert texts(saved(tmp_path, "a.csv", "\n" * 250_000 + "id;text\n1;Ada\n")) == ["Ada"]


def test_a_workbook_gives_every_sheet_of_texts(tmp_path):
    workbook = Workbook()
    for row in (["Notes"], [], [None, "id", "text"], [None, 1, "Ada"], [None, 2, None], [None, 3, 1999]):
        workbook.active.append(row)
    workbook.create_sheet("About").append(["Collected in May"])
    sheet = workbook.create_sheet("More")
    for row in (["text"], ["Bob_x000D_\nCy"]):
        sheet.append(row)
    workbook.save(tmp_path / "a.xlsx")
    read = [(d.text, d.fields) for d in read_texts([tmp_path / "a.xlsx"])]
    assert read == [("Ada", {"id": 1}), ("", {"id": 2}), ("1999", {"id": 3}), ("Bob\r\nCy", {})]


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", "title,summary\nA,B\n"), ("a.jsonl", [{"title": "A", "summary": "B"}])]
)
def test_a_text_column_that_is_not_obvious_is_asked_for(tmp_path, name, content):
    path = saved(tmp_path, name, content)
    with pytest.raises(NerleError, match=r"--field.*'title', 'summary'"):
        texts(path)
    assert texts(path, field="summary") == ["B"]


def test_a_json_list_longer_than_a_block(tmp_path):
    lines = [f'{number} \\ " 😀' * (number % 700) for number in range(0, 30_000, 100)]
    assert texts(saved(tmp_path, "a.json", json.dumps([{"text": line, "n": -1.5e10} for line in lines]))) == lines


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,text\n1,Ada, and Bob\n", r"a\.csv:2: the row has 3 cells under 2"),
        ("a.csv", 'id,text\n1,"Ada\n2,Bob\n', r"a\.csv:2: a cell opens with a quote"),
        ("a.csv", "Ada left\nBob came\n", "no column is headed"),
        ("a.csv", "id,date\n1,2020-01-02\n", "--field"),
        ("a.jsonl", [{"source": "web"}, {"source": "web", "text": "b"}], r"a\.jsonl:1: the record has no text"),
        ("a.jsonl", '{"text": "a"}\n\n{"text": "b\n', r"a\.jsonl:3: not valid JSON"),
        ("a.jsonl", [{"text": "a"}, {"txt": "b"}], r"a\.jsonl:2: the record has no text"),
        ("a.jsonl", '{"text": "a", "x": ' + "[" * 101 + "]" * 101 + "}", "deeper than the limit of 100"),
        ("a.json", "[" + '{"a":' * 100_000, "deeper than the limit of 100"),
        ("a.txt.gz", gzip.compress(b"Ada left.\n" * 50)[:-12], r"a\.txt\.gz cannot be read"),
        ("a.xlsx", b"not a workbook", r"a\.xlsx cannot be read"),
        ("a.parquet", b"PAR1", r"a\.parquet cannot be read"),
        ("a.docx", b"PK", "does not read .docx"),
        ("a.txt", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "these bytes are not"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_is_named_with_its_place(tmp_path, name, content, message):
    with pytest.raises(NerleError, match=message):
        texts(saved(tmp_path, name, content))


@pytest.mark.parametrize(
    ("name", "template"),
    [("a.txt", "{}\n"), ("a.json", '[{{"text": "{}"}}]'), ("a.csv", 'text\n"{}"'), ("a.conll", "{} O\n")],
)
def test_a_record_past_the_limit_is_refused(tmp_path, monkeypatch, name, template):
    monkeypatch.setattr(limits, "LONGEST_RECORD", 100_000)
    assert texts(saved(tmp_path, name, template.format("a" * 99_000))) == ["a" * 99_000]
    with pytest.raises(NerleError, match="longer than the limit of 100,000"):
        texts(saved(tmp_path, name, template.format("a" * 400_000)))


def test_a_decompression_bomb_is_refused_before_its_first_line(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION", 2**20)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 2**22)
    for path in (saved(tmp_path, "a.txt.gz", gzip.compress(b"\n" * 2**22)), tmp_path / "a.xlsx"):
        with pytest.raises(NerleError, match="more than 200 times its size"):
            next(read_texts([path]))
