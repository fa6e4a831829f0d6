"""`nerle pretrain`: vectors and a bidirectional language model from raw text."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import JsonValue

from nerle.console import say
from nerle.errors import NerleError
from nerle.formats import StrPath, list_files, read_texts
from nerle.recipes import Unit, choose_recipe
from nerle.recipes.settings import Recipe
from nerle.runtime.folder import MANIFEST
from nerle.text.counting import is_by_character, with_bigrams, with_words
from nerle.text.tokens import chunked
from nerle.text.vocabulary import Vocabulary
from nerle.training.assembly import build_predictors, load_weights, weights_of
from nerle.training.clock import Clock
from nerle.training.corpus import Corpus, prepare_corpus
from nerle.training.curve import CURVE, curve_points, draw_curve
from nerle.training.language_task import LanguageTask
from nerle.training.loop import fit
from nerle.training.pretrained import LANGUAGE_MODEL, PREDICTORS, VECTORS, Pretrained, write_pretrained
from nerle.training.vectors import learn_vectors
from nerle.training.workspace import Workspace, check_output_folder, digest_files, open_workspace, start_clock

#: One file or folder, or several.
Raw = StrPath | Iterable[StrPath]

_SAMPLE_CHARACTERS = 200_000
_FINISHING_SECONDS = 1.0


def pretrain(
    raw: Raw,
    output: StrPath,
    *,
    start_from: StrPath | None = None,
    recipe: StrPath = "default",
    settings: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Path:
    """Writes a pretraining folder for `train(pretrained=...)`, and returns its path.

    `start_from` goes on from an earlier pretraining, keeping its vocabulary and vectors.
    An interrupted run continues when it is called again with the same arguments.
    """
    clock, output = start_clock(minutes), Path(output)
    choice = choose_recipe(recipe, settings)
    check_output_folder(output, overwrite=overwrite)
    files = raw_files(raw)
    if not files:
        raise NerleError("No raw text was given. Name at least one file or folder.")
    start = None if start_from is None else Pretrained.open(start_from)
    resolved = choice.resolve(unit_of(texts_in(files)), start.fixed_settings if start else None)
    inputs = {"raw text": digest_files(files), "recipe": resolved, "seed": seed, "start": start and start.checksums}
    with open_workspace(output, inputs, clock, overwrite=overwrite) as workspace:
        run_pretraining(texts_in(files), start, resolved, workspace, workspace.clock, seed, workspace.result)
    say(f"Wrote {output}.")
    return output


def raw_files(raw: Raw) -> list[Path]:
    """The files, once each has been seen to hold some text."""
    paths = [raw] if isinstance(raw, str | os.PathLike) else list(raw)
    for path in paths:
        if Path(path).exists() and not (Path(path).is_file() or Path(path).is_dir()):
            raise NerleError(f"{path} is not a regular file, and training reads it more than once. Save it to one.")
        if not any(document.text.strip() for document in read_texts([path])):
            raise NerleError(f"{path} is empty. Give a file of raw text, one paragraph a line.")
    return list_files(paths)


def texts_in(files: list[Path]) -> Iterator[str]:
    return (document.text for document in read_texts(files))


def unit_of(texts: Iterable[str]) -> Unit:
    sample = next(chunked(texts, _SAMPLE_CHARACTERS, _SAMPLE_CHARACTERS), [])
    return "by_character" if is_by_character([text[:_SAMPLE_CHARACTERS] for text in sample]) else "by_word"


def run_pretraining(
    texts: Iterable[str],
    start: Pretrained | None,
    recipe: Recipe,
    workspace: Workspace,
    clock: Clock,
    seed: int,
    output: Path,
) -> None:
    """Each stage leaves its result in `workspace`, and is skipped if that is there."""
    say("Reading the raw text.")
    corpus = prepare_corpus(texts, workspace.path, clock.share(0.15))
    say(f"Raw text: {corpus.tokens:,} tokens in {corpus.counts[0]:,} sentences.")
    if start is None:
        vectors_folder = workspace.path / "vectors"
        if not (vectors_folder / MANIFEST).exists():
            share = 0.2 if recipe.language_model.layers else 1
            _pretrain_vectors(
                corpus, recipe, workspace, clock.less(_FINISHING_SECONDS).share(share), seed, vectors_folder
            )
        start = Pretrained.open(vectors_folder)

    weights, files = dict(start.weights), {}
    results: dict[str, JsonValue] = {"tokens": corpus.tokens}
    if recipe.language_model.layers:
        torch.manual_seed(seed)
        model, predictors = (start.language_model(recipe), build_predictors(recipe.language_model, start.vocabulary))
        if start.has_language_model:
            load_weights(predictors, start.weights, PREDICTORS)
        task = LanguageTask(model, predictors, corpus, start.vocabulary, recipe.pretraining, seed)
        position = fit(task, recipe.pretraining, workspace, clock.less(_FINISHING_SECONDS), seed)
        perplexity = position.history[position.best].score
        say(f"Held-out perplexity: {perplexity:.2f}.")
        weights |= weights_of(model, LANGUAGE_MODEL) | weights_of(predictors, PREDICTORS)
        results |= {"perplexity": perplexity, "curve": curve_points(position)}
        files[CURVE] = draw_curve(position, task.score_name)
    write_pretrained(output, recipe, start.vocabulary, weights, results, files)


def _pretrain_vectors(
    corpus: Corpus, recipe: Recipe, workspace: Workspace, clock: Clock, seed: int, output: Path
) -> None:
    limits = recipe.vocabulary
    vocabulary = with_words(
        Vocabulary(recipe.text.fold_case),
        corpus.spellings,
        corpus.counts,
        min_count=limits.raw_min_count,
        words=limits.most_words,
        affixes=limits.most_affixes,
    )
    key_ids = vocabulary.describe(corpus.spellings).keys
    streams = (key_ids[stream] for stream in corpus.block_streams(np.random.default_rng(seed)))
    vocabulary = with_bigrams(vocabulary, streams, min_count=limits.raw_min_count, most=limits.most_bigrams)
    say(f"Learning vectors for {len(vocabulary.keys):,} tokens and {len(vocabulary.bigrams):,} bigrams.")
    vectors = learn_vectors(corpus, vocabulary, recipe.vectors, workspace.path, clock, seed)
    write_pretrained(output, recipe, vocabulary, {VECTORS + name: table for name, table in vectors.items()}, {}, {})
    workspace.record_time()
