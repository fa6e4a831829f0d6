"""`--lexicon`, and the other changes made to labelled sentences."""

import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

import nerle
from nerle import Document, Entity, NerleError
from nerle.formats.name_lists import NameList, read_name_lists
from nerle.training.augmentation import with_commas, with_listed_names
from nerle.training.lexicon import with_labels
from tests.samples import TINY, invented_documents, run, set_options, write_jsonl

LABELS = ["LOC", "PER"]
BOTH = {"PER": ["Ada Byron", "王明"], "LOC": ["东海市"]}
NO_PRETRAINING = TINY | {"pretraining.start_from_bundled": False, "tagger.word_dropout": 0.5}


def read(path):
    return {each.label: each.names for each in read_name_lists([path], LABELS)}


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "Ada Byron\tPER\n东海市\tloc\n\n 王明 \tPER\n王明\tPER", BOTH),
        ("a.txt", "\ufeffAda Byron PER\r\n东海市，LOC\r\n王明, PER\r\n", BOTH),
        ("a.tsv", "PER\tAda Byron\nLOC\t东海市\nPER\t王明\n", BOTH),
        ("a.csv", "Ada Byron,PER\n东海市,LOC\n王明,PER\n", BOTH),
        ("a.csv", "Our names;;\nid;Type;Name\n1;PER;Ada Byron\n2;LOC;东海市\n3;PER;王明\n", BOTH),
        ("per.txt", "Byron, Ada\n王明\n", {"PER": ["Byron, Ada", "王明"]}),
        ("a.txt", "东海市\t120\n西山县\t7\n", {None: ["东海市", "西山县"]}),
        ("a.csv", "name\n东海市\n", {None: ["东海市"]}),
        (
            "a.txt",
            "Word\t\tPER\n东海市\tＬＯＣ.\nData\tPER\t\n\tBob PER",
            {"PER": ["Word", "Data", "Bob"], "LOC": ["东海市"]},
        ),
        ("a.txt", "Ada PER\nAcme ORG\n", {"PER": ["Ada"], None: ["Acme"]}),
        ("PER.txt", "Nguyen Van Loc\nTran Loc\n", {"PER": ["Nguyen Van Loc", "Tran Loc"]}),
        (
            "PER.txt",
            '# staff\n1. Ada\n- "Bob"\n张三、李四\n王明 120 nr',
            {"PER": ["Ada", "Bob", "张三", "李四", "王明"]},
        ),
        ("a.csv", "code,Full name,Type\nP1,Ada Byron,PER\nP2,东海市,LOC\nP3,王明,PER\n", BOTH),
        ("a.csv", "Q1,Ada Byron,PER\nQ2,东海市,LOC\nQ3,王明,PER\n", BOTH),
        ("a.csv", "PER,LOC\nAda Byron,东海市\n王明,\n", BOTH),
        ("a.csv", "entity,text\nPER,Ada Byron\nLOC,东海市\nPER,王明\n", BOTH),
        ("a.csv", "sentence,name,category,label\nAda left.,Ada,old,PER\n", {"PER": ["Ada"]}),
        ("a.csv", "A380,LOC\nB52,LOC\n", {"LOC": ["A380", "B52"]}),
        ("LOC.csv", "Paris\nWashington, D.C.\nLyon\n", {"LOC": ["Paris", "Washington, D.C.", "Lyon"]}),
        ("LOC.tsv", "Paris, Texas\n", {"LOC": ["Paris, Texas"]}),
        ("LOC.csv", "Paris,France\nLyon,France\nRome,Italy\n", {"LOC": ["Paris", "Lyon", "Rome"]}),
    ],
)
def test_a_list_is_read_as_people_write_it(tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content.encode())
    assert read(tmp_path / name) == expected


