"""`nerle train`: from labelled sentences, and perhaps raw text, to a model folder."""

from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nerle.console import say
from nerle.document import Document
from nerle.document.tags import TagSet
from nerle.errors import NerleError
from nerle.evaluation import evaluate
from nerle.formats import Labelled, StrPath, read_labelled
from nerle.recipes import choose_recipe
from nerle.recipes.settings import Recipe
from nerle.runtime.batching import EncodedText
from nerle.runtime.folder import MANIFEST, NETWORK, WEIGHTS, Description, record_results, write_folder
from nerle.runtime.recogniser import Recogniser, load
from nerle.runtime.weights import pack_weights
from nerle.text.alignment import Alignment, align
from nerle.text.counting import with_bigrams, with_words
from nerle.text.tokens import Tokens, tokenise
from nerle.text.vocabulary import Vocabulary
from nerle.training.assembly import build_tagger, fused_directions, weights_of
from nerle.training.clock import Clock
from nerle.training.curve import CURVE, curve_points, draw_curve
from nerle.training.export import export_graph
from nerle.training.loop import fit
from nerle.training.pretrain import Raw, raw_files, run_pretraining, texts_in, unit_of
from nerle.training.pretrained import INNER_FOLDER, Pretrained
from nerle.training.split import hold_out
from nerle.training.tagger_task import TaggerTask, usual_epochs
from nerle.training.workspace import Workspace, check_output_folder, digest_files, open_workspace, start_clock

# Rough speeds on a laptop. They only divide the time; each stage then keeps to its part by the clock.
_TRAINED_TOKENS_A_SECOND = 20_000
_SCORING_FLOPS = 1.5e11
_FINISHING_SECONDS = 1.5


