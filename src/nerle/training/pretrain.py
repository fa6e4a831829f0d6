"""`nerle pretrain`: vectors and a bidirectional language model from raw text."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import JsonValue
from torch import nn

from nerle.arrays import Floats
from nerle.console import say
from nerle.errors import NerleError
from nerle.formats import ReadOptions, StrPath
from nerle.network.language_model import LanguageModel
from nerle.recipes import choose_recipe
from nerle.recipes.settings import Recipe
from nerle.runtime.folder import MANIFEST
from nerle.text.counting import with_bigrams, with_words
from nerle.text.vocabulary import Vocabulary
from nerle.training.assembly import build_predictors, load_weights, weights_of
from nerle.training.checkpoint import Position
from nerle.training.clock import Clock, start_clock
from nerle.training.corpus import Corpus, prepare_corpus
from nerle.training.curve import CURVE, curve_points, draw_curve
from nerle.training.encoder_examples import StateTeacher
from nerle.training.imitation import imitate, open_transformer
from nerle.training.language_task import LanguageTask
from nerle.training.loop import fit
from nerle.training.pretrained import ENCODER, LANGUAGE_MODEL, PREDICTORS, VECTORS, Pretrained, write_pretrained
from nerle.training.raw import Raw, RawText, unit_of
from nerle.training.team import team
from nerle.training.vectors import learn_vectors, with_mined_phrases
from nerle.training.workspace import Workspace, check_output_folder, open_workspace

_FINISHING_SECONDS = 1.0
# The language model's part of the time, before a new encoder and before one that has only to follow it.
_SHARE_BEFORE_TEACHER, _SHARE_BEFORE_ENCODER = 0.4, 0.75


def pretrain(
    raw: Raw,
    output: StrPath,
    *,
    start_from: StrPath | None = None,
    teacher: StrPath | None = None,
    recipe: StrPath = "default",
    settings: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
    options: ReadOptions | None = None,
) -> Path:
    """Writes a pretraining folder for `train(pretrained=...)`, and returns its path.

    `start_from` goes on from an earlier pretraining, keeping its vocabulary and vectors.
    `teacher` is a Hugging Face model, such as a BERT, whose states an encoder above the language model learns
    to give. With both, the language model stays as it is.
    An interrupted run continues when it is called again with the same arguments.
    """
    clock, output = start_clock(minutes), Path(output)
    choice = choose_recipe(recipe, settings)
    check_output_folder(output, overwrite=overwrite)
    text = RawText.checked(raw, options, required=True)
    start = None if start_from is None else Pretrained.open(start_from)
    resolved = choice.resolve(unit_of(text.texts()), start.fixed_settings if start else None)
    if resolved.vectors.file:
        if start is not None:
            raise NerleError("Both --from and vectors.file give vectors. Give one or the other.")
        start = Pretrained.imported(resolved)
    if teacher is not None and not resolved.language_model.layers:
        raise NerleError("--teacher needs a language model, and language_model.layers is 0. Drop one or the other.")
    transformer = None if teacher is None else open_transformer(str(teacher), resolved)
    inputs = {
        "teacher": teacher and str(teacher),
        "raw text": text.digests(),
        "weights to start from": start and start.checksums,
        "recipe": resolved,
        "seed": seed,
    }
    with open_workspace(output, inputs, clock, overwrite=overwrite) as workspace:
        run_pretraining(text.texts, start, resolved, workspace, workspace.clock, seed, workspace.result, transformer)
    say(f"Wrote {output}.")
    return output


def run_pretraining(
    texts: Callable[[], Iterable[str]],
    start: Pretrained | None,
    recipe: Recipe,
    workspace: Workspace,
    clock: Clock,
    seed: int,
    output: Path,
    teacher: StateTeacher | None = None,
) -> None:
    """Each stage leaves its result in `workspace`, and is skipped if that is there."""
    # The softmax's shapes never repeat, and PyTorch would keep gigabytes of code compiled for them.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "64")
    with team().leader_first():
        corpus = prepare_corpus(texts(), workspace.path, clock.share(0.15))
        clock = clock.less(_FINISHING_SECONDS)
        if start is None:
            start = pretrain_vectors(
                corpus, recipe, workspace, clock.share(0.2 if recipe.language_model.layers else 1), seed
            )
        elif recipe.vectors.file:
            start = start.in_order_of(_vocabulary(corpus, recipe, seed))

    # An encoder suits only the language model that it was trained above.
    weights = {name: weight for name, weight in start.weights.items() if not name.startswith(ENCODER)}
    results: dict[str, JsonValue] = {"tokens": corpus.tokens}
    files = {}
    if recipe.language_model.layers:
        torch.manual_seed(seed)
        model = start.language_model(recipe)
        with_encoder = teacher is not None or (start.has_encoder and recipe.fusion.encoder)
        if teacher and start.has_language_model:
            results = dict(start.results)
        else:
            part = clock.share(_SHARE_BEFORE_TEACHER if teacher else _SHARE_BEFORE_ENCODER if with_encoder else 1)
            predictors, position = _train_language_model(model, corpus, start, recipe, workspace, part, seed)
            weights |= weights_of(model, LANGUAGE_MODEL) | weights_of(predictors, PREDICTORS)
            results |= {"perplexity": position.best_score, "curve": curve_points(position)}
            files[CURVE] = draw_curve(position, LanguageTask.score_name)
        if with_encoder:
            encoder, position = imitate(texts(), corpus.tokens, teacher, start, model, recipe, workspace, clock, seed)
            weights |= weights_of(encoder, ENCODER)
            results["encoder"] = {"error": position.best_score, "curve": curve_points(position)}
    if team().leads:
        write_pretrained(output, recipe, start.vocabulary, weights, results, files)
    team().wait()


def _train_language_model(
    model: LanguageModel,
    corpus: Corpus,
    start: Pretrained,
    recipe: Recipe,
    workspace: Workspace,
    clock: Clock,
    seed: int,
) -> tuple[nn.Module, Position]:
    predictors = build_predictors(recipe.language_model, start.vocabulary)
    if start.has_language_model:
        load_weights(predictors, start.weights, PREDICTORS)
    schedule = recipe.pretraining.continued() if start.has_language_model else recipe.pretraining
    task = LanguageTask(model, predictors, corpus, start.vocabulary, schedule, seed)
    position = fit(task, schedule, workspace, clock, seed)
    say(f"Held-out perplexity: {position.best_score:.2f}.")
    return predictors, position


def pretrain_vectors(corpus: Corpus, recipe: Recipe, workspace: Workspace, clock: Clock, seed: int) -> Pretrained:
    folder = workspace.path / "vectors"
    if not (folder / MANIFEST).exists():
        vocabulary = _vocabulary(corpus, recipe, seed)
        say(f"Learning vectors for {len(vocabulary.keys):,} tokens and {len(vocabulary.bigrams):,} bigrams.")
        mined: dict[str, Floats] = {}
        if recipe.vocabulary.most_phrases:
            vocabulary, mined = with_mined_phrases(corpus, vocabulary, recipe, clock.share(0.35), seed)
        vectors = learn_vectors(corpus, vocabulary, recipe.vectors, workspace.path, clock, seed) | mined
        write_pretrained(folder, recipe, vocabulary, {VECTORS + name: table for name, table in vectors.items()}, {}, {})
        workspace.record_time()
    return Pretrained.open(folder)


def _vocabulary(corpus: Corpus, recipe: Recipe, seed: int) -> Vocabulary:
    limits = recipe.vocabulary
    vocabulary = Vocabulary(recipe.text.fold_case)
    vocabulary = with_words(vocabulary, corpus.spellings, corpus.counts, limits.raw_min_count, limits)
    if not vocabulary.keys:
        raise NerleError(
            f"No word of the raw text occurs {limits.raw_min_count} times. "
            "Give more text, or lower vocabulary.raw_min_count."
        )
    key_ids = vocabulary.describe(corpus.spellings).keys
    streams = (key_ids[stream] for stream in corpus.block_streams(np.random.default_rng(seed)))
    return with_bigrams(vocabulary, streams, min_count=limits.raw_min_count, most=limits.most_bigrams)
