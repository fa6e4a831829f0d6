"""Every setting that a recipe can hold, with its default."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from nerle.document.tags import Scheme

Count = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(gt=0)]
Width = Annotated[int, Field(ge=4, le=8192)]
OptionalWidth = Annotated[int, Field(ge=0, le=8192)]
Rate = Annotated[float, Field(ge=0, le=0.95)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class TextSettings(Section):
    fold_case: bool = True


class VocabularySettings(Section):
    raw_min_count: Positive = 3
    labelled_min_count: Positive = 1
    most_words: Positive = 50_000
    most_affixes: Count = 0
    most_bigrams: Count = 0
    most_phrases: Count = 0


class VectorSettings(Section):
    width: Width = 128
    window: Positive = 4
    bigram_width: Width = 48
    phrase_width: Annotated[int, Field(ge=8, le=512)] = 52
    epochs: Positive = 15
    file: str = ""


class LanguageModelSettings(Section):
    layers: Count = 2
    width: Width = 320
    embedding_width: Width = 128
    softmax_width: Width = 160
    residual: bool = True
    tied: bool = True
    bigrams: bool = True
    dropout: Rate = 0.0
    word_dropout: Rate = 0.0


class EncoderSettings(Section):
    layers: Positive = 2
    width: Annotated[int, Field(ge=4, le=8192, multiple_of=2)] = 384
    embedding_width: Width = 48
    outputs: Width = 256
    word_dropout: Rate = 0.02
    teacher_layer: Count = 0


class TaggerSettings(Section):
    embedding: Literal["none", "random", "frozen", "tuned"] = "tuned"
    embedding_width: Width = 128
    affixes: bool = False
    bigram_width: OptionalWidth = 0
    phrases: bool = False
    character_width: OptionalWidth = 0
    character_embedding_width: Width = 32
    width: Width = 128
    second_bilstm: bool = False
    narrow_layer: bool = False
    scheme: Scheme = "BIOES"
    dropout: Rate = 0.4
    word_dropout: Rate = 0.1
    variational_dropout: bool = False
    lexicon_dropout: Rate = 0.3


class FusionSettings(Section):
    directions: Literal["none", "forward", "backward", "both"] = "both"
    optional: bool = True
    encoder: bool = False
    layers: Literal["top", "mix"] = "top"
    layer_norm: bool = True
    site: Literal["replace", "input", "hidden", "both"] = "input"
    operator: Literal["concatenation", "gate"] = "concatenation"
    projection: OptionalWidth = 192
    dropout: Rate = 0.2


class Schedule(Section):
    epochs: Count = 0
    patience: Count = 15
    batch_tokens: Count = 0
    batch_sentences: Count = 0
    optimiser: Literal["adam", "muon"] = "adam"
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.003
    continued_rate: Annotated[float, Field(gt=0, le=1)] = 0.3
    table_rate: Amount = 1.0
    projection_rate: Amount = 0.15
    decay: Literal["linear", "exponential", "inverse"] = "linear"
    decay_rate: Amount = 0.0
    weight_decay: Amount = 0.05
    beta2: Annotated[float, Field(gt=0, lt=1)] = 0.99
    clip: Amount = 5.0
    precision: Literal["auto", "float32"] = "auto"

    @model_validator(mode="after")
    def _refuse_vanishing_rate(self) -> Self:
        if self.decay == "exponential" and not 0 < self.decay_rate <= 1:
            raise ValueError('decay = "exponential" needs a decay_rate above 0 and at most 1')
        return self

    def continued(self) -> Self:
        """For weights that have been trained already."""
        return self.model_copy(update={"learning_rate": self.learning_rate * self.continued_rate})


class PretrainingSchedule(Schedule):
    optimiser: Literal["adam", "muon"] = "muon"
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.008
    table_rate: Amount = 3.0
    weight_decay: Amount = 0.02
    clip: Amount = 1.0
    with_labelled_text: bool = True
    start_from_bundled: bool = False


class ImitationSchedule(Schedule):
    optimiser: Literal["adam", "muon"] = "muon"
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.005
    table_rate: Amount = 2.0
    clip: Amount = 1.0
    most_tokens: Positive = 2_000_000


class AugmentationSettings(Section):
    commas: bool = False
    listed_names: bool = True


class ExportSettings(Section):
    storage: Literal["int8", "float32"] = "int8"


class Recipe(Section):
    description: str = ""
    text: TextSettings = TextSettings()
    vocabulary: VocabularySettings = VocabularySettings()
    vectors: VectorSettings = VectorSettings()
    language_model: LanguageModelSettings = LanguageModelSettings()
    pretraining: PretrainingSchedule = PretrainingSchedule()
    encoder: EncoderSettings = EncoderSettings()
    imitation: ImitationSchedule = ImitationSchedule()
    tagger: TaggerSettings = TaggerSettings()
    fusion: FusionSettings = FusionSettings()
    augmentation: AugmentationSettings = AugmentationSettings()
    training: Schedule = Schedule()
    export: ExportSettings = ExportSettings()

    def changed(self, sections: dict[str, dict[str, Any]]) -> Self:
        return self.model_copy(
            update={name: getattr(self, name).model_copy(update=new) for name, new in sections.items()}
        )

    @model_validator(mode="after")
    def _refuse_senseless(self) -> Self:
        tagger, fusion = self.tagger, self.fusion
        fused = fusion.directions != "none"
        has_input = tagger.embedding != "none" or tagger.character_width > 0
        if fusion.site == "replace" and not fused:
            raise ValueError('fusion.site = "replace" needs a language model, but fusion.directions is "none"')
        if fusion.site == "replace" and fusion.operator == "gate":
            raise ValueError('fusion.site = "replace" leaves fusion.operator = "gate" nothing to weigh against')
        if not has_input and fusion.site != "replace":
            raise ValueError('tagger.embedding = "none" with tagger.character_width = 0 leaves tokens no input')
        return self
