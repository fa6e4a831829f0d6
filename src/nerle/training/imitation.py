"""Pretraining's last stage: the encoder learns a transformer's states, or its own over a changed language model."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import torch

from nerle.arrays import Floats, Ints
from nerle.console import say
from nerle.errors import require_extra
from nerle.network.encoder import Encoder
from nerle.network.fusion import FrozenStates
from nerle.network.language_model import LanguageModel
from nerle.recipes.settings import Recipe
from nerle.runtime.tagging import TaggingJob
from nerle.text.tokens import chunked
from nerle.training.checkpoint import Position
from nerle.training.clock import Clock
from nerle.training.device import Device
from nerle.training.encoder_examples import StateTeacher, choose_sentences, store_examples
from nerle.training.encoder_task import EncoderTask, batches_in_step
from nerle.training.loop import fit
from nerle.training.pretrained import Pretrained
from nerle.training.team import team
from nerle.training.workspace import Workspace

_SAMPLE_CHARACTERS = 30_000
_NEW_EPOCHS, _REPEATED_EPOCHS = 8, 2
_READING_SHARE = 0.35


def open_transformer(name: str, texts: Iterable[str], recipe: Recipe) -> StateTeacher:
    require_extra("hugging-face", "transformers")
    from nerle.training.transformer import TransformerStates

    sample = [text[:_SAMPLE_CHARACTERS] for text in next(chunked(texts, _SAMPLE_CHARACTERS, _SAMPLE_CHARACTERS))]
    settings, device = recipe.encoder, Device.best(recipe.imitation)
    return TransformerStates(name, device, layer=settings.teacher_layer, width=settings.outputs, sample=sample)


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
    epochs = _NEW_EPOCHS if teacher else _REPEATED_EPOCHS
    if teacher is None:
        earlier = FrozenStates(
            start.language_model(recipe), layers="top", layer_norm=True, encoder=start.encoder(recipe)
        )
        teacher = partial(_encoded, earlier.to(device.where), device)
    most = min(tokens, schedule.most_tokens)
    step_tokens = schedule.batch_tokens or min(4_096 if device.is_cpu else 32_768, max(256, most // 200))
    groups = choose_sentences(texts, start.vocabulary, most / tokens, np.random.default_rng(seed))
    jobs = (TaggingJob(group, start.vocabulary, max(1, step_tokens // batches_in_step())) for group in groups)
    states = FrozenStates(model, layers="top", layer_norm=True).to(device.where)
    with team().leader_first():
        batches = store_examples(jobs, states, teacher, most, device, workspace, clock.share(_READING_SHARE))
    say(f"The encoder learns from {sum(batch.tokens for batch in batches):,} of {tokens:,} tokens.")
    torch.manual_seed(seed)
    encoder = start.encoder(recipe).requires_grad_(True)
    return encoder, fit(EncoderTask(encoder, batches, device, epochs, seed), schedule, workspace, clock, seed)


def _encoded(states: FrozenStates, device: Device, job: TaggingJob) -> Floats:
    assert states.encoder is not None
    encoder = states.encoder

    def run(pieces: Ints) -> Floats:
        batch = device.batch(job.inputs(pieces))
        with torch.no_grad(), device.autocast():
            encoded: Floats = encoder(batch, states.of_language_model(batch)[0]).float().cpu().numpy()
        return encoded

    with device.threads() as parallel:
        return job.stitch(parallel(run, job.batches), encoder.outputs)
