"""The encoder: learning a transformer's states in pretraining, and what is then done with it."""

import json

import numpy as np
import pytest
import torch

import nerle
from nerle import NerleError
from nerle.network.fusion import FrozenStates
from nerle.runtime.tagging import TaggingJob
from nerle.text.vocabulary import Vocabulary
from nerle.training import clock, imitation, loop
from nerle.training.clock import start_clock
from nerle.training.device import Device
from nerle.training.pretrained import Pretrained
from nerle.training.rare_sentences import choose_sentences
from nerle.training.scorer import run_network
from nerle.training.stored import StoredTagger
from tests.samples import TINY, invented_documents, run, set_options, write_jsonl

transformers = pytest.importorskip("transformers")

CPU = Device(torch.device("cpu"), bfloat16=False)
SMALL = TINY | {
    "encoder.width": 32,
    "encoder.layers": 1,
    "encoder.embedding_width": 8,
    "encoder.outputs": 8,
    "imitation.epochs": 4,
    "imitation.learning_rate": 0.02,
    "imitation.batch_tokens": 600,
}
TEXTS = [document.text for document in invented_documents(40, seed=5)]


@pytest.fixture(scope="module")
def bert(tmp_path_factory, raw_file):
    """Random, but its states are as fixed a function of the text as a trained one's."""
    folder = tmp_path_factory.mktemp("bert")
    characters = sorted(set(raw_file.read_text("utf-8").lower()) - set(" \n"))
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters, *(f"##{each}" for each in characters)]
    (folder / "vocab.txt").write_text("\n".join(vocabulary), "utf-8")
    transformers.BertTokenizerFast.from_pretrained(folder, model_max_length=64).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 12, "num_hidden_layers": 3, "num_attention_heads": 1, "intermediate_size": 16}
    model = transformers.BertModel(transformers.BertConfig(**sizes, vocab_size=len(vocabulary)))
    torch.nn.init.zeros_(model.embeddings.position_embeddings.weight)
    model.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def taught(tmp_path_factory, model_folder, raw_file, bert):
    folder = tmp_path_factory.mktemp("taught") / "pretrained"
    done = run("pretrain", raw_file, "--from", model_folder, "--teacher", bert, "-o", folder, *set_options(SMALL))
    assert done.returncode == 0, done.stderr
    return Pretrained.open(folder)


def encoded(language_model_of, encoder_of):
    model, encoder = language_model_of.language_model(encoder_of.recipe), encoder_of.encoder(encoder_of.recipe)
    states = FrozenStates(model, layers="top", layer_norm=True, encoder=encoder)
    job = TaggingJob(TEXTS, encoder_of.vocabulary, 10_000)
    outputs = (states(CPU.batch(job.inputs(batch)))[0, ..., -8:].numpy() for batch in job.batches)
    return job.stitch(outputs, 8)


def test_the_encoder_learns_the_teachers_states_and_the_language_model_stays(taught, model_folder):
    before = Pretrained.open(model_folder)
    assert taught.results["encoder"]["error"] < 30
    assert taught.results["perplexity"] == before.results["perplexity"]
    for name, weight in before.weights.items():
        if name.startswith("language_model."):
            np.testing.assert_array_equal(taught.weights[name], weight)


def test_a_model_with_an_encoder_tags_as_pytorch_does_whatever_the_neighbours(taught, tmp_path):
    ner = nerle.train(invented_documents(200), tmp_path / "model", pretrained=taught.path, settings=TINY)
    assert nerle.evaluate(invented_documents(100, seed=9), ner).f1 > 0.8
    stored = StoredTagger.open(tmp_path / "model")
    network = stored.network(stored.recipe, stored.vocabulary, stored.tag_set, stored.lexicon).eval()
    np.testing.assert_array_equal(network.states.encoder.emit.weight, taught.weights["encoder.emit.weight"])
    ((_, exported),) = ner.scored(TEXTS)
    alone = TaggingJob(TEXTS, stored.vocabulary, 1)
    outputs = run_network(network, alone, CPU, map)
    np.testing.assert_allclose(alone.stitch(outputs, exported.shape[1]), exported, atol=2e-4)


def test_a_recipe_with_one_direction_goes_without_the_encoder(taught, tmp_path):
    settings = TINY | {"training.epochs": 1, "fusion.directions": "forward"}
    nerle.train(invented_documents(60), tmp_path / "model", pretrained=taught.path, settings=settings)
    assert not [name for name in StoredTagger.open(tmp_path / "model").weights if "encoder" in name]


def test_the_encoder_follows_a_language_model_that_is_adapted(taught, raw_file, tmp_path):
    settings = SMALL | {"pretraining.continued_rate": 1}
    adapted = Pretrained.open(nerle.pretrain(raw_file, tmp_path / "next", start_from=taught.path, settings=settings))
    wanted = encoded(taught, taught)
    followed, left_behind = (np.square(encoded(adapted, each) - wanted).mean() for each in (adapted, taught))
    assert followed < left_behind / 3
    np.testing.assert_array_equal(adapted.vectors["phrases"], taught.vectors["phrases"])


