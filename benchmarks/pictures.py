"""Draws the two pictures of docs/results.md from what accuracy.py and speed.py have left in benchmarks/results."""

import json
from pathlib import Path
from statistics import mean

from matplotlib.axes import Axes
from matplotlib.figure import Figure

HERE = Path(__file__).parent
SIZES = {"msra500": 500, "msra2000": 2_000, "msra": 43_000}
# Test F1 on MSRA that was not measured here: docs/results.md gives the sources.
PEERS_BY_SIZE = {"python-crfsuite": [47.8, 65.5, 85.8], "spaCy": [39.2, 57.6]}
BERT, BILSTM_CRF = 94.83, 88.41


def by_labels(axes: Axes) -> None:
    runs = [[json.loads(file.read_bytes())["f1"] for file in HERE.glob(f"results/{name}-*.json")] for name in SIZES]
    for name, scores in {"nerle": list(map(mean, runs)), **PEERS_BY_SIZE}.items():
        axes.plot(list(SIZES.values())[: len(scores)], scores, marker="o", label=name)
    axes.plot(SIZES["msra"], BERT, "k^", label="BERT")
    axes.set(xscale="log", xlabel="labelled sentences")
    axes.set_xticks(list(SIZES.values()), [f"{size:,}" for size in SIZES.values()])
    axes.legend(loc="lower right")


def by_speed(axes: Axes) -> None:
    speeds, bundled = (json.loads((HERE / f"results/{name}.json").read_bytes()) for name in ("speeds", "bundled"))
    points = {
        "zh": ("zh", bundled["zh"]),
        "zh-tiny": ("zh-tiny", bundled["zh-tiny"]),
        "crfsuite": ("python-crfsuite", PEERS_BY_SIZE["python-crfsuite"][-1]),
        "flair": ("BiLSTM-CRF in Flair", BILSTM_CRF),
        "bert": ("BERT", BERT),
    }
    for key, (name, f1) in points.items():
        axes.plot(speeds[key], f1, "o", color="tab:blue" if key in bundled else "tab:gray")
        axes.annotate(name, (speeds[key], f1), xytext=(0, 6), textcoords="offset points", ha="center")
    axes.axvline(speeds["spacy"], color="tab:gray", linestyle=":")
    axes.annotate(" spaCy's speed", (speeds["spacy"], 85))
    axes.set(xscale="log", xlabel="characters a second, on two cores", ylim=(84.5, 96), xlim=(500, 5e6))


def main() -> None:
    for name, draw in {"f1-by-labels": by_labels, "f1-by-speed": by_speed}.items():
        figure = Figure(figsize=(5.2, 3.6), layout="constrained")
        axes = figure.subplots()
        axes.set(ylabel="test F1 on MSRA")
        axes.grid(alpha=0.3)
        draw(axes)
        figure.savefig(HERE.parent / f"docs/images/{name}.png", dpi=100)


if __name__ == "__main__":
    main()
