"""`nerle suggest`: one pass over raw text, keeping the sentences that the model is least sure of."""

import os
from collections.abc import Iterable, Iterator

import numpy as np

from nerle.document import Document
from nerle.errors import NerleError
from nerle.formats import StrPath, read_texts
from nerle.runtime.recogniser import Recogniser, load
from nerle.suggestion.doubts import DoubtTally, doubts_of, terms_of
from nerle.suggestion.shortlist import Candidate, Shortlist
from nerle.suggestion.similarity import Fingerprint, SimilarityIndex, word_hashes
from nerle.text.sentences import Runs, sentences_of
from nerle.text.tokens import Tokens, chunked, tokenise

#: Files, folders or documents.
Texts = StrPath | Iterable[StrPath | Document]

# Opening a sentence costs a person about as much as reading this many tokens. Without it, scraps would win.
_TOKENS_TO_OPEN = 10
# Which doubts recur is known only at the end, so more sentences are kept than were asked for.
_SPARES_EACH, _MOST_SPARES = 9, 20_000
_CHUNK = 131_072


def suggest(raw: Texts, model: StrPath | Recogniser, count: int, *, exclude: Texts = ()) -> list[Document]:
    """Up to `count` sentences of `raw` with the model's entities, those most worth labelling first.

    None is a near-duplicate of another, or of a sentence in `exclude`.
    """
    if count < 1:
        raise NerleError(f"The number of sentences is {count}. Give 1 or more.")
    recogniser = model if isinstance(model, Recogniser) else load(model)
    crf, transitions = recogniser.crf, recogniser.transitions
    labelled, tally = _index_of(_texts(exclude)), DoubtTally()
    shortlist = Shortlist(count + min(_SPARES_EACH * count, _MOST_SPARES))
    for job, emissions in recogniser.scored(_texts(raw)):
        tokens = job.tokens
        sentences, hashes = _worded_sentences(tokens), word_hashes(tokens.spellings)[tokens.stream]
        marginals = crf.expectations(emissions, sentences_of(tokens.stream), transitions).marginals
        terms, doubts = terms_of(tokens, hashes), doubts_of(marginals, tokens.stream)
        tally.add(terms, doubts)
        # What a sentence's labels would tell the model, for the work of labelling it.
        worths = crf.entropies(emissions, sentences, transitions) / (sentences.lengths + _TOKENS_TO_OPEN)
        texts = sentence_texts(job.texts, tokens, sentences)
        for number in np.argsort(-worths, kind="stable").tolist():
            if worths[number] <= shortlist.bar:
                break
            places = sentences.starts[number] + np.arange(sentences.lengths[number])
            fingerprint = Fingerprint.of(hashes[places])
            if not any(labelled.like(fingerprint)):
                shortlist.offer(Candidate(worths[number], texts[number], fingerprint, terms[places], doubts[places]))
    chosen = [candidate.text for candidate in tally.most_telling(shortlist.best_first(), count)]
    return [Document(text, tuple(found)) for text, found in zip(chosen, recogniser.pipe(chosen), strict=True)]


def sentence_texts(texts: Iterable[str], tokens: Tokens, sentences: Runs) -> list[str]:
    joined = "\n".join(texts)
    starts, ends = tokens.starts[sentences.starts], tokens.ends[sentences.starts + sentences.lengths - 1]
    return [joined[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


def _worded_sentences(tokens: Tokens) -> Runs:
    """Those in which at least half of the tokens have letters: not rules, tables of figures or markup."""
    sentences = sentences_of(tokens.stream)
    words = np.cumsum(np.array([any(map(str.isalpha, spelled)) for spelled in tokens.spellings])[tokens.stream])
    return sentences[
        2 * (words[sentences.starts + sentences.lengths] - words[sentences.starts - 1]) >= sentences.lengths
    ]


def _index_of(texts: Iterable[str]) -> SimilarityIndex:
    index = SimilarityIndex()
    for tokens in map(tokenise, chunked(texts, _CHUNK, _CHUNK)):
        sentences, hashes = sentences_of(tokens.stream), word_hashes(tokens.spellings)[tokens.stream]
        for start, length in zip(sentences.starts.tolist(), sentences.lengths.tolist(), strict=True):
            index.add(Fingerprint.of(hashes[start : start + length]))
    return index


def _texts(source: Texts) -> Iterator[str]:
    for item in [source] if isinstance(source, str | os.PathLike) else source:
        yield from (document.text for document in ([item] if isinstance(item, Document) else read_texts([item])))
