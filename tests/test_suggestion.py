import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nerle
from nerle import Document, NerleError
from nerle.suggestion.doubts import DoubtTally
from nerle.suggestion.shortlist import Candidate, Shortlist
from nerle.suggestion.similarity import Fingerprint, SimilarityIndex
from nerle.text.sentences import sentences_of
from tests.samples import invented_documents, run, write_jsonl

FAMILIAR = "王明昨天去了北海市。"
STRANGE = "见河陈冷山敏人省说刘西强到。"


def suggested(ner, texts, count, exclude=()):
    return [one.text for one in nerle.suggest(map(Document, texts), ner, count, exclude=map(Document, exclude))]


def fingerprint(words):
    return Fingerprint.of(np.array(words))


def candidate(worth, words):
    return Candidate(worth, str(words), fingerprint(words), np.array(words), np.full(len(words), 0.5))


def test_the_doubtful_sentence_is_cut_out_of_its_text_and_pre_labelled(ner):
    texts = [document.text for document in invented_documents(1000, seed=3)]
    texts.insert(900, f"😀\n{FAMILIAR} {STRANGE}\n{FAMILIAR}")
    chosen = nerle.suggest(map(Document, texts), ner, 5)
    assert len(chosen) == 5
    assert STRANGE in [one.text for one in chosen]
    assert any(one.entities for one in chosen)
    assert all(one.text[e.start : e.end] == e.text for one in chosen for e in one.entities)


def test_length_alone_does_not_win(ner):
    long = "，".join([STRANGE[:-1][::-1], *[STRANGE[:-1], *["今天没有人来"] * 12] * 2])
    job, emissions = next(ner.scored([STRANGE, long]))
    entropies = ner.crf.entropies(emissions, sentences_of(job.tokens.stream), ner.transitions)
    assert entropies[1] > entropies[0]
    assert suggested(ner, [long, STRANGE], 1) == [STRANGE]


def test_near_duplicates_and_scraps_are_left_out(ner):
    variants = [STRANGE, f"“{STRANGE}”", STRANGE.replace("冷", "很"), f"{STRANGE[:-1]}了！"]
    chosen = suggested(ner, [*variants * 50, FAMILIAR, "", "-----", "1 2 3 人 4"], 10)
    assert chosen[0] in variants
    assert chosen[1:] == [FAMILIAR]


def test_what_is_labelled_is_excluded_however_it_was_cut_or_typed(ner):
    raw = [STRANGE, "We met Kalomi, near Terute 12 today.", FAMILIAR]
    labelled = [f"今天没有人来。{STRANGE.replace('冷', '很')}", "we met Kalomi near Terute ３４ today ."]
    assert suggested(ner, raw, 3, labelled) == [FAMILIAR]


@given(st.lists(st.tuples(st.integers(0, 11), st.floats(0, 1)), max_size=60), st.integers(1, 8))
def test_a_shortlist_keeps_the_best_of_each_kind(offers, size):
    shortlist, best = Shortlist(size), {}
    for kind, worth in offers:
        shortlist.offer(candidate(worth, [kind + 1] * 3))
        best[kind] = max(worth, best.get(kind, 0))
    kept = shortlist.best_first()
    assert len({one.text for one in kept}) == len(kept)
    assert [one.worth for one in kept] == sorted(best.values(), reverse=True)[:size]


def test_a_doubt_that_recurs_comes_first_but_is_asked_about_once():
    tally, common, again, rare = DoubtTally(), candidate(0.9, [1]), candidate(0.8, [1]), candidate(1.0, [2])
    tally.add(np.array([1] * 20 + [2]), np.full(21, 0.5))
    assert tally.most_telling([rare, common, again], 2) == [common, rare]


def test_a_changed_word_is_seen_through_and_a_template_is_not_quadratic():
    draw, index = random.Random(0), SimilarityIndex()
    sentences = [[draw.getrandbits(32) for _ in range(16)] for _ in range(300)]
    for words in sentences[:200]:
        index.add(fingerprint(words))
    changed = [any(index.like(fingerprint([*words[:8], 1, *words[9:]]))) for words in sentences]
    assert changed == [True] * 200 + [False] * 100
    for number in range(2, 2000):
        index.add(fingerprint([*sentences[-1], number]))
    assert 0 < len(list(index.like(fingerprint(sentences[-1])))) < 700


def test_a_count_below_one_is_refused(ner):
    with pytest.raises(NerleError, match="1 or more"):
        nerle.suggest([], ner, 0)


def test_the_command_writes_for_each_tool_and_takes_its_own_output_as_done(ner, model_folder, tmp_path):
    raw, first, second = tmp_path / "raw.txt", tmp_path / "first.json", tmp_path / "second.jsonl"
    raw.write_text(f"{FAMILIAR}{STRANGE}\n今天没有人来。\n", "utf-8")
    labelled = write_jsonl(tmp_path / "labelled.jsonl", [Document("今天没有人来。")])
    common = ("suggest", raw, "-m", model_folder, "--exclude", labelled)

    assert run(*common, "-n", 1, "-o", first).returncode == 0
    (task,) = json.loads(first.read_text("utf-8"))
    assert (task["data"], task["predictions"][0]["model_version"]) == ({"text": STRANGE}, ner.version)
    assert "annotations" not in task

    assert "only 1 " in run(*common, "--exclude", first, "-o", second).stderr
    assert json.loads(second.read_text("utf-8")) == {"text": FAMILIAR, "label": [[0, 2, "PER"], [6, 9, "LOC"]]}

    assert "also an input" in run(*common, "-o", labelled, "--overwrite").stderr
    raw.write_text("\ue2c1\ue27f\ue317\n", "utf-8")
    refusal = run(*common, "-o", tmp_path / "third.json").stderr
    assert "Menksoft" in refusal
    assert "no sentence" in refusal
