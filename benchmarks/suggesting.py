"""How much labelling `nerle suggest` saves, simulated on MSRA with its gold labels in the labeller's place.

python benchmarks/suggesting.py DATA OUTPUT --seeds 0,1,2 [--pretrained FOLDER]

Both ways start from the same random sentences, and each model is trained afresh. Its dev set is held out of
what has been labelled, so every labelled character is counted. The test set chooses nothing.
Finished runs are kept in OUTPUT, and several processes with different seeds may share it.
"""

import io
import json
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer
from matplotlib.figure import Figure

import nerle
from nerle import Document
from nerle.atomic import write_whole
from nerle.formats import read_labelled
from nerle.suggestion.choosing import sentence_texts
from nerle.text.sentences import sentences_of
from nerle.text.tokens import tokenise

Run = dict[str, Any]


def gold_sentences(documents: list[Document]) -> list[Document]:
    """The distinct sentences as `suggest` would cut them, less the few whose edge cuts an entity."""
    pool: dict[str, Document] = {}
    for document in documents:
        tokens, end = tokenise([document.text]), 0
        for text in sentence_texts([document.text], tokens, sentences_of(tokens.stream)):
            start = document.text.index(text, end)
            end = start + len(text)
            touched = [entity for entity in document.entities if entity.start < end and entity.end > start]
            if all(start <= entity.start and entity.end <= end for entity in touched):
                moved = (replace(entity, start=entity.start - start, end=entity.end - start) for entity in touched)
                pool.setdefault(text, Document(text, tuple(moved)))
    return list(pool.values())


@dataclass(frozen=True)
class Simulation:
    pool: list[Document]
    test: list[Document]
    output: Path
    train: Callable[..., nerle.Recogniser]

    def run(self, way: str, seed: int, chosen: list[int], more: int = 0) -> Run:
        """Trains on the `chosen` sentences of the pool, and asks the model for `more`."""
        file = self.output / f"{way}-seed{seed}-{len(chosen)}.json"
        if not file.exists():
            labelled = [self.pool[number] for number in chosen]
            with TemporaryDirectory() as folder:
                model = self.train(labelled, Path(folder, "model"), seed=seed)
            numbers = {document.text: number for number, document in enumerate(self.pool)}
            suggested = nerle.suggest(self.pool, model, more, exclude=labelled) if more else []
            run = {
                "way": way,
                "seed": seed,
                "sentences": len(labelled),
                "characters": sum(len(document.text) for document in labelled),
                "entities": sum(len(document.entities) for document in labelled),
                "f1": round(100 * nerle.evaluate(self.test, model).f1, 2),
                "next": [numbers[document.text] for document in suggested],
            }
            write_whole(file, json.dumps(run).encode())
        return dict(json.loads(file.read_bytes()))

    def run_seed(self, seed: int, random_sizes: list[int], suggested_sizes: list[int]) -> None:
        order = random.Random(seed).sample(range(len(self.pool)), len(self.pool))
        # The figure that decides comes first, in case time runs out.
        self.run("random", seed, order[: random_sizes[-1]])
        chosen = order[: suggested_sizes[0]]
        for size in suggested_sizes[1:]:
            chosen = chosen + self.run("suggest", seed, chosen, size - len(chosen))["next"]
        self.run("suggest", seed, chosen)
        for size in random_sizes[:-1]:
            self.run("random", seed, order[:size])


def report(output: Path) -> None:
    runs = sorted((json.loads(file.read_bytes()) for file in output.glob("*-seed*.json")), key=lambda r: r["sentences"])
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    print("way      sentences  seeds  characters  entities     F1  (each seed)")
    for way, colour in (("random", "tab:gray"), ("suggest", "tab:blue")):
        own, means = [run for run in runs if run["way"] == way], []
        for size in dict.fromkeys(run["sentences"] for run in own):
            same = sorted((run for run in own if run["sentences"] == size), key=lambda run: run["seed"])
            characters, entities, f1 = (mean(run[key] for run in same) for key in ("characters", "entities", "f1"))
            means.append((characters, f1))
            scores = [run["f1"] for run in same]
            print(f"{way:8} {size:9} {len(same):6} {characters:11.0f} {entities:9.0f} {f1:6.2f}  {scores}")
        axes.plot(*zip(*means, strict=True), color=colour, label=way)
        axes.scatter([run["characters"] for run in own], [run["f1"] for run in own], color=colour, s=10)
        if way == "random":
            axes.axhline(means[-1][1], color=colour, linestyle=":", label=f"{size:,} random sentences")
    axes.set(xlabel="characters labelled", ylabel="test F1", title="MSRA: each dot is a run, each line their mean")
    axes.legend(loc="lower right")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=130)
    write_whole(output / "suggesting.png", picture.getvalue())

    for seed, goal in sorted({run["seed"]: run for run in runs if run["way"] == "random"}.items()):
        passing = (run for run in runs if (run["way"], run["seed"]) == ("suggest", seed) and run["f1"] >= goal["f1"])
        first = next(passing, None)
        share = f"with {first['characters'] / goal['characters']:.0%} of their characters" if first else "in no round"
        print(f"Seed {seed}: suggest reaches the {goal['f1']} of {goal['sentences']:,} random sentences {share}.")


def integers(listed: str) -> list[int]:
    return sorted(int(number) for number in listed.split(",") if number)


def main(
    data: Annotated[Path, typer.Argument(help="The folder that holds zh/msra.train.conll.gz.")],
    output: Path,
    pretrained: Annotated[str, typer.Option(help="A pretraining folder or a bundled name.")] = "none",
    seeds: Annotated[str, typer.Option(help="Empty to report on the finished runs only.")] = "0,1,2",
    random_sizes: str = "200,500,1000,2000",
    suggested_sizes: str = "200,300,450,600,800,1000,1200",
    pool_size: Annotated[int | None, typer.Option(help="Use only this many texts of each file, for a trial.")] = None,
    settings: Annotated[str, typer.Option(help='Recipe settings as JSON: {"training.epochs": 5}')] = "{}",
) -> None:
    output.mkdir(parents=True, exist_ok=True)
    if seeds:
        design, record = json.dumps([Path(pretrained).name, suggested_sizes, pool_size, settings]), output / "design"
        if record.exists() and record.read_text() != design:
            raise typer.BadParameter(f"{output} holds runs with other options: {record.read_text()}")
        write_whole(record, design.encode())
        train, test = (read_labelled(data / "zh" / f"msra.{part}.conll.gz")[:pool_size] for part in ("train", "test"))
        trainer = partial(nerle.train, pretrained=pretrained, settings=json.loads(settings))
        simulation = Simulation(gold_sentences(train), test, output, trainer)
        for seed in integers(seeds):
            simulation.run_seed(seed, integers(random_sizes), integers(suggested_sizes))
    report(output)


if __name__ == "__main__":
    typer.run(main)
