import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import classification_report

import nerle
from nerle import Document, Entity, NerleError
from nerle.scoring.mistakes import Kind, find_mistakes
from tests.formats.support import saved
from tests.samples import invented_documents, run, write_jsonl

TEXT = "Ada King met Bob in Oslo at <b>Acme</b>"


def marked(text, *names):
    return Document(text, tuple(Entity(text.index(n), text.index(n) + len(n), label, n) for n, label in names))


GOLD = marked(TEXT, ("Ada King", "PER"), ("Bob", "PER"), ("Oslo", "LOC"), ("Acme", "ORG"))
FOUND = marked(TEXT, ("King", "PER"), ("met", "PER"), ("Bob", "PER"), ("Oslo", "ORG"))


@pytest.mark.parametrize("prefixes", ["BI", "I", "BIES"])
def test_scores_agree_with_seqeval_even_on_ill_formed_tags(tmp_path, prefixes):
    draw = random.Random(0)
    tags = ["O", "O", *(f"{prefix}-{label}" for prefix in prefixes for label in ("PER", "work-of-art"))]
    gold = [draw.choices(tags, k=draw.randint(1, 12)) for _ in range(300)]
    found = [[draw.choice(tags) if draw.random() < 0.2 else tag for tag in row] for row in gold]
    paths = [
        saved(tmp_path, name, "\n".join("".join(f"word {tag}\n" for tag in row) for row in rows))
        for name, rows in (("gold.conll", gold), ("found.conll", found))
    ]
    ours = nerle.evaluate(paths[0], predicted=paths[1])
    theirs = classification_report(gold, found, output_dict=True)
    for name, row in (*ours.labels.items(), ("micro avg", ours)):
        assert [row.precision, row.recall, row.f1, row.support] == pytest.approx(list(theirs[name].values()))


def test_errors_by_kind_and_recall_on_unseen_names():
    result = nerle.evaluate([GOLD], predicted=[FOUND], train=[marked("Bob, Oslo", ("Bob", "PER"))]).as_dict()
    assert result["errors"] == {"missed": 1, "spurious": 1, "wrong_label": 1, "wrong_boundary": 1}
    assert (result["seen"], result["unseen"]) == ({"recall": 1, "support": 1}, {"recall": 0, "support": 3})


ENTITIES = st.sets(
    st.builds(
        lambda at, size, label: Entity(at, at + size, label, ""),
        st.integers(0, 9),
        st.integers(1, 3),
        st.sampled_from("AB"),
    )
)


@given(gold=ENTITIES, found=ENTITIES)
def test_each_wrong_entity_is_in_exactly_one_mistake(gold, found):
    mistakes = find_mistakes(list(gold), list(found))
    for side, expected in (([m.gold for m in mistakes], gold - found), ([m.predicted for m in mistakes], found - gold)):
        assert sorted(map(repr, filter(None, side))) == sorted(map(repr, expected))
    for kind, wanted, given_ in mistakes:
        if kind is Kind.WRONG_BOUNDARY:
            assert wanted.start < given_.end
            assert given_.start < wanted.end


def test_the_interval_is_that_of_resampling_the_texts():
    gold = invented_documents(300)
    found = [Document(document.text, document.entities[index % 3 == 0 :]) for index, document in enumerate(gold)]
    sizes = np.array([[len(document.entities) for document in side] for side in (gold, found)])
    wanted, correct = sizes[:, np.random.default_rng(5).integers(300, size=(4000, 300))].sum(axis=2)
    expected = np.percentile(2 * correct / (wanted + correct), [2.5, 97.5])
    assert nerle.evaluate(gold, predicted=found).interval == pytest.approx(expected, abs=0.003)
    assert nerle.evaluate([GOLD], predicted=[FOUND]).interval is None


def test_predictions_for_other_texts_are_refused(tmp_path):
    gold = write_jsonl(tmp_path / "gold.jsonl", [GOLD, Document("One"), Document("Two")])
    with pytest.raises(NerleError, match=r"b\.jsonl:2: the text 'Two' is not 'One', the one at .*gold\.jsonl:2"):
        nerle.evaluate(gold, predicted=write_jsonl(tmp_path / "b.jsonl", [GOLD, Document("Two")]))
    with pytest.raises(NerleError, match=r"3 gold texts and 1 predicted ones, and .*gold\.jsonl:2 has no partner"):
        nerle.evaluate(gold, predicted=[GOLD])


def test_predictions_in_a_column_file_line_up_despite_their_spacing(tmp_path):
    gold = write_jsonl(tmp_path / "gold.jsonl", [Document(" "), GOLD, marked("Hi,  Bob.", ("Bob", "PER"))])
    nerle.convert(gold, tmp_path / "same.conll")
    result = nerle.evaluate(gold, predicted=tmp_path / "same.conll")
    assert (result.f1, result.support) == (1, 5)


def test_the_command_prints_json_and_writes_a_page_of_errors(tmp_path):
    gold, found = write_jsonl(tmp_path / "gold.jsonl", [GOLD]), write_jsonl(tmp_path / "found.jsonl", [FOUND])
    result = run("evaluate", gold, "--predicted", found, "--json", "--report", tmp_path / "a.html")
    scores = json.loads(result.stdout)
    assert (scores["f1"], scores["labels"]["PER"]["support"]) == (0.25, 2)
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "Wrong boundary: 1" in page
    assert ">Ada King</mark>" in page
    assert "<b>" not in page
    with pytest.raises(NerleError, match="also an input"):
        nerle.evaluate(gold, predicted=found, report=found, overwrite=True)
