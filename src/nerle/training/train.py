"""`nerle train`: from labelled sentences, and perhaps raw text, to a model folder."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nerle.console import say
from nerle.document import Document
from nerle.document.tags import TagSet
from nerle.errors import NerleError
from nerle.formats import Labelled, ReadOptions, StrPath
from nerle.formats.name_lists import NameList, read_name_lists
from nerle.network.tagger import Tagger
from nerle.recipes import choose_recipe
from nerle.recipes.settings import Recipe
from nerle.runtime.folder import INNER_FOLDER, MANIFEST
from nerle.runtime.recogniser import Recogniser, load
from nerle.text.counting import with_bigrams, with_words
from nerle.text.tokens import Tokens
from nerle.text.vocabulary import Vocabulary
from nerle.training.assembly import build_tagger, fused_directions
from nerle.training.augmentation import with_commas, with_listed_names
from nerle.training.clock import Clock, start_clock
from nerle.training.dev_set import DevSet
from nerle.training.device import Device
from nerle.training.finish import fit_and_export
from nerle.training.gold import Gold, content_of, labels_in, read_train_and_dev
from nerle.training.gold_lessons import GoldLessons, usual_epochs
from nerle.training.learner import Learner
from nerle.training.lexicon import NO_LEXICON, with_labels
from nerle.training.pretrain import run_pretraining
from nerle.training.pretrained import Pretrained
from nerle.training.raw import Raw, RawText, paths_of, unit_of
from nerle.training.rehearsal import REHEARSAL_EPOCHS, rehearse
from nerle.training.starting_point import choose_pretraining, fit_to_pretraining
from nerle.training.stored import StoredTagger
from nerle.training.tagger_task import TaggerTask
from nerle.training.team import team
from nerle.training.workspace import check_output_folder, open_workspace

# A rough speed on a laptop. It only divides the time; each stage then keeps to its part by the clock.
_TRAINED_TOKENS_A_SECOND = 20_000


def train(
    labelled: Labelled,
    output: StrPath,
    *,
    dev: Labelled | None = None,
    raw: Raw = (),
    lexicon: Raw = (),
    pretrained: StrPath | None = None,
    start_from: StrPath | None = None,
    recipe: StrPath = "default",
    settings: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
    options: ReadOptions | None = None,
    raw_options: ReadOptions | None = None,
    cache: StrPath | None = None,
) -> Recogniser:
    """Writes a model folder and returns the model, loaded.

    With `raw` it pretrains first, going on from `pretrained`: a folder, a bundled name or "none".
    `start_from` goes on training a model instead. `lexicon` is one or more files of names.
    Without `dev` a tenth of the documents is held out.
    `settings` overrides the recipe: {"tagger.width": 256}. Runs given one `cache` folder share the
    language model's states. An interrupted run continues when it is called with the same arguments.
    """
    clock, output = start_clock(minutes), Path(output)
    choice = choose_recipe(recipe, settings)
    check_output_folder(output, overwrite=overwrite)
    raw_text = RawText.checked(raw, raw_options)
    documents, dev_documents = read_train_and_dev(labelled, dev, seed, options)
    texts = [document.text for document in documents]
    unit, labels = unit_of(texts), sorted(labels_in(documents))

    start = earlier = None
    rehearsed: list[Document] = []
    if start_from is None:
        start = choose_pretraining(pretrained, choice, unit, texts, has_raw=bool(raw_text.files))
        resolved = choice.resolve(unit, start.fixed_settings if start else None)
        resolved = fit_to_pretraining(resolved, start, has_raw=bool(raw_text.files))
        if resolved.vectors.file:
            start = Pretrained.imported(resolved)
    elif raw_text.files or pretrained is not None:
        raise NerleError("--from keeps the model's own pretraining. Leave out --raw and --pretrained, or --from.")
    else:
        earlier = StoredTagger.open(start_from)
        resolved = choice.resolve(unit, earlier.settings_despite(choice.overrides))
        documents, dev_documents, rehearsed = rehearse(Recogniser(earlier.folder), documents, dev_documents, seed)
        if rehearsed and not resolved.training.epochs and minutes is None:
            resolved = resolved.changed({"training": {"epochs": REHEARSAL_EPOCHS}})
        labels = list(dict.fromkeys([*earlier.tag_set.labels, *labels]))
    lists = with_labels(read_name_lists(paths_of(lexicon), labels, (raw_options or ReadOptions()).encoding), documents)
    tag_set = TagSet(labels, resolved.tagger.scheme)
    taught = with_commas(documents, seed) if resolved.augmentation.commas else documents
    renamed = with_listed_names(taught, lists, seed) if resolved.augmentation.listed_names else []
    gold = Gold.of(taught, tag_set, [*rehearsed, *renamed])

    inputs = {
        "labelled data": (content_of(documents), content_of(dev_documents)),
        "raw text": raw_text.digests(),
        "weights to start from": (start and start.checksums, earlier and earlier.folder.manifest.checksums),
        "name lists": [(each.label, each.names) for each in lists],
        "recipe": resolved,
        "seed": seed,
    }
    with open_workspace(output, inputs, clock, overwrite=overwrite) as workspace:
        if raw_text.files:
            folder = workspace.result / INNER_FOLDER
            if not (folder / MANIFEST).exists():
                own = texts if resolved.pretraining.with_labelled_text else []
                part = _pretraining_clock(workspace.clock, resolved, len(gold.tags))
                run_pretraining(lambda: chain(own, raw_text.texts()), start, resolved, workspace, part, seed, folder)
            start = Pretrained.open(folder)
        elif team().leads and start and start.path.resolve() in (output.resolve(), (output / INNER_FOLDER).resolve()):
            # The pretraining that is in use outlives the overwriting of its folder.
            (workspace.result / INNER_FOLDER).mkdir(parents=True, exist_ok=True)
            for name in start.checksums:
                shutil.copy(start.path / name, workspace.result / INNER_FOLDER)
        torch.manual_seed(seed)
        vocabulary, network = _untrained(resolved, earlier or start, gold.tokens, tag_set, lists)
        schedule = resolved.training.continued() if earlier and not rehearsed else resolved.training
        states = workspace.path if cache is None else Path(cache)
        states.mkdir(parents=True, exist_ok=True)
        learner = Learner(network, vocabulary, tag_set, Device.best(schedule), states, shares_cache=cache is not None)
        task = TaggerTask(learner, GoldLessons(learner, gold, schedule, seed), DevSet(learner, dev_documents))
        fit_and_export(task, resolved, schedule, workspace, workspace.clock, seed)
    say(f"Wrote {output}.")
    return load(output)


def _pretraining_clock(clock: Clock, recipe: Recipe, tokens: int) -> Clock:
    """Pretraining gets whatever time the tagger is not likely to need."""
    if not clock.is_limited:
        return clock
    needed = 10 + (recipe.training.epochs or usual_epochs(tokens)) * tokens / _TRAINED_TOKENS_A_SECOND
    return clock.less(min(0.5 * clock.limit, max(0.1 * clock.limit, needed)))


def _untrained(
    recipe: Recipe, start: Pretrained | StoredTagger | None, tokens: Tokens, tag_set: TagSet, lists: Sequence[NameList]
) -> tuple[Vocabulary, Tagger]:
    """The network as training finds it, over `start`'s vocabulary plus the labelled text's own words."""
    limits = recipe.vocabulary
    vocabulary = start.vocabulary if start else Vocabulary(recipe.text.fold_case)
    counts = np.bincount(tokens.stream)
    vocabulary = with_words(vocabulary, tokens.spellings, counts, limits.labelled_min_count, limits)
    if recipe.tagger.bigram_width:
        stream = vocabulary.describe(tokens.spellings).keys[tokens.stream]
        vocabulary = with_bigrams(vocabulary, [stream], min_count=2, most=limits.most_bigrams)
    lexicon = (start.lexicon if isinstance(start, StoredTagger) else NO_LEXICON).with_lists(lists, vocabulary)
    vocabulary = replace(vocabulary, names=lexicon.names)
    if isinstance(start, StoredTagger):
        return vocabulary, start.network(recipe, vocabulary, tag_set, lexicon)
    directions = fused_directions(recipe)
    language_model = start.language_model(recipe, directions) if start and directions else None
    if not recipe.tagger.bigram_width and (language_model is None or language_model.bigrams is None):
        vocabulary = replace(vocabulary, bigrams=vocabulary.bigrams[:0])
    vectors = (start.vectors if start else {}) | {"names": lexicon.membership}
    encoder = start.encoder(recipe) if start and recipe.fusion.encoder else None
    return vocabulary, build_tagger(recipe, vocabulary, len(tag_set.tags), vectors, language_model, encoder)
