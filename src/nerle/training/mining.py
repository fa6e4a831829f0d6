"""Finding the words of unspaced text, and vectors for them, with no dictionary.

A word is a run of tokens that is commoner than its parts would make it, and easier to predict
inside than at its edges. Its vector is made from its neighbours in the whole text, which tells a
tagger what no single sentence can: that 立陶宛 is used as other countries are.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nerle.arrays import Floats, Ints
from nerle.text.keys import Shape, shape
from nerle.text.lookup import Lookup
from nerle.text.phrases import Phrases, codes_at
from nerle.text.vocabulary import RESERVED, Vocabulary, pack, unpack

#: More text is not read, so that memory is bounded.
MOST_MINED_TOKENS = 60_000_000

_LONGEST, _FEWEST_USES = 6, 4
_BLOCK = 2**21
# In nats: the entropy of a word's neighbours, and its mutual information by length.
_LEAST_ENTROPY, _INNER_ENTROPY_MARGIN = 1.0, 0.7
_LEAST_COHESION = {2: 0.0, 3: 1.5, 4: 2.5, 5: 2.5, 6: 2.5}
_CONTEXT_WORDS = 15_000
#: A vector ends with its word's frequency and length.
_EXTRA_COLUMNS = 4


class _Grams(NamedTuple):
    """The repeated runs of one length."""

    examples: Ints
    counts: Ints
    left_entropy: Floats
    right_entropy: Floats


def mine_phrases(
    stream: Ints, vocabulary: Vocabulary, *, most: int, width: int, generator: np.random.Generator
) -> tuple[Phrases, Floats]:
    """The commonest words of a stream of key ids, and a vector for each."""
    keys, key_codes = [*[""] * RESERVED, *vocabulary.keys], vocabulary.codes_by_id()
    # The dot joins the parts of a foreign name.
    is_letter = np.array([key == "·" or (key != "" and shape(key) == Shape.UNCASED) for key in keys])
    stream = np.pad(stream, 4 * _LONGEST)
    phrases = _choose(np.where(is_letter[stream], stream, 0), key_codes, most)
    ids, contexts = _uses(stream, key_codes, phrases)
    counts = np.bincount(ids, minlength=len(phrases))
    if not (is_used := counts >= _FEWEST_USES - 1).any():
        return Phrases(), np.zeros((0, width), np.float32)
    vectors = _vectors(ids, contexts, counts, width - _EXTRA_COLUMNS, generator)
    extra = [(np.log1p(counts) - 4) / 4, *(phrases.lengths == length for length in (2, 3)), phrases.lengths > 3]
    table = np.column_stack([vectors, *extra]).astype(np.float32)
    return Phrases(phrases.codes[is_used], phrases.lengths[is_used]), table[is_used]


def _runs(values: Ints) -> tuple[Ints, Ints]:
    """Where each run of equal values starts, and its length."""
    starts = np.flatnonzero(np.diff(values, prepend=-1))
    return starts, np.diff(starts, append=len(values))


def _entropy(grams: Ints, neighbours: Ints, counts: Ints) -> Floats:
    """Of each gram's neighbours. Every edge of a run of letters counts as a different one."""
    pairs = np.sort(pack(grams, neighbours))
    starts, sizes = _runs(pairs)
    owners, tokens = unpack(pairs[starts])
    entropy: Floats = np.log(counts) - np.bincount(owners, sizes * np.log(sizes) * (tokens > 0), len(counts)) / counts
    return entropy


def _grams_from(letters: Ints, places: Ints) -> Iterator[_Grams]:
    """Those that start at `places`, for each length in turn."""
    grams = np.zeros_like(places)
    for length in range(1, _LONGEST + 1):
        longer = pack(grams, letters[places + length - 1])
        order = np.argsort(longer)
        starts, counts = _runs(longer[order])
        examples = places[order[starts]]
        is_kept = (counts >= _FEWEST_USES) & (letters[examples + length - 1] > 0)
        places, counts = places[order[np.repeat(is_kept, counts)]], counts[is_kept]
        grams = np.repeat(np.arange(len(counts)), counts)
        left, right = (_entropy(grams, letters[places + step], counts) for step in (-1, length))
        yield _Grams(examples[is_kept], counts, left, right)