def test_a_sheets_title_may_be_its_label(tmp_path):
    workbook = Workbook()
    for label, names in BOTH.items():
        sheet = workbook.create_sheet(label)
        for name in names:
            sheet.append([name])
    workbook.save(tmp_path / "names.xlsx")
    assert read(tmp_path / "names.xlsx") == BOTH


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "\n", "holds no names"),
        ("a.jsonl", "{}", "text, CSV, TSV or xlsx"),
        ("a.tsv", "".join(f"name{n}\tabout{n // 2}\n" for n in range(200)), "a.tsv:101: 'about50' makes over 50 lists"),
    ],
)
def test_a_bad_list_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(NerleError, match=re.escape(message)):
        read(tmp_path / name)


def test_a_list_takes_the_label_that_its_names_have():
    documents = invented_documents(50)
    places, names = ([e.text for d in documents for e in d.entities if e.label in kept] for kept in (["LOC"], LABELS))
    lists = [NameList("", None, each) for each in (places, names, ["unheard of", "\u200b"])]
    assert [each.label for each in with_labels(lists, documents)] == ["LOC", None, None]
    assert with_labels([NameList("", None, ["Yahoo! Inc", "Ada"])], documents)[0].names == ["Ada"]


def undecidable(count, seed):
    """Sentences in which nothing but the list tells a drug from a food."""
    draw = random.Random(seed)
    words = ["".join(draw.choices("bcdfghklmnprst", k=9)) for _ in range(count)]
    drugs = words[::2]
    entities = [(Entity(8, 17, "DRUG", word),) if word in drugs else () for word in words]
    return [Document(f"She had {word} today.", found) for word, found in zip(words, entities, strict=True)], drugs


def test_a_model_finds_listed_names_that_it_was_never_trained_on_and_can_be_given_more(tmp_path):
    (seen, drugs), (unseen, more), (later, newest) = (undecidable(300, seed) for seed in range(3))
    (tmp_path / "drugs.txt").write_text("\n".join(drugs + [name.upper() for name in more]))
    settings = set_options(NO_PRETRAINING | {"augmentation.listed_names": False})
    labelled = write_jsonl(tmp_path / "seen.jsonl", seen)
    done = run("train", labelled, "--lexicon", tmp_path / "drugs.txt", "-o", tmp_path / "model", *settings)
    assert "300 names" in done.stderr and "mentions of DRUG" in done.stderr
    (tmp_path / "drugs.txt").unlink()
    assert nerle.evaluate(unseen, tmp_path / "model").f1 > 0.9
    assert nerle.evaluate(later, tmp_path / "model").f1 < 0.7

    (tmp_path / "drug.txt").write_text("\n".join(newest))
    settings = {"training.epochs": 6, "training.learning_rate": 0.03, "tagger.lexicon_dropout": 0}
    ner = nerle.train(
        seen, tmp_path / "next", start_from=tmp_path / "model", lexicon=tmp_path / "drug.txt", settings=settings
    )
    assert min(nerle.evaluate(documents, ner).f1 for documents in (unseen, later)) > 0.9


@given(st.integers(0, 99))
def test_replaced_names_and_added_commas_keep_every_entity_true(seed):
    documents = [each for each in invented_documents(40, seed) if each.text.isascii()]
    renamed = with_listed_names(documents, [NameList("", "PER", ["Al", "Augusta Ada King"])], seed)
    for old, new in zip([each for each in documents if each.entities], renamed, strict=True):
        assert new.entities[0].text in ("Al", "Augusta Ada King")
        assert new.text == old.text.replace(old.entities[0].text, new.entities[0].text, 1)
        assert new.text[new.entities[1].start : new.entities[1].end] == old.entities[1].text
    for old, new in zip(documents, with_commas(documents, seed), strict=True):
        assert new.text.replace(",", "") == old.text
        assert [new.text[e.start : e.end] for e in new.entities] == [e.text for e in old.entities]


def test_commas_are_added_only_to_text_that_has_none():
    pair = Document("Ada Bob left.", (Entity(0, 3, "PER", "Ada"), Entity(4, 7, "PER", "Bob")))
    assert "Ada, Bob left." in [each.text for each in with_commas([pair] * 20, 0)]
    assert with_commas([pair] * 20 + [Document("Yes, he did.")], 0)[:20] == [pair] * 20
