"""Recipes, and experiments over them."""

import json
from pathlib import Path

import pytest

import nerle
from nerle import NerleError
from nerle.experiments.plan import read_plan
from nerle.experiments.results import RunResult, paired_bootstrap
from nerle.experiments.tables import as_latex, as_markdown
from nerle.recipes import UNITS, choose_recipe, flatten, parse_overrides, recipe_names
from nerle.recipes.settings import Recipe
from nerle.runtime.folder import open_folder
from nerle.scoring.metrics import Counts
from tests.samples import TINY, invented_documents, run, write_jsonl

ROOT = Path(__file__).parent.parent
SIZES = {key: value for key, value in TINY.items() if key.endswith("width") and "bigram" not in key}
QUICK = SIZES | {"pretraining.epochs": 1, "vectors.epochs": 2, "training.epochs": 6, "training.learning_rate": 0.02}


@pytest.mark.parametrize("name", recipe_names())
def test_a_printed_recipe_reads_back_the_same(name, tmp_path):
    (tmp_path / "copy.toml").write_text(choose_recipe(name).as_toml(), "utf-8")
    for unit in UNITS:
        assert choose_recipe(tmp_path / "copy.toml").resolve(unit) == choose_recipe(name).resolve(unit)


def test_the_command_lists_and_prints():
    assert [line.split()[0] for line in run("recipes").stdout.splitlines()] == recipe_names()
    assert 'operator = "gate"' in run("recipes", "lm-att").stdout


def test_every_setting_is_documented():
    manual = (ROOT / "docs/recipes.md").read_text("utf-8")
    assert [key for key in flatten(Recipe().model_dump()) if f"`{key.rpartition('.')[2]}`" not in manual] == []


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("tagger.widht=3", r"Did you mean tagger\.width\?"),
        ("operator=gate", r"Did you mean fusion\.operator\?"),
        ("tagger.width=wide", r"tagger\.width is 'wide'"),
        ("fusion.site=replace", r"fusion\.site = \"replace\" leaves fusion\.operator"),
        ("training.decay_rate=0", "needs a decay_rate above 0"),
        ("tagger.width", "has no value"),
    ],
)
def test_a_bad_setting_is_refused_by_name(assignment, message):
    with pytest.raises(NerleError, match=message):
        choose_recipe("lm-att", parse_overrides([assignment]))


@pytest.mark.parametrize(
    ("name", "english"), [("blstm-crf", False), ("taglm", True), ("lm-att", False), ("elmo", True)]
)
def test_a_papers_recipe_learns_on_either_script_from_what_it_is_given(name, english, raw_file, tmp_path, capsys):
    documents = [document for document in invented_documents(400) if document.text.isascii() == english]
    raw = () if name == "blstm-crf" else raw_file
    nerle.train(documents, tmp_path / "model", raw=raw, recipe=name, settings=QUICK)
    assert open_folder(tmp_path / "model", "model").manifest.results["dev"]["f1"] > 0.6
    assert "bundled" not in capsys.readouterr().err


@pytest.mark.parametrize("file", sorted(ROOT.glob("benchmarks/papers/*.toml")), ids=lambda file: file.name)
def test_the_papers_experiments_name_distinct_valid_variants(file):
    plan = read_plan(file)
    assert len({plan.choice(name, file.parent).resolve("by_word") for name in plan.variants}) == len(plan.variants)


def test_an_experiment_splits_shares_resumes_and_reports(raw_file, tmp_path):
    write_jsonl(tmp_path / "all.jsonl", {d.text: d for d in invented_documents(300)}.values())
    settings = "\n".join(f"{key} = {json.dumps(value)}" for key, value in QUICK.items())
    plan = tmp_path / "trial.toml"
    plan.write_text(
        f'data = "all.jsonl"\nraw = {json.dumps(str(raw_file))}\nrecipe = "lm-att"\nseeds = [1, 2]\n[set]\n{settings}\n'
        '[variants]\nplain.set = { fusion.directions = "none" }\n"gate & $co_" = {}\n'
    )
    results, output = nerle.experiment(plan, jobs=2), tmp_path / "trial"
    assert [[result.seed for result in each] for each in results.values()] == [[1, 2], [1, 2]]
    assert len(results["plain"][0].correct) == pytest.approx(
        len((tmp_path / "all.jsonl").read_bytes().splitlines()) / 10, abs=1
    )
    assert len(list((output / "pretrained").iterdir())) == 1
    assert "±" in (output / "results.md").read_text("utf-8") and (output / "curves.png").exists()

    kept = {file: file.stat().st_mtime_ns for file in (output / "runs").glob("*.json")}
    assert nerle.experiment(plan) == results
    assert kept == {file: file.stat().st_mtime_ns for file in kept}
    plan.write_text(plan.read_text().replace("training.epochs = 6", "training.epochs = 7"))
    with pytest.raises(NerleError, match="from other data or settings"):
        nerle.experiment(plan)
    plan.write_text("seed = [1]\n" + plan.read_text())
    with pytest.raises(NerleError, match="Did you mean seeds"):
        nerle.experiment(plan)


def result(correct):
    counts = {"X": Counts(sum(correct), len(correct), len(correct))}
    total = [2] * len(correct)
    return RunResult(variant="", seed=0, identity="", dev_f1=0, labels=counts, curve=[], correct=correct, total=total)


def test_the_bootstrap_tells_a_gain_from_noise():
    half, better = result([1, 0] * 100), result([1, 0] * 80 + [1] * 40)
    gain = paired_bootstrap([better], [half])
    assert gain.mean == pytest.approx(0.1) and 0.05 < gain.low < 0.1 < gain.high < 0.15 and gain.p < 0.01
    assert paired_bootstrap([result([0, 1] * 100)], [half]).p > 0.5
    assert paired_bootstrap([better, half], [half, half]).p > 0.05  # one lucky seed proves nothing


def test_names_stay_text_in_tables():
    assert as_markdown([["a"], ["x|<b>"]]).splitlines()[2] == r"| x\|\<b\> |"
    assert r"\textbackslash{}input\{x\} \& 5\% \\" in as_latex([["a"], [r"\input{x} & 5%"]])
