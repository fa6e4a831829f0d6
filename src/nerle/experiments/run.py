"""Running an experiment: one pretraining for each set of its settings, then every run that has no result."""

import hashlib
import math
import multiprocessing
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import redirect_stderr
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from typing import Any

import nerle.training  # noqa: F401 (names the extra, before PyTorch is missed)

# isort: split
import torch

from nerle.atomic import write_whole
from nerle.console import say
from nerle.cores import usable_cores
from nerle.document import Document
from nerle.errors import NerleError
from nerle.experiments.plan import Plan, read_plan
from nerle.experiments.results import RunResult
from nerle.experiments.tables import as_latex, as_markdown, build_tables, draw_curves
from nerle.formats import StrPath
from nerle.recipes import flatten
from nerle.recipes.settings import Recipe
from nerle.runtime.folder import MANIFEST, bundled_names, open_folder
from nerle.runtime.recogniser import load
from nerle.scoring.metrics import score
from nerle.training.gold import content_of, read_with_entities
from nerle.training.pretrain import pretrain
from nerle.training.pretrained import Pretrained
from nerle.training.raw import RawText, unit_of
from nerle.training.split import hold_out
from nerle.training.starting_point import NO_PRETRAINING, fit_to_pretraining
from nerle.training.train import train
from nerle.training.workspace import locked

_RUNS, _STATES = "runs", ".states"
_RUNS_ON_A_GPU = 4


@dataclass(frozen=True)
class _Run:
    variant: str
    seed: int
    recipe: Recipe
    pretrained: StrPath
    identity: str
    output: Path

    @property
    def name(self) -> str:
        # The digest keeps apart names that differ only in their signs.
        readable = re.sub(r"[^a-z0-9]+", "-", self.variant.lower()).strip("-")[:40]
        return f"{readable}-{_digest(self.variant)[:4]}-{self.seed}"

    @property
    def result_file(self) -> Path:
        return self.output / _RUNS / f"{self.name}.json"

    def result(self) -> RunResult | None:
        if not self.result_file.exists():
            return None
        try:
            result = RunResult.model_validate_json(self.result_file.read_bytes())
        except ValueError:
            raise NerleError(f"{self.result_file} is damaged. Delete it to repeat that run.") from None
        if result.identity != self.identity:
            raise NerleError(f"{self.result_file} is from other data or settings. Delete it, or choose another -o.")
        return result


def experiment(
    file: StrPath, output: StrPath | None = None, *, data: StrPath | None = None, jobs: int | None = None
) -> dict[str, list[RunResult]]:
    """Runs what has not been run, writes the tables and the plot, and returns each variant's results.

    The file's data paths are relative to `data`, by default its own folder. `jobs` runs go side by side.
    """
    file = Path(file)
    plan, root = read_plan(file), file.parent if data is None else Path(data)
    output = file.with_suffix("") if output is None else Path(output)
    if output.exists() and any(output.iterdir()) and not (output / _RUNS).is_dir():
        raise NerleError(f"{output} already exists and holds no experiment. Choose another folder with -o.")
    splits = _read_splits(plan, root)
    raw = RawText.checked([root / name for name in plan.raw])
    runs, pretrainings = _plan_runs(plan, file.parent, root, splits, raw, output)
    pending = [run for run in runs if run.result() is None]

    (output / _RUNS).mkdir(parents=True, exist_ok=True)
    with locked(output / _RUNS, output):
        for folder, (recipe, start) in pretrainings.items():
            if any(run.pretrained == folder for run in pending) and not (folder / MANIFEST).exists():
                settings = flatten(recipe.model_dump())
                pretrain(raw.files, folder, start_from=start, settings=settings, minutes=plan.pretraining_minutes)
        shutil.rmtree(output / _STATES, ignore_errors=True)
        for done, result in enumerate(_run_all(pending, splits, plan.minutes, jobs), len(runs) - len(pending) + 1):
            say(f"Run {done} of {len(runs)}: {result.variant}, seed {result.seed}, dev F1 {100 * result.dev_f1:.2f}.")
        shutil.rmtree(output / _STATES, ignore_errors=True)

        results = {
            name: [kept for run in runs if run.variant == name and (kept := run.result())] for name in plan.variants
        }
        tables = build_tables(results, plan.comparisons)
        write_whole(output / "results.md", "\n".join(map(as_markdown, tables)).encode())
        write_whole(output / "results.tex", "\n".join(map(as_latex, tables)).encode())
        write_whole(output / "curves.png", draw_curves(results))
    return results


def _read_splits(plan: Plan, root: Path) -> list[list[Document]]:
    """Train, dev and test. A split made here is the same for every seed."""
    if plan.data is None:
        return [read_with_entities(root / str(name)) for name in (plan.train, plan.dev, plan.test)]
    rest, test = hold_out(read_with_entities(root / plan.data), seed=0, share=1 / 10, most=math.inf)
    return [*hold_out(rest, seed=0, share=1 / 9, most=math.inf), test]


