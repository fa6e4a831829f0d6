"""The user's name lists, as features and as a source of mentions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nerle.arrays import Floats, Ints
from nerle.console import say
from nerle.document import Document
from nerle.findings import quoted
from nerle.formats.name_lists import NameList
from nerle.text.lookup import Lookup
from nerle.text.phrases import Phrases, codes_at
from nerle.text.tokens import chunked, tokenise
from nerle.text.vocabulary import Vocabulary

# A list with no label of its own takes the one that at least this many, and this share, of its labelled names have.
_FEWEST_VOTES, _MAJORITY = 3, 0.8


@dataclass(frozen=True)
class Lexicon:
    names: Phrases
    #: [name, list]: 1 where the list holds the name.
    membership: Floats

    def with_lists(self, lists: Sequence[NameList], vocabulary: Vocabulary) -> "Lexicon":
        """The names and lists that are here already keep their places."""
        encoded = [encode_names(each.names, vocabulary) for each in lists]
        codes = np.concatenate([self.names.codes, *(each.codes[each.lengths > 0] for each in encoded)])
        lengths = np.concatenate([self.names.lengths, *(each.lengths[each.lengths > 0] for each in encoded)])
        firsts = np.sort(np.unique(codes, return_index=True)[1])
        names = Phrases(codes[firsts], lengths[firsts])
        membership = np.pad(self.membership, ((0, len(names) - len(self.names)), (0, len(lists))))
        find = Lookup(names.codes)
        for column, each in enumerate(encoded, self.membership.shape[1]):
            membership[find(each.codes[each.lengths > 0]), column] = 1
        known = self.membership.shape[1]
        is_new = [
            all((membership[:, new] != membership[:, :known].T).any(1)) for new in range(known, known + len(lists))
        ]
        return Lexicon(names, membership[:, [True] * known + is_new] if known else membership)


NO_LEXICON = Lexicon(Phrases(), np.zeros((0, 0), np.float32))


def with_labels(lists: Sequence[NameList], documents: Sequence[Document]) -> list[NameList]:
    """Gives a list with no label the one that the labelled text gives its names, and reports on each list."""
    if not lists:
        return []
    plain = Vocabulary(fold_case=True)
    mentions = sorted({(entity.text, entity.label) for document in documents for entity in document.entities})
    codes = encode_names([text for text, _ in mentions], plain).codes
    labelled = []
    for each in lists:
        encoded = encode_names(each.names, plain)
        names = [name for name, length in zip(each.names, encoded.lengths, strict=True) if length]
        if lost := [name for name, length in zip(each.names, encoded.lengths, strict=True) if not length]:
            say(f"Warning: {len(lost):,} names are blank or hold the end of a sentence, such as {lost[0]!r}; left out.")
        if not names:
            continue
        is_listed = np.isin(codes, encoded.codes)
        votes = Counter(label for (_, label), listed in zip(mentions, is_listed, strict=True) if listed)
        label = each.label
        for likeliest, count in votes.most_common(1) if label is None else ():
            label = likeliest if count >= max(_FEWEST_VOTES, _MAJORITY * votes.total()) else None
        use = f"used as features and mentions of {label}" if label else "used as features only"
        say(f"{each.title}: {len(names):,} names, such as {quoted(names[0])}; {votes.total():,} labelled; {use}.")
        if not (label or votes):
            say("Warning: nothing shows what those names are. Put a label after a tab on each line, or label a few.")
        labelled.append(NameList(each.title, label, names))
    return labelled


def encode_names(names: Sequence[str], vocabulary: Vocabulary) -> Phrases:
    """A name with no tokens, or one that the end of a sentence would cut, has length 0."""
    codes: list[Ints] = [np.empty(0, np.uint64)]
    lengths: list[Ints] = [np.empty(0, np.int64)]
    for chunk in chunked(names, 2**16, 2**16):
        tokens = tokenise(chunk)
        places = np.flatnonzero(tokens.stream)
        edges = np.searchsorted(tokens.starts[places], tokens.text_starts)
        firsts, lasts = np.append(places, 0)[edges[:-1]], np.append(places, 0)[edges[1:] - 1]
        counts = np.diff(edges)
        lengths.append(np.where((lasts - firsts + 1 == counts) & (counts < 256), counts, 0))
        stream = vocabulary.describe(tokens.spellings).codes[tokens.stream]
        codes.append(np.zeros(len(chunk), np.uint64))
        for length in set(lengths[-1].tolist()):
            codes[-1][lengths[-1] == length] = codes_at(stream, firsts[lengths[-1] == length], length)
    return Phrases(np.concatenate(codes), np.concatenate(lengths).astype(np.uint8))
