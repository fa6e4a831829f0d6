"""The bodies that the API reads and writes."""

from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Discriminator, Field, Tag, model_validator

MOST_TEXTS = 10_000


def whole_characters(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(f"character {error.start} is a lone surrogate. Do not cut a text inside an emoji") from None
    return text


Text = Annotated[str, AfterValidator(whole_characters)]
Texts = Annotated[list[Text], Field(max_length=MOST_TEXTS, fail_fast=True)]


class OneText(BaseModel):
    text: Text


class TagRequest(BaseModel):
    """Exactly one of `text` and `texts`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "李克强总理访问了蒙古国。"}]})

    text: Text | None = None
    texts: Texts | None = None

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.text is None) == (self.texts is None):
            raise ValueError('give either "text" or "texts"')
        return self


class Found(BaseModel):
    """Offsets count code points."""

    start: int
    end: int
    score: float


class TaggedEntity(Found):
    label: str
    text: str


class Tagged(BaseModel):
    text: str
    entities: list[TaggedEntity]


class HuggingFaceRequest(BaseModel):
    # Told apart first, so that a fault is reported against the form that was meant.
    inputs: Annotated[
        Annotated[Text, Tag("text")] | Annotated[Texts, Tag("list")],
        Discriminator(lambda inputs: "list" if isinstance(inputs, list) else "text"),
    ]


class HuggingFaceEntity(Found):
    entity_group: str
    word: str


class Refusal(BaseModel):
    detail: str
