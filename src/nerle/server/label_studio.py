"""Label Studio's protocol for machine-learning backends."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from nerle.document import Document
from nerle.errors import NerleError
from nerle.formats.label_studio import prediction
from nerle.server.batching import Batcher
from nerle.server.label_config import Target, read_targets
from nerle.server.schemas import MOST_TEXTS, Text, whole_characters


class Setup(BaseModel):
    label_config: Annotated[Text, Field(alias="schema")]


class Task(BaseModel):
    data: dict[str, Any]


class Predict(BaseModel):
    tasks: Annotated[list[Task], Field(max_length=MOST_TEXTS, fail_fast=True)]
    label_config: Text


def routes(batcher: Batcher, labels: Sequence[str], model_version: str) -> APIRouter:
    router = APIRouter(tags=["Label Studio"])

    @router.post("/setup")
    async def setup(request: Setup) -> dict[str, str]:
        """Checks that the project can show the model's labels. Nothing is kept."""
        read_targets(request.label_config, labels)
        return {"model_version": model_version}

    @router.post("/predict")
    async def predict(request: Predict) -> JSONResponse:
        """One prediction for each task, in order."""
        targets = read_targets(request.label_config, labels)
        texts = {target.text_in(task.data): None for task in request.tasks for target in targets}
        tagged = dict(zip(texts, await batcher.tag(list(map(_checked, texts))), strict=True))
        results = []
        for task in request.tasks:
            parts = [_prediction(tagged[target.text_in(task.data)], target, model_version) for target in targets]
            regions = [region for part in parts for region in part["result"]]
            results.append(min(parts, key=lambda part: part["score"]) | {"result": regions})
        return JSONResponse({"results": results})

    @router.post("/webhook")
    async def webhook() -> dict[str, str]:
        """Acknowledged, and otherwise ignored: `nerle train` trains on an export."""
        return {"status": "ok"}

    return router


def _checked(text: str) -> str:
    try:
        return whole_characters(text)
    except ValueError as error:
        raise NerleError(f"In a task's text, {error}.") from None


def _prediction(document: Document, target: Target, model_version: str) -> dict[str, Any]:
    names = target.labels
    entities = tuple(
        replace(entity, label=names[entity.label]) for entity in document.entities if entity.label in names
    )
    return prediction(replace(document, entities=entities), model_version, target.from_name, target.to_name)
