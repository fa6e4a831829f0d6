"""`nerle distill`: a small, fast student from what teachers make of raw text."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nerle.arrays import Floats
from nerle.console import progress_bar, say
from nerle.document import Document, Entity
from nerle.document.tags import TagSet
from nerle.errors import NerleError
from nerle.formats import Labelled, ReadOptions, StrPath
from nerle.recipes import choose_recipe
from nerle.runtime.folder import open_folder
from nerle.runtime.recogniser import Recogniser
from nerle.scoring.metrics import score
from nerle.training.assembly import build_tagger
from nerle.training.augmentation import with_commas
from nerle.training.clock import Clock, start_clock
from nerle.training.corpus import Corpus, prepare_corpus, segments_of
from nerle.training.dev_set import DevSet
from nerle.training.device import Device
from nerle.training.finish import fit_and_export
from nerle.training.gold import Gold, content_of, labels_in, read_train_and_dev, read_with_entities
from nerle.training.gold_lessons import GoldLessons
from nerle.training.learner import Learner
from nerle.training.pretrain import pretrain_vectors
from nerle.training.raw import Raw, RawText, unit_of
from nerle.training.stored import StoredTagger
from nerle.training.tagger_task import TaggerTask
from nerle.training.teacher_lessons import TeacherLessons
from nerle.training.teachers import Teacher, mean_marginals, open_teachers
from nerle.training.team import team
from nerle.training.workspace import Workspace, check_output_folder, open_workspace

SIZES = ("small", "tiny")
_STUDENT = {"tagger.scheme": "BIOES", "fusion.directions": "none", "fusion.encoder": False}
# With no gold dev set, the student is scored against the teacher on this much of the raw text.
_AGREEMENT_CHARACTERS = 50_000


@dataclass(frozen=True)
class Measured:
    name: str
    f1: float
    characters_a_second: float
    stored_bytes: int


@dataclass(frozen=True)
class Distilled:
    student: Recogniser
    #: Each teacher, then the student, on the dev texts.
    comparison: list[Measured]
    #: If not, F1 is agreement with the first teacher.
    dev_is_gold: bool


def distill(
    teacher: StrPath | Sequence[StrPath],
    output: StrPath,
    *,
    raw: Raw,
    labelled: Labelled | None = None,
    dev: Labelled | None = None,
    start_from: StrPath | None = None,
    size: str = "small",
    settings: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
    options: ReadOptions | None = None,
    raw_options: ReadOptions | None = None,
) -> Distilled:
    """Writes a model with no language model, taught by the mean of the teachers' probabilities and by `labelled`.

    A teacher is a nerle model, or a Hugging Face token-classification model's folder or name.
    `start_from` goes on teaching an earlier student, which keeps its size and vocabulary.
    An interrupted run continues when it is called again with the same arguments.
    """
    clock, output = start_clock(minutes), Path(output)
    if size not in SIZES:
        raise NerleError(f"There is no size {size!r}. Give {' or '.join(SIZES)}, and change it with --set if need be.")
    choice = choose_recipe(f"student-{size}", settings)
    check_output_folder(output, overwrite=overwrite)
    text = RawText.checked(raw, raw_options, required=True)
    earlier = None if start_from is None else StoredTagger.open(start_from)
    inherited = earlier.settings_despite(choice.overrides) if earlier else {}
    if any(inherited.get(key, value) != value for key, value in _STUDENT.items()):
        raise NerleError(f"{start_from} has a language model or BIO tags, so it is no student. Give --from a student.")
    recipe = choice.resolve(unit_of(text.texts()), inherited | _STUDENT | {"language_model.layers": 0})
    schedule = recipe.training.continued() if earlier else recipe.training
    device = Device.best(schedule)
    if labelled is not None:
        documents, dev_documents = read_train_and_dev(labelled, dev, seed, options)
    else:
        documents, dev_documents = [], [] if dev is None else read_with_entities(dev, options)
    teachers = open_teachers([teacher] if isinstance(teacher, str | os.PathLike) else teacher, device)
    tag_set = earlier.tag_set if earlier else TagSet(sorted(teachers[0].labels), "BIOES")
    if set(tag_set.labels) != set(teachers[0].labels):
        raise NerleError(f"{start_from} and {teachers[0].name} have different labels. Leave out --from.")
    if unknown := labels_in([*documents, *dev_documents]) - set(tag_set.labels):
        raise NerleError(
            f"The labelled data has {', '.join(sorted(unknown))}, and the teacher only {', '.join(tag_set.labels)}. "
            "Train the teacher on that data first."
        )
    taught = with_commas(documents, seed) if recipe.augmentation.commas else documents
    gold = Gold.of(taught, tag_set) if documents else None

    inputs = {
        "teachers": [each.identity for each in teachers],
        "labelled data": (content_of(documents), content_of(dev_documents)),
        "raw text": text.digests(),
        "weights to start from": earlier and earlier.folder.manifest.checksums,
        "recipe": recipe,
        "seed": seed,
    }
    with open_workspace(output, inputs, clock, overwrite=overwrite) as workspace:
        clock, dev_is_gold = workspace.clock, bool(dev_documents)
        dev_documents = dev_documents or _as_documents(_first_texts(text.texts()), teachers[0])
        comparison = [_measure(each.name, each.pipe, each.stored_bytes, dev_documents) for each in teachers]
        dev_texts = {document.text for document in dev_documents}

        def texts() -> Iterator[str]:
            yield from (document.text for document in documents)
            yield from (each for each in text.texts() if each not in dev_texts)

        with team().leader_first():
            corpus = prepare_corpus(texts(), workspace.path, clock.share(0.1))
            start = earlier or pretrain_vectors(corpus, recipe, workspace, clock.share(0.08), seed)
            corpus, marginals = _label(texts(), corpus, teachers, tag_set, device, workspace, clock.share(0.5))

        torch.manual_seed(seed)
        if isinstance(start, StoredTagger):
            network = start.network(recipe, start.vocabulary, tag_set, start.lexicon)
        else:
            network = build_tagger(recipe, start.vocabulary, len(tag_set.tags), start.vectors, None)
        network.transitions.requires_grad_(False)  # see `soft_crf_loss`
        learner = Learner(network, start.vocabulary, tag_set, device, workspace.path)
        gold_lessons = None if gold is None else GoldLessons(learner, gold, schedule, seed)
        lessons = TeacherLessons(learner, corpus, marginals, gold_lessons, schedule, seed)
        task = TaggerTask(learner, lessons, DevSet(learner, dev_documents), title="Student")
        fit_and_export(task, recipe, schedule, workspace, clock.less(1), seed)
        del marginals, lessons, task  # they map files that are about to be removed
    say(f"Wrote {output}.")
    folder = open_folder(output, "model")
    student = Recogniser(folder)
    comparison.append(_measure(str(output), student.pipe, folder.stored_bytes, dev_documents))
    return Distilled(student, comparison, dev_is_gold)


def _first_texts(texts: Iterable[str]) -> list[str]:
    """Every tenth text, until there is enough."""
    chosen, room = [], _AGREEMENT_CHARACTERS
    for text in islice(texts, 0, None, 10):
        chosen.append(text[:room])
        if (room := room - len(text)) <= 0:
            break
    return chosen


def _as_documents(texts: list[str], teacher: Teacher) -> list[Document]:
    documents = [Document(text, tuple(found)) for text, found in zip(texts, teacher.pipe(texts), strict=True)]
    if not labels_in(documents):
        raise NerleError(f"{teacher.name} finds no entities in a sample of the raw text. Give text in its language.")
    return documents


def _measure(
    name: str, pipe: Callable[[list[str]], Iterator[list[Entity]]], stored_bytes: int, dev: Sequence[Document]
) -> Measured:
    texts = [document.text for document in dev]
    list(pipe(texts[:50]))  # loading is not speed
    began = time.perf_counter()
    found = list(pipe(texts))
    speed = sum(map(len, texts)) / (time.perf_counter() - began)
    return Measured(
        name, score(zip((document.entities for document in dev), found, strict=True)).f1, speed, stored_bytes
    )


def _label(
    texts: Iterable[str],
    corpus: Corpus,
    teachers: Sequence[Teacher],
    tag_set: TagSet,
    device: Device,
    workspace: Workspace,
    clock: Clock,
) -> tuple[Corpus, Floats]:
    """As much of the corpus as there is time to label, and [place, tag] probabilities beside its stream."""
    path, ended = workspace.path / "marginals.float16", workspace.path / "marginals.ended"
    row_bytes = 2 * len(tag_set.tags)
    path.touch()
    # A kill may have left part of a segment.
    done = max(0, int(np.searchsorted(corpus.edges, path.stat().st_size // row_bytes, side="right")) - 1)
    segments = islice(segments_of(texts), done, len(corpus.edges) - 1)
    with path.open("r+b") as file, progress_bar("Labelling") as show:
        file.truncate(file.seek(corpus.edges[done] * row_bytes))
        while not ended.exists():
            group = list(islice(segments, 1 if device.is_cpu else 16))
            if group:
                marginals = mean_marginals(teachers, tag_set.labels, [text for chunk, _ in group for text in chunk])
                file.write(marginals[:-1].astype(np.float16).tobytes())
                done += len(group)
                show(done / (len(corpus.edges) - 1))
                workspace.record_time()
            if not group or clock.left < 0:
                file.flush()
                ended.touch()
    labelled = corpus.first_segments(done)
    say(f"The teacher labelled {labelled.tokens:,} of {corpus.tokens:,} tokens.")
    return labelled, np.asarray(np.memmap(path, np.float16, "r")).reshape(-1, len(tag_set.tags))
