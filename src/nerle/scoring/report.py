"""An evaluation as a page, with each error in its context."""

from collections import Counter
from dataclasses import replace
from html import escape

from nerle.display import highlight, page
from nerle.document import Document, Entity
from nerle.scoring.analysis import Evaluation
from nerle.scoring.mistakes import Kind, Mistake

_CONTEXT = 40
_MOST_OF_A_KIND = 500
_MOST_CONFUSIONS = 20


def report_page(evaluation: Evaluation, title: str) -> str:
    scores = [
        [escape(label), *(f"{100 * share:.2f}" for share in (row.precision, row.recall, row.f1)), f"{row.support:,}"]
        for label, row in (*evaluation.labels.items(), ("overall", evaluation))
    ]
    parts = [
        f"<h1>{escape(title)}</h1>",
        _table(["Label", "Precision", "Recall", "F1", "Support"], scores),
        *(f"<p>{escape(line)}</p>" for line in evaluation.explanations()),
    ]
    confusions = Counter(
        (gold.label, found.label)
        for _, (_, gold, found) in evaluation.mistakes
        if gold and found and gold.label != found.label
    )
    if confusions:
        rows = [[*map(escape, pair), f"{count:,}"] for pair, count in confusions.most_common(_MOST_CONFUSIONS)]
        parts += ["<h2>Labels confused</h2>", _table(["Gold", "Predicted", "Times"], rows)]
    for kind in Kind:
        cases = [case for case in evaluation.mistakes if case[1].kind is kind]
        if cases:
            shown = f", the first {_MOST_OF_A_KIND} shown" if len(cases) > _MOST_OF_A_KIND else ""
            parts += [
                f"<h2>{str(kind).capitalize()}: {len(cases):,}{shown}</h2>",
                _table(["Gold", "Predicted", "Place"], [_row(*case) for case in cases[:_MOST_OF_A_KIND]]),
            ]
    return page(title, "\n".join(parts))


def _row(document: Document, mistake: Mistake) -> list[str]:
    entities = [entity for entity in (mistake.gold, mistake.predicted) if entity]
    start = max(0, min(entity.start for entity in entities) - _CONTEXT)
    end = max(entity.end for entity in entities) + _CONTEXT
    before = "…" * (start > 0)
    text = before + document.text[start:end] + "…" * (end < len(document.text))

    def shown(entity: Entity | None) -> str:
        shift = len(before) - start
        marked = (replace(entity, start=entity.start + shift, end=entity.end + shift),) if entity else ()
        return highlight(Document(text, marked))

    return [shown(mistake.gold), shown(mistake.predicted), f"<small>{escape(document.place)}</small>"]


def _table(headings: list[str], rows: list[list[str]]) -> str:
    lines = ["".join(f"<th>{heading}</th>" for heading in headings)]
    lines += ["".join(f"<td>{cell}</td>" for cell in row) for row in rows]
    return "<table>\n" + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table>"
