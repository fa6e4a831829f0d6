"""Tagging in nerle's own shape, and in Hugging Face's."""

from typing import Any

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from nerle.document import Document
from nerle.formats.jsonl import as_record
from nerle.server.batching import Batcher
from nerle.server.schemas import HuggingFaceEntity, HuggingFaceRequest, Tagged, TagRequest

_HUGGING_FACE_NAMES = {"label": "entity_group", "text": "word"}


def routes(batcher: Batcher) -> APIRouter:
    router = APIRouter(tags=["Tagging"])

    @router.post("/tag", response_model=Tagged | list[Tagged])
    async def tag(request: TagRequest) -> JSONResponse:
        """One record for `text`, or a list of records for `texts`, as `nerle tag` writes them."""
        if request.text is not None:
            return JSONResponse(as_record((await batcher.tag([request.text]))[0]))
        return JSONResponse([as_record(document) for document in await batcher.tag(request.texts or [])])

    @router.post("/", response_model=list[HuggingFaceEntity] | list[list[HuggingFaceEntity]])
    async def token_classification(request: HuggingFaceRequest) -> JSONResponse:
        """Hugging Face's token-classification task. `parameters` are ignored."""
        if isinstance(request.inputs, str):
            return JSONResponse(_entity_groups((await batcher.tag([request.inputs]))[0]))
        return JSONResponse([_entity_groups(document) for document in await batcher.tag(request.inputs)])

    return router


def _entity_groups(document: Document) -> list[dict[str, Any]]:
    entities = as_record(document)["entities"]
    return [{_HUGGING_FACE_NAMES.get(name, name): value for name, value in entity.items()} for entity in entities]
