"""The papers' equations worked by hand, and every option through training, export and tagging."""

import math

import numpy as np
import pytest
import torch

import nerle
from nerle.network.dropout import Dropout, seed_this_thread
from nerle.network.fusion import Gate, LayerMix
from nerle.network.recurrent import BiLstm
from nerle.runtime.tagging import TaggingJob
from nerle.training.device import Device
from nerle.training.pretrained import Pretrained
from nerle.training.scorer import run_network
from nerle.training.stored import StoredTagger
from tests.samples import TINY, invented_documents

CPU = Device(torch.device("cpu"), bfloat16=False)


def test_gate_is_equations_7_and_8():
    gate = Gate(2)
    assert [weight.abs().max() <= 0.1 for weight in gate.parameters()] == [True] * 3
    matrices = {"w1": [[2.0, 0], [0, -1]], "w2": [[1.0, 0], [0, 0]], "w3": [[0.0, 1], [1, 0]]}
    gate.load_state_dict({f"{name}.weight": torch.tensor(matrix) for name, matrix in matrices.items()})
    # W2 H + W3 M = (1 - 0.5, 0 + 3)
    z = [1 / (1 + math.exp(-2 * math.tanh(0.5))), 1 / (1 + math.exp(math.tanh(3)))]
    expected = [z[0] * 1 + (1 - z[0]) * 3, z[1] * 2 + (1 - z[1]) * -0.5]
    assert gate(torch.tensor([1.0, 2]), torch.tensor([3.0, -0.5])).tolist() == pytest.approx(expected)


def test_mix_is_equation_20():
    mix = LayerMix(3)
    mix.load_state_dict({"s": torch.tensor([1.0, 2, 5]).log(), "gamma": torch.tensor([4.0])})
    assert mix(torch.tensor([[8.0, 0], [4, 1], [0, -8]])).tolist() == pytest.approx([4 * 16 / 8, 4 * -38 / 8])


def test_bilstm_ignores_padding_in_its_outputs_and_gradients():
    torch.manual_seed(0)
    lstm, inputs = BiLstm(inputs=3, width=4), torch.randn(6, 2, 3, requires_grad=True)
    padded = lstm(inputs, torch.tensor([6, 4]))[:4, 1]
    forward, backward = (direction.cell for direction in lstm.directions)
    alone = torch.cat([forward(inputs[:4, 1])[0], backward(inputs[:4, 1].flip(0))[0].flip(0)], -1)
    torch.testing.assert_close(padded, alone)
    torch.testing.assert_close(*(torch.autograd.grad(output.square().sum(), inputs) for output in (padded, alone)))


def test_dropout_drops_its_share_and_keeps_the_mean():
    seed_this_thread(0, CPU.where)
    dropped = Dropout(0.25)(torch.ones(200_000))
    assert (dropped == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


def test_the_language_model_sees_only_its_own_side_and_tells_unseen_words_apart(model_folder):
    pretrained = Pretrained.open(model_folder)
    model = pretrained.language_model(pretrained.recipe).eval()

    def states(text, direction):
        job = TaggingJob([text], pretrained.vocabulary, 100)
        return model(CPU.batch(job.inputs(job.batches[0])), direction)[-1][:, 0]

    for direction, unchanged in (
        ("forward", [True, True, False, False, False]),
        ("backward", [False] * 3 + [True] * 2),
    ):
        pairs = zip(states("王明昨天去", direction), states("王明今天去", direction), strict=True)
        assert [torch.allclose(*pair) for pair in pairs] == unchanged
    assert not torch.allclose(states("Kalozzz", "forward"), states("Zzzmiru", "forward"))


@pytest.mark.parametrize(
    "options",
    [
        {"fusion.directions": "none", "tagger.embedding": "frozen", "tagger.narrow_layer": True},
        {"fusion.directions": "forward", "fusion.site": "hidden", "fusion.operator": "gate", "tagger.scheme": "BIO"},
        {
            "fusion.directions": "backward",
            "fusion.site": "replace",
            "tagger.character_width": 0,
            "fusion.layers": "top",
        },
        {"fusion.site": "both", "fusion.operator": "gate", "fusion.layers": "mix", "tagger.second_bilstm": True},
        {"fusion.site": "hidden", "fusion.projection": 0, "fusion.layer_norm": False, "tagger.embedding": "none"},
        {"tagger.embedding": "random", "training.optimiser": "muon", "training.precision": "float32"},
    ],
    ids=lambda options: " ".join(map(str, options.values())),
)
def test_each_option_trains_exports_and_tags_as_pytorch_does(model_folder, tmp_path, options):
    documents = invented_documents(150)
    ner = nerle.train(documents, tmp_path / "model", pretrained=model_folder, settings=TINY | options)
    assert nerle.evaluate(documents, ner).f1 > 0.5

    stored = StoredTagger.open(tmp_path / "model")
    network = stored.network(stored.recipe, stored.vocabulary, stored.tag_set, stored.lexicon).eval()
    for texts in ([document.text for document in documents[:9]], ["x"]):
        ((job, exported),) = ner.scored(texts)
        np.testing.assert_allclose(
            job.stitch(run_network(network, job, CPU, map), exported.shape[1]), exported, atol=2e-4
        )
