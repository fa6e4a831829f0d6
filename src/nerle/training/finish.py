"""From an untrained tagger to a scored model folder."""

from dataclasses import replace

from torch import nn

from nerle.console import say
from nerle.evaluation import evaluate
from nerle.network.embeddings import TokenInput
from nerle.recipes.settings import Recipe, Schedule
from nerle.runtime.folder import NETWORK, WEIGHTS, Description, record_results, write_folder
from nerle.runtime.weights import pack_weights
from nerle.text.phrases import Phrases
from nerle.training.assembly import weights_of
from nerle.training.clock import Clock
from nerle.training.curve import CURVE, curve_points, draw_curve
from nerle.training.export import export_graph
from nerle.training.loop import fit
from nerle.training.tagger_task import TaggerTask
from nerle.training.team import team
from nerle.training.workspace import Workspace

# Rough costs on a laptop, to leave time for what follows training.
_WRITING_SECONDS = 1.5
_SCORING_FLOPS = 1.5e11
_CALIBRATED_TOKENS_A_SECOND, _CALIBRATED_STEPS_A_SECOND = 100_000, 6e8


def fit_and_export(
    task: TaggerTask, recipe: Recipe, schedule: Schedule, workspace: Workspace, clock: Clock, seed: int
) -> None:
    """Trains, calibrates the best checkpoint, writes it to `workspace.result`, and scores what was written."""
    graph = export_graph(task.network) if team().leads else b""
    layers = (module for module in task.network.modules() if isinstance(module, nn.LSTM | nn.Linear))
    multiplied = sum(weight.numel() for layer in layers for weight in layer.parameters())
    seconds_a_token = 2 * multiplied / _SCORING_FLOPS + 1 / _CALIBRATED_TOKENS_A_SECOND
    seconds_a_token += task.network.transitions.numel() / _CALIBRATED_STEPS_A_SECOND
    position = fit(task, schedule, workspace, clock.less(_WRITING_SECONDS + seconds_a_token * task.dev.tokens), seed)
    if not team().leads:
        return
    sharpness = task.dev.calibrate()

    weights = pack_weights(weights_of(task.network), int8=recipe.export.storage == "int8")
    files = {NETWORK: graph, WEIGHTS: weights, CURVE: draw_curve(position, task.score_name)}
    labels, scheme = list(task.learner.tag_set.labels), task.learner.tag_set.scheme
    description = Description(kind="model", labels=labels, scheme=scheme, recipe=recipe.model_dump())
    vocabulary = task.learner.vocabulary
    if not any(isinstance(part, TokenInput) and part.phrases for part in task.network.modules()):
        vocabulary = replace(vocabulary, phrases=Phrases())
    write_folder(workspace.result, description, vocabulary, files)
    scores = evaluate(task.dev.documents, workspace.result)
    say(f"Dev F1 of the exported model: {100 * scores.f1:.2f}.")
    curve = curve_points(position)
    record_results(workspace.result, {"dev": scores.as_dict(), "seed": seed, "sharpness": sharpness, "curve": curve})
