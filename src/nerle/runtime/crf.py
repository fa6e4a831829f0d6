"""The linear-chain CRF: one forward-backward pass serves the training gradient and entity scores.

`emissions` is [token, tag]. `transitions` is [tag + 1, tag + 1], from row to column: its last row
starts a sentence, its last column ends one, and -inf forbids a step.
"""

import math
import sys
from dataclasses import dataclass

import numpy as np

from nerle.arrays import Floats, Ints
from nerle.document.tags import TagSet, parse_tag
from nerle.kernel import Kernel
from nerle.text.sentences import Runs

# Probabilities are multiplied, not added as logs, which saves an exp for each transition.
# These two floors keep the products within float64.
_LOWEST_EMISSION = -80.0
_LOWEST_ALPHA = 1e-250
_LONGEST_DECODED = 50_000


@Kernel
def _forward_backward(emissions: Floats, weights: Floats, factors: Floats, alpha: Floats, beta: Floats) -> float:
    """Returns log Z and fills the last three arguments. `weights` is exp(transitions).

    They are scaled so that P(y_s..y_e) = alpha[s, y_s] * prod(weights * factors) * beta[e, y_e].
    """
    length, tags = emissions.shape
    log_partition = 0.0
    for t in range(length):
        top = -math.inf
        for j in range(tags):
            top = max(top, float(emissions[t, j]))
            alpha[t, j] = weights[tags, j] if t == 0 else 0.0
        for i in range(tags if t else 0):
            reached = alpha[t - 1, i]
            if reached > 0.0:
                for j in range(tags):
                    alpha[t, j] += reached * weights[i, j]
        total = 0.0
        for j in range(tags):
            score = float(emissions[t, j]) - top
            factors[t, j] = math.exp(max(score, _LOWEST_EMISSION)) if score > -math.inf else 0.0
            total += alpha[t, j] * factors[t, j]
        scale = 1.0 / total
        for j in range(tags):
            factors[t, j] *= scale
            alpha[t, j] *= factors[t, j]
        log_partition += top + math.log(total)

    closing = 0.0
    for i in range(tags):
        closing += alpha[length - 1, i] * weights[i, tags]
    for i in range(tags):
        beta[length - 1, i] = weights[i, tags] / closing
    for t in range(length - 2, -1, -1):
        for i in range(tags):
            onward = 0.0
            if alpha[t, i] > _LOWEST_ALPHA:
                for j in range(tags):
                    onward += weights[i, j] * factors[t + 1, j] * beta[t + 1, j]
            beta[t, i] = onward
    return log_partition + math.log(closing)


@Kernel
def _viterbi(emissions: Floats, transitions: Floats, best: Floats, path: Ints) -> None:
    """Fills `path` with the likeliest tags. `best` is working space."""
    length, tags = emissions.shape
    for t in range(length):
        for j in range(tags):
            best[t, j] = transitions[tags, j] if t == 0 else -math.inf
        for i in range(tags if t else 0):
            reached = best[t - 1, i]
            for j in range(tags):
                best[t, j] = max(best[t, j], reached + transitions[i, j])
        for j in range(tags):
            best[t, j] += emissions[t, j]
    # Finding each predecessor again is cheaper than recording all of them on the way.
    following = tags
    for t in range(length - 1, -1, -1):
        chosen = 0
        for i in range(1, tags):
            if best[t, i] + transitions[i, following] > best[t, chosen] + transitions[chosen, following]:
                chosen = i
        path[t] = following = chosen


@Kernel
def _expect(
    emissions: Floats, starts: Ints, lengths: Ints, weights: Floats, space: Floats, marginals: Floats, steps: Floats
) -> float:
    tags = emissions.shape[1]
    factors, alpha, beta = space[0], space[1], space[2]
    log_partition = 0.0
    for sentence in range(len(starts)):
        start, length = starts[sentence], lengths[sentence]
        log_partition += _forward_backward(emissions[start : start + length], weights, factors, alpha, beta)
        for t in range(length):
            for i in range(tags):
                reached = alpha[t, i]
                marginals[start + t, i] = reached * beta[t, i]
                if t + 1 < length and reached > _LOWEST_ALPHA:
                    for j in range(tags):
                        steps[i, j] += reached * weights[i, j] * factors[t + 1, j] * beta[t + 1, j]
        for i in range(tags):
            steps[tags, i] += alpha[0, i] * beta[0, i]
            steps[i, tags] += alpha[length - 1, i] * beta[length - 1, i]
    return log_partition


@Kernel
def _entropies(
    emissions: Floats, starts: Ints, lengths: Ints, transitions: Floats, weights: Floats, space: Floats, out: Floats
) -> None:
    """H(tags | sentence) = log Z - E[score of the tags]."""
    marginals, steps = np.empty_like(space[0]), np.empty_like(weights)
    for sentence in range(len(starts)):
        start, length = starts[sentence], lengths[sentence]
        scores = emissions[start : start + length]
        steps[:] = 0.0
        alone = lengths[sentence : sentence + 1]
        log_partition = _expect(scores, np.zeros_like(alone), alone, weights, space, marginals, steps)
        out[sentence] = max(0.0, log_partition - (marginals[:length] * scores).sum() - (steps * transitions).sum())


