"""The CRF's dynamic programs against enumeration of every path."""

from itertools import pairwise, product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nerle.document.tags import TagSet, spans_from_tags, tags_from_spans
from nerle.runtime import crf as crf_module
from nerle.runtime.crf import Crf
from nerle.text.sentences import Runs
from nerle.training.crf_loss import crf_loss, soft_crf_loss

TAG_SETS = [TagSet(["A"], "BIOES"), TagSet(["A", "B"], "BIO"), TagSet(["A", "B"], "BIOES")]


@st.composite
def lattices(draw):
    tag_set = draw(st.sampled_from(TAG_SETS))
    tags = len(tag_set.tags)
    length = draw(st.integers(1, 3 if tags > 5 else 5))
    generator, spread = np.random.default_rng(draw(st.integers(0, 10_000))), draw(st.sampled_from([0.5, 3, 10]))
    emissions = (spread * generator.normal(size=(length, tags))).astype(np.float32)
    return tag_set, emissions, generator.normal(size=(tags + 1, tags + 1)).astype(np.float32)


def legal_paths(tag_set, length):
    """A path is legal if it is how the scheme writes the spans that it reads as."""
    for path in product(range(len(tag_set.tags)), repeat=length):
        tags = [tag_set.tags[number] for number in path]
        if tags_from_spans(spans_from_tags(tags), length, tag_set.scheme) == tags:
            yield path


def path_scores(paths, emissions, transitions):
    emissions, transitions = torch.as_tensor(emissions).double(), torch.as_tensor(transitions).double()
    return torch.stack(
        [
            emissions[range(len(path)), path].sum() + sum(transitions[step] for step in pairwise((-1, *path, -1)))
            for path in paths
        ]
    )


def whole(emissions):
    return Runs(np.array([0]), np.array([len(emissions)]))


@given(lattices())
def test_partition_and_marginals(lattice):
    tag_set, emissions, transitions = lattice
    leaves = [torch.tensor(array, requires_grad=True) for array in (emissions, transitions)]
    log_partition = path_scores(legal_paths(tag_set, len(emissions)), *leaves).logsumexp(0)
    marginals, steps = torch.autograd.grad(log_partition, leaves)

    found = Crf(tag_set).expectations(emissions, whole(emissions), transitions)

    assert found.log_partition == pytest.approx(log_partition.item(), abs=1e-5)
    np.testing.assert_allclose(found.marginals, marginals, atol=1e-5)
    np.testing.assert_allclose(found.steps, steps, atol=1e-5)


@pytest.mark.parametrize("compiled", [False, True])
@given(lattices())
def test_decoding_gives_the_best_legal_path_and_each_span_its_marginal(compiled, lattice):
    tag_set, emissions, transitions = lattice
    paths = list(legal_paths(tag_set, len(emissions)))
    chances = path_scores(paths, emissions, transitions).softmax(0).numpy()
    spans_of = [spans_from_tags(tag_set.tags[number] for number in path) for path in paths]

    with pytest.MonkeyPatch.context() as patch:
        kernel = crf_module._decode
        patch.setattr(kernel, "for_steps", lambda _: kernel.compiled if compiled else kernel)
        found = Crf(tag_set).decode(emissions, whole(emissions), transitions)

    spans = list(zip(found.firsts, found.lasts + 1, found.labels, strict=True))
    assert spans == spans_of[chances.argmax()]
    expected = [sum(chance for chance, held in zip(chances, spans_of, strict=True) if span in held) for span in spans]
    np.testing.assert_allclose(found.scores, expected, atol=1e-5)


@given(lattices(), st.randoms(use_true_random=False))
def test_loss_and_gradient_with_some_tags_unknown(lattice, draw):
    tag_set, emissions, transitions = lattice
    length, paths = len(emissions), list(legal_paths(tag_set, len(emissions)))
    allowed = np.eye(len(tag_set.tags), dtype=bool)[list(draw.choice(paths))]
    allowed[[draw.random() < 0.3 for _ in range(length)]] = True
    leaves = [torch.tensor(array, requires_grad=True) for array in (emissions, transitions)]
    scores = path_scores(paths, *leaves)
    expected = scores.logsumexp(0) - scores[[bool(allowed[range(length), path].all()) for path in paths]].logsumexp(0)

    padded = torch.cat([leaves[0], torch.full((2, len(tag_set.tags)), 50.0)])[:, None]
    loss = crf_loss(Crf(tag_set), padded, leaves[1], np.array([length]), np.pad(allowed, ((0, 2), (0, 0)))[None])

    assert loss.item() == pytest.approx(expected.item(), abs=1e-4)
    torch.testing.assert_close(
        torch.autograd.grad(loss, leaves), torch.autograd.grad(expected, leaves), atol=1e-5, rtol=0
    )


@given(lattices())
def test_soft_loss_is_the_cross_entropy_between_two_crfs(lattice):
    tag_set, teacher, transitions = lattice
    crf, paths = Crf(tag_set), list(legal_paths(tag_set, len(teacher)))
    student, zeros = torch.tensor(teacher[::-1].copy(), requires_grad=True), torch.zeros(transitions.shape)
    wanted = path_scores(paths, teacher, transitions).softmax(0)
    expected = -(wanted * path_scores(paths, student, zeros).log_softmax(0)).sum()

    marginals = crf.expectations(teacher, whole(teacher), transitions).marginals
    loss = soft_crf_loss(crf, student[:, None], zeros, np.array([len(teacher)]), marginals[None])

    assert loss.item() == pytest.approx(expected.item(), abs=1e-3)
    torch.testing.assert_close(
        torch.autograd.grad(loss, student), torch.autograd.grad(expected, student), atol=1e-5, rtol=0
    )


def test_huge_scores_for_illegal_tags_still_decode_to_a_legal_span():
    tag_set = TagSet(["A"], "BIOES")
    emissions = np.zeros((300, 5), np.float32)
    emissions[:, tag_set.ids["I-A"]] = 1e4
    emissions[0, tag_set.ids["B-A"]] = emissions[-1, tag_set.ids["E-A"]] = 1
    found = Crf(tag_set).decode(emissions, whole(emissions), np.zeros((6, 6), np.float32))
    assert (found.firsts.tolist(), found.lasts.tolist(), found.labels) == ([0], [299], ["A"])
    assert 0 < found.scores[0] <= 1


def test_a_sentence_too_long_to_hold_at_once_decodes_the_same(monkeypatch):
    generator = np.random.default_rng(0)
    emissions = generator.normal(size=(3_000, 5)).astype(np.float32)
    emissions[::17, 0] = emissions[1::17, 0] = 30
    crf, transitions = Crf(TagSet(["A"], "BIOES")), generator.normal(size=(6, 6)).astype(np.float32)
    transitions[-1], transitions[:, -1] = transitions[0], transitions[:, 0]
    at_once = crf.decode(emissions, whole(emissions), transitions)
    monkeypatch.setattr(crf_module, "_LONGEST_DECODED", 200)
    in_parts = crf.decode(emissions, whole(emissions), transitions)
    assert (in_parts.firsts.tolist(), in_parts.lasts.tolist()) == (at_once.firsts.tolist(), at_once.lasts.tolist())
    np.testing.assert_allclose(in_parts.scores, at_once.scores, atol=1e-6)
