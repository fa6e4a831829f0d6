"""From a recipe to a network, and between a network and stored weights."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import nn

from nerle.arrays import Floats
from nerle.network.dropout import Dropout
from nerle.network.embeddings import CharacterEncoder, NameFeatures, PhraseVectors, Table, TokenInput, WordEmbedding
from nerle.network.encoder import Encoder
from nerle.network.fusion import FrozenStates, Fusion, NoFusion
from nerle.network.language_model import DIRECTIONS, Direction, LanguageModel, NextWord
from nerle.network.tagger import Site, Tagger
from nerle.recipes.settings import LanguageModelSettings, Recipe
from nerle.text.keys import Shape
from nerle.text.vocabulary import RESERVED, Vocabulary
from nerle.training.vectors import narrowed


def build_language_model(
    settings: LanguageModelSettings,
    vocabulary: Vocabulary,
    vectors: Mapping[str, Floats],
    directions: tuple[Direction, ...] = DIRECTIONS,
) -> LanguageModel:
    embeddings = {}
    for name in ("shared",) if settings.tied else directions:
        embeddings[name] = _word_embedding(vocabulary, settings.embedding_width, settings.word_dropout)
        _start_from(embeddings[name].keys, vectors.get("keys"))
    bigrams = None
    if settings.bigrams and "bigrams" in vectors:
        rows, width = vectors["bigrams"].shape
        bigrams = Table(rows=rows, width=width).requires_grad_(False)
        _start_from(bigrams, vectors["bigrams"])
    return LanguageModel(
        embeddings=embeddings,
        bigrams=bigrams,
        directions=directions,
        width=settings.width,
        layers=settings.layers,
        residual=settings.residual,
        dropout=settings.dropout,
    )


def build_predictors(settings: LanguageModelSettings, vocabulary: Vocabulary) -> nn.ModuleList:
    """One for each direction, or one for both."""
    predictor = partial(
        NextWord,
        inputs=settings.width,
        width=settings.softmax_width,
        keys=len(vocabulary.keys) + RESERVED,
        shapes=len(Shape),
        dropout=settings.dropout,
    )
    return nn.ModuleList(predictor() for _ in range(1 if settings.tied else 2))


def build_encoder(recipe: Recipe, vocabulary: Vocabulary, vectors: Mapping[str, Floats]) -> Encoder:
    settings = recipe.encoder
    words = _word_embedding(vocabulary, settings.embedding_width, settings.word_dropout)
    _start_from(words.keys, vectors.get("keys"))
    phrases = PhraseVectors(_tensor(vectors["phrases"])) if vocabulary.phrases else None
    return Encoder(
        tokens=TokenInput(words=words, characters=None, bigrams=None, phrases=phrases),
        states=len(DIRECTIONS) * recipe.language_model.width,
        width=settings.width,
        layers=settings.layers,
        outputs=settings.outputs,
    )


def fused_directions(recipe: Recipe) -> tuple[Direction, ...]:
    return tuple(direction for direction in DIRECTIONS if recipe.fusion.directions in (direction, "both"))


def build_tagger(
    recipe: Recipe,
    vocabulary: Vocabulary,
    tags: int,
    vectors: Mapping[str, Floats],
    language_model: LanguageModel | None,
    encoder: Encoder | None = None,
) -> Tagger:
    tagger, fusion = recipe.tagger, recipe.fusion
    dropout = partial(Dropout, variational=tagger.variational_dropout)
    states = None
    at_input: Site = NoFusion
    at_hidden: Site = NoFusion
    if language_model is not None:
        states = FrozenStates(language_model, layers=fusion.layers, layer_norm=fusion.layer_norm, encoder=encoder)
        site = partial(
            Fusion,
            states=states,
            operator=fusion.operator,
            projection=fusion.projection,
            dropout=dropout(fusion.dropout),
        )
        at_input = NoFusion if fusion.site == "hidden" else site
        at_hidden = site if fusion.site in ("hidden", "both") else NoFusion
    names = None
    if vocabulary.names:
        names = partial(NameFeatures, membership=_tensor(vectors["names"]), dropout=tagger.lexicon_dropout)
    return Tagger(
        tokens=_token_input(recipe, vocabulary, vectors),
        states=states,
        names=names,
        at_input=at_input,
        at_hidden=at_hidden,
        width=tagger.width,
        second_bilstm=tagger.second_bilstm,
        narrow_layer=tagger.narrow_layer,
        tags=tags,
        dropout=dropout(tagger.dropout),
    )


def _token_input(recipe: Recipe, vocabulary: Vocabulary, vectors: Mapping[str, Floats]) -> TokenInput:
    settings = recipe.tagger
    words = characters = bigrams = phrases = None
    if settings.embedding != "none" and recipe.fusion.site != "replace":
        known = vocabulary if settings.affixes else replace(vocabulary, affixes=())
        words = _word_embedding(known, settings.embedding_width, settings.word_dropout)
        tables = {"keys": words.keys}
        if settings.bigram_width and len(vocabulary.bigrams):
            rows = len(vocabulary.bigrams) + RESERVED
            tables["bigrams"] = bigrams = Table(rows=rows, width=settings.bigram_width, dropout=settings.word_dropout)
        for name, table in tables.items():
            _start_from(table, None if settings.embedding == "random" else vectors.get(name))
            table.requires_grad_(settings.embedding != "frozen")
    if settings.character_width:
        characters = CharacterEncoder(
            characters=len(vocabulary.characters) + RESERVED,
            embedding=settings.character_embedding_width,
            hidden=settings.character_width,
        )
    if settings.phrases and vocabulary.phrases:
        phrases = PhraseVectors(_tensor(vectors["phrases"]))
    return TokenInput(words=words, characters=characters, bigrams=bigrams, phrases=phrases)


def _tensor(vectors: Floats) -> torch.Tensor:
    return torch.tensor(vectors, dtype=torch.float32)


def _word_embedding(vocabulary: Vocabulary, width: int, dropout: float) -> WordEmbedding:
    affixes = len(vocabulary.affixes) + RESERVED if vocabulary.affixes else 0
    keys = len(vocabulary.keys) + RESERVED
    return WordEmbedding(keys=keys, shapes=len(Shape), affixes=affixes, width=width, dropout=dropout)


@torch.no_grad()
def _start_from(table: Table, vectors: Floats | None) -> None:
    """Rows and columns that `vectors` lacks keep their random start."""
    if vectors is not None:
        fitted = narrowed(vectors, table.width)
        table.weight[: len(fitted), : fitted.shape[1]] = torch.from_numpy(fitted)


def weights_of(network: nn.Module, prefix: str = "") -> dict[str, Floats]:
    return {name: weight.detach().cpu().numpy() for name, weight in network.state_dict(prefix=prefix).items()}


def load_weights(network: nn.Module, weights: Mapping[str, Floats], prefix: str = "") -> None:
    network.load_state_dict({name: torch.from_numpy(np.array(weights[prefix + name])) for name in network.state_dict()})