def train(
    labelled: Labelled,
    output: StrPath,
    *,
    dev: Labelled | None = None,
    raw: Raw = (),
    pretrained: StrPath | None = None,
    recipe: StrPath = "default",
    settings: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Recogniser:
    """Writes a model folder and returns the model, loaded.

    With `raw` it pretrains first, going on from `pretrained` if both are given. Without `dev` it
    holds a tenth of the documents out. `settings` overrides the recipe: {"tagger.width": 256}.
    An interrupted run continues when it is called again with the same arguments.
    """
    clock, output = start_clock(minutes), Path(output)
    choice = choose_recipe(recipe, settings)
    check_output_folder(output, overwrite=overwrite)
    files = raw_files(raw)
    start = None if pretrained is None else Pretrained.open(pretrained)
    documents = _read_with_entities(labelled)
    documents, dev_documents = hold_out(documents, seed) if dev is None else (documents, _read_with_entities(dev))
    texts = [document.text for document in documents]
    resolved = choice.resolve(unit_of(texts), start.fixed_settings if start else None)
    resolved = _fit_to_pretraining(resolved, start, has_raw=bool(files))

    labels = sorted({entity.label for document in documents for entity in document.entities})
    tag_set, tokens = TagSet(labels, resolved.tagger.scheme), tokenise(texts)
    alignment = align(documents, tokens, tag_set)
    _report(documents, dev_documents, tag_set, alignment)

    inputs = {
        "labelled data": [(document.text, document.entities) for document in (*documents, *dev_documents)],
        "raw text": digest_files(files),
        "pretraining": start and start.checksums,
        "recipe": resolved,
        "seed": seed,
    }
    with open_workspace(output, inputs, clock, overwrite=overwrite) as workspace:
        if files:
            folder = workspace.result / INNER_FOLDER
            if not (folder / MANIFEST).exists():
                corpus = chain(texts if resolved.pretraining.with_labelled_text else (), texts_in(files))
                part = _pretraining_clock(workspace.clock, resolved, len(tokens.stream))
                run_pretraining(corpus, start, resolved, workspace, part, seed, folder)
            start = Pretrained.open(folder)
        _train_tagger(resolved, start, tokens, alignment, tag_set, dev_documents, workspace, seed)
    say(f"Wrote {output}.")
    return load(output)


def _read_with_entities(source: Labelled) -> list[Document]:
    documents = read_labelled(source)
    if not any(document.entities for document in documents):
        name = documents[0].place.rpartition(":")[0] or "The list of documents"
        raise NerleError(f"{name} has no entities in it. Give sentences in which some names are labelled.")
    return documents


def _fit_to_pretraining(recipe: Recipe, start: Pretrained | None, *, has_raw: bool) -> Recipe:
    """Drops the half of the recipe that would go unused, or refuses where the recipe insists on it."""
    remedy = "Give raw text with --raw, or a folder from `nerle pretrain` with --pretrained."
    if recipe.tagger.embedding == "frozen" and not (has_raw or start):
        raise NerleError(f'tagger.embedding is "frozen", but there are no vectors to freeze. {remedy}')
    has_language_model = recipe.language_model.layers if has_raw else start and start.has_language_model
    if recipe.fusion.directions != "none" and has_language_model:
        return recipe
    if recipe.fusion.directions != "none" and (not recipe.fusion.optional or recipe.fusion.site == "replace"):
        raise NerleError(f"This recipe needs a language model, and there is none. {remedy}")
    unused = {
        "fusion": recipe.fusion.model_copy(update={"directions": "none"}),
        "language_model": recipe.language_model.model_copy(update={"layers": 0}),
    }
    return recipe.model_copy(update=unused)


def _report(documents: Sequence[Document], dev: Sequence[Document], tag_set: TagSet, alignment: Alignment) -> None:
    entities = sum(len(document.entities) for document in documents)
    labels = ", ".join(tag_set.labels)
    say(f"Training on {len(documents):,} texts with {entities:,} entities ({labels}); {len(dev):,} for dev.")
    for misfit, spans in alignment.misfits.items():
        document, entity = spans[0]
        example = f"{entity.text[:40]!r} at {document.place}" if document.place else repr(entity.text[:40])
        say(f"Warning: {len(spans):,} of the spans {misfit.value} and cannot be learnt, such as {example}.")
    if unseen := {entity.label for document in dev for entity in document.entities} - set(tag_set.labels):
        say(f"Warning: only the dev set has the label {', '.join(sorted(unseen))}, so it cannot be learnt.")
    if not (alignment.tags > 0).any():
        raise NerleError("None of the labelled spans can be learnt (see above). Check the files' offsets.")


def _pretraining_clock(clock: Clock, recipe: Recipe, tokens: int) -> Clock:
    """Pretraining gets whatever time the tagger is not likely to need."""
    if not clock.is_limited:
        return clock
    needed = 10 + (recipe.training.epochs or usual_epochs(tokens)) * tokens / _TRAINED_TOKENS_A_SECOND
    return clock.less(min(0.5 * clock.limit, max(0.1 * clock.limit, needed)))


def _tagger_vocabulary(recipe: Recipe, start: Pretrained | None, tokens: Tokens) -> Vocabulary:
    limits = recipe.vocabulary
    vocabulary = with_words(
        start.vocabulary if start else Vocabulary(recipe.text.fold_case),
        tokens.spellings,
        np.bincount(tokens.stream),
        min_count=limits.labelled_min_count,
        words=limits.most_words,
        affixes=limits.most_affixes,
    )
    stream = vocabulary.describe(tokens.spellings).keys[tokens.stream]
    return with_bigrams(
        vocabulary, [stream], min_count=2, most=limits.most_bigrams if recipe.tagger.bigram_width else 0
    )


def _train_tagger(
    recipe: Recipe,
    start: Pretrained | None,
    tokens: Tokens,
    alignment: Alignment,
    tag_set: TagSet,
    dev: Sequence[Document],
    workspace: Workspace,
    seed: int,
) -> None:
    vocabulary = _tagger_vocabulary(recipe, start, tokens)
    torch.manual_seed(seed)
    directions = fused_directions(recipe)
    language_model = start.language_model(recipe, directions) if start and directions else None
    tagger = build_tagger(recipe, vocabulary, len(tag_set.tags), start.vectors if start else {}, language_model)
    graph = export_graph(tagger)

    text = EncodedText.of(tokens, vocabulary)
    task = TaggerTask(tagger, tag_set, text, alignment.tags, dev, recipe.training, workspace.path, seed)
    multiplied = sum(weight.numel() for name, weight in tagger.named_parameters() if ".cell." in name)
    finishing = _FINISHING_SECONDS + 2 * multiplied * task.validation_tokens / _SCORING_FLOPS
    position = fit(task, recipe.training, workspace, workspace.clock.less(finishing), seed)

    weights = pack_weights(weights_of(tagger), int8=recipe.export.storage == "int8")
    files = {NETWORK: graph, WEIGHTS: weights, CURVE: draw_curve(position, task.score_name)}
    description = Description(
        kind="model", labels=list(tag_set.labels), scheme=tag_set.scheme, recipe=recipe.model_dump()
    )
    write_folder(workspace.result, description, vocabulary, files)
    scores = evaluate(dev, workspace.result)
    say(f"Dev F1 of the exported model: {100 * scores.f1:.2f}.")
    record_results(workspace.result, {"dev": scores.as_dict(), "seed": seed, "curve": curve_points(position)})