def _choose(letters: Ints, key_codes: Ints, most: int) -> Phrases:
    # Grams with different first tokens are counted apart, a share of the text at a time.
    shares = len(letters) // (2 * _BLOCK) + 1
    homes = np.where(np.arange(len(key_codes)) < RESERVED, -1, np.arange(len(key_codes)) % shares).astype(np.int8)
    homes = homes[letters]
    parts = zip(*(list(_grams_from(letters, np.flatnonzero(homes == share))) for share in range(shares)), strict=True)
    grams = {length: _Grams(*map(np.concatenate, zip(*part, strict=True))) for length, part in enumerate(parts, 1)}

    def codes_of(starts: Ints, length: int) -> Ints:
        tokens = key_codes[letters[starts[:, None] + np.arange(length)]]
        return codes_at(tokens.ravel(), length * np.arange(len(starts)), length)

    find = {length: Lookup(codes_of(each.examples, length)) for length, each in grams.items()}
    chosen = []
    for length, least_cohesion in _LEAST_COHESION.items():
        examples, counts, left, right = grams[length]
        edge_entropy = np.minimum(left, right)
        is_word = edge_entropy > _LEAST_ENTROPY
        for cut in range(1, length):
            heads, tails = grams[cut], grams[length - cut]
            head, tail = find[cut](codes_of(examples, cut)), find[length - cut](codes_of(examples + cut, length - cut))
            is_word &= np.log(counts * len(letters) / heads.counts[head] / tails.counts[tail]) > least_cohesion
            if length > 2:
                inner_entropy = np.minimum(heads.right_entropy[head], tails.left_entropy[tail])
                is_word &= inner_entropy < edge_entropy + _INNER_ENTROPY_MARGIN
        chosen.append((codes_of(examples[is_word], length), np.full(is_word.sum(), length, np.uint8), counts[is_word]))
    codes, lengths, counts = map(np.concatenate, zip(*chosen, strict=True))
    commonest = np.argsort(-counts, kind="stable")[:most]
    return Phrases(codes[commonest], lengths[commonest])


def _uses(stream: Ints, key_codes: Ints, phrases: Phrases) -> tuple[Ints, list[Ints]]:
    """Each use of a phrase that no longer one hides, and its neighbours: a token and two words on each side."""
    lengths, margin = np.append(1, phrases.lengths).astype(np.int64), 3 * _LONGEST
    blocks = []
    for start in range(0, len(stream), _BLOCK):
        tokens = np.pad(stream[start : start + _BLOCK], margin).astype(np.int64)
        first, inner, last = phrases.longest(key_codes[tokens])
        starts = np.flatnonzero(first)
        ends = starts + lengths[first[starts]] - 1
        is_whole = (last[ends] == first[starts]) & ((inner[starts] == 0) | (inner[starts] != inner[ends]))
        before, after = starts[is_whole] - 1, ends[is_whole] + 1
        ending, opening = (np.where((w > 0) & (w <= _CONTEXT_WORDS), w + len(key_codes), tokens) for w in (last, first))
        columns = (first[before + 1] - 1, tokens[before], tokens[after], ending[before], opening[after])
        further = ending[before - lengths[last[before]]], opening[after + lengths[first[after]]]
        blocks.append([column.astype(np.int32) for column in (*columns, *further)])
    ids, *contexts = map(np.concatenate, zip(*blocks, strict=True))
    return ids, contexts


def _vectors(ids: Ints, contexts: list[Ints], counts: Ints, width: int, generator: np.random.Generator) -> Floats:
    """The main directions of smoothed mutual information between words and their neighbours."""
    tables = []
    for weight in (0.6, 0.6, 1, 1, 1, 1):
        neighbours = contexts.pop()
        shares = np.bincount(neighbours) ** 0.75
        cells = sparse.csr_array((np.ones(len(ids), np.float32), (ids, neighbours)), (len(counts), len(shares)))
        expected = np.repeat(counts, np.diff(cells.indptr)) * shares[cells.indices] / shares.sum()
        cells.data[:] = weight * np.log1p(cells.data / expected / 4) * np.sqrt(np.minimum(1, cells.data / 3))
        tables.append(cells)
    table = sparse.hstack(tables, format="csr")
    del tables
    norms = np.sqrt(table.power(2).sum(1) + 1e-9)[:, None]
    # Rare words have less say in choosing the directions.
    says = (np.minimum(1, counts[:, None] / 100) / norms**2).astype(np.float32)
    axes = generator.standard_normal((table.shape[1], width + 24), np.float32)
    for _ in range(3):
        axes = np.linalg.qr(table.T @ (says * (table @ axes)))[0]
    projected = table @ axes
    strengths, turn = np.linalg.eigh(projected.T @ (says * projected))
    # The strongest direction is common to all words.
    vectors = (projected @ turn / np.maximum(strengths, 1e-9) ** 0.25)[:, -2::-1][:, :width]
    unit: Floats = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
    return np.pad(unit * np.sqrt(width) / 2, ((0, 0), (0, width - unit.shape[1])))
