from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nerle.document.tags import TagSet
from nerle.runtime.crf import Crf
from nerle.text.sentences import Runs


def enumerated_entropy(emissions, transitions):
    edge = len(transitions) - 1
    paths = np.array(list(product(range(edge), repeat=len(emissions))))
    framed = np.pad(paths, ((0, 0), (1, 1)), constant_values=edge)
    scores = emissions[np.arange(len(emissions)), paths].sum(1) + transitions[framed[:, :-1], framed[:, 1:]].sum(1)
    logs = scores[np.isfinite(scores)] - np.logaddexp.reduce(scores)
    return -(np.exp(logs) * logs).sum()


@given(st.sampled_from(["BIO", "BIOES"]), st.lists(st.integers(1, 4), min_size=1, max_size=3), st.integers(0, 999))
def test_entropy_is_that_of_all_legal_tag_sequences(scheme, lengths, seed):
    tag_set, draw = TagSet(["A", "B"], scheme), np.random.default_rng(seed)
    tags, starts = len(tag_set.tags), np.cumsum([0, *lengths[:-1]])
    emissions = draw.normal(0, 3, (sum(lengths), tags)).astype(np.float32)
    transitions = draw.normal(0, 1, (tags + 1, tags + 1)).astype(np.float32)
    legal = np.where(tag_set.legal_transitions(), transitions, -np.inf)
    expected = [enumerated_entropy(part.astype(float), legal) for part in np.split(emissions, starts[1:])]
    entropies = Crf(tag_set).entropies(emissions, Runs(starts, np.array(lengths)), transitions)
    assert entropies == pytest.approx(expected, abs=1e-4)
