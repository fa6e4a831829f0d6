"""Which existing weights a run starts from, and what that means for its recipe."""

from collections.abc import Sequence

import numpy as np

from nerle.console import say
from nerle.errors import NerleError
from nerle.formats import StrPath
from nerle.recipes import RecipeChoice, Unit
from nerle.recipes.settings import Recipe
from nerle.runtime.folder import bundled_names, open_folder
from nerle.text.tokens import tokenise
from nerle.text.vocabulary import UNKNOWN
from nerle.training.pretrained import Pretrained

NO_PRETRAINING = "none"
# The share of a text's words that a bundled pretraining must know. Related languages fall short of it.
_SUITABLE_COVERAGE = 0.65
_SAMPLE_TEXTS = 2_000


def choose_pretraining(
    asked: StrPath | None, choice: RecipeChoice, unit: Unit, texts: Sequence[str], *, has_raw: bool
) -> Pretrained | None:
    """The one asked for or else, if the recipe allows it, the bundled one that knows these texts' words."""
    recipe = choice.resolve(unit)
    # Adapting a pretraining changes its language model, and not its vectors.
    raw_is_for_vectors = has_raw and (recipe.fusion.directions == "none" or not recipe.language_model.layers)
    if asked is not None and asked != NO_PRETRAINING:
        if raw_is_for_vectors:
            raise NerleError(
                "With no language model, --raw has nothing of --pretrained to adapt. Give one or the other."
            )
        if recipe.vectors.file:
            raise NerleError("Both --pretrained and vectors.file give vectors. Give one or the other.")
        return Pretrained.open(asked)
    if asked is not None or raw_is_for_vectors or recipe.vectors.file or not recipe.pretraining.start_from_bundled:
        return None
    tokens = tokenise(texts[:: len(texts) // _SAMPLE_TEXTS + 1])
    counts = np.bincount(tokens.stream, minlength=len(tokens.spellings))
    counts *= [spelled[:1].isalpha() for spelled in tokens.spellings]
    for name in bundled_names("pretraining"):
        is_known = open_folder(name, "pretraining").vocabulary().describe(tokens.spellings).keys != UNKNOWN
        if counts[is_known].sum() > _SUITABLE_COVERAGE * counts.sum():
            bundled = Pretrained.open(name)
            if choice.conflicts(bundled.fixed_settings):
                return None  # the user has asked for another shape
            say(f"Starting from the bundled pretraining {name}. To start afresh, pass --pretrained {NO_PRETRAINING}.")
            return bundled
    return None


def fit_to_pretraining(recipe: Recipe, start: Pretrained | None, *, has_raw: bool) -> Recipe:
    """Drops the encoder and the language model where they are not there or not fused, unless the recipe insists."""
    if not (start and start.has_encoder and recipe.fusion.directions == "both"):
        recipe = recipe.changed({"fusion": {"encoder": False}})
    remedy = "Give raw text with --raw, or a pretraining with --pretrained."
    if recipe.tagger.embedding == "frozen" and not (has_raw or start or recipe.vectors.file):
        raise NerleError(f'tagger.embedding is "frozen", but there are no vectors to freeze. {remedy}')
    if recipe.fusion.directions != "none":
        if recipe.language_model.layers if has_raw else start and start.has_language_model:
            return recipe
        if not recipe.fusion.optional or recipe.fusion.site == "replace":
            raise NerleError(f"This recipe needs a language model, and there is none. {remedy}")
    return recipe.changed({"fusion": {"directions": "none"}, "language_model": {"layers": 0}})
