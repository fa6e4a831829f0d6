"""Options that several commands share."""

from typing import Annotated

from typer import Option

MODEL = Option("--model", "-m", metavar="MODEL", help="A model folder, or a bundled model's name such as zh.")
Model = Annotated[str, MODEL]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")]
