"""Label Studio's tasks."""

from collections.abc import Mapping
from typing import Any

from nerle.document import Document, Entity
from nerle.errors import NerleError
from nerle.findings import Problem, quoted
from nerle.formats import jsonl
from nerle.formats.offsets import Span, stated_span
from nerle.formats.reading import Reading, Wanted

DISAGREEING = Problem(
    "several_annotations", "tasks whose annotations disagree", "the ground truth is used, or else the last"
)
NO_PREDICTION = Problem("no_prediction", "tasks with no prediction", "their annotation is scored instead")
NOT_SPANS = Problem("not_spans", "annotations that are not spans, such as relations", "left out")


def is_task(record: Mapping[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and "text" not in record


def value_spans(value: Any, score: Any = None) -> list[Span] | None:
    """A region's value, which is also how the JSON-MIN and CSV exports write a span."""
    match value:
        case {"start": start, "end": end, "labels": [_, *_] as labels}:
            spans = [stated_span(start, end, label, value.get("text"), score) for label in labels]
            return [span for span in spans if span] if all(spans) else None
    return None


def task_spans(task: Mapping[str, Any], place: str, reading: Reading) -> list[Span] | None:
    """None if nobody has labelled the task."""
    # Predictions are never gold. A file made for import has nothing else, so converting it keeps them.
    is_import = reading.wanted is Wanted.EITHER and is_unlabelled_import(task)
    keys = ("predictions",) * (is_import or reading.wanted is Wanted.PREDICTIONS) + ("annotations", "completions")
    for key in keys:
        given = task.get(key)
        passes = [
            item
            for item in (given if isinstance(given, list) else ())
            if isinstance(item, dict) and not _is_cancelled(item)
        ]
        if passes:
            if reading.wanted is Wanted.PREDICTIONS and key != "predictions":
                reading.findings.add(NO_PREDICTION, place)
            passes.sort(key=lambda item: bool(item.get("ground_truth")))
            versions = [_spans(item.get("result"), place, reading) for item in passes]
            if len({frozenset(span[:3] for span in spans) for spans in versions}) > 1:
                reading.findings.add(DISAGREEING, place)
            return versions[-1]
    return None


def is_unlabelled_import(task: Mapping[str, Any]) -> bool:
    return "annotations" not in task and "completions" not in task


def _is_cancelled(annotation: Mapping[str, Any]) -> bool:
    return bool(annotation.get("was_cancelled") or annotation.get("skipped"))


def _spans(result: Any, place: str, reading: Reading) -> list[Span]:
    spans = []
    for item in result if isinstance(result, list) else [result]:
        if isinstance(item, dict) and item.get("type", "labels") != "labels":
            reading.findings.add(NOT_SPANS, place, quoted(item["type"]))
        elif isinstance(item, dict) and (found := value_spans(item.get("value"), item.get("score"))):
            spans += found
        else:
            raise NerleError(f"{place}: {quoted(item)} is not a labelled region. Export the project again, as JSON.")
    return spans


def region(entity: Entity, from_name: str = "label", to_name: str = "text") -> dict[str, Any]:
    """The default names are those of Label Studio's template for named entities."""
    value = {"start": entity.start, "end": entity.end, "text": entity.text, "labels": [entity.label]}
    score = {} if entity.score is None else {"score": round(entity.score, 6)}
    return {"from_name": from_name, "to_name": to_name, "type": "labels", "value": value} | score


def prediction(
    document: Document, model_version: str, from_name: str = "label", to_name: str = "text"
) -> dict[str, Any]:
    """Its score is that of the least certain entity, so that sorting by it brings doubtful tasks first."""
    scores = [entity.score for entity in document.entities if entity.score is not None]
    result = [region(entity, from_name, to_name) for entity in document.entities]
    return {"result": result, "score": round(min(scores, default=1.0), 6), "model_version": model_version}


def as_task(document: Document, model_version: str | None = None, *, is_labelled: bool = True) -> dict[str, Any]:
    """The entities are predictions if `model_version` is given, and otherwise a finished annotation."""
    task: dict[str, Any] = {"data": jsonl.beside(document.fields, {"text": document.text})}
    if model_version is not None:
        task["predictions"] = [prediction(document, model_version)]
    elif is_labelled:
        task["annotations"] = [{"result": [region(entity) for entity in document.entities]}]
    return task
