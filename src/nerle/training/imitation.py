"""Pretraining's last stage: the encoder learns a transformer's states, or its own over a changed language model."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import torch
from scipy.linalg import orthogonal_procrustes

from nerle.arrays import Floats, Ints
from nerle.console import say
from nerle.errors import NerleError, require_extra
from nerle.network.encoder import Encoder
from nerle.network.fusion import FrozenStates
from nerle.network.language_model import LanguageModel
from nerle.recipes.settings import Recipe
from nerle.runtime.tagging import TaggingJob
from nerle.text.tokens import chunked
from nerle.training.checkpoint import Position
from nerle.training.clock import Clock
from nerle.training.device import Device
from nerle.training.encoder_examples import StateTeacher, store_examples
from nerle.training.encoder_task import EncoderTask, batches_in_step
from nerle.training.loop import fit
from nerle.training.pretrained import Pretrained
from nerle.training.rare_sentences import choose_sentences
from nerle.training.team import team
from nerle.training.workspace import Workspace

# The teacher reads a group at a time, and the first whatever the clock says.
_FIRST_GROUP, _LARGEST_GROUP = 32_768, 131_072
_NEW_EPOCHS, _REPEATED_EPOCHS = 8, 2
_CHOOSING_SHARE, _READING_SHARE = 0.1, 0.35


def open_transformer(name: str, recipe: Recipe) -> StateTeacher:
    require_extra("hugging-face", "transformers")
    from nerle.training.transformer import TransformerStates

    return TransformerStates(name, Device.best(recipe.imitation), recipe.encoder.teacher_layer)


def imitate(
    texts: Iterable[str],
    tokens: int,
    teacher: StateTeacher | None,
    start: Pretrained,
    model: LanguageModel,
    recipe: Recipe,
    workspace: Workspace,
    clock: Clock,
    seed: int,
) -> tuple[Encoder, Position]:
    """`texts` hold about `tokens` tokens. With no `teacher`, it is `start`'s encoder over `start`'s language model."""
    schedule = recipe.imitation.continued() if start.has_encoder else recipe.imitation
    device = Device.best(schedule)
    wanted, reading = min(tokens, schedule.most_tokens), clock.share(_READING_SHARE)
    sentences = choose_sentences(
        texts, start.vocabulary, tokens=tokens, wanted=wanted, clock=clock.share(_CHOOSING_SHARE), seed=seed
    )
    if not sentences:
        raise NerleError("The part of the raw text that was sampled has no words. Raise imitation.most_tokens.")
    step_tokens = schedule.batch_tokens or min(4_096 if device.is_cpu else 32_768, max(256, wanted // 200))
    groups = chunked(sentences, _FIRST_GROUP, _LARGEST_GROUP)
    jobs = [partial(TaggingJob, group, start.vocabulary, step_tokens // batches_in_step()) for group in groups]

    earlier = _earlier_encoder(start, recipe, device) if start.has_encoder else None
    target = principal_components(teacher, jobs[0](), recipe.encoder.outputs, earlier) if teacher else earlier
    assert target is not None
    states = FrozenStates(model, layers="top", layer_norm=True).to(device.where)
    with team().leader_first():
        batches = store_examples(jobs, states, target, device, workspace, reading)
    say(f"The encoder learns from {sum(batch.tokens for batch in batches):,} of {tokens:,} tokens.")
    torch.manual_seed(seed)
    encoder = start.encoder(recipe)
    if teacher:
        encoder.requires_grad_(True)  # the mined words' vectors too
    task = EncoderTask(encoder, batches, device, _NEW_EPOCHS if teacher else _REPEATED_EPOCHS, seed)
    return encoder, fit(task, schedule, workspace, clock, seed)


def principal_components(
    teacher: StateTeacher, sample: TaggingJob, width: int, like: StateTeacher | None
) -> StateTeacher:
    """The directions in which the standardised states vary most, with a mean square of 1, turned to match `like`."""
    is_token = sample.tokens.stream > 0
    states = teacher(sample)[is_token]
    mean, spread = states.mean(0), states.std(0) + 1e-6
    standard = (states - mean) / spread
    variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
    axes = axes[:, ::-1][:, :width] / np.sqrt(variances[-width:].sum() / width + 1e-9)
    axes = np.pad(axes, ((0, 0), (0, width - axes.shape[1])))
    if like is not None:
        axes = axes @ orthogonal_procrustes(standard @ axes, like(sample)[is_token])[0]
    return lambda job: (teacher(job) - mean) @ (axes / spread[:, None])


def _earlier_encoder(start: Pretrained, recipe: Recipe, device: Device) -> StateTeacher:
    states = FrozenStates(start.language_model(recipe), layers="top", layer_norm=True).to(device.where)
    encoder = start.encoder(recipe).to(device.where).eval()

    def run(job: TaggingJob, pieces: Ints) -> Floats:
        batch = device.batch(job.inputs(pieces))
        with torch.no_grad(), device.autocast():
            encoded: Floats = encoder(batch, states(batch)[0]).float().cpu().numpy()
        return encoded

    def encode(job: TaggingJob) -> Floats:
        with device.threads() as parallel:
            return job.stitch(parallel(partial(run, job), job.batches), encoder.outputs)

    return encode
