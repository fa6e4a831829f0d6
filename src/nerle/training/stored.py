"""A model folder as a PyTorch network again, to teach with or to train further."""

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nerle.arrays import Floats
from nerle.document.tags import TagSet
from nerle.formats import StrPath
from nerle.network.tagger import Tagger
from nerle.recipes import flatten
from nerle.recipes.settings import Recipe
from nerle.runtime.folder import Folder, open_folder
from nerle.text.vocabulary import RESERVED, Vocabulary
from nerle.training.assembly import (
    build_encoder,
    build_language_model,
    build_tagger,
    fused_directions,
    load_weights,
    weights_of,
)
from nerle.training.lexicon import NO_LEXICON, Lexicon

_LANGUAGE_MODEL, _ENCODER = "states.model.", "states.encoder."
_PHRASES, _MEMBERSHIP = "tokens.phrases.weight", "names.membership.weight"
_FIXED_SECTIONS = ("text", "language_model", "encoder", "tagger", "fusion")


@dataclass(frozen=True)
class StoredTagger:
    folder: Folder
    recipe: Recipe
    vocabulary: Vocabulary
    tag_set: TagSet
    weights: dict[str, Floats]

    @classmethod
    def open(cls, name: StrPath) -> "StoredTagger":
        folder = open_folder(name, "model")
        recipe, tag_set = (
            Recipe.model_validate(folder.manifest.recipe),
            TagSet(folder.manifest.labels, folder.manifest.scheme),
        )
        return cls(folder, recipe, folder.vocabulary(), tag_set, folder.weights())

    def settings_despite(self, overrides: Container[str]) -> dict[str, Any]:
        """The network's own settings, less any dropout that is overridden: only that leaves its shape alone."""
        settings = flatten(self.recipe.model_dump(include=set(_FIXED_SECTIONS)))
        return {key: value for key, value in settings.items() if not (key.endswith("dropout") and key in overrides)}

    @property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.vocabulary.names, self.weights[_MEMBERSHIP][1:]) if self.vocabulary.names else NO_LEXICON

    def network(self, recipe: Recipe, vocabulary: Vocabulary, tag_set: TagSet, lexicon: Lexicon) -> Tagger:
        """`vocabulary`, `tag_set` and `lexicon` may extend the stored ones. What they add starts untrained."""
        language_model = encoder = None
        if directions := fused_directions(recipe):
            # The language model knows only the part of the vocabulary that its pretraining had.
            known = replace(vocabulary, keys=vocabulary.keys[: self._rows("keys")])
            known = replace(known, affixes=vocabulary.affixes[: self._rows("affixes")])
            bigrams = self.weights.get(f"{_LANGUAGE_MODEL}bigrams.weight")
            vectors = {} if bigrams is None else {"bigrams": bigrams}
            language_model = build_language_model(recipe.language_model, known, vectors, directions)
            if recipe.fusion.encoder:
                encoder = build_encoder(recipe, known, self._phrases(_ENCODER))
        tables = {"names": lexicon.membership} | self._phrases("")
        network = build_tagger(recipe, vocabulary, len(tag_set.tags), tables, language_model, encoder)
        weights = weights_of(network)
        for name, stored in self.weights.items():
            places = [np.arange(size) for size in stored.shape]
            if name == "transitions":  # the sentence's edges stay last
                places = [np.append(np.arange(len(stored) - 1), -1)] * 2
            weights[name][np.ix_(*places)] = stored
        load_weights(network, weights)
        return network

    def _phrases(self, prefix: str) -> dict[str, Floats]:
        return {"phrases": self.weights[prefix + _PHRASES][1:]} if prefix + _PHRASES in self.weights else {}

    def _rows(self, table: str) -> int:
        names = (name for name in self.weights if name.startswith(_LANGUAGE_MODEL) and f".{table}." in name)
        return next((len(self.weights[name]) - RESERVED for name in names), 0)
