"""Test F1 with default settings on each data set, of the bundled Chinese models, and after `--from`.

    python benchmarks/accuracy.py DATA --seeds 1 2 3

Finished runs are kept in --results, so it continues where it stopped, and processes with
different seeds may share that folder. Name an empty one to repeat the recorded runs.
"""

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np

import nerle
from nerle.atomic import write_whole
from nerle.formats import read_labelled
from nerle.runtime.folder import open_folder

SETS = {
    "msra500": ("zh/msra.train500.conll.gz", "zh/msra.{}.conll.gz"),
    "weibo": ("zh/weibo.train.conll.gz", "zh/weibo.{}.conll.gz"),
    "msra2000": ("zh/msra.train2000.conll.gz", "zh/msra.{}.conll.gz"),
    "medical": ("zh/medical.train.conll.gz", "zh/medical.{}.conll.gz"),
    "mn-Cyrl": ("mn-Cyrl/news.train.jsonl.gz", "mn-Cyrl/news.{}.jsonl.gz"),
    "msra": ("zh/msra.train.conll.gz", "zh/msra.{}.conll.gz"),
}


def run(data: Path, name: str, seed: int) -> dict[str, float]:
    train, others = SETS[name]
    with TemporaryDirectory() as folder:
        began = time.process_time()
        ner = nerle.train(data / train, Path(folder, "model"), dev=data / others.format("dev"), seed=seed)
        seconds = time.process_time() - began
        dev = open_folder(Path(folder, "model"), "model").manifest.results["dev"]["f1"]
    f1 = nerle.evaluate(data / others.format("test"), ner).f1
    return {"seed": seed, "dev_f1": round(100 * dev, 2), "f1": round(100 * f1, 2), "core_seconds": round(seconds)}


def calibration_error(ner: nerle.Recogniser, gold: list[nerle.Document]) -> float:
    """The gap between score and precision in ten equal bins of score, weighted by their entities."""
    pairs = [
        (
            entity.score,
            any((e.start, e.end, e.label) == (entity.start, entity.end, entity.label) for e in document.entities),
        )
        for document, found in zip(gold, ner.pipe(document.text for document in gold), strict=True)
        for entity in found
    ]
    scores, correct = np.array(pairs, float).T
    return float(np.abs(np.bincount((scores * 10).astype(int).clip(max=9), scores - correct)).sum() / len(scores))


def teach_a_new_label(data: Path, gold: list[nerle.Document]) -> str:
    """Teaches `zh` diseases from 100 short medical texts in which nothing else is marked."""

    def diseases(part: str) -> list[nerle.Document]:
        documents = (each for each in read_labelled(data / f"zh/medical.{part}.conll.gz") if len(each.text) < 100)
        return [replace(each, entities=tuple(e for e in each.entities if e.label == "disease")) for each in documents]

    with TemporaryDirectory() as folder:
        ner = nerle.train(diseases("train")[:100], Path(folder, "model"), start_from="zh")
    old = [counts for label, counts in nerle.evaluate(gold, ner).labels.items() if label != "disease"]
    kept = 2 * sum(each.correct for each in old) / sum(each.predicted + each.support for each in old)
    learnt = nerle.evaluate(diseases("test"), ner).labels["disease"].f1
    return f"Taught a new label, `zh` has {100 * kept:.2f} on its old ones and {100 * learnt:.1f} on the new one."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="*", default=[1, 2, 3])
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--results", type=Path, default=Path(__file__).with_name("results"))
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    for seed in arguments.seeds:
        for name in arguments.sets:
            if not (file := arguments.results / f"{name}-{seed}.json").exists():
                write_whole(file, json.dumps(run(arguments.data, name, seed)).encode())

    print("| Data | Dev F1 | Test F1 | By seed | Core-minutes a run |\n|---|---|---|---|---|")
    for name in SETS:
        if runs := [json.loads(file.read_bytes()) for file in sorted(arguments.results.glob(f"{name}-*.json"))]:
            scores, minutes = [each["f1"] for each in runs], mean(each["core_seconds"] for each in runs) / 60
            dev, by_seed = mean(each["dev_f1"] for each in runs), ", ".join(f"{score:.2f}" for score in scores)
            print(f"| {name} | {dev:.1f} | {mean(scores):.1f} | {by_seed} | {minutes:.1f} |")

    gold = read_labelled(arguments.data / "zh/msra.test.conll.gz")
    print("\n| Model | P | R | F1 | PER | LOC | ORG | Calibration error |\n|---|---|---|---|---|---|---|---|")
    bundled = {}
    for name in ("zh", "zh-tiny"):
        ner = nerle.load(name)
        scores = nerle.evaluate(gold, ner)
        bundled[name] = round(100 * scores.f1, 2)
        figures = [
            scores.precision,
            scores.recall,
            scores.f1,
            *(scores.labels[each].f1 for each in ("PER", "LOC", "ORG")),
        ]
        print(
            f"| `{name}` | {' | '.join(f'{100 * each:.2f}' for each in figures)} | {calibration_error(ner, gold):.3f} |"
        )
    write_whole(arguments.results / "bundled.json", json.dumps(bundled).encode())
    print(f"\n{teach_a_new_label(arguments.data, gold)}")


if __name__ == "__main__":
    main()
