"""An experiment's results as Markdown, LaTeX and a plot."""

import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import mean, stdev

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from nerle.experiments.results import RunResult, paired_bootstrap
from nerle.scoring.metrics import Counts

Runs = Mapping[str, Sequence[RunResult]]
#: A header, then rows.
Table = list[list[str]]

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}"}
_LATEX |= {special: "\\" + special for special in "&%$#_{}"}


def build_tables(runs: Runs, comparisons: Iterable[tuple[str, str]]) -> list[Table]:
    overall = [["Variant", "Dev F1", "Test P", "Test R", "Test F1", "Test F1 by seed"]]
    by_label = [["Variant", "Label", "Test P", "Test R", "Test F1"]]
    for name, results in runs.items():
        seeds = ", ".join(f"{100 * run.overall.f1:.2f}" for run in results)
        overall.append([name, _spread([run.dev_f1 for run in results]), *_scores([r.overall for r in results]), seeds])
        for label in sorted({label for run in results for label in run.labels}):
            by_label.append([name, label, *_scores([run.labels.get(label, Counts(0, 0, 0)) for run in results])])
    compared = [["Variant", "Against", "F1 difference", "95% interval", "p"]]
    for first, second in comparisons:
        gap = paired_bootstrap(runs[first], runs[second])
        interval = f"{100 * gap.low:+.2f} to {100 * gap.high:+.2f}"
        compared.append([first, second, f"{100 * gap.mean:+.2f}", interval, f"{gap.p:.3f}"])
    return [table for table in (overall, compared, by_label) if len(table) > 1]


def _scores(counts: Sequence[Counts]) -> list[str]:
    return [_spread([getattr(each, measure) for each in counts]) for measure in ("precision", "recall", "f1")]


def _spread(values: Sequence[float]) -> str:
    """The mean, and the sample standard deviation where there is one."""
    return f"{100 * mean(values):.2f}" + (f" ± {100 * stdev(values):.2f}" if len(values) > 1 else "")


def as_markdown(table: Table) -> str:
    header, *rows = _joined(table, " | ", lambda cell: re.sub(r"[\\`*_|<>\[\]&]", r"\\\g<0>", cell))
    return "".join(f"| {line} |\n" for line in (header, " | ".join(["---"] * len(table[0])), *rows))


def as_latex(table: Table) -> str:
    header, *rows = (
        line + r" \\" for line in _joined(table, " & ", lambda cell: cell.translate(str.maketrans(_LATEX)))
    )
    lines = [rf"\begin{{tabular}}{{l{'c' * (len(table[0]) - 1)}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def _joined(table: Table, separator: str, escape: Callable[[str], str]) -> list[str]:
    return [separator.join(escape(" ".join(cell.split())) for cell in row) for row in table]


@rc_context({"text.parse_math": False})
def draw_curves(runs: Runs) -> bytes:
    """Dev F1 by epoch, as the mean over the seeds for as long as all of them ran."""
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    lines = []
    for results in runs.values():
        epochs = min(([epoch for epoch, _ in run.curve] for run in results), key=max)
        curves = (np.array(run.curve) for run in results)
        scores = np.mean([np.interp(epochs, curve[:, 0], curve[:, 1]) for curve in curves], axis=0)
        lines += axes.plot(epochs, scores, marker=".")
    # The first epochs are far below the rest, and would flatten the differences that matter.
    bests = [float(np.max(line.get_ydata())) for line in lines]
    axes.set(xlabel="epoch", ylabel="dev F1", ylim=(max(0.0, min(bests) - 10), max(bests) + 1))
    axes.legend(lines, list(runs))
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
