"""A pretraining folder's contents: a vocabulary, its vectors, and perhaps a language model and an encoder."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import JsonValue

from nerle.arrays import Floats
from nerle.formats import StrPath
from nerle.network.encoder import Encoder
from nerle.network.language_model import DIRECTIONS, Direction, LanguageModel
from nerle.recipes import flatten
from nerle.recipes.settings import Recipe
from nerle.runtime.folder import INNER_FOLDER, MANIFEST, WEIGHTS, Description, open_folder, write_folder
from nerle.runtime.weights import pack_weights
from nerle.text.vocabulary import RESERVED, UNKNOWN, Vocabulary
from nerle.training.assembly import build_encoder, build_language_model, load_weights, weights_of
from nerle.training.raw import digest_file
from nerle.training.vector_files import read_vectors
from nerle.training.vectors import standardised

VECTORS, LANGUAGE_MODEL, PREDICTORS, ENCODER = "vectors.", "language_model.", "predictors.", "encoder."
# The language model's bigram table is the bigram vectors, frozen, so it is stored once.
_FROZEN_BIGRAMS = LANGUAGE_MODEL + "bigrams.weight"
# Likewise the encoder's table of mined words, though it tunes them.
_TUNED_PHRASES = ENCODER + "tokens.phrases.weight"
_FIXED_BY_VECTORS = ("text.fold_case", "vectors.width", "vectors.bigram_width", "vectors.phrase_width")
_FIXED_BY_LANGUAGE_MODEL = ("layers", "width", "embedding_width", "softmax_width", "residual", "tied", "bigrams")
_FIXED_BY_ENCODER = ("layers", "width", "embedding_width", "outputs")


@dataclass(frozen=True)
class Pretrained:
    recipe: Recipe
    vocabulary: Vocabulary
    weights: dict[str, Floats]
    #: Tells this pretraining from any other.
    checksums: dict[str, str]
    path: Path
    results: dict[str, JsonValue] = field(default_factory=dict)

    @classmethod
    def open(cls, name: StrPath) -> "Pretrained":
        """A pretraining folder, a model folder that has one inside, or a bundled name."""
        inner = Path(name, INNER_FOLDER)
        folder = open_folder(inner if (inner / MANIFEST).exists() else name, "pretraining")
        manifest = folder.manifest
        recipe = Recipe.model_validate(manifest.recipe)
        return cls(recipe, folder.vocabulary(), folder.weights(), manifest.checksums, folder.path, manifest.results)

    @classmethod
    def imported(cls, recipe: Recipe) -> "Pretrained":
        """The words and vectors of `vectors.file`."""
        path, empty = Path(recipe.vectors.file), Vocabulary(recipe.text.fold_case)
        vectors = read_vectors(path, empty.key, recipe.vocabulary.most_words)
        table = np.pad(standardised(np.stack(list(vectors.values()))), ((RESERVED, 0), (0, 0)))
        return cls(
            recipe, replace(empty, keys=list(vectors)), {VECTORS + "keys": table}, {"file": digest_file(path)}, path
        )

    def in_order_of(self, vocabulary: Vocabulary) -> "Pretrained":
        """These vectors for another vocabulary's keys, then for the rest. A key with none starts from zero."""
        rows = {key: row for row, key in enumerate(self.vocabulary.keys, RESERVED)}
        keys = list(dict.fromkeys([*vocabulary.keys, *rows]))
        table = self.vectors["keys"][[*range(RESERVED), *(rows.get(key, UNKNOWN) for key in keys)]]
        return replace(self, vocabulary=replace(vocabulary, keys=keys), weights={VECTORS + "keys": table})

    @property
    def vectors(self) -> dict[str, Floats]:
        return {name.removeprefix(VECTORS): table for name, table in self.weights.items() if name.startswith(VECTORS)}

    @property
    def has_language_model(self) -> bool:
        return any(name.startswith(LANGUAGE_MODEL) for name in self.weights)

    @property
    def has_encoder(self) -> bool:
        return any(name.startswith(ENCODER) for name in self.weights)

    @property
    def fixed_settings(self) -> dict[str, Any]:
        settings = flatten(self.recipe.model_dump())
        fixed = list(_FIXED_BY_VECTORS)
        fixed += [LANGUAGE_MODEL + key for key in _FIXED_BY_LANGUAGE_MODEL if self.has_language_model]
        fixed += [ENCODER + key for key in _FIXED_BY_ENCODER if self.has_encoder]
        return {key: settings[key] for key in fixed}

    def language_model(self, recipe: Recipe, directions: tuple[Direction, ...] = DIRECTIONS) -> LanguageModel:
        """With the stored weights, or new ones if there are none yet."""
        model = build_language_model(recipe.language_model, self.vocabulary, self.vectors, directions)
        if self.has_language_model:
            bigrams = {} if model.bigrams is None else {_FROZEN_BIGRAMS: self.vectors["bigrams"]}
            load_weights(model, self.weights | bigrams, LANGUAGE_MODEL)
        return model

    def encoder(self, recipe: Recipe) -> Encoder:
        """With the stored weights, or new ones if there are none yet."""
        encoder = build_encoder(recipe, self.vocabulary, self.vectors)
        if self.has_encoder:
            load_weights(encoder, weights_of(encoder, ENCODER) | self.weights, ENCODER)
        return encoder


def write_pretrained(
    path: Path,
    recipe: Recipe,
    vocabulary: Vocabulary,
    weights: dict[str, Floats],
    results: dict[str, JsonValue],
    files: dict[str, bytes],
) -> None:
    stored = {name: weight for name, weight in weights.items() if name != _FROZEN_BIGRAMS}
    if _TUNED_PHRASES in stored:
        stored[VECTORS + "phrases"] = stored.pop(_TUNED_PHRASES)[1:]
    description = Description(kind="pretraining", recipe=recipe.model_dump(), results=results)
    packed = pack_weights(stored, int8=recipe.export.storage == "int8")
    write_folder(path, description, vocabulary, {WEIGHTS: packed} | files)