def test_an_experiment_can_compare_with_and_without_the_encoder(taught, raw_file, tmp_path):
    write_jsonl(tmp_path / "all.jsonl", {d.text: d for d in invented_documents(60)}.values())
    quick = SMALL | {"pretraining.epochs": 1, "imitation.epochs": 1, "training.epochs": 1}
    paths = f"raw = {json.dumps(str(raw_file))}\npretrained = {json.dumps(str(taught.path))}"
    settings = "\n".join(f"{key} = {json.dumps(value)}" for key, value in quick.items())
    variants = "with = {}\nwithout.set = { fusion.encoder = false }"
    (tmp_path / "trial.toml").write_text(
        f'data = "all.jsonl"\nseeds = [1]\n{paths}\n[set]\n{settings}\n[variants]\n{variants}\n'
    )
    nerle.experiment(tmp_path / "trial.toml", jobs=1)
    models = (StoredTagger.open(file.parent) for file in (tmp_path / "trial/models").rglob("network.onnx"))
    assert sorted(model.recipe.fusion.encoder for model in models) == [False, True]


def test_an_interrupted_run_does_not_read_the_teacher_again(raw_file, bert, tmp_path, monkeypatch):
    from nerle.training.transformer import TransformerStates

    monkeypatch.setattr(imitation, "_FIRST_GROUP", 3_000)
    read, calls = TransformerStates.__call__, []

    def interrupted_once(self, job):
        calls.append(tuple(job.texts))
        if len(calls) == 4:
            raise KeyboardInterrupt
        return read(self, job)

    monkeypatch.setattr(TransformerStates, "__call__", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        nerle.pretrain(raw_file, tmp_path / "new", teacher=bert, settings=SMALL)
    first, second, third = calls[1:]
    calls.clear()
    monkeypatch.setattr(imitation, "batches_in_step", lambda: 4)  # as if there were now more processes
    whole = Pretrained.open(nerle.pretrain(raw_file, tmp_path / "new", teacher=bert, settings=SMALL))
    assert calls[:2] == [first, third] and second not in calls  # the first also gives the principal components
    assert whole.has_language_model and whole.results["encoder"]["error"] < 30


def test_reading_the_teacher_leaves_time_to_learn(taught, raw_file, bert, tmp_path, monkeypatch):
    """On a clock that the teacher moves by a second for 150 characters, and a step by a second."""
    from nerle.training.transformer import TransformerStates

    now, read, train_step = [0.0], TransformerStates.__call__, loop._Loop._train

    def timed_read(self, job):
        now[0] += sum(map(len, job.texts)) / 150
        return read(self, job)

    def timed_step(self, step):
        steps.append(now[0])
        now[0] += 1
        train_step(self, step)

    steps = []
    monkeypatch.setattr(clock, "now", lambda: now[0])
    monkeypatch.setattr(imitation, "_FIRST_GROUP", 1_500)
    monkeypatch.setattr(TransformerStates, "__call__", timed_read)
    monkeypatch.setattr(loop._Loop, "_train", timed_step)
    settings = SMALL | {"imitation.epochs": 0}
    nerle.pretrain(raw_file, tmp_path / "next", start_from=taught.path, teacher=bert, settings=settings, minutes=2)
    assert 20 < steps[0] <= 0.35 * 120 and 108 <= now[0] <= 120


def test_a_token_has_the_mean_of_its_subwords_states(bert):
    from nerle.training.transformer import TransformerStates

    teacher = TransformerStates(str(bert), CPU, layer=0)
    inputs = transformers.AutoTokenizer.from_pretrained(bert)("王 met", return_tensors="pt")
    subwords = transformers.AutoModel.from_pretrained(bert)(**inputs, output_hidden_states=True).hidden_states[2][0]
    job = TaggingJob(["王 met"], Vocabulary(fold_case=False), 1)
    expected = torch.stack([subwords[1], subwords[2:5].mean(0)]).detach()
    np.testing.assert_allclose(teacher(job)[1:3], expected, atol=1e-5)


def test_a_second_stage_with_a_teacher_starts_where_the_first_ended(taught, bert, tmp_path):
    other = tmp_path / "other.txt"
    other.write_text("".join(f"{document.text}\n" for document in invented_documents(300, seed=11)), "utf-8")
    settings = SMALL | {"imitation.epochs": 1, "imitation.learning_rate": 1e-6}
    second = nerle.pretrain(other, tmp_path / "second", start_from=taught.path, teacher=bert, settings=settings)
    assert Pretrained.open(second).results["encoder"]["error"] < taught.results["encoder"]["error"] + 10


@pytest.mark.parametrize("share", [0.025, 0.25])
def test_sentences_with_rare_words_are_preferred(share):
    vocabulary = Vocabulary(fold_case=True, keys=["the", "end", *map(str, range(500)), "rare"])
    texts = ["", "the end the end", "", "the end the end", " ", "the rare rare end"] * 1_000
    wanted = int(share * 12_000)
    chosen = choose_sentences(texts, vocabulary, tokens=12_000, wanted=wanted, clock=start_clock(None), seed=0)
    assert 4 * len(chosen) == wanted
    assert chosen.count("the rare rare end") > 0.9 * len(chosen)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"encoder.teacher_layer": 4}, "has 3 layers"), ({"language_model.layers": 0}, "needs a language model")],
)
def test_a_teacher_that_cannot_be_used_is_refused_before_any_work(raw_file, bert, tmp_path, settings, message):
    with pytest.raises(NerleError, match=message):
        nerle.pretrain(raw_file, tmp_path / "new", teacher=bert, settings=settings)
    assert not (tmp_path / "new").exists()
