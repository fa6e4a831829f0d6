"""`nerle train` and `nerle pretrain`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import nerle
from nerle.cli.options import Encoding, Field, InputFormat, Offsets, Overwrite

_STARTED = time.monotonic()

Output = Annotated[Path, Option("--output", "-o", help="The folder to write.")]
RecipeName = Annotated[str, Option("--recipe", metavar="RECIPE", help="A recipe's name, or a TOML file.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a recipe's setting.")]
Minutes = Annotated[float | None, Option(help="Wall time for the whole command; the schedules fit themselves to it.")]
RawEncoding = Annotated[str | None, Option(metavar="NAME", help="As --encoding, for the --raw and --lexicon files.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="Seeds every random choice.")]


def train(
    labelled: Annotated[Path, Argument(help="A labelled file, or a folder of them.")],
    output: Output,
    dev: Annotated[Path | None, Option(help="Chooses the checkpoint. By default a tenth is held out.")] = None,
    raw: Annotated[list[Path] | None, Option(help="Raw text to pretrain on first: a file or a folder.")] = None,
    lexicon: Annotated[
        list[Path] | None, Option(help="A list of names, one a line, with any label after a tab. May be repeated.")
    ] = None,
    pretrained: Annotated[
        str | None, Option(metavar="FOLDER", help="A pretraining folder, a bundled one, or none.")
    ] = None,
    start_from: Annotated[str | None, Option("--from", metavar="MODEL", help="Go on training this model.")] = None,
    recipe: RecipeName = "default",
    settings: Settings = None,
    minutes: Minutes = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    field: Field = None,
    encoding: Encoding = None,
    offsets: Offsets = None,
    input_format: InputFormat = None,
    raw_encoding: RawEncoding = None,
) -> None:
    """Train a model. If it is interrupted, the same command continues it.

    Example: nerle train labels.jsonl --raw notes.txt --minutes 20 -o model
    """
    from nerle.formats import ReadOptions
    from nerle.recipes import parse_overrides

    nerle.train(
        labelled,
        output,
        dev=dev,
        raw=raw or (),
        lexicon=lexicon or (),
        pretrained=pretrained,
        start_from=start_from,
        recipe=recipe,
        settings=parse_overrides(settings or ()),
        minutes=minutes_left(minutes),
        seed=seed,
        overwrite=overwrite,
        options=ReadOptions(field, encoding, offsets, input_format),
        raw_options=ReadOptions(field, raw_encoding),
    )


def pretrain(
    raw: Annotated[list[Path], Argument(help="Files or folders of raw text.")],
    output: Output,
    start_from: Annotated[str | None, Option("--from", metavar="FOLDER", help="Go on from this pretraining.")] = None,
    teacher: Annotated[
        str | None,
        Option(metavar="MODEL", help="A Hugging Face model, such as a BERT, for a small encoder to imitate."),
    ] = None,
    recipe: RecipeName = "default",
    settings: Settings = None,
    minutes: Minutes = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    field: Field = None,
    encoding: Encoding = None,
    input_format: InputFormat = None,
) -> None:
    """Learn vectors and a bidirectional language model from raw text.

    Example: nerle pretrain notes/ --minutes 30 -o pretrained
    """
    from nerle.formats import ReadOptions
    from nerle.recipes import parse_overrides

    nerle.pretrain(
        raw,
        output,
        start_from=start_from,
        teacher=teacher,
        recipe=recipe,
        settings=parse_overrides(settings or ()),
        minutes=minutes_left(minutes),
        seed=seed,
        overwrite=overwrite,
        options=ReadOptions(field, encoding, None, input_format),
    )


def minutes_left(minutes: float | None) -> float | None:
    """Importing PyTorch takes seconds, and they count as part of the command."""
    if minutes is None or not minutes > 0:
        return minutes
    return max(1e-3, minutes - (time.monotonic() - _STARTED) / 60)


COMMANDS = (train, pretrain)