def _plan_runs(
    plan: Plan, home: Path, root: Path, splits: Sequence[list[Document]], raw: RawText, output: Path
) -> tuple[list[_Run], dict[Path, tuple[Recipe, StrPath | None]]]:
    unit = unit_of(document.text for document in splits[0])
    data, raw_digests = [content_of(split) for split in splits], raw.digests()
    variants = {}
    for name, variant in plan.variants.items():
        asked = variant.pretrained or plan.pretrained or NO_PRETRAINING
        given = None if asked == NO_PRETRAINING else asked if asked in bundled_names("pretraining") else root / asked
        start = None if given is None else Pretrained.open(given)
        recipe = plan.choice(name, home).resolve(unit, start.fixed_settings if start else None)
        recipe = fit_to_pretraining(recipe, start, has_raw=bool(raw.files))
        variants[name] = (recipe, given, start and start.checksums)

    runs = []
    pretrainings: dict[Path, tuple[Recipe, StrPath | None]] = {}
    for name, (recipe, given, checksums) in variants.items():
        source: Any = checksums
        pretrained: StrPath = given or NO_PRETRAINING
        if raw.files:
            # A variant with no language model takes its vectors from one that has, where they would be alike.
            alike = [
                r for r, g, _ in variants.values() if g == given and _vector_settings(r) == _vector_settings(recipe)
            ]
            lender = recipe if recipe.language_model.layers else max(alike, key=lambda r: r.language_model.layers > 0)
            settings: tuple[object, ...] = (_vector_settings(lender), _changed(lender, "language_model", "pretraining"))
            if lender.fusion.encoder:
                settings += (_changed(lender, "encoder", "imitation"),)
            source = (checksums, raw_digests, settings, plan.pretraining_minutes)
            pretrained = output / "pretrained" / _digest(source)[:8]
            pretrainings[pretrained] = (lender, given)
        identity = _digest((data, source, _changed(recipe, *Recipe.model_fields), plan.minutes))
        runs += [_Run(name, seed, recipe, pretrained, identity, output) for seed in plan.seeds]
    return sorted(runs, key=lambda run: plan.seeds.index(run.seed)), pretrainings


def _vector_settings(recipe: Recipe) -> dict[str, Any]:
    return _changed(recipe, "text", "vocabulary", "vectors")


def _changed(recipe: Recipe, *sections: str) -> dict[str, Any]:
    """Only what differs from the defaults, so that a setting added to nerle later leaves results valid."""
    return recipe.model_dump(include=set(sections) - {"description"}, exclude_defaults=True)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


def _run_all(
    runs: Sequence[_Run], splits: Sequence[list[Document]], minutes: float | None, jobs: int | None
) -> Iterator[RunResult]:
    cores = usable_cores()
    jobs = min(len(runs), jobs or (min(cores, _RUNS_ON_A_GPU) if torch.cuda.is_available() else cores))
    if jobs <= 1:
        yield from (_run_one(run, splits, minutes) for run in runs)
        return
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(jobs, context, _start_worker, (max(1, cores // jobs),))
    try:
        for future in as_completed([pool.submit(_run_one, run, splits, minutes) for run in runs]):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(threads: int) -> None:
    torch.set_num_threads(threads)
    Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """An orphan would keep its run's lock, and block the command that comes to continue it."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run_one(run: _Run, splits: Sequence[list[Document]], minutes: float | None) -> RunResult:
    documents, dev, test = splits
    folder = run.output / "models" / f"{run.name}-{run.identity[:8]}"
    folder.parent.mkdir(exist_ok=True)
    if not (folder / MANIFEST).exists():
        with Path(f"{folder}.log").open("a", encoding="utf-8") as log, redirect_stderr(log):
            train(
                documents,
                folder,
                dev=dev,
                pretrained=run.pretrained,
                settings=_settings_for(run),
                minutes=minutes,
                seed=run.seed,
                cache=run.output / _STATES,
            )
    measured: Any = open_folder(folder, "model").manifest.results
    pairs = list(zip((d.entities for d in test), load(folder).pipe(d.text for d in test), strict=True))
    each = [score([pair]) for pair in pairs]
    result = RunResult(
        variant=run.variant,
        seed=run.seed,
        identity=run.identity,
        dev_f1=measured["dev"]["f1"],
        labels=score(pairs).labels,
        curve=[(point["epoch"], point["score"]) for point in measured["curve"]],
        correct=[counts.correct for counts in each],
        total=[counts.predicted + counts.support for counts in each],
    )
    write_whole(run.result_file, result.model_dump_json().encode() + b"\n")
    return result


def _settings_for(run: _Run) -> dict[str, Any]:
    """All of the run's recipe but what its pretraining has settled."""
    settings = flatten(run.recipe.model_dump())
    if run.pretrained == NO_PRETRAINING:
        return settings
    return settings | Pretrained.open(run.pretrained).fixed_settings | {"vectors.file": ""}
