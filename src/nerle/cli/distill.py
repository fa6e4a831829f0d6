"""`nerle distill`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import nerle
from nerle.cli.options import Encoding, Field, InputFormat, Offsets, Overwrite
from nerle.cli.training import Minutes, Output, RawEncoding, Seed, Settings, minutes_left
from nerle.console import printable


def distill(
    teachers: Annotated[
        list[str], Argument(metavar="TEACHER...", help="nerle models, or a Hugging Face model's name or folder.")
    ],
    output: Output,
    raw: Annotated[list[Path], Option(help="Raw text for the teacher to label: a file or a folder.")],
    labelled: Annotated[Path | None, Option(help="Gold data to learn from as well.")] = None,
    dev: Annotated[Path | None, Option(help="Gold data that the teacher was not trained on.")] = None,
    start_from: Annotated[str | None, Option("--from", metavar="STUDENT", help="Go on teaching this student.")] = None,
    size: Annotated[str, Option(help="small or tiny.")] = "small",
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
    """Teach a small, fast student with a teacher's probabilities on raw text.

    Example: nerle distill model --raw notes.txt --labelled labels.jsonl -o fast
    """
    from nerle.formats import ReadOptions
    from nerle.recipes import parse_overrides

    result = nerle.distill(
        teachers,
        output,
        raw=raw,
        labelled=labelled,
        dev=dev,
        start_from=start_from,
        size=size,
        settings=parse_overrides(settings or ()),
        minutes=minutes_left(minutes),
        seed=seed,
        overwrite=overwrite,
        options=ReadOptions(field, encoding, offsets, input_format),
        raw_options=ReadOptions(field, raw_encoding),
    )
    print(f"{'dev F1' if result.dev_is_gold else 'agreement':>9}  characters/s       MB  model")
    for row in result.comparison:
        print(
            f"{100 * row.f1:9.2f} {row.characters_a_second:13,.0f} {row.stored_bytes / 1e6:8.1f}  {printable(row.name)}"
        )


COMMANDS = (distill,)
