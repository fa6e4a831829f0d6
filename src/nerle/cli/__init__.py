"""The `nerle` command. Each command imports what it needs when it runs, so that start-up is quick."""

import gc
import os
import sys

import typer

from nerle.cli import data, distill, evaluate, research, serve, suggest, tag, training
from nerle.console import say
from nerle.errors import NerleError

app = typer.Typer(
    help="A few labelled sentences and raw text in, a fast named-entity recogniser out.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (tag, training, distill, evaluate, data, suggest, serve, research):
    for command in module.COMMANDS:
        app.command()(command)


def main() -> None:
    # nerle's threads do not go through BLAS, whose idle ones would spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Between batches the network's threads need Python briefly, and would wait while this one reads and writes.
    sys.setswitchinterval(0.0003)
    # Records hold no cycles, and looking for some after every few hundred objects takes a twentieth of the time.
    gc.set_threshold(50_000)
    try:
        app(prog_name="nerle")
    except NerleError as error:
        say(f"Error: {error}", is_error=True)
        sys.exit(1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        say(f"Error: {place}{error.strerror or error}. Put that right, then run the command again.", is_error=True)
        sys.exit(1)