@Kernel
def _decode(
    emissions: Floats,
    starts: Ints,
    lengths: Ints,
    transitions: Floats,
    weights: Floats,
    continues: Ints,
    space: Floats,
    path: Ints,
    spans: Floats,
) -> int:
    """Fills rows of `spans` with (first token, last token, first tag, probability); returns how many."""
    tags = emissions.shape[1]
    factors, alpha, beta = space[0], space[1], space[2]
    count = 0
    for sentence in range(len(starts)):
        start, length = starts[sentence], lengths[sentence]
        scores = emissions[start : start + length]
        _viterbi(scores, transitions, alpha, path)
        swept = False
        t = 0
        while t < length:
            if path[t] != 0:
                if not swept:
                    _forward_backward(scores, weights, factors, alpha, beta)
                    swept = True
                first = t
                reached = alpha[t, path[t]]
                while t + 1 < length and continues[path[t + 1]]:
                    t += 1
                    reached *= weights[path[t - 1], path[t]] * factors[t, path[t]]
                # In BIO the same tags may begin a longer span, whose share is not this one's.
                onward = beta[t, path[t]]
                for j in range(tags if t + 1 < length else 0):
                    if continues[j]:
                        onward -= weights[path[t], j] * factors[t + 1, j] * beta[t + 1, j]
                spans[count, 0], spans[count, 1], spans[count, 2] = start + first, start + t, path[first]
                spans[count, 3] = min(1.0, max(0.0, reached * onward))
                count += 1
            t += 1
    return count


@dataclass(frozen=True)
class Expectations:
    """Log Z summed over the sentences, and its gradients: the expected use of each tag and step."""

    log_partition: float
    marginals: Floats
    steps: Floats


@dataclass(frozen=True)
class DecodedSpans:
    """Places in the token stream, in order."""

    firsts: Ints
    lasts: Ints
    labels: list[str]
    scores: Floats


class Crf:
    def __init__(self, tag_set: TagSet) -> None:
        parsed = [parse_tag(tag) for tag in tag_set.tags]
        self._labels = [label for _, label in parsed]
        self._continues = np.array([prefix in "IE" for prefix, _ in parsed], np.int64)
        self._forbidden = np.where(tag_set.legal_transitions(), 0.0, -np.inf)

    def expectations(self, emissions: Floats, sentences: Runs, transitions: Floats) -> Expectations:
        marginals, steps = np.zeros_like(emissions), np.zeros_like(self._forbidden)
        weights = np.exp(transitions + self._forbidden)
        log_partition = _expect.compiled(
            emissions, sentences.starts, sentences.lengths, weights, self._space(sentences), marginals, steps
        )
        return Expectations(log_partition, marginals, steps)

    def entropies(self, emissions: Floats, sentences: Runs, transitions: Floats) -> Floats:
        """How unsure the model is of each sentence: the entropy of its legal tag sequences, in nats."""
        weights, entropies = np.exp(transitions + self._forbidden), np.empty(len(sentences))
        _entropies.for_steps(3 * len(emissions) * weights.size)(
            emissions, sentences.starts, sentences.lengths, transitions, weights, self._space(sentences), entropies
        )
        return entropies

    def compile_decoder(self) -> None:
        """Compiles now what `decode` would otherwise compile in the middle of some later call."""
        _decode.for_steps(sys.maxsize)
        one = np.ones(1, np.int64)
        self.decode(np.zeros((2, len(self._labels)), np.float32), Runs(one, one), np.zeros_like(self._forbidden))

    def decode(self, emissions: Floats, sentences: Runs, transitions: Floats) -> DecodedSpans:
        """The entities of the likeliest legal tags, each with the probability of its span and label."""
        legal, sentences = transitions + self._forbidden, _bounded(emissions, sentences)
        space = self._space(sentences)
        path, spans = np.empty(space.shape[1], np.int64), np.empty((len(emissions), 4))
        decode = _decode.for_steps(3 * len(emissions) * legal.size)
        count = decode(
            emissions, sentences.starts, sentences.lengths, legal, np.exp(legal), self._continues, space, path, spans
        )
        firsts, lasts, tags = spans[:count, :3].astype(np.int64).T
        return DecodedSpans(firsts, lasts, [self._labels[tag] for tag in tags.tolist()], spans[:count, 3])

    def _space(self, sentences: Runs) -> Floats:
        return np.empty((3, sentences.lengths.max(initial=0), len(self._labels)))


def _bounded(emissions: Floats, sentences: Runs) -> Runs:
    """Cuts an endless sentence inside the surest pair of O tags nearby, so that working space stays small."""
    if sentences.lengths.max(initial=0) <= _LONGEST_DECODED:
        return sentences
    starts, lengths = [], []
    for start, end in zip(sentences.starts.tolist(), (sentences.starts + sentences.lengths).tolist(), strict=True):
        while end - start > _LONGEST_DECODED:
            nearby = emissions[start + _LONGEST_DECODED // 2 : start + _LONGEST_DECODED]
            lead = nearby[:, 0] - nearby[:, 1:].max(1)
            length = _LONGEST_DECODED // 2 + int(np.minimum(lead[:-1], lead[1:]).argmax()) + 1
            starts.append(start)
            lengths.append(length)
            start += length
        starts.append(start)
        lengths.append(end - start)
    return Runs(np.array(starts), np.array(lengths))
